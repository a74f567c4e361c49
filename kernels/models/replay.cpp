#include "kernels/models/replay.h"

#include <utility>

#include "kernels/core/capture.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

using GraphNodes = std::vector<cudaGraphNode_t>;

/// The nodes that the next work in a capturing stream will wait for.
GraphNodes last_nodes(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaGraphNode_t* nodes = nullptr;
  std::size_t count = 0;
  AGGBENCH_CUDA(
      cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, nullptr, &count));
  return {nodes, nodes + count};
}

void follow(cudaStream_t stream, GraphNodes nodes, cudaStreamUpdateCaptureDependenciesFlags how) {
  AGGBENCH_CUDA(
      cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(), how));
}

}  // namespace

void Replay::run(const Operands& /*operands*/, cudaStream_t stream) {
  if (!on_device_) {
    enqueue(Executor::host());
  } else if (!uses_graph_ || is_capturing(stream)) {
    enqueue(Executor::device(stream));
  } else if (graph_) {
    AGGBENCH_CUDA(cudaGraphLaunch(graph_.get(), stream));
  } else {
    // Libraries set themselves up in their first call, which a capture does not allow.
    enqueue(Executor::device(stream));
    cudaGraphExec_t instance = nullptr;
    AGGBENCH_CUDA(cudaGraphInstantiate(&instance, capture().get()));
    graph_.reset(instance);
    AGGBENCH_CUDA(cudaGraphUpload(instance, stream));
  }
}

int Replay::launches() const {
  std::size_t nodes = 0;
  AGGBENCH_CUDA(cudaGraphGetNodes(capture().get(), nullptr, &nodes));
  return static_cast<int>(nodes);
}

void Replay::enqueue(const Executor& executor) const {
  for (const Task& task : tasks_) task.enqueue(executor);
}

void Replay::enqueue_with_branches(const Executor& capturing) const {
  cudaStream_t stream = capturing.stream();
  GraphNodes branches;
  for (const Task& task : tasks_) {
    if (task.phase == Phase::update && !branches.empty()) {
      follow(stream, std::exchange(branches, {}), cudaStreamAddCaptureDependencies);
    }
    const GraphNodes before = last_nodes(stream);
    task.enqueue(capturing);
    const GraphNodes after = last_nodes(stream);
    if (!task.is_aside || after == before) continue;
    branches.insert(branches.end(), after.begin(), after.end());
    follow(stream, before, cudaStreamSetCaptureDependencies);
  }
  if (!branches.empty()) follow(stream, branches, cudaStreamAddCaptureDependencies);
}

Replay::Graph Replay::capture() const {
  // The caller's stream may be the default one, which cannot be captured.
  const Stream own;
  const Executor executor = own.executor();
  cudaGraph_t captured = nullptr;
  AGGBENCH_CUDA(cudaStreamBeginCapture(executor.stream(), cudaStreamCaptureModeThreadLocal));
  try {
    enqueue_with_branches(executor);
  } catch (const std::exception&) {
    cudaStreamEndCapture(executor.stream(), &captured);
    const Graph discarded(captured, cudaGraphDestroy);
    throw;
  }
  AGGBENCH_CUDA(cudaStreamEndCapture(executor.stream(), &captured));
  return {captured, cudaGraphDestroy};
}

}  // namespace aggbench
