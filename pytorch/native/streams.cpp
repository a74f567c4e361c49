#include "pytorch/native/streams.h"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "kernels/core/capture.h"
#include "kernels/core/errors.h"

namespace aggbench::python {

// A failure to switch is reported by the checked calls that follow it.
DeviceScope::DeviceScope(Place place) noexcept {
  int current = 0;
  if (!place || cudaGetDevice(&current) != cudaSuccess || current == *place) return;
  outer_ = current;
  cudaSetDevice(*place);
}

DeviceScope::~DeviceScope() {
  if (outer_) cudaSetDevice(*outer_);
}

Executor planning_executor(Place place) {
  if (!place) return Executor::host();
  static std::mutex mutex;
  static std::map<int, cudaStream_t> streams;
  const std::scoped_lock lock(mutex);
  cudaStream_t& stream = streams[*place];
  if (stream == nullptr) AGGBENCH_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Executor::device(stream);
}

void StreamOrder::move_to(cudaStream_t stream) {
  const std::optional<cudaStream_t> last = std::exchange(last_, stream);
  if (!last || last == stream || is_capturing(*last) != is_capturing(stream)) return;
  cudaEvent_t created = nullptr;
  AGGBENCH_CUDA(cudaEventCreateWithFlags(&created, cudaEventDisableTiming));
  const std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> event(created, cudaEventDestroy);
  AGGBENCH_CUDA(cudaEventRecord(event.get(), *last));
  AGGBENCH_CUDA(cudaStreamWaitEvent(stream, event.get()));
}

}  // namespace aggbench::python
