// auto: the fastest of packed rows, row streams and the two kinds of panel for the problem at hand.
//
// Mapping    That of the kernel that it picks. A cost model rules out what cannot win and gives
//            each kernel its starting shape; the tuner's timer then settles the rest, one group of
//            settings at a time, within a budget of time and memory.
// Wins when  The plan is used for some hundred runs. `once=1` does no planning at all.
// Numerics   Those of the kernel. One plan repeats bit for bit, and its parameters rebuild it.

#include "kernels/spmm/auto.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/errors.h"
#include "kernels/hopper/warpgroup_panels.h"
#include "kernels/spmm/packed_rows.h"
#include "kernels/spmm/row_streams.h"
#include "kernels/spmm/scheduled.h"
#include "kernels/spmm/tensor_panels.h"
#include "kernels/tuning/trials.h"

namespace aggbench {
namespace {

/// The values of the parameter `kernel`.
constexpr int kPackedRows = 0;
constexpr int kRowStreams = 1;
constexpr int kTensorPanels = 2;
constexpr int kWarpgroupPanels = 3;

/// A panel's column costs about as much as a nonzero that is gathered from L2, so with less reuse
/// than this, or with most of a panel's 32 features unused, the panels cannot win.
constexpr double kLeastPanelReuse = 1.3;
constexpr Index kNarrowestPanels = 12;

/// Warpgroup panels need this many nonzeros in a row to repay their starts and ends. On a large
/// graph with ten times as many they win so surely that planning tensor panels too is a waste.
constexpr double kLeastWarpgroupDegree = 24;
constexpr Index kLargeGraphNonzeros = 20'000'000;

/// Tuning seldom gains more than this, so a kernel that starts further behind is dropped.
constexpr double kMostTuningGain = 1.3;
constexpr int kFurtherStreamRounds = 2;

bool runs_warpgroup_panels(const Problem& problem) {
  return !why_unsupported(warpgroup_panels_strategy(), problem);
}

std::unique_ptr<Plan> plan_kernel(const Problem& problem, ScheduledPlanner& planner,
                                  Parameters& parameters) {
  const int kernel = parameters.resolve("kernel", kPackedRows);
  if (kernel == kPackedRows) {
    // Row streams also take narrower teams.
    if (parameters.contains("lanes"))
      parameters.set("lanes", std::max(parameters.resolve("lanes", 0), 8));
    return packed_rows_strategy().plan(problem, parameters);
  }
  if (kernel == kWarpgroupPanels && runs_warpgroup_panels(problem)) {
    return planner.warpgroup_panels(parameters);
  }
  if (kernel != kRowStreams && problem.factors) {
    parameters.set("kernel", kTensorPanels);
    return planner.tensor_panels(parameters);
  }
  parameters.set("kernel", kRowStreams);
  return planner.row_streams(parameters);
}

/// Twice the CSR plus twice X.
std::size_t memory_budget(const Problem& problem) {
  const std::size_t csr_bytes = (sizeof(Index) + sizeof(float)) * problem.matrix.nnz +
                                sizeof(Index) * (problem.matrix.rows + 1);
  return 2 * (csr_bytes + problem.source_elements() * element_bytes(problem.precision));
}

class Search {
 public:
  /// No trial changes the `fixed` settings.
  Search(const Problem& problem, const Parameters& fixed)
      : problem_(problem),
        fixed_(fixed),
        planner_(problem),
        trials_(problem.executor, PlanTimer(problem), fixed,
                [this](Parameters& parameters) { return plan_within_memory(parameters); }) {}

  /// Each kernel's first shape is tried whatever the time, or a process's first plan would spend
  /// its budget on loading code. Packed rows, which cuSPARSE rarely beats, set the budget.
  std::unique_ptr<Plan> run(Parameters& parameters) {
    const Trial packed = trials_.try_out({{"kernel", kPackedRows}});
    const Trial streams = trials_.try_out({{"kernel", kRowStreams}});
    const Trial tall = try_panels(kWarpgroupPanels);
    const bool tall_is_sure = std::isfinite(tall.time_ms) &&
                              problem_.matrix.nnz >= kLargeGraphNonzeros &&
                              problem_.matrix.mean_degree() >= 10 * kLeastWarpgroupDegree;
    const Trial panels = tall_is_sure ? Trial{} : try_panels(kTensorPanels);
    tune(tall, warpgroup_panels_alternatives(problem_));
    tune(panels, tensor_panels_alternatives(problem_));
    Trial tuned_streams = tune(streams, row_streams_alternatives(problem_));
    tune(packed, {packed_rows_strategy().candidates(problem_)}, /*most_gain=*/1.05);
    // Their settings interact most, so they get the time that is left.
    for (int round = 0; round < kFurtherStreamRounds; ++round) {
      tuned_streams = tune(tuned_streams, row_streams_alternatives(problem_));
    }
    return trials_.take_best(parameters);
  }

