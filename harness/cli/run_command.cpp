#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "harness/built_in.h"
#include "harness/cli/commands.h"
#include "harness/plugin/plugins.h"
#include "harness/report/report_path.h"
#include "harness/report/summary.h"
#include "harness/report/text_table.h"
#include "harness/sweep/interrupted.h"
#include "harness/sweep/machine.h"
#include "harness/sweep/registry.h"
#include "harness/sweep/resume.h"
#include "harness/sweep/supervisor.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

/// What `strategy` stands for in the operations of `experiment`.
std::vector<Variant> variants_in(const Experiment& experiment, const std::string& strategy,
                                 std::span<const Strategy> table) {
  std::vector<Variant> variants;
  for (const std::string& op : experiment.ops_or_default()) {
    std::ranges::move(variants_that_apply(strategy, table, op.substr(0, op.find(':'))),
                      std::back_inserter(variants));
  }
  return variants;
}

bool needs_gpu(const std::string& strategy, const Experiment& experiment,
               std::span<const Strategy> table) {
  return strategy != "all" &&
         std::ranges::all_of(variants_in(experiment, strategy, table),
                             [](const Variant& variant) { return variant.strategy.on_gpu; });
}

/// For a suite whose operations were replaced: keeps the strategies that the new ones have, and the
/// experiments that are left with any.
void drop_foreign_strategies(Suite& suite, std::span<const Strategy> table) {
  std::vector<Experiment> kept;
  for (Experiment& experiment : suite.experiments) {
    const std::size_t dropped = std::erase_if(experiment.strategies, [&](const std::string& text) {
      return text != "all" && variants_in(experiment, text, table).empty();
    });
    if (dropped == 0 || !experiment.strategies.empty()) kept.push_back(std::move(experiment));
  }
  if (kept.empty()) {
    throw InputError(fmt::format(
        "no strategy of suite {} is for this operation; name some with --strategy", suite.name));
  }
  suite.experiments = std::move(kept);
}

/// A plug-in joins every experiment that does not name it already, with or without parameters.
void add_plugins(Experiment& experiment, const Plugins& plugins) {
  std::vector<std::string>& strategies = experiment.strategies;
  for (const Strategy& plugin : plugins.loaded()) {
    if (strategies.empty()) strategies.emplace_back("all");
    const auto names_it = [&](const std::string& text) {
      return text == plugin.name || text.starts_with(plugin.name + ":");
    };
    if (std::ranges::none_of(strategies, names_it)) strategies.push_back(plugin.name);
  }
}

/// The named suite, or an empty one for --graph alone, with the command line's axes in its place.
Suite suite_of(const RunRequest& request, const Plugins& plugins, bool on_gpu) {
  if (request.axes.has_unused_programs()) {
    throw InputError("--expr gives programs to the operation expr; add that to --op");
  }
  Suite suite{.experiments = {Experiment{}}};
  if (!request.suite.empty() || request.axes.graphs.empty()) {
    suite = load_suite(request.suite.empty() ? "quick" : request.suite);
  }
  suite.symmetrize |= request.load_options.symmetrize;
  suite.transpose |= request.load_options.transpose;
  suite.processes = request.processes.value_or(suite.processes);
  for (Experiment& experiment : suite.experiments) {
    // With no GPU a suite's graphs still run: on its CPU strategies, or else on all that there are.
    std::erase_if(experiment.strategies, [&](const std::string& strategy) {
      return !on_gpu && needs_gpu(strategy, experiment, plugins.table());
    });
    experiment.override_with(request.axes);
  }
  const bool replaces_ops = !request.axes.ops.empty() || !request.axes.expressions.empty();
  if (replaces_ops && request.axes.strategies.empty()) {
    drop_foreign_strategies(suite, plugins.table());
  }
  for (Experiment& experiment : suite.experiments) add_plugins(experiment, plugins);
  return suite;
}

std::vector<std::string> counters_of(const Sweep& sweep) {
  std::set<std::string> names;
  for (const Case& counted : sweep.cases)
    names.insert(counted.counters.begin(), counted.counters.end());
  return {names.begin(), names.end()};
}

/// Refuses at once a run that could only be refused at its end.
void check_speedups_are_possible(const Sweep& sweep) {
  const auto is_baseline = [](const Case& listed) { return listed.variant->strategy.is_baseline; };
  if (std::ranges::none_of(sweep.cases, is_baseline)) {
    throw InputError("--require-speedup: no case of this run has a baseline; cuSPARSE needs a GPU");
  }
}

/// As --list-graphs prints it, and --only-graph takes it.
std::string graph_name_of(const Sweep& sweep, const Case& listed) {
  return printable(sweep.graphs[listed.setting.graph].name);
}

void keep_graph(Sweep& sweep, const std::string& name) {
  std::erase_if(sweep.cases,
                [&](const Case& listed) { return graph_name_of(sweep, listed) != name; });
  if (sweep.cases.empty()) {
    throw InputError(
        fmt::format("this run has no graph '{}'; --list-graphs shows the names", name));
  }
}

void list_graphs(const Sweep& sweep) {
  std::set<std::string> printed;
  for (const Case& listed : sweep.cases) {
    const auto [name, is_new] = printed.insert(graph_name_of(sweep, listed));
    if (is_new) fmt::print("{}\n", *name);
  }
}

