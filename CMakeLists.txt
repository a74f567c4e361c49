cmake_minimum_required(VERSION 3.25)

include(cmake/cuda_architectures.cmake)
project(aggbench VERSION 0.1.0 LANGUAGES CXX CUDA)

include(CMakeDependentOption)
option(AGGBENCH_PROGRAM "Build the program, and not only the kernels" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(AGGBENCH_TESTS "Build the tests" ON AGGBENCH_PROGRAM OFF)
option(AGGBENCH_TORCH "Build the PyTorch module's extension" OFF)

find_package(CUDAToolkit 13.0 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

include(GNUInstallDirs)
include(cmake/compile_options.cmake)
include(cmake/join_sources.cmake)

add_subdirectory(kernels)

if(AGGBENCH_PROGRAM)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_subdirectory(kernels/expr)
  add_subdirectory(baselines)
  add_subdirectory(datasets)
  add_subdirectory(profiles)
  add_subdirectory(harness)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()

if(AGGBENCH_TORCH)
  add_subdirectory(pytorch/native)
endif()

if(AGGBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
