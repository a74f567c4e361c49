#include "harness/sweep/suite.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "harness/built_in.h"
#include "harness/names.h"
#include "harness/report/json.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

struct Axis {
  std::string_view name;
  std::vector<std::string> Experiment::* values;
};

constexpr std::array kAxes = {Axis{"graphs", &Experiment::graphs},
                              Axis{"optional_graphs", &Experiment::optional_graphs},
                              Axis{"ops", &Experiment::ops},
                              Axis{"expr", &Experiment::expressions},
                              Axis{"strategies", &Experiment::strategies},
                              Axis{"widths", &Experiment::widths},
                              Axis{"weights", &Experiment::weights},
                              Axis{"precisions", &Experiment::precisions},
                              Axis{"orders", &Experiment::orders},
                              Axis{"caches", &Experiment::caches},
                              Axis{"counters", &Experiment::counters}};

/// Removes `key` from `object`, so that what is left at the end must all be axes.
template <class T>
T take(Json& object, const std::string& key, const T& fallback) {
  if (!object.is_object()) {
    throw InputError(
        fmt::format("found {} where a suite or an experiment belongs; write it as in {}",
                    object.type_name(), R"({"graphs": ["cora"]})"));
  }
  const Json value = object.value(key, Json(fallback));
  if (value.type() != Json(fallback).type()) {
    throw InputError(fmt::format("\"{}\" is {}; make it of type {}", key, to_line(value),
                                 Json(fallback).type_name()));
  }
  object.erase(key);
  return value.get<T>();
}

Experiment read_experiment(Json object) {
  Experiment experiment{.name = take<std::string>(object, "name", "")};
  object.erase("description");
  for (const auto& [key, list] : object.items()) {
    auto& values = experiment.*find_named<Axis>("key", kAxes, key).values;
    if (list.is_null() || list.is_object()) {
      throw InputError(fmt::format("\"{}\" is {}; make it a list", key, to_line(list)));
    }
    // A single value iterates as a list of one.
    for (const Json& value : list) {
      values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  if (experiment.has_unused_programs()) {
    throw InputError(R"("expr" gives programs to the operation expr; add that to "ops")");
  }
  return experiment;
}

Suite read_suite(const std::string& name, Json object) {
  Suite suite{.name = name,
              .description = take<std::string>(object, "description", ""),
              .symmetrize = take(object, "symmetrize", false),
              .transpose = take(object, "transpose", false)};
  const auto processes = take<std::uint64_t>(object, "processes", 1);
  if (processes < 1 || processes > kMostProcesses) {
    throw InputError(fmt::format("\"processes\" is {}; use 1 to {}", processes, kMostProcesses));
  }
  suite.processes = static_cast<int>(processes);
  const Json experiments = take(object, "experiments", Json::array({Json::object()}));
  const Experiment defaults = read_experiment(object);
  for (const Json& entry : experiments) {
    const Experiment own = read_experiment(entry);
    Experiment& experiment = suite.experiments.emplace_back(defaults);
    experiment.name = own.name;
    experiment.override_with(own);
  }
  return suite;
}

}  // namespace

bool is_built_in_suite(std::string_view name) {
  return std::ranges::count(built_in_suites(), name, &BuiltInSuite::name) > 0;
}

std::vector<std::string> Experiment::ops_or_default() const {
  if (!ops.empty()) return ops;
  return {expressions.empty() ? "spmm" : "expr"};
}

bool Experiment::has_unused_programs() const {
  return !expressions.empty() && std::ranges::count(ops_or_default(), "expr") == 0;
}

void Experiment::override_with(const Experiment& other) {
  if (!other.graphs.empty()) optional_graphs.clear();
  if (!other.expressions.empty() && std::ranges::count(ops, "expr") == 0) ops.clear();
  for (const Axis& axis : kAxes) {
    if (!(other.*axis.values).empty()) this->*axis.values = other.*axis.values;
  }
}

Suite load_suite(const std::string& name_or_file) {
  if (is_built_in_suite(name_or_file) || !std::filesystem::is_regular_file(name_or_file)) {
    const BuiltInSuite& suite = find_named("suite or suite file", built_in_suites(), name_or_file);
    return read_suite(name_or_file, Json::parse(suite.json));
  }
  try {
    return read_suite(name_or_file, Json::parse(std::ifstream(name_or_file)));
  } catch (const std::exception& error) {
    throw InputError(fmt::format("suite file {}: {}", name_or_file, error.what()));
  }
}

std::vector<std::string> expand_suite_names(const std::vector<std::string>& graphs) {
  std::vector<std::string> expanded;
  for (const std::string& graph : graphs) {
    if (!is_built_in_suite(graph) || std::filesystem::exists(graph)) {
      expanded.push_back(graph);
      continue;
    }
    for (const Experiment& experiment : load_suite(graph).experiments) {
      std::ranges::copy(expand_suite_names(experiment.graphs), std::back_inserter(expanded));
    }
  }
  return expanded;
}

}  // namespace aggbench
