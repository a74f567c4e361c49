add_subdirectory(core)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "/kernels/(core|expr|hopper)/[^/]*$")
add_library(aggbench_kernels STATIC ${sources})
add_library(aggbench::kernels ALIAS aggbench_kernels)
target_link_libraries(aggbench_kernels PUBLIC aggbench::core PRIVATE CUDA::cublas)

# GCC would merge the loop over a row's nonzeros into that over its features, which it then no
# longer vectorizes.
set_source_files_properties(cpu/cpu_spmm.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam>)

# A strategy for these is one file, which compiles alone and is free in its names.
aggbench_join_sources(aggbench_kernels kernels/attention kernels/spmm)

# Only Hopper has these kernels' instructions, so they are built for it whatever the other code is
# built for, and chosen at run time.
file(GLOB hopper_sources CONFIGURE_DEPENDS hopper/*.cu)
add_library(aggbench_hopper OBJECT ${hopper_sources})
set_target_properties(aggbench_hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)
target_link_libraries(aggbench_hopper PRIVATE aggbench::core)
target_sources(aggbench_kernels PRIVATE $<TARGET_OBJECTS:aggbench_hopper>)