int exit_code_of(const Summary& summary, std::optional<double> required_speedup) {
  if (summary.has_failures()) return kExitFailedCase;
  // A gate that measured nothing must not pass.
  if (!summary.has_times()) throw InputError("no case could run; " + summary.first_untimed());
  const std::string shortfalls = required_speedup ? summary.shortfalls(*required_speedup) : "";
  fmt::print(stderr, "{}", shortfalls);
  return shortfalls.empty() ? kExitFine : kExitFailedCase;
}

/// The report that the run adds to: an empty one, or the one that it resumes. Makes every check
/// that can refuse the run before it touches the file.
Json starting_report(const RunRequest& request, const Suite& suite, const Sweep& sweep,
                     const DeviceChoice& device, const Plugins& plugins, const std::string& out) {
  const std::chrono::duration<double> timeout(request.timeout_s);
  const auto context = [&] {
    Json machine = survey_machine(device.gpu, counters_of(sweep));
    machine.update({{"version", version()},
                    {"commit", commit()},
                    {"command", request.command},
                    {"suite", suite.name.empty() ? Json() : Json(suite.name)}});
    if (!plugins.loaded().empty()) machine["plugins"] = plugins.hashes();
    return machine;
  };
  if (request.resume && report_exists(out)) {
    Json report = report_to_resume(out, sweep, context());
    check_graph_files(sweep, report.at("graphs"), timeout);
    fmt::print(stderr, "Resuming {}, which holds {}\n", printable(out),
               count_of_cases(report.at("benchmarks").size()));
    return report;
  }
  check_graph_files(sweep, Json::object(), timeout);
  Json report = empty_report(context());
  keep_earlier_report(out);
  return report;
}

int measure_and_report(const RunRequest& request, const Suite& suite, const Sweep& sweep,
                       const DeviceChoice& device, const Plugins& plugins) {
  const std::string out = request.out.empty() ? default_report_name() : request.out;
  check_report_is_no_graph(out, sweep.graphs);
  const ReportLock lock(out);
  Json start = starting_report(request, suite, sweep, device, plugins, out);
  const std::set<std::size_t> missing = cases_missing_from(start, sweep);
  const BenchOptions options{.gpu = device.gpu,
                             .ceilings = ceilings_in(start["context"]),
                             .timing = request.timing,
                             .checks_conduct = !plugins.loaded().empty()};
  fmt::print(stderr, "Running {} on {}{}\n", count_of_cases(missing.size()),
             start["context"]["device_name"].get<std::string>(),
             device.gpu ? "" : fmt::format(" ({}), so these are CPU times", device.why_cpu));

  // The cases of a resumed report leave memory here, or every worker would inherit them.
  Journal journal(out, std::exchange(start, {}));
  bool is_complete = true;
  try {
    run_sweep(sweep, missing, options, suite.processes,
              std::chrono::duration<double>(request.timeout_s), journal);
  } catch (const Interrupted&) {
    is_complete = false;
  }
  const Summary summary = journal.close(is_complete);
  if (request.print_report) {
    std::cout << std::ifstream(out).rdbuf() << std::flush;
  } else {
    std::cout << summary.text() << std::flush;
  }
  if (!is_complete) {
    fmt::print(stderr,
               "Interrupted. Report of the finished cases: {0}\n"
               "To finish it, repeat the command with --resume --out {0}\n",
               printable(out));
    return kExitInterrupted;
  }
  fmt::print(stderr, "Report: {}\n", printable(out));
  return exit_code_of(summary, request.required_speedup);
}

}  // namespace

int run_command(const RunRequest& request, std::span<const Strategy> table) {
  configure_google_benchmark(request.google_benchmark_flags);
  DeviceChoice device = choose_device(request.device);
  const Plugins plugins(table, request.plugins);
  const Suite suite = suite_of(request, plugins, device.gpu.has_value());
  Sweep sweep = expand_suite(suite, plugins.table(), device.gpu.has_value(), request.data_folder);
  sweep.load_options.edge_list = request.load_options.edge_list;
  if (request.only_graph) keep_graph(sweep, *request.only_graph);
  keep_cases(sweep, cases_passing_filter(sweep.cases));
  if (request.required_speedup) check_speedups_are_possible(sweep);
  const auto uses_gpu = [](const Case& listed) { return listed.variant->strategy.on_gpu; };
  if (device.gpu && std::ranges::none_of(sweep.cases, uses_gpu)) {
    device = {.why_cpu = "no GPU strategy was chosen"};
  }

  if (request.list_only) {
    for (const Case& listed : sweep.cases) fmt::print("{}\n", printable(listed.name));
    return kExitFine;
  }
  if (request.list_graphs) {
    // Whoever splits the sweep writes this file in the end, and no run of one graph will see it.
    check_report_is_no_graph(request.out, sweep.graphs);
    list_graphs(sweep);
    return kExitFine;
  }
  if (request.nsight) {
    return launch_each_once(sweep, {.gpu = device.gpu}) ? kExitFine : kExitFailedCase;
  }
  return measure_and_report(request, suite, sweep, device, plugins);
}

}  // namespace aggbench
