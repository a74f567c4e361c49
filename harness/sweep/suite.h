#pragma once

#include <string>
#include <vector>

namespace aggbench {

/// A cross product of cases, as the user spelled it. An empty axis is one left to its default.
struct Experiment {
  std::string name;
  std::vector<std::string> graphs;
  std::vector<std::string> optional_graphs;  ///< Catalog graphs to run only where they are found.
  std::vector<std::string> ops;
  std::vector<std::string> expressions;  ///< The programs of `expr`.
  std::vector<std::string> strategies;
  std::vector<std::string> widths;
  std::vector<std::string> weights;
  std::vector<std::string> precisions;
  std::vector<std::string> orders;
  std::vector<std::string> caches;
  std::vector<std::string> counters;

  /// `ops`, or else `expr` if there are programs, or else `spmm`.
  [[nodiscard]] std::vector<std::string> ops_or_default() const;

  /// Whether it has programs, and operations that leave out `expr`.
  [[nodiscard]] bool has_unused_programs() const;

  /// Replaces each axis that `other` sets.
  void override_with(const Experiment& other);
};

inline constexpr int kMostProcesses = 100;

struct Suite {
  std::string name;
  std::string description;
  bool symmetrize = false;
  bool transpose = false;
  int processes = 1;  ///< How many worker processes measure each case.
  std::vector<Experiment> experiments;
};

/// Reads a built-in suite or a JSON file. Throws InputError.
Suite load_suite(const std::string& name_or_file);

bool is_built_in_suite(std::string_view name);

/// Replaces each name of a built-in suite among `graphs` by that suite's graphs.
std::vector<std::string> expand_suite_names(const std::vector<std::string>& graphs);

}  // namespace aggbench
