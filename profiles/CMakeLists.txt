aggbench_library(profiles)
target_link_libraries(aggbench_profiles
  PUBLIC aggbench::core
  PRIVATE CUDA::cupti CUDA::nvtx3 ${CMAKE_DL_LIBS})
aggbench_join_sources(aggbench_profiles)
