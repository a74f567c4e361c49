#pragma once

#include "kernels/core/strategy.h"
#include "kernels/core/work_counts.h"
#include "kernels/device/atomic_output.h"
#include "kernels/transforms/neighbor_groups.h"

namespace aggbench {

/// A plan that cuts rows into neighbor groups, whose kernel adds their sums to a cleared output.
class AtomicGroupsPlan : public SpmmPlan {
 public:
  void multiply(const void* x, void* y, cudaStream_t stream) final {
    float* sums = output_.clear(y, stream);
    if (!groups_.empty()) launch(x, sums, stream);
    output_.finish(y, stream);
  }

  WorkCounts work_counts(const Operands& /*operands*/) final {
    return task_balance(lengths_of(groups_));
  }

 protected:
  AtomicGroupsPlan(const Problem& problem, Index group_size)
      : problem_(problem),
        group_size_(group_size),
        groups_(group_neighbors(problem.executor, problem.matrix, group_size)),
        output_(problem) {}

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] Index group_size() const { return group_size_; }
  [[nodiscard]] const NeighborGroup* groups() const { return groups_.data(); }
  [[nodiscard]] Index group_count() const { return static_cast<Index>(groups_.size()); }

 private:
  /// Enqueues the kernel. There is at least one group.
  virtual void launch(const void* x, float* sums, cudaStream_t stream) const = 0;

  Problem problem_;
  Index group_size_;
  Buffer<NeighborGroup> groups_;
  AtomicOutput output_;
};

}  // namespace aggbench
