#include "harness/sweep/variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "harness/names.h"
#include "harness/ops/expr.h"
#include "kernels/core/errors.h"
#include "kernels/tuning/tuner.h"

namespace aggbench {
namespace {

constexpr std::size_t kMostVariants = 10'000;

struct SweptKey {
  std::string key;
  std::vector<std::string> values;
};

std::string name_in(const std::string& text) { return text.substr(0, text.find(':')); }

std::vector<SweptKey> parse_settings(const std::string& text) {
  const std::size_t colon = text.find(':');
  std::vector<SweptKey> keys;
  if (colon == std::string::npos) return keys;
  for (const std::string& piece : split_commas(text.substr(colon + 1))) {
    const std::size_t equals = piece.find('=');
    if (equals == std::string::npos && !keys.empty()) {
      keys.back().values.push_back(piece);
      continue;
    }
    const std::string key = piece.substr(0, equals);
    if (equals == std::string::npos || std::ranges::count(keys, key, &SweptKey::key) > 0) {
      throw InputError(fmt::format(
          "cannot read '{}' in '{}'; give each parameter once, as in packed-rows:lanes=8,16", piece,
          text));
    }
    keys.push_back({key, {piece.substr(equals + 1)}});
  }
  // One spelling for each variant: first what it runs on, then its parameters, then their tuning.
  std::ranges::sort(keys, {}, [](const SweptKey& swept) {
    return std::tuple(swept.key != "on", swept.key == "tune", swept.key);
  });
  return keys;
}

/// `plain` with each combination of the values in `text`, set by `with(variant, key, value)`.
template <class T, class With>
std::vector<T> combinations(const std::string& text, const T& plain, With with) {
  std::vector<T> variants = {plain};
  for (const SweptKey& swept : parse_settings(text)) {
    if (variants.size() * swept.values.size() > kMostVariants) {
      throw InputError(fmt::format("'{}' sweeps more than {} settings; split it over several runs",
                                   text, kMostVariants));
    }
    std::vector<T> product;
    for (const T& variant : variants) {
      for (const std::string& value : swept.values)
        product.push_back(with(variant, swept.key, value));
    }
    variants = std::move(product);
  }
  return variants;
}

/// Null if only other operations have the strategy that `text` names.
const Strategy* strategy_of(std::string_view op, const std::string& text,
                            std::span<const Strategy> table) {
  const auto named = strategies_named(text, table);
  const auto found = std::ranges::find(named, op, &Strategy::op);
  return found == named.end() ? nullptr : *found;
}

Variant with_setting(Variant variant, const std::string& key, const std::string& value,
                     std::span<const Strategy> table) {
  const std::string name = variant.strategy.name;
  variant.label += fmt::format("{}{}={}", variant.label == name ? ":" : ",", key, value);
  if (key == "on" && variant.strategy.with_inner) {
    const Strategy* inner = strategy_of(variant.strategy.inner_op, value, table);
    if (inner == nullptr || inner->name != value) {
      throw InputError(fmt::format("{} runs on a strategy of {}, and '{}' is not one", name,
                                   variant.strategy.inner_op, value));
    }
    variant.strategy = variant.strategy.with_inner(*inner);
  } else if (key == "tune") {
    const auto tuning = static_cast<Tuning>(position_of("tuning", kTuningNames, value));
    variant.strategy = tuned(variant.strategy, tuning);
  } else {
    variant.parameters.set(key, parse_integer(fmt::format("{}:{}", name, key), value));
    check_parameters(variant.strategy, variant.parameters);
  }
  return variant;
}

std::vector<OperationVariant> expression_variants(std::vector<std::string> expressions) {
  if (expressions.empty()) expressions.emplace_back(kDefaultExpression);
  std::vector<OperationVariant> variants;
  for (const std::string& name_or_file : expressions) {
    const expr::Program program = load_expression(name_or_file);
    variants.push_back({.name = "expr",
                        .settings = expression_settings(name_or_file, program),
                        .operation = std::make_unique<ExprOperation>(program)});
  }
  return variants;
}

}  // namespace

int parse_integer(std::string_view what, const std::string& text) {
  int value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) {
    throw InputError(fmt::format("{} is '{}'; use a whole number under 2^31", what, text));
  }
  return value;
}

std::vector<const Strategy*> strategies_named(const std::string& text,
                                              std::span<const Strategy> table) {
  const std::string name = name_in(text);
  std::vector<std::string_view> names;
  std::vector<const Strategy*> named;
  for (const Strategy& strategy : table) {
    if (std::ranges::count(names, strategy.name) == 0) names.emplace_back(strategy.name);
    if (strategy.name == name) named.push_back(&strategy);
  }
  position_of("strategy", names, name);
  return named;
}

std::vector<Variant> parse_variants(const std::string& text, std::span<const Strategy> table,
                                    std::string_view op) {
  const Strategy* strategy = strategy_of(op, text, table);
  if (strategy == nullptr) return {};
  return combinations(
      text, Variant{.label = strategy->name, .strategy = *strategy},
      [&](const Variant& variant, const std::string& key, const std::string& value) {
        return with_setting(variant, key, value, table);
      });
}

std::vector<Variant> variants_that_apply(const std::string& text, std::span<const Strategy> table,
                                         std::string_view op) {
  const auto takes_settings = [&](const Strategy* strategy) {
    try {
      return !parse_variants(text, table, strategy->op).empty();
    } catch (const InputError&) {
      return false;
    }
  };
  std::vector<const Strategy*> suited;
  std::ranges::copy_if(strategies_named(text, table), std::back_inserter(suited), takes_settings);
  if (!suited.empty() && std::ranges::count(suited, op, &Strategy::op) == 0) return {};
  return parse_variants(text, table, op);
}

std::vector<OperationVariant> parse_operations(const std::string& text,
                                               std::vector<std::string> expressions) {
  const OperationType& type = find_named("operation", operation_types(), name_in(text));
  const auto with_parameter = [&](Parameters parameters, const std::string& key,
                                  const std::string& value) {
    parameters.set(key, parse_integer(fmt::format("{}:{}", type.name, key), value));
    check_parameters(type.name, type.parameters, parameters);
    return parameters;
  };
  std::vector<Parameters> settings = combinations(text, Parameters{}, with_parameter);
  if (type.name == "expr") return expression_variants(std::move(expressions));
  std::vector<OperationVariant> variants;
  for (Parameters& parameters : settings) {
    OperationVariant& variant = variants.emplace_back();
    variant.name = type.name;
    variant.operation = type.make(parameters);
    variant.parameters = parameters;
    for (const auto& [key, value] : parameters.values()) {
      variant.settings += fmt::format("{}{}={}", variant.settings.empty() ? "" : ",", key, value);
    }
  }
  return variants;
}

}  // namespace aggbench
