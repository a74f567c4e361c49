#pragma once

#include "kernels/core/errors.h"

namespace aggbench {

/// Whether work on `stream` goes into a CUDA graph instead of running.
inline bool is_capturing(cudaStream_t stream) {
  // The default stream cannot be captured, and to ask while another one is can be an error.
  if (stream == nullptr) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  AGGBENCH_CUDA(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace aggbench
