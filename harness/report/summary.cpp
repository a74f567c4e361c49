#include "harness/report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "harness/report/records.h"
#include "harness/report/text_table.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

using Cells = std::vector<std::string>;

std::string text_of(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string number(const Json& value, const char* format) {
  return value.is_null() ? "-" : fmt::format(fmt::runtime(format), value.get<double>());
}

/// The axes besides graph and width: those that vary get a column, the others go in the heading.
constexpr std::array kAxes = {"op", "weights", "precision", "order", "cache", "device"};

std::string axis_of(const Json& record, const char* axis) {
  const bool has_settings = axis == std::string_view("op") && record.contains("op_settings");
  return text_of(record.at(axis)) + (has_settings ? ":" + text_of(record["op_settings"]) : "");
}

Cells axes_of(const Json& record) {
  Cells cells;
  for (const char* axis : kAxes) cells.push_back(axis_of(record, axis));
  return cells;
}

Cells operator+(Cells first, const Cells& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The fastest correct case of each setting, in the report's order.
std::vector<const Json*> winners_of(const Json& records) {
  std::vector<const Json*> winners;
  std::map<std::string, std::size_t> positions;
  for (const Json& record : records) {
    if (!is_ok(record)) continue;
    const auto [entry, is_new] = positions.emplace(setting_key(record), winners.size());
    if (is_new) winners.push_back(&record);
    const Json*& winner = winners[entry->second];
    if (record.at("real_time") < winner->at("real_time")) winner = &record;
  }
  return winners;
}

Cells figures_of(const Json& record) {
  return {text_of(record.at("variant")),           number(record.at("real_time"), "{:.1f}"),
          number(record.at("speedup"), "{:.2f}x"), text_of(record.at("baseline")),
          number(record.at("error"), "{:.1e}"),    number(record.at("plan_ms"), "{:.2f}"),
          text_of(record.at("runs_to_repay_plan"))};
}

std::string failure_line(const Json& record, const std::string& subject) {
  return printable(fmt::format("FAILED ({}) {}: {}", text_of(record.at("status")), subject,
                               text_of(record.at("reason")))) +
         "\n";
}

}  // namespace

std::string count_of_cases(std::size_t count) {
  return fmt::format("{} case{}", count, count == 1 ? "" : "s");
}

double Summary::Speedups::mean() const { return std::exp(log_sum / static_cast<double>(count)); }

Summary::Summary(const Json& context) : heading_(text_of(context.at("device_name"))) {
  if (context.at("device") == "cpu") {
    heading_ =
        fmt::format("These are CPU times, on {}. Speedups over cuSPARSE need a GPU.", heading_);
  }
}

void Summary::add(const Json& graph, const Json& records) {
  if (!was_loaded(graph) && !records.empty()) {
    failures_ += failure_line(records.front(),
                              fmt::format("loading {} ({})", text_of(records.front().at("graph")),
                                          count_of_cases(records.size())));
    return;
  }

  const bool is_synthetic = graph.at("synthetic") == true;
  for (const Json* winner : winners_of(records)) {
    has_synthetic_winner_ = has_synthetic_winner_ || is_synthetic;
    winners_.push_back(
        {{text_of(winner->at("graph")) + (is_synthetic ? " *" : ""), text_of(winner->at("width"))},
         axes_of(*winner),
         figures_of(*winner)});
  }

  const auto failed = failures_among(records);
  for (const Json& record : records) {
    for (const char* axis : kAxes) values_by_axis_[axis].insert(axis_of(record, axis));
    add_notes(record, failed.contains(&record));
    if (was_named(record) && record.at("is_baseline") == false) {
      has_speedup_by_named_variant_[text_of(record.at("variant"))] |=
          !record.at("speedup").is_null();
    }
    if (record.at("speedup").is_null()) continue;
    const auto speedup = record.at("speedup").get<double>();
    Speedups& series = speedups_[{axes_of(record), text_of(record.at("variant"))}];
    series.log_sum += std::log(speedup);
    series.worst = std::min(series.worst, speedup);
    series.best = std::max(series.best, speedup);
    series.is_baseline = record.at("is_baseline") == true;
    ++series.count;
  }
}

void Summary::add_notes(const Json& record, bool has_failed) {
  const std::string variant = text_of(record.at("variant"));
  const std::string cause = fmt::format("{}: {}", variant, text_of(record.at("reason")));
  if (!is_ok(record) && first_untimed_.empty()) first_untimed_ = cause;
  if (has_failed) {
    failures_ += failure_line(record, text_of(record.at("run_name")));
  } else if (record.at("status") == "out_of_memory") {
    ++notes_[fmt::format("Out of memory: {} on {}", variant, text_of(record.at("graph")))];
  } else if (!is_ok(record)) {
    ++notes_["Unsupported: " + cause];
  }
  std::set<std::string> reasons;
  for (const Json& reason : record.at("missing_counters")) reasons.insert(text_of(reason));
  for (const std::string& reason : reasons) ++notes_["Counters missing: " + reason];
}

Cells Summary::varying(const Cells& axes) const {
  Cells cells;
  for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (values_by_axis_.at(kAxes[axis]).size() > 1) cells.push_back(axes[axis]);
  }
  return cells;
}

