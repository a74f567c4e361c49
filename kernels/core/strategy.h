#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/parameters.h"
#include "kernels/core/plan.h"
#include "kernels/core/problem.h"

namespace aggbench {

/// One way to compute an operation. Its traits are the only grounds on which it may decline a
/// problem, apart from running out of memory.
struct Strategy {
  std::string name;  ///< Unique within `op`, and stable: it is a key in stored reports.
  std::string summary;
  std::string op = "spmm";

  /// Does the planning. Settings missing from the parameters are filled in through resolve().
  /// Callers go through make_plan().
  std::function<std::unique_ptr<Plan>(const Problem&, Parameters&)> plan;
  std::vector<ParameterSpec> parameters = {};
  /// The settings worth trying on a problem, for the tuner. May be unset.
  std::function<std::vector<Parameters>(const Problem&)> candidates = {};
  /// Set by a transform: the same method, with another strategy to run the transformed problem.
  std::function<Strategy(const Strategy& inner)> with_inner = {};
  std::string inner_op = "spmm";  ///< The operation of that other strategy.

  /// The first is the method's own, which it runs at unless another is asked for.
  std::vector<Precision> precisions = {Precision::fp32, Precision::tf32, Precision::fp16,
                                       Precision::bf16};
  bool on_gpu = true;
  int architecture = 0;        ///< The only one that it runs on, as 90 for sm_90; or 0 for any.
  bool is_baseline = false;    ///< Speedups are over the fastest correct baseline.
  bool is_repeatable = false;  ///< Runs of one plan agree bit for bit.
  bool needs_factors = false;  ///< Cannot apply weights that do not factor by node.
  bool needs_finite_input = false;  ///< An Inf or NaN may reach rows that are not its neighbours.
  /// In fp16 and bf16, the parts of a long row are joined in that type. Only a vendor baseline may:
  /// it stays in the comparison wherever it is within the error bounds.
  bool rounds_partial_sums = false;
};

inline bool rounds_partial_sums(const Strategy& strategy, Precision precision) {
  return strategy.rounds_partial_sums && element_bytes(precision) < sizeof(float);
}

/// Why `strategy` cannot run `problem`, or nothing if it can.
std::optional<std::string> why_unsupported(const Strategy& strategy, const Problem& problem);

/// Throws an InputError that names `owner` unless each of `parameters` is one of `specs` and within
/// its range.
void check_parameters(std::string_view owner, std::span<const ParameterSpec> specs,
                      const Parameters& parameters);

inline void check_parameters(const Strategy& strategy, const Parameters& parameters) {
  check_parameters(strategy.name, strategy.parameters, parameters);
}

/// Throws InputError unless `width` is from 1 to kMaxWidth.
void check_width(Index width);

/// Checks the request, throwing InputError, and plans it. The plan may still be under
/// construction on the problem's stream when this returns.
///
/// A search needs operands of its own. Where memory runs out, a strategy whose parameter `once` was
/// left open is planned again with once=1, which `parameters` then records.
std::unique_ptr<Plan> make_plan(const Strategy& strategy, const Problem& problem,
                                Parameters& parameters);

/// The `plan` function of a plan type that is constructed from a problem and parameters.
template <class PlanType>
std::unique_ptr<Plan> construct_plan(const Problem& problem, Parameters& parameters) {
  return std::make_unique<PlanType>(problem, parameters);
}

}  // namespace aggbench
