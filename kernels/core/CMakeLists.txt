aggbench_library(core)
target_compile_features(aggbench_core INTERFACE cxx_std_20)
# The static runtime loads the driver on first use, so programs start on machines that have none.
target_link_libraries(aggbench_core PUBLIC CUDA::cudart_static OpenMP::OpenMP_CXX)
aggbench_join_sources(aggbench_core)
