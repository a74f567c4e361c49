#pragma once

#include "kernels/core/capture.h"
#include "kernels/core/errors.h"

// In a CUDA graph on Hopper, a kernel may start while the one before it ends (programmatic
// dependent launch). On a small graph, starting is a fifth of a kernel's time.

namespace aggbench {

/// Until this returns, a chained kernel may write nothing, and read only what the kernel before it
/// does not write. All of its threads that touch memory must call it.
__device__ inline void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

struct LaunchShape {
  dim3 blocks;
  int threads;
  std::size_t shared_bytes = 0;
  bool may_start_early = true;
};

/// Launches a kernel that calls wait_for_earlier_kernels(). Outside a graph the launch is ordinary,
/// so that no kernel starts before the event that times it.
template <class... Parameter, class... Argument>
void launch_chained(void (*kernel)(Parameter...), const LaunchShape& shape, cudaStream_t stream,
                    const Argument&... arguments) {
  cudaFuncAttributes code{};
  if (shape.may_start_early && is_capturing(stream)) {
    AGGBENCH_CUDA(cudaFuncGetAttributes(&code, kernel));
  }

  cudaLaunchAttribute chained{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  chained.val.programmaticStreamSerializationAllowed = 1;
  // Code that was compiled for an older GPU does not wait, even where it runs on Hopper.
  const cudaLaunchConfig_t config{.gridDim = shape.blocks,
                                  .blockDim = dim3(shape.threads),
                                  .dynamicSmemBytes = shape.shared_bytes,
                                  .stream = stream,
                                  .attrs = &chained,
                                  .numAttrs = code.ptxVersion >= 90 ? 1U : 0U};
  AGGBENCH_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace aggbench
