#pragma once

#include <compare>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "kernels/attention/attention.h"
#include "kernels/transforms/weights.h"
#include "pytorch/native/edges.h"
#include "pytorch/native/streams.h"

namespace aggbench::python {

enum class Task : std::uint8_t { product, transposed_product, attention, attention_both_ways };

/// What one plan is made for.
struct Job {
  Task task;
  Index width;
  Precision precision = Precision::fp32;
  Index heads = 1;

  auto operator<=>(const Job&) const = default;
};

/// A weighted matrix, and a plan for each job that it has been given. Calls may come from any
/// thread and on any stream: the plans' runs never overlap.
class PlannedMatrix : public std::enable_shared_from_this<PlannedMatrix> {
 public:
  /// Copies `edges`, after the work that is on `stream`, and waits for the copy. With `once`,
  /// plans are made without a search.
  PlannedMatrix(Place place, const Edges& edges, Weights weights, bool once, cudaStream_t stream);
  PlannedMatrix(const PlannedMatrix&) = delete;
  PlannedMatrix& operator=(const PlannedMatrix&) = delete;
  ~PlannedMatrix();

  /// Calls `enqueue(plan)`, which must work on `stream`.
  template <class Enqueue>
  void run(const Job& job, cudaStream_t stream, Enqueue enqueue) {
    const std::scoped_lock lock(mutex_);
    const DeviceScope scope(place_);
    enqueue(plan_on(stream, job));
  }

 private:
  /// All that is in the executor's memory. Plans point into the matrices, so they go first.
  struct Contents {
    WeightedGraph graph;
    std::optional<bool> is_symmetric;
    CsrBuffers transposed;
    std::map<Job, std::unique_ptr<Plan>> plans;
    std::set<Job> short_of_memory;  ///< Those whose search has failed for it.
  };

  Plan& plan_on(cudaStream_t stream, const Job& job);
  Plan& plan_of(const Job& job);
  bool is_symmetric();
  void move_to(cudaStream_t stream);

  Place place_;
  bool once_;
  Executor executor_;
  std::mutex mutex_;
  StreamOrder order_;
  std::unique_ptr<Contents> contents_;
  /// Set for good once a CUDA graph holds pointers into a plan, since it may replay at any time.
  std::shared_ptr<PlannedMatrix> kept_for_replays_;
};

}  // namespace aggbench::python
