#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/report/json.h"

namespace aggbench {

/// Times in the order taken, one list for each process that measured a case.
using SamplesByProcess = std::vector<std::vector<double>>;

struct MeasuredCase {
  std::string name;
  std::string graph;
  std::string setting;
  std::string status;
  std::string reason;
  std::string parameters;
  bool is_baseline = false;
  bool is_named = false;
  bool is_on_cpu = false;
  SamplesByProcess samples;  ///< Empty unless the status is ok; no list is empty.
  double median_us = 0;

  [[nodiscard]] bool is_timed() const { return !samples.empty(); }
};

/// What a comparison needs of a report, in a small part of the memory of its JSON.
struct MeasuredRun {
  std::string path;
  Json context;
  std::map<std::string, std::string> graph_hashes;  ///< Of the graphs that loaded.
  std::vector<MeasuredCase> cases;
  std::map<std::string, std::size_t> position_by_name;
  std::map<std::string, std::size_t> baseline_by_setting;  ///< The position of the fastest.

  [[nodiscard]] const MeasuredCase* find(const std::string& name) const;

  /// Its times divided by that of its setting's fastest baseline in the same process. A baseline
  /// gets none, and nor does a case that has no baseline.
  [[nodiscard]] SamplesByProcess times_over_baseline(const MeasuredCase& measured) const;
};

/// Throws InputError.
MeasuredRun read_measured_run(const std::filesystem::path& path);

std::vector<double> pooled(const SamplesByProcess& samples);

}  // namespace aggbench
