#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/report/json.h"

namespace aggbench {

/// "1 case", "2 cases".
std::string count_of_cases(std::size_t count);

/// What a report comes to, gathered one graph at a time so that no case need stay in memory.
class Summary {
 public:
  explicit Summary(const Json& context);

  /// `records` are all the cases of `graph`, with their speedups.
  void add(const Json& graph, const Json& records);

  /// The winner of each setting, each strategy's mean speedup, and what failed, was declined or
  /// could not be counted.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool has_failures() const { return !failures_.empty(); }
  [[nodiscard]] bool has_times() const { return !winners_.empty(); }

  /// A line for each strategy, baselines apart, whose geometric mean speedup is under `least`,
  /// or that was named and has none. Throws InputError if none has a speedup.
  [[nodiscard]] std::string shortfalls(double least) const;

  /// The first case that has no time, and why.
  [[nodiscard]] const std::string& first_untimed() const { return first_untimed_; }

 private:
  using Cells = std::vector<std::string>;

  struct Winner {
    Cells graph_and_width;
    Cells axes;
    Cells figures;
  };

  struct Speedups {
    double log_sum = 0;
    double worst = std::numeric_limits<double>::infinity();
    double best = 0;
    std::size_t count = 0;
    bool is_baseline = false;

    [[nodiscard]] double mean() const;
  };

  void add_notes(const Json& record, bool has_failed);
  [[nodiscard]] Cells varying(const Cells& axes) const;
  [[nodiscard]] std::string winner_table() const;
  [[nodiscard]] std::string mean_table() const;

  std::string heading_;
  std::map<std::string, std::set<std::string>> values_by_axis_;
  std::vector<Winner> winners_;
  bool has_synthetic_winner_ = false;
  std::map<std::pair<Cells, std::string>, Speedups> speedups_;  ///< By axes and variant.
  std::map<std::string, std::size_t> notes_;                    ///< With their numbers of cases.
  std::map<std::string, bool> has_speedup_by_named_variant_;
  std::string failures_;
  std::string first_untimed_;
};

}  // namespace aggbench
