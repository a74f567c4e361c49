#include "harness/report/records.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "datasets/statistics.h"

namespace aggbench {
namespace {

/// No timer here resolves less, and the digits past it would be most of a report's size.
double to_nanoseconds(double time_us) { return std::round(time_us * 1000) / 1000; }

Json google_benchmark_fields(const Case& measured, std::size_t position, const CaseResult& result) {
  Json fields = {{"name", measured.name},
                 {"family_index", position},
                 {"per_family_instance_index", 0},
                 {"run_name", measured.name},
                 {"run_type", "iteration"},
                 {"repetitions", result.repetitions},
                 {"repetition_index", 0},
                 {"threads", 1},
                 {"iterations", result.timing.samples_us.size()},
                 {"time_unit", "us"}};
  if (result.status == Status::ok) {
    fields["real_time"] = to_nanoseconds(median_of(result.timing.samples_us));
    fields["cpu_time"] = to_nanoseconds(median_of(result.timing.host_samples_us));
  } else {
    // Its compare.py wants a time on every iteration row, and on any row that is named like a
    // timed row of the other report. An aggregate with the usual suffix is neither.
    fields["name"] = fmt::format("{}_{}", measured.name, name_of(result.status));
    fields["run_type"] = "aggregate";
    fields["aggregate_name"] = name_of(result.status);
    fields[result.status == Status::unsupported ? "skipped" : "error_occurred"] = true;
    fields[result.status == Status::unsupported ? "skip_message" : "error_message"] = result.reason;
  }
  return fields;
}

/// After how many runs the time saved equals the extra planning, if time is saved at all.
Json runs_to_repay_plan(const Json& record, const Json& baseline) {
  const auto excess = [&](const char* field) {
    return record.at(field).get<double>() - baseline.at(field).get<double>();
  };
  const double saved_us = -excess("real_time");
  if (saved_us <= 0) return nullptr;
  return static_cast<std::int64_t>(std::ceil(std::max(0.0, excess("plan_ms")) * 1000 / saved_us));
}

Json source_fields(const GraphSource& source, const LoadOptions& options) {
  return {{"origin", source.origin},
          {"synthetic", source.synthetic},
          {"symmetrized", options.symmetrize},
          {"transposed", options.transpose}};
}

}  // namespace

Json graph_record(const GraphSource& source, const LoadOptions& options, const Csr& graph) {
  const GraphStatistics statistics = statistics_of(graph);
  Json record = source_fields(source, options);
  record.update({{"hash", content_hash(graph)},
                 {"nodes", statistics.nodes},
                 {"columns", statistics.columns},
                 {"nonzeros", statistics.nonzeros},
                 {"edges", statistics.edges},
                 {"self_loops", statistics.self_loops},
                 {"empty_rows", statistics.empty_rows},
                 {"mean_degree", statistics.mean_degree},
                 {"max_degree", statistics.max_degree},
                 {"degree_deviation", statistics.degree_deviation},
                 {"symmetric", statistics.symmetric},
                 {"has_values", statistics.has_values}});
  return record;
}

Json unloaded_graph_record(const GraphSource& source, const LoadOptions& options,
                           const std::string& reason) {
  Json record = source_fields(source, options);
  record["load_error"] = reason;
  return record;
}

Json case_record(const Sweep& sweep, std::size_t position, const CaseResult& result) {
  const Case& measured = sweep.cases[position];
  const Setting& setting = measured.setting;
  const Strategy& strategy = measured.variant->strategy;
  std::vector<double> samples_us = result.timing.samples_us;
  std::ranges::transform(samples_us, samples_us.begin(), to_nanoseconds);

  Json record = google_benchmark_fields(measured, position, result);
  record.update({{"op", measured.op->name},
                 {"graph", sweep.graphs[setting.graph].name},
                 {"strategy", strategy.name},
                 {"variant", measured.variant->label},
                 {"is_baseline", strategy.is_baseline},
                 {"is_named", measured.is_named},
                 {"width", setting.width},
                 {"weights", name_of(setting.weights)},
                 {"precision", name_of(setting.precision)},
                 {"order", name_of(setting.order)},
                 {"cache", name_of(setting.cache)},
                 {"device", strategy.on_gpu ? "gpu" : "cpu"},
                 {"experiments", measured.experiments},
                 {"status", name_of(result.status)},
                 {"reason", result.reason},
                 {"error", or_null(result.error)},
                 {"plan_ms", or_null(result.plan_ms)},
                 {"plan_bytes", or_null(result.plan_bytes)},
                 {"peak_bytes", or_null(result.peak_bytes)},
                 {"baseline", nullptr},
                 {"speedup", nullptr},
                 {"runs_to_repay_plan", nullptr},
                 {"floor_us", or_null(result.floor_us)},
                 {"parameters", result.parameters.values()},
                 {"work", result.work},
                 {"counters", result.counters.values},
                 {"missing_counters", result.counters.missing},
                 {"throttled_samples", result.timing.throttled_samples},
                 {"samples_us", samples_us}});
  if (!measured.op->settings.empty()) record["op_settings"] = measured.op->settings;
  return record;
}

void add_process(Json& record, const Json& later) {
  auto samples_us = record.at("samples_us").get<std::vector<double>>();
  auto counts = record.value("samples_by_process", std::vector{samples_us.size()});
  counts.push_back(later.at("samples_us").size());
  for (const Json& sample : later.at("samples_us")) samples_us.push_back(sample.get<double>());

  for (const char* total : {"repetitions", "iterations", "throttled_samples"}) {
    record[total] = record.at(total).get<std::size_t>() + later.at(total).get<std::size_t>();
  }
  record["error"] = std::max(record.at("error").get<double>(), later.at("error").get<double>());
  record["real_time"] = to_nanoseconds(median_of(samples_us));
  record["samples_us"] = samples_us;
  record["samples_by_process"] = counts;
}

std::string setting_key(const Json& record) {
  Json key = Json::array();
  for (const char* axis :
       {"op", "graph", "width", "weights", "precision", "order", "cache", "device"}) {
    key.push_back(record.at(axis));
  }
  key.push_back(record.value("op_settings", ""));
  return to_line(key);
}

std::set<const Json*> failures_among(const Json& records) {
  std::set<std::string> timed_settings;
  for (const Json& record : records) {
    if (is_ok(record)) timed_settings.insert(setting_key(record));
  }
  std::set<const Json*> failures;
  for (const Json& record : records) {
    const bool is_declined = record.at("status") == "unsupported" ||
                             (record.at("status") == "out_of_memory" && !was_named(record) &&
                              timed_settings.contains(setting_key(record)));
    if (!is_ok(record) && !is_declined) failures.insert(&record);
  }
  return failures;
}

void add_speedups(Json& records) {
  std::map<std::string, const Json*> fastest_baselines;
  for (const Json& record : records) {
    if (!is_ok(record) || record.at("is_baseline") == false) continue;
    const Json*& fastest = fastest_baselines[setting_key(record)];
    if (fastest == nullptr || record.at("real_time") < fastest->at("real_time")) fastest = &record;
  }
  for (Json& record : records) {
    // A record from an earlier report has these, and may now have another baseline.
    record["baseline"] = record["speedup"] = record["runs_to_repay_plan"] = nullptr;
    const Json* baseline = fastest_baselines[setting_key(record)];
    if (!is_ok(record) || baseline == nullptr) continue;
    record["baseline"] = baseline->at("strategy");
    record["speedup"] = baseline->at("real_time").get<double>() / record["real_time"].get<double>();
    record["runs_to_repay_plan"] = runs_to_repay_plan(record, *baseline);
  }
}

}  // namespace aggbench
