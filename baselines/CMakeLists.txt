aggbench_library(baselines)
target_link_libraries(aggbench_baselines PUBLIC aggbench::expr aggbench::kernels PRIVATE CUDA::cusparse)
aggbench_join_sources(aggbench_baselines)
