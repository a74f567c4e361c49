#include "pytorch/native/planned_matrix.h"

#include <algorithm>

#include "kernels/attention/online_gat.h"
#include "kernels/core/capture.h"
#include "kernels/core/errors.h"
#include "kernels/cpu/cpu_attention.h"
#include "kernels/cpu/cpu_spmm.h"
#include "kernels/spmm/auto.h"
#include "kernels/transforms/coo.h"

namespace aggbench::python {
namespace {

Strategy strategy_for(Task task, bool on_gpu) {
  if (task == Task::product || task == Task::transposed_product) {
    return on_gpu ? auto_strategy() : cpu_strategy();
  }
  if (on_gpu) return task == Task::attention ? gat_auto_strategy() : gat_backward_auto_strategy();
  const std::vector<Strategy> on_host = cpu_attention_strategies();
  return *std::ranges::find(on_host, task == Task::attention ? "gat" : "gat-backward",
                            &Strategy::op);
}

}  // namespace

PlannedMatrix::PlannedMatrix(Place place, const Edges& edges, Weights weights, bool once,
                             cudaStream_t stream)
    : place_(place), once_(once) {
  const DeviceScope scope(place_);
  executor_ = planning_executor(place_);
  move_to(stream);
  move_to(executor_.stream());
  contents_ = std::make_unique<Contents>(
      Contents{WeightedGraph(executor_, matrix_of(executor_, edges).view(), weights)});
  executor_.synchronize();
}

PlannedMatrix::~PlannedMatrix() {
  // Python may collect a matrix at any moment, in the middle of a capture too.
  const DeviceScope scope(place_);
  const BesideCapture beside(place_);
  try {
    move_to(executor_.stream());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the context is lost or ending.
  }
  contents_.reset();
}

void PlannedMatrix::move_to(cudaStream_t stream) {
  if (place_) order_.move_to(stream);
}

Plan& PlannedMatrix::plan_on(cudaStream_t stream, const Job& job) {
  const bool is_captured = place_ && is_capturing(stream);
  if (is_captured) kept_for_replays_ = shared_from_this();
  const bool is_own_transpose =
      job.task == Task::transposed_product && contents_->is_symmetric.value_or(false);
  const auto found =
      contents_->plans.find(is_own_transpose ? Job{Task::product, job.width, job.precision} : job);
  move_to(stream);
  if (found != contents_->plans.end()) return *found->second;

  // Coming from `stream` also keeps the caller's earlier work out of the search's timings.
  const BesideCapture beside(place_);
  move_to(executor_.stream());
  Plan& plan = plan_of(job);
  if (is_captured) executor_.synchronize();
  move_to(stream);
  return plan;
}

Plan& PlannedMatrix::plan_of(const Job& job) {
  if (job.task == Task::transposed_product && is_symmetric()) {
    return plan_of({Task::product, job.width, job.precision});
  }
  if (contents_->plans.contains(job)) return *contents_->plans.at(job);

  Problem problem = contents_->graph.problem(job.width, job.precision);
  problem.heads = job.heads;
  if (job.task == Task::transposed_product) {
    problem.matrix = contents_->transposed.view();
    if (problem.factors) std::swap(problem.factors->row, problem.factors->column);
  }
  Parameters parameters;
  if (once_ && place_) parameters.set("once", 1);
  auto plan = make_plan(strategy_for(job.task, place_.has_value()), problem, parameters);
  // A plan stays for good, so the caller first gets a chance to free what PyTorch has cached.
  const bool skipped_search = !once_ && parameters.resolve("once", 0) != 0;
  if (skipped_search && contents_->short_of_memory.insert(job).second) {
    throw OutOfMemory("the search for a plan does not fit in the GPU's memory");
  }
  return *contents_->plans.emplace(job, std::move(plan)).first->second;
}

/// Keeps the transpose unless it is the matrix itself.
bool PlannedMatrix::is_symmetric() {
  if (contents_->is_symmetric) return *contents_->is_symmetric;
  const CsrView matrix = contents_->graph.problem(1).matrix;
  CsrBuffers transposed = transpose(executor_, matrix);
  const bool is_same = are_equal(executor_, matrix, transposed.view());
  if (!is_same) contents_->transposed = std::move(transposed);
  return contents_->is_symmetric.emplace(is_same);
}

}  // namespace aggbench::python
