#pragma once

#include <optional>

#include "kernels/core/executor.h"

namespace aggbench::python {

/// A GPU's ordinal, or nothing for the host.
using Place = std::optional<int>;

/// Makes a GPU the thread's current one, for as long as it lives.
class DeviceScope {
 public:
  explicit DeviceScope(Place place) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Place outer_;
};

/// Lets this thread allocate on, and wait for, its own streams while a CUDA graph is captured.
class BesideCapture {
 public:
  explicit BesideCapture(Place place) noexcept : on_gpu_(place.has_value()) { exchange(); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { exchange(); }

 private:
  void exchange() noexcept {
    if (on_gpu_) cudaThreadExchangeStreamCaptureMode(&mode_);
  }

  bool on_gpu_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Where plans are made and their memory is allocated. On a GPU, which must be the current one, it
/// is a stream that is never captured or destroyed, as a caller's may be.
Executor planning_executor(Place place);

/// Keeps the uses of some memory in order as they move from stream to stream.
class StreamOrder {
 public:
  /// What is enqueued on `stream` from now on follows what was enqueued on the last one. A capture
  /// neither waits for work outside it nor is waited for: its replays are the caller's to order.
  void move_to(cudaStream_t stream);

 private:
  std::optional<cudaStream_t> last_;
};

}  // namespace aggbench::python
