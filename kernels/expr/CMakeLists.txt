# A library of its own, so that the other kernels need neither NVRTC nor fmt.
aggbench_library(expr)
target_link_libraries(aggbench_expr PUBLIC aggbench::kernels PRIVATE CUDA::nvrtc fmt::fmt)
aggbench_join_sources(aggbench_expr)

# NVRTC is handed the skeletons as text, so that the program needs no other file.
file(GLOB skeletons CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} device/*)
foreach(path IN LISTS skeletons)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  string(APPEND headers "      {\"${path}\", R\"cuda(${text})cuda\"},\n")
endforeach()
file(CONFIGURE OUTPUT device_headers.cpp @ONLY CONTENT [[
#include "kernels/expr/nvrtc.h"

std::span<const aggbench::expr::DeviceHeader> aggbench::expr::device_headers() {
  static constexpr DeviceHeader kHeaders[] = {
@headers@  };
  return kHeaders;
}
]])
target_sources(aggbench_expr PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/device_headers.cpp)
