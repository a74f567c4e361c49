#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/core/executor.h"
#include "kernels/core/plan.h"

namespace aggbench {

enum class Phase : std::uint8_t {
  combination,  ///< Dense products and the row passes after them, both ways.
  forward_aggregation,
  backward_aggregation,
  loss,
  update,
};

inline constexpr std::array<std::string_view, 5> kPhaseNames = {
    "combination", "forward_aggregation", "backward_aggregation", "loss", "update"};

/// A piece of a pass through a model, bound to its tensors.
struct Task {
  Phase phase;
  std::function<void(const Executor&)> enqueue;
  /// Only the update reads its results, and no later task changes its inputs or shares its scratch
  /// memory. A CUDA graph may so run it beside those that follow.
  bool is_aside = false;
};

/// Runs the same tasks again and again. On a GPU, the first run also captures them as a CUDA graph,
/// and the later ones launch that. Its operands are unused.
class Replay final : public Plan {
 public:
  /// Without `uses_graph`, every run enqueues the tasks one by one.
  Replay(bool on_device, bool uses_graph, std::vector<Task> tasks)
      : on_device_(on_device), uses_graph_(uses_graph), tasks_(std::move(tasks)) {}

  void run(const Operands& operands, cudaStream_t stream) override;

  [[nodiscard]] const std::vector<Task>& tasks() const { return tasks_; }

  /// The kernels and clearings of one run on a GPU. There must have been a run.
  [[nodiscard]] int launches() const;

 private:
  using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

  void enqueue(const Executor& executor) const;
  void enqueue_with_branches(const Executor& capturing) const;
  [[nodiscard]] Graph capture() const;

  bool on_device_;
  bool uses_graph_;
  std::vector<Task> tasks_;
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> graph_{nullptr,
                                                                          cudaGraphExecDestroy};
};

}  // namespace aggbench
