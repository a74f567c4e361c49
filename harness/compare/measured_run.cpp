#include "harness/compare/measured_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/records.h"
#include "harness/report/stored_report.h"
#include "harness/timing/timer.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

SamplesByProcess samples_of(const Json& record, std::span<const double> all) {
  const auto counts = record.value("samples_by_process", std::vector{all.size()});
  SamplesByProcess samples;
  std::size_t used = 0;
  for (const std::size_t count : counts) {
    if (count == 0 || count > all.size() - used) break;
    samples.emplace_back(all.data() + used, all.data() + used + count);
    used += count;
  }
  if (all.empty() || used != all.size() || samples.size() != counts.size() ||
      std::ranges::min(all) <= 0) {
    throw InputError(fmt::format("the samples of {} are missing, miscounted or not positive",
                                 record.at("run_name").get<std::string>()));
  }
  return samples;
}

MeasuredCase measured_case(const Json& record, std::span<const double> samples_us) {
  const bool is_timed = is_ok(record);
  return {.name = record.at("run_name").get<std::string>(),
          .graph = record.at("graph").get<std::string>(),
          .setting = setting_key(record),
          .status = record.at("status").get<std::string>(),
          .reason = record.at("reason").get<std::string>(),
          .parameters = to_line(record.value("parameters", Json())),
          .is_baseline = record.at("is_baseline").get<bool>(),
          .is_named = was_named(record),
          .is_on_cpu = record.at("device") == "cpu",
          .samples = is_timed ? samples_of(record, samples_us) : SamplesByProcess(),
          .median_us = is_timed ? median_of({samples_us.begin(), samples_us.end()}) : 0};
}

}  // namespace

const MeasuredCase* MeasuredRun::find(const std::string& name) const {
  const auto entry = position_by_name.find(name);
  return entry == position_by_name.end() ? nullptr : &cases[entry->second];
}

SamplesByProcess MeasuredRun::times_over_baseline(const MeasuredCase& measured) const {
  const auto entry = baseline_by_setting.find(measured.setting);
  if (entry == baseline_by_setting.end() || measured.is_baseline) return {};
  const SamplesByProcess& baseline = cases[entry->second].samples;
  SamplesByProcess ratios = measured.samples;
  for (std::size_t process = 0; process < ratios.size(); ++process) {
    // In a merged or resumed report the baseline may have had fewer processes.
    const double baseline_us = median_of(baseline[process % baseline.size()]);
    for (double& sample : ratios[process]) sample /= baseline_us;
  }
  return ratios;
}

MeasuredRun read_measured_run(const std::filesystem::path& path) {
  MeasuredRun run{.path = path.string()};
  const auto add_graph = [&run](const std::string& name, const Json& graph) {
    if (was_loaded(graph)) run.graph_hashes[name] = graph.at("hash").get<std::string>();
  };
  const auto add_case = [&run](const Json& record, std::span<const double> samples_us) {
    const std::size_t position = run.cases.size();
    const MeasuredCase& added = run.cases.emplace_back(measured_case(record, samples_us));
    if (!run.position_by_name.emplace(added.name, position).second) {
      throw InputError(fmt::format("it holds {} twice", added.name));
    }
    if (!added.is_baseline || !added.is_timed()) return;
    std::size_t& fastest = run.baseline_by_setting.emplace(added.setting, position).first->second;
    if (added.median_us < run.cases[fastest].median_us) fastest = position;
  };
  run.context = scan_report(path, add_graph, add_case);
  return run;
}

std::vector<double> pooled(const SamplesByProcess& samples) {
  std::vector<double> all;
  for (const auto& process : samples) all.insert(all.end(), process.begin(), process.end());
  return all;
}

}  // namespace aggbench
