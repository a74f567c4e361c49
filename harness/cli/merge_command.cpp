#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/cli/commands.h"
#include "harness/report/journal.h"
#include "harness/report/records.h"
#include "harness/report/report_path.h"
#include "harness/report/stored_report.h"
#include "harness/report/text_table.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

bool is_same_result(const Json& first, const Json& second) {
  return first.at("status") == second.at("status") &&
         first.at("samples_us") == second.at("samples_us");
}

/// Reports joined into one, which remembers where each part came from.
class Merger {
 public:
  void add(const std::string& path) {
    path_ = path;
    Json report = read_report(path);
    add_context(report["context"]);
    keep_other_keys(report);
    for (const auto& [name, graph] : report["graphs"].items()) add_graph(name, graph);
    for (Json& record : report["benchmarks"]) add_case(std::move(record));
  }

  [[nodiscard]] const Json& report() const { return merged_; }

 private:
  struct Origin {
    std::string path;
    std::size_t position;
  };

  [[noreturn]] void refuse(const std::string& other_path, const std::string& cause) const {
    throw InputError(fmt::format("cannot merge {} with {}: {}", other_path, path_, cause));
  }

  void add_context(Json context) {
    if (merged_.is_null()) {
      first_path_ = path_;
      merged_ = empty_report(context);
      merged_["context"]["merged"] = Json::array();
    }
    Json& shared = merged_["context"];
    if (const auto difference = difference_in_setup(shared, context, BuildMatch::same_source)) {
      refuse(first_path_, fmt::format("they are from different builds or devices ({}); "
                                      "aggbench-report draws such reports together",
                                      *difference));
    }
    if (context["complete"] == false) shared["complete"] = false;
    shared["merged"].push_back(std::move(context));
  }

  /// What else a report says of its whole run, such as a training's accuracy, holds for no other.
  void keep_other_keys(const Json& report) {
    for (const auto& [key, value] : report.items()) {
      if (!merged_.contains(key)) merged_["context"]["merged"].back()[key] = value;
    }
  }

  void add_graph(const std::string& name, const Json& graph) {
    const auto [origin, is_new] = graph_paths_.emplace(name, path_);
    Json& known = merged_["graphs"][name];
    if (is_new) {
      known = graph;
    } else if (known.value("hash", Json()) != graph.value("hash", Json())) {
      refuse(origin->second, different_graphs_cause(name));
    }
  }

  void add_case(Json record) {
    Json& records = merged_["benchmarks"];
    const auto name = record["run_name"].get<std::string>();
    const auto [origin, is_new] = case_origins_.emplace(name, Origin{path_, records.size()});
    // Google Benchmark's compare.py orders rows by this.
    record["family_index"] = origin->second.position;
    if (is_new) {
      records.push_back(std::move(record));
      return;
    }

    Json& known = records[origin->second.position];
    // Baselines join every run unasked, so reports of different strategies all repeat them.
    const bool is_repeated_baseline =
        record["is_baseline"] == true && is_ok(known) && is_ok(record);
    if (!is_repeated_baseline && !is_same_result(known, record)) {
      refuse(origin->second.path,
             fmt::format("each has its own result for {}; leave one report out", name));
    }
    std::set<Json> experiments(known["experiments"].begin(), known["experiments"].end());
    experiments.insert(record["experiments"].begin(), record["experiments"].end());
    if (is_repeated_baseline && record["real_time"] < known["real_time"]) known = std::move(record);
    known["experiments"] = experiments;
  }

  Json merged_;
  std::string first_path_;
  std::string path_;  ///< Of the report being added.
  std::map<std::string, std::string> graph_paths_;
  std::map<std::string, Origin> case_origins_;
};

}  // namespace

void merge_command(const MergeRequest& request) {
  const ReportLock lock(request.out);
  Merger merger;
  for (const std::string& path : request.reports) merger.add(path);

  const Json& report = merger.report();
  const bool is_complete = report.at("context").at("complete") == true;
  keep_earlier_report(request.out);
  fmt::print("{}", Journal(request.out, report).close(is_complete).text());
  std::fflush(stdout);
  fmt::print(stderr, "Report of {}{}: {}\n", count_of_cases(report.at("benchmarks").size()),
             is_complete ? "" : ", from runs that did not all finish", printable(request.out));
}

}  // namespace aggbench