std::string Summary::winner_table() const {
  if (winners_.empty()) return "No case has a time.\n";
  const Cells axes = varying({kAxes.begin(), kAxes.end()});
  TextTable table("lr" + std::string(axes.size(), 'l') + "lrrlrrr");
  table.add_row(Cells{"graph", "width"} + axes +
                Cells{"winner", "time us", "speedup", "over", "error", "plan ms", "runs to repay"});
  for (const Winner& winner : winners_) {
    table.add_row(winner.graph_and_width + varying(winner.axes) + winner.figures);
  }
  return table.text() + (has_synthetic_winner_ ? "* synthetic graph\n" : "");
}

std::string Summary::mean_table() const {
  if (speedups_.empty()) return "";
  const Cells axes = varying({kAxes.begin(), kAxes.end()});
  TextTable table(std::string(axes.size(), 'l') + "lrrrr");
  table.add_row(axes + Cells{"strategy", "geometric mean", "worst", "best", "cases"});
  for (const auto& [key, series] : speedups_) {
    table.add_row(varying(key.first) + Cells{key.second, number(series.mean(), "{:.2f}x"),
                                             number(series.worst, "{:.2f}x"),
                                             number(series.best, "{:.2f}x"),
                                             std::to_string(series.count)});
  }
  return "\nSpeedup over the fastest correct baseline of each case\n" + table.text();
}

std::string Summary::shortfalls(double least) const {
  if (std::ranges::all_of(speedups_, [](const auto& entry) { return entry.second.is_baseline; })) {
    throw InputError("--require-speedup: no strategy has a speedup, baselines apart");
  }
  std::string lines;
  for (const auto& [key, series] : speedups_) {
    if (series.is_baseline || series.mean() >= least) continue;
    lines += printable(fmt::format(
        "FAILED (too slow) {}: its geometric mean speedup is {:.3f}x, and {:g}x is required",
        fmt::join(Cells{key.second} + varying(key.first), ", "), series.mean(), least));
    lines += "\n";
  }
  for (const auto& [variant, has_speedup] : has_speedup_by_named_variant_) {
    if (has_speedup) continue;
    lines += fmt::format("FAILED (no speedup) {}: no case of it has both a time and a baseline\n",
                         printable(variant));
  }
  return lines;
}

std::string Summary::text() const {
  Cells fixed;
  for (const char* axis : kAxes) {
    const auto values = values_by_axis_.find(axis);
    if (values != values_by_axis_.end() && values->second.size() == 1) {
      fixed.push_back(fmt::format("{} {}", axis, *values->second.begin()));
    }
  }
  std::string notes;
  for (const auto& [note, count] : notes_) {
    notes += fmt::format("{} ({})\n", printable(note), count_of_cases(count));
  }
  notes += failures_;
  return fmt::format("{}\n{}\n\n{}{}{}{}", printable(heading_),
                     printable(fmt::to_string(fmt::join(fixed, ", "))), winner_table(),
                     mean_table(), notes.empty() ? "" : "\n", notes);
}

}  // namespace aggbench