 private:
  /// The trial has no time where the kernel cannot run or cannot win.
  Trial try_panels(int kernel) {
    const bool is_tall = kernel == kWarpgroupPanels;
    if (!problem_.factors || problem_.width < kNarrowestPanels) return {};
    if (is_tall &&
        (!runs_warpgroup_panels(problem_) || problem_.matrix.mean_degree() < kLeastWarpgroupDegree))
      return {};
    try {
      Parameters schedule = fixed_;
      const Index nonzeros = problem_.matrix.nnz;
      const double reuse = is_tall ? planner_.tall_panels(schedule)->reuse(nonzeros)
                                   : planner_.panels(schedule)->reuse(nonzeros);
      if (reuse < kLeastPanelReuse) return {};
    } catch (const OutOfMemory&) {
      return {};
    }
    return trials_.try_out({{"kernel", kernel}});
  }

  /// Last of all, it tries the rows as given.
  Trial tune(const Trial& leader, Alternatives alternatives, double most_gain = kMostTuningGain) {
    if (leader.time_ms > most_gain * trials_.best_ms()) return leader;
    if (leader.parameters.contains("community")) alternatives.push_back({{{"community", 0}}});
    return trials_.tune(leader, alternatives);
  }

  std::unique_ptr<Plan> plan_within_memory(Parameters& parameters) {
    const std::size_t shared_bytes = prepare(parameters);
    const MemoryMeter meter(problem_.executor);
    auto plan = plan_kernel(problem_, planner_, parameters);
    if (trials_.has_plan() && shared_bytes + meter.live_bytes() > memory_budget(problem_))
      return nullptr;
    return plan;
  }

  /// Has the planner make what it keeps for all plans, and returns how much of that this one holds.
  std::size_t prepare(Parameters& parameters) {
    const int kernel = parameters.resolve("kernel", kPackedRows);
    if (kernel == kRowStreams) planner_.order(parameters);
    if (kernel == kWarpgroupPanels) return planner_.tall_panels(parameters)->bytes();
    return kernel == kTensorPanels ? planner_.panels(parameters)->bytes() : 0;
  }

  const Problem& problem_;
  Parameters fixed_;
  ScheduledPlanner planner_;
  TrialSearch trials_;
};

std::unique_ptr<Plan> plan_auto(const Problem& problem, Parameters& parameters) {
  if (parameters.resolve("once", 0) != 0) {
    parameters.resolve("kernel", kPackedRows);
    parameters.resolve("planned", 0);
  }
  if (!parameters.contains("kernel")) return Search(problem, parameters).run(parameters);
  ScheduledPlanner planner(problem);
  return plan_kernel(problem, planner, parameters);
}

/// Its own, then those of the kernels. Of a shared name the first stands, which is the widest.
std::vector<ParameterSpec> auto_parameters() {
  std::vector<ParameterSpec> specs = {
      {.name = "once",
       .help = "1 for a graph that is used once: no planning (default 0)",
       .choices = {0, 1}},
      {.name = "kernel",
       .help = "packed-rows (0), row-streams (1), tensor-panels (2) or warpgroup-panels (3), "
               "untuned (default: the fastest, tuned)",
       .choices = {kPackedRows, kRowStreams, kTensorPanels, kWarpgroupPanels}}};
  for (const Strategy& kernel : {row_streams_strategy(), tensor_panels_strategy(),
                                 warpgroup_panels_strategy(), packed_rows_strategy()}) {
    for (const ParameterSpec& spec : kernel.parameters) {
      if (std::ranges::count(specs, spec.name, &ParameterSpec::name) == 0) specs.push_back(spec);
    }
  }
  return specs;
}

}  // namespace

Strategy auto_strategy() {
  return {.name = "auto",
          .summary = "the fastest of our gather and Tensor Core kernels, tuned to the graph",
          .plan = plan_auto,
          .parameters = auto_parameters(),
          .is_repeatable = true};
}

}  // namespace aggbench
