#include "kernels/spmm/scheduled.h"

#include "kernels/hopper/warpgroup_panels.h"
#include "kernels/spmm/row_streams.h"
#include "kernels/spmm/tensor_panels.h"
#include "kernels/transforms/order.h"

namespace aggbench {
namespace {

std::vector<ParameterSpec> with_schedule(std::vector<ParameterSpec> specs) {
  specs.push_back(ScheduledPlanner::parameter());
  return specs;
}

Buffer<Index> community_order(const Problem& problem) {
  const std::span<const Index> known = problem.community_order;
  if (std::ssize(known) == problem.matrix.rows)
    return {problem.executor, known.data(), known.size()};
  return rows_in_order(problem.executor, problem.matrix, Order::community);
}

std::vector<Parameters> each_of(const Alternatives& alternatives) {
  std::vector<Parameters> settings;
  for (const auto& group : alternatives)
    settings.insert(settings.end(), group.begin(), group.end());
  return settings;
}

}  // namespace

ScheduledPlanner::Schedule& ScheduledPlanner::schedule(Parameters& parameters) {
  const bool by_community = parameters.resolve("community", 1) != 0;
  if (!schedules_.contains(by_community)) {
    schedules_.emplace(
        by_community,
        Schedule{by_community ? community_order(problem_)
                              : rows_in_order(problem_.executor, problem_.matrix, Order::given)});
  }
  return schedules_.at(by_community);
}

const std::shared_ptr<const Panels>& ScheduledPlanner::panels(Parameters& parameters) {
  Schedule& chosen = schedule(parameters);
  if (!chosen.panels) {
    chosen.panels = std::make_shared<Panels>(
        make_panels(problem_.matrix, problem_.factors.value_or(Factors{}), chosen.order));
  }
  return chosen.panels;
}

const std::shared_ptr<const TallPanels>& ScheduledPlanner::tall_panels(Parameters& parameters) {
  Schedule& chosen = schedule(parameters);
  const int uses = parameters.resolve("uses", 3);
  std::shared_ptr<const TallPanels>& panels = chosen.tall_panels[uses];
  if (!panels) {
    panels = std::make_shared<TallPanels>(make_tall_panels(
        problem_.matrix, problem_.factors.value_or(Factors{}), chosen.order, uses));
  }
  return panels;
}

std::unique_ptr<Plan> ScheduledPlanner::row_streams(Parameters& parameters) {
  return plan_row_streams(problem_, parameters, order(parameters));
}

std::unique_ptr<Plan> ScheduledPlanner::tensor_panels(Parameters& parameters) {
  return plan_tensor_panels(problem_, parameters, panels(parameters));
}

std::unique_ptr<Plan> ScheduledPlanner::warpgroup_panels(Parameters& parameters) {
  return plan_warpgroup_panels(problem_, parameters, tall_panels(parameters));
}

Strategy row_streams_strategy() {
  return {.name = "row-streams",
          .summary = "blocks gather runs of scheduled rows through L1, cut evenly among teams",
          .plan =
              [](const Problem& problem, Parameters& parameters) {
                return ScheduledPlanner(problem).row_streams(parameters);
              },
          .parameters = with_schedule(row_streams_parameters()),
          .candidates =
              [](const Problem& problem) { return each_of(row_streams_alternatives(problem)); },
          .is_repeatable = true};
}

Strategy tensor_panels_strategy() {
  return {.name = "tensor-panels",
          .summary = "Tensor Cores on panels of 64 scheduled rows, at fp32 accuracy",
          .plan =
              [](const Problem& problem, Parameters& parameters) {
                return ScheduledPlanner(problem).tensor_panels(parameters);
              },
          .parameters = with_schedule(tensor_panels_parameters()),
          .candidates =
              [](const Problem& problem) { return each_of(tensor_panels_alternatives(problem)); },
          .is_repeatable = true,
          .needs_factors = true};
}

Strategy warpgroup_panels_strategy() {
  return {
      .name = "warpgroup-panels",
      .summary = "Hopper's wgmma on panels of 128 scheduled rows, at fp32 accuracy",
      .plan =
          [](const Problem& problem, Parameters& parameters) {
            return ScheduledPlanner(problem).warpgroup_panels(parameters);
          },
      .parameters = with_schedule(warpgroup_panels_parameters()),
      .candidates =
          [](const Problem& problem) { return each_of(warpgroup_panels_alternatives(problem)); },
      .precisions = {Precision::fp32, Precision::tf32},
      .architecture = 90,
      .is_repeatable = true,
      .needs_factors = true};
}

}  // namespace aggbench
