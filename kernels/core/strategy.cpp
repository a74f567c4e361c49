#include "kernels/core/strategy.h"

#include <algorithm>

#include "kernels/core/device.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

template <class Items, class Spell>
std::string comma_separated(const Items& items, Spell spell) {
  std::string text;
  for (const auto& item : items) text += concat(text.empty() ? "" : ", ", std::invoke(spell, item));
  return text;
}

}  // namespace

std::optional<std::string> why_unsupported(const Strategy& strategy, const Problem& problem) {
  if (strategy.on_gpu != problem.executor.on_device()) {
    return strategy.on_gpu ? "needs a GPU" : "runs on the CPU only";
  }
  if (strategy.architecture != 0 && strategy.architecture != current_device().architecture) {
    return concat("runs on sm_", strategy.architecture, " only");
  }
  if (std::ranges::count(strategy.precisions, problem.precision) == 0) {
    return concat("does not run at ", name_of(problem.precision), ", only at ",
                  comma_separated(strategy.precisions, [](Precision p) { return name_of(p); }));
  }
  if (strategy.needs_factors && !problem.factors) {
    return "needs weights that factor by node: gcn, sum or mean";
  }
  return std::nullopt;
}

void check_parameters(std::string_view owner, std::span<const ParameterSpec> specs,
                      const Parameters& parameters) {
  for (const auto& [name, value] : parameters.values()) {
    const auto spec = std::ranges::find(specs, name, &ParameterSpec::name);
    if (spec == specs.end()) {
      const std::string known = comma_separated(specs, &ParameterSpec::name);
      throw InputError(
          concat(owner, " has no parameter '", name, "'; it has ", known.empty() ? "none" : known));
    }
    const std::string setting = concat(owner, ":", name, "=", value);
    if (!spec->choices.empty() && std::ranges::count(spec->choices, value) == 0) {
      throw InputError(concat(setting, " is not allowed; use one of ",
                              comma_separated(spec->choices, std::identity{})));
    }
    if (spec->choices.empty() && (value < spec->min || value > spec->max)) {
      throw InputError(concat(setting, " is out of range; use ", spec->min, " to ", spec->max));
    }
  }
}

void check_width(Index width) {
  if (width < 1 || width > kMaxWidth) {
    throw InputError(concat("width ", width, " is out of range; use 1 to ", kMaxWidth));
  }
}

std::unique_ptr<Plan> make_plan(const Strategy& strategy, const Problem& problem,
                                Parameters& parameters) {
  check_width(problem.width);
  if (const auto reason = why_unsupported(strategy, problem)) {
    throw InputError(concat(strategy.name, " ", *reason));
  }
  check_parameters(strategy, parameters);
  const bool may_skip_search =
      std::ranges::count(strategy.parameters, "once", &ParameterSpec::name) > 0 &&
      !parameters.contains("once");
  const Parameters given = parameters;
  try {
    return strategy.plan(problem, parameters);
  } catch (const OutOfMemory&) {
    if (!may_skip_search) throw;
  }
  parameters = given.over({{"once", 1}});
  return strategy.plan(problem, parameters);
}

}  // namespace aggbench
