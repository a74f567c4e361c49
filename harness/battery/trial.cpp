#include "harness/battery/trial.h"

#include "harness/verify/stream_check.h"
#include "harness/verify/workbench.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

std::string spelled(const Parameters& parameters) {
  std::string text;
  for (const auto& [key, value] : parameters.values()) text += concat(", ", key, "=", value);
  return text;
}

Tolerance tolerance_of(const Strategy& strategy, const Operation& operation,
                       const BatteryTrial& trial) {
  Tolerance tolerance = operation.tolerance(trial.precision);
  if (rounds_partial_sums(strategy, trial.precision)) {
    // A run drops such a case where it exceeds the bound. This only checks how we call the library.
    tolerance.norm = 4 * tolerance.norm.value_or(0);
  } else if (trial.tried.input == InputKind::small_integers) {
    tolerance = {};
  }
  return tolerance;
}

/// The bytes of each output after one more run.
std::vector<std::vector<char>> outputs_of(Plan& plan, const Operation& operation,
                                          const Problem& problem, const Operands& operands) {
  plan.run(operands, problem.executor.stream());
  std::vector<std::vector<char>> outputs;
  for (const TensorShape& shape : operation.outputs(problem)) {
    const auto* bytes = static_cast<const char*>(operands.outputs[outputs.size()]);
    outputs.push_back(
        to_host(problem.executor, bytes, shape.elements() * element_bytes(problem.precision)));
  }
  return outputs;
}

}  // namespace

std::string BatteryTrial::name() const {
  return concat(tried.name, ", ", name_of(precision), spelled(parameters));
}

TrialResult run_trial(const Strategy& strategy, const Operation& operation,
                      const Executor& executor, const BatteryTrial& trial) {
  const BatteryCase& tried = trial.tried;
  const WeightedGraph graph(executor, CsrBuffers::from_host(executor, tried.graph).view(),
                            tried.weights);
  const Problem problem = operation.pose(graph.problem(tried.width, trial.precision));
  if (why_unsupported(strategy, problem) ||
      (strategy.needs_finite_input && tried.input == InputKind::non_finite)) {
    return {.is_declined = true};
  }
  Workbench workbench(operation, problem, /*watches_writes=*/trial.checks_conduct);
  Parameters parameters = trial.parameters;
  const auto plan = make_plan(strategy, problem, parameters);
  if (trial.checks_conduct && strategy.on_gpu) {
    if (auto reason = why_off_stream(workbench, *plan, executor.stream())) {
      return {.is_off_stream = true, .fault = std::move(reason)};
    }
  }
  for (int run = 1; run <= 2; ++run) {
    const Verdict verdict =
        workbench.verify(*plan, tried.input, tolerance_of(strategy, operation, trial));
    if (!verdict.fault) continue;
    // A search may choose otherwise next time, so its choice is needed to see the fault again.
    const std::string chosen = parameters == trial.parameters ? "" : spelled(parameters);
    return {.fault = concat("in run ", run, ", ", *verdict.fault, chosen)};
  }
  if (trial.checks_conduct && strategy.is_repeatable) {
    const auto first = outputs_of(*plan, operation, problem, workbench.operands());
    if (outputs_of(*plan, operation, problem, workbench.operands()) != first) {
      return {.fault = "it is declared repeatable, and two runs on the same input differ"};
    }
  }
  return {};
}

std::vector<int> extremes_of(const ParameterSpec& spec) {
  return spec.choices.empty() ? std::vector{spec.min, spec.max} : spec.choices;
}

}  // namespace aggbench
