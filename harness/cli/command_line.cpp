#include "harness/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>
#include <limits>

#include "datasets/shell_word.h"
#include "harness/built_in.h"
#include "harness/cli/commands.h"
#include "harness/cli/train_command.h"
#include "harness/names.h"
#include "harness/report/text_table.h"
#include "harness/sweep/interrupted.h"
#include "kernels/core/errors.h"
#include "kernels/transforms/order.h"

namespace aggbench {
namespace {

constexpr const char* kProgramExamples = R"(Examples:
  aggbench run                                the quick suite
  aggbench run --graph edges.csv --width 64   the fastest strategy for your graph
  aggbench inspect edges.csv
  aggbench list strategies

Exit codes: 0 fine, 1 a wrong result or failed case, 2 bad usage or input.)";

constexpr const char* kRunExamples =
    R"(Lists are comma-separated, and replace that axis of the suite. cuSPARSE runs beside every GPU case.
Google Benchmark's --benchmark_filter=REGEX, --benchmark_enable_random_interleaving and
--benchmark_context=KEY=VALUE work too.

Examples:
  aggbench run --suite real --data graphs --counters memory --out real.json
  aggbench run --graph my-graphs/ --graph 'more/*.mtx' --out sweep.json --resume
  aggbench run --graph web.mtx.gz --symmetrize --width 16,64 --weights sum,gcn
  aggbench run --graph rmat:scale=20,degree=16 --strategy packed-rows:lanes=8,16,32
  aggbench run --graph rmat --strategy neighbor-pack:tune=sample,heg:on=cusparse-csr2
  aggbench run --suite real --data graphs --benchmark_filter='cora/.*width:128')";

constexpr const char* kCheckExamples = R"(Examples:
  aggbench check --plugin libmine.so
  aggbench check --op gat:heads=1,8 --strategy auto)";

constexpr const char* kTrainExamples =
    R"(A folder in the OGB layout brings its features, labels and split. Any other graph gets generated ones.

Examples:
  aggbench train cora --data graphs --runs 10
  aggbench train my-dataset/ --model gat --symmetrize --out gat.json
  aggbench train reddit-like --hidden 128 --dropout 0 --strategy cusparse)";

constexpr const char* kMergeExamples = R"(Examples:
  aggbench merge first-half.json second-half.json --out all.json)";

constexpr const char* kCompareExamples = R"(Examples:
  aggbench compare main.json branch.json
  aggbench compare h100.json a100.json --speedups --format markdown

Exit codes: 0 no regression, 1 a case is slower, missing or failed, 2 could not compare.)";

constexpr const char* kInspectExamples = R"(Examples:
  aggbench inspect edges.csv.gz --symmetrize
  aggbench inspect cora --data graphs --json
  aggbench inspect rmat:scale=16,degree=8)";

constexpr const char* kFetchExamples = R"(Examples:
  aggbench fetch real --data graphs
  aggbench fetch reddit ogbn-products SNAP/roadNet-CA --data graphs)";

constexpr const char* kListExamples = R"(Examples:
  aggbench list
  aggbench list counters)";

constexpr int kMostRepetitions = 1000;
constexpr int kMostEpochs = 1'000'000;
constexpr int kMostHeaderRows = 1000;
constexpr int kMostInspectedWidth = 1 << 20;

constexpr const char* kGraphHelp = "A file, an OGB or TU folder, a catalog name or a generator";

void add_data_folder(CLI::App& command, std::string& data_folder) {
  command.add_option("--data", data_folder, "Where catalog graphs are")
      ->envname("AGGBENCH_DATA")
      ->type_name("DIR");
}

void add_graph_options(CLI::App& command, LoadOptions& options, std::string& data_folder) {
  command.add_flag("--symmetrize", options.symmetrize, "Add the reverse edges that are missing");
  command.add_flag("--transpose", options.transpose, "Reverse every edge");
  EdgeListOptions& edge_list = options.edge_list;
  command
      .add_option("--header-rows", edge_list.header_rows, "Rows above an edge list's first edge")
      ->check(CLI::Range(0, kMostHeaderRows))
      ->type_name("N");
  command.add_option("--columns", edge_list.columns, "An edge list's columns, numbered from 1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::PositiveNumber)
      ->type_name("SOURCE,TARGET[,VALUE]");
  command.add_flag("--named-ids", edge_list.named_ids, "Read an edge list's ids as text");
  add_data_folder(command, data_folder);
}

void add_device(CLI::App& command, std::string& device) {
  command.add_option("--device", device, "A GPU's number, or cpu (default: GPU 0 if there is one)")
      ->type_name("N|cpu");
}

void add_plugins(CLI::App& command, std::vector<std::string>& libraries) {
  command.add_option("--plugin", libraries, "A shared library with a strategy of your own")
      ->allow_extra_args(false)
      ->check(CLI::ExistingFile.description(""))
      ->type_name("LIB");
}

/// An option that may be repeated, and takes a comma-separated list each time.
void add_axis(CLI::App& command, const char* flag, std::vector<std::string>& values,
              const std::string& help) {
  const bool takes_files =
      flag == std::string_view("--graph") || flag == std::string_view("--expr");
  const auto append = [&values, takes_files](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      std::error_code error;
      const bool is_file = takes_files && std::filesystem::exists(list, error);
      std::ranges::copy(is_file ? std::vector{list} : split_items(list),
                        std::back_inserter(values));
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, append, help)->type_name("LIST");
}

/// Google Benchmark spells its durations in seconds, with or without the unit.
void add_duration(CLI::App& command, const char* flag, double& duration_ms, const char* help) {
  command
      .add_option_function<double>(
          flag, [&duration_ms](double seconds) { duration_ms = seconds * 1000; },
          fmt::format("{} (default {:g})", help, duration_ms / 1000))
      ->transform(
          [](const std::string& text) { return text.substr(0, text.find_last_not_of('s') + 1); })
      ->check(CLI::Range(0.0, 3600.0))
      ->type_name("SECONDS");
}

/// CLI11's own check lets a NaN through, which would switch a gate off.
CLI::Validator non_negative() {
  const auto check = [](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    const bool is_fit = !text.empty() && std::isfinite(value) && value >= 0;
    return is_fit ? "" : fmt::format("'{}' is not a number of 0 or more", text);
  };
  return {check, ""};
}

CLI::App* add_run(CLI::App& app, RunRequest& request) {
  CLI::App& run = *app.add_subcommand("run", "Verify and time strategies, and write a report");
  Experiment& axes = request.axes;
  run.add_option("--suite", request.suite,
                 "A suite's name or JSON file (default: quick, unless --graph is given)")
      ->type_name("SUITE");
  add_axis(run, "--graph", axes.graphs,
           fmt::format("{}; or a folder or glob of graphs", kGraphHelp));
  add_axis(run, "--op", axes.ops, "Operations, as NAME or NAME:KEY=VALUES (default spmm)");
  add_axis(run, "--expr", axes.expressions,
           "Programs for --op expr: files, or gcn, gin, gat (the default), gmm, dot-attention");
  add_axis(run, "--strategy", axes.strategies, "NAME, NAME:KEY=VALUES or all (the default)");
  add_axis(run, "--width", axes.widths, "Feature widths (default 32,128,256)");
  add_axis(run, "--weights", axes.weights, "gcn (the default), sum, mean or edge");
  add_axis(run, "--precision", axes.precisions,
           "fp32, tf32, fp16 or bf16 (default: each strategy's own)");
  add_axis(run, "--order", axes.orders,
           fmt::format("{} (default given)", fmt::join(kOrderNames, ", ")));
  add_axis(run, "--cache", axes.caches, "cold (the default) or warm");
  add_axis(run, "--counters", axes.counters, "Counter sets, counters or CUPTI metrics");
  add_plugins(run, request.plugins);
  add_graph_options(run, request.load_options, request.data_folder);
  add_device(run, request.device);
  CLI::Option* out = run.add_option("--out,--benchmark_out", request.out,
                                    "The report (default aggbench-DATE-TIME.json)")
                         ->type_name("FILE");
  run.add_flag("--resume", request.resume, "Run only the cases that the report lacks")->needs(out);
  run.add_option("--timeout", request.timeout_s,
                 "The longest that one case, or loading one graph, may take (default 600)")
      ->check(CLI::PositiveNumber)
      ->type_name("SECONDS");
  run.add_option("--processes", request.processes,
                 "Fresh processes that each case is measured in (default: the suite's, or 1)")
      ->check(CLI::Range(1, kMostProcesses))
      ->type_name("N");
  run.add_option("--require-speedup", request.required_speedup,
                 "Fail if a strategy's geometric mean speedup is under this")
      ->check(non_negative())
      ->type_name("X");
  run.add_flag("--list-graphs", request.list_graphs, "Print the names of the graphs and stop");
  run.add_option("--only-graph", request.only_graph, "Run just the cases of one of those graphs")
      ->type_name("NAME");
  run.add_flag("--nsight", request.nsight,
               "Launch each case once in the NVTX range `run`; no timing or report");

  // Google Benchmark takes any count, and then fails obscurely on one that is not positive.
  const auto forward_repetitions = [&request](int count) {
    request.google_benchmark_flags.push_back(fmt::format("--benchmark_repetitions={}", count));
  };
  run.add_option_function<int>("--benchmark_repetitions", forward_repetitions,
                               "Times to measure each case (default 1)")
      ->check(CLI::Range(1, kMostRepetitions))
      ->type_name("N");

  // These would act once in each worker, or on a timing loop that is not the one in use.
  add_duration(run, "--benchmark_min_time", request.timing.min_sampling_ms,
               "Least time spent sampling a case");
  add_duration(run, "--benchmark_min_warmup_time", request.timing.warm_up_ms, "Warm-up of a case");
  run.add_flag("--benchmark_list_tests", request.list_only,
               "Print the names of the cases and stop");
  run.add_option_function<std::string>(
         "--benchmark_format",
         [&request](const std::string& format) { request.print_report = format == "json"; },
         "With json, print the report in place of the table")
      ->check(CLI::IsMember({"console", "json"}));
  run.add_option("--benchmark_out_format")->check(CLI::IsMember({"json"}))->group("");
  run.add_option("--benchmark_time_unit")->check(CLI::IsMember({"us"}))->group("");
  run.allow_extras();
  return run.footer(kRunExamples);
}

CLI::App* add_check(CLI::App& app, CheckRequest& request) {
  CLI::App& check = *app.add_subcommand("check", "Take strategies through the battery, untimed");
  add_plugins(check, request.plugins);
  add_axis(check, "--strategy", request.strategies,
           "NAME or NAME:KEY=VALUES (default: the plug-ins, or else all of the device)");
  check.add_option("--op", request.op,
                   "NAME or NAME:KEY=VALUES (default: a plug-in's own, or spmm)");
  add_device(check, request.device);
  check.add_flag("--quick", request.quick, "Leave out the cases of a million edges or 8 GiB");
  check
      .add_option("--timeout", request.timeout_s, "The longest that a case may take (default 600)")
      ->check(CLI::PositiveNumber)
      ->type_name("SECONDS");
  return check.footer(kCheckExamples);
}

CLI::App* add_train(CLI::App& app, TrainRequest& request) {
  CLI::App& train =
      *app.add_subcommand("train", "Train a model, and report its accuracy and times");
  const auto add = [&train](const char* flag, auto& value, const char* type, const char* help) {
    return train.add_option(flag, value, help)->type_name(type);
  };
  const CLI::Range positive(1, kMostEpochs);
  const CLI::Validator finite(
      [](const std::string& text) {
        float value = 0;
        const bool is_fine =
            CLI::detail::lexical_cast(text, value) && std::isfinite(value) && value >= 0;
        return is_fine ? "" : fmt::format("'{}' is not a finite number of 0 or more", text);
      },
      "");
  train.add_option("graph", request.graph, kGraphHelp)->required();
  add("--model", request.model, "NAME", "gcn (the default), gin, sage or gat");
  add("--strategy", request.strategy, "NAME", "Of the model's step (default auto)");
  add("--seed", request.seed, "N", "Of the weights and dropout (default 0)")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()));
  add("--runs", request.runs, "N", "Seeds to train from, in turn (default 1)")->check(positive);
  add("--epochs", request.epochs, "N", "Steps (default 200)")->check(positive);
  add("--layers", request.layers, "N", "1 to 6 (default 2)");
  add("--hidden", request.hidden, "N", "Hidden units (default 16 for gcn, else 64)");
  add("--heads", request.heads, "N", "Of gat, which share the hidden units (default 8)");
  add("--dropout", request.dropout, "P", "Default 0.6 for gat, else 0.5");
  add("--learning-rate", request.learning_rate, "X", "Default 0.005 for gat, else 0.01")
      ->check(finite);
  add("--weight-decay", request.weight_decay, "X", "Default 0.0005")->check(finite);
  add("--split", request.split, "NAME", "A folder under split/, if there are several");
  train.add_flag_function(
      "--normalize,!--no-normalize",
      [&request](std::int64_t count) { request.normalize = count > 0; },
      "Scale each row of features to sum 1 (default: if they look like word counts)");
  add("--classes", request.classes, "N", "Default: by the labels, or 40 generated ones");
  train.add_flag("--generate", request.generate, "Generate data even if the folder has its own");
  add("--features", request.features, "N", "Generated features (default 128)");
  add("--train-percent", request.train_percent, "N", "Of a generated split (default 10)")
      ->check(CLI::Range(1, 100));
  add_graph_options(train, request.load_options, request.data_folder);
  add("--device", request.device, "N|cpu",
      "A GPU's number, or cpu (default: GPU 0 if there is one)");
  add("--out", request.out, "FILE", "The report (default aggbench-DATE-TIME.json)");
  return train.footer(kTrainExamples);
}

CLI::App* add_merge(CLI::App& app, MergeRequest& request) {
  CLI::App& merge = *app.add_subcommand("merge", "Join reports of one build and device");
  merge.add_option("reports", request.reports, "The reports to join")
      ->required()
      ->type_name("FILE");
  merge.add_option("--out", request.out, "The joined report")->required()->type_name("FILE");
  return merge.footer(kMergeExamples);
}

CLI::App* add_compare(CLI::App& app, CompareRequest& request) {
  CLI::App& compare = *app.add_subcommand("compare", "Find the regressions between two reports");
  GateOptions& options = request.options;
  compare.add_option("old", request.old_report, "The report to hold to")
      ->required()
      ->type_name("FILE");
  compare.add_option("new", request.new_report, "The report to judge")
      ->required()
      ->type_name("FILE");
  compare.add_flag("--speedups", options.speedups,
                   "Compare speedups over each run's own baseline, instead of times");
  const auto add_percentage = [&compare](const char* flag, double& value, const char* help) {
    compare.add_option(flag, value, fmt::format("{} (default {:g}%)", help, value))
        ->check(non_negative())
        ->type_name("PERCENT");
  };
  add_percentage("--min-effect", options.min_effect_pct, "The least slowdown that fails");
  add_percentage("--drift", options.drift_pct, "How far two processes may differ by chance");
  compare.add_option("--format", request.format, "What to print (default table)")
      ->check(CLI::IsMember({"table", "markdown", "junit"}));
  return compare.footer(kCompareExamples);
}

CLI::App* add_inspect(CLI::App& app, InspectRequest& request) {
  CLI::App& inspect = *app.add_subcommand("inspect", "Describe a graph");
  inspect.add_option("graph", request.graph, kGraphHelp)->required();
  add_graph_options(inspect, request.load_options, request.data_folder);
  inspect.add_option("--width", request.width, "The width to give the memory for (default 128)")
      ->check(CLI::Range(1, kMostInspectedWidth));
  CLI::Option* json = inspect.add_flag("--json", request.as_json, "Print JSON");
  inspect
      .add_option("--picture", request.pictured_orders,
                  "Node orders to add a coarse picture of the matrix in, such as given,community")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(json);
  return inspect.footer(kInspectExamples);
}

CLI::App* add_fetch(CLI::App& app, FetchRequest& request) {
  CLI::App& fetch = *app.add_subcommand("fetch", "Download graphs into the data folder");
  fetch.add_option("names", request.names, "Catalog graphs, suites or SuiteSparse's Group/Name")
      ->delimiter(',')
      ->required();
  add_data_folder(fetch, request.data_folder);
  fetch.add_option("--mirror", request.mirror, "Get https://HOST/PATH from URL/HOST/PATH")
      ->envname("AGGBENCH_MIRROR")
      ->type_name("URL");
  return fetch.footer(kFetchExamples);
}

/// The command as a shell would take it again.
std::string quoted_command(std::vector<std::string> arguments) {
  std::ranges::transform(arguments, arguments.begin(), shell_word);
  return fmt::to_string(fmt::join(arguments, " "));
}

int dispatch(const std::vector<std::string>& arguments, std::span<const Strategy> table) {
  CLI::App app("Benchmarks GNN aggregation strategies against cuSPARSE, and verifies each result.",
               "aggbench");
  app.set_version_flag("--version", fmt::format("aggbench {} ({})", version(), commit()));
  app.footer(kProgramExamples);
  app.require_subcommand(0, 1);
  RunRequest run_request{.command = quoted_command(arguments)};
  CheckRequest check_request;
  TrainRequest train_request{.command = run_request.command};
  MergeRequest merge_request;
  CompareRequest compare_request;
  InspectRequest inspect_request;
  FetchRequest fetch_request;
  std::string topic;
  const CLI::App* run = add_run(app, run_request);
  const CLI::App* check = add_check(app, check_request);
  const CLI::App* train = add_train(app, train_request);
  const CLI::App* merge = add_merge(app, merge_request);
  const CLI::App* compare = add_compare(app, compare_request);
  const CLI::App* inspect = add_inspect(app, inspect_request);
  const CLI::App* fetch = add_fetch(app, fetch_request);
  CLI::App* list = app.add_subcommand("list", "Show what can be run")->footer(kListExamples);
  list->add_option("topic", topic, "strategies, ops, graphs, suites or counters (default: all)");

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitFine : kExitBadInput;
  }
  if (run->parsed()) {
    const std::vector<std::string> others = run->remaining();
    if (!others.empty() && !others.front().starts_with('-')) {
      throw InputError(
          fmt::format("unknown argument '{}'; a graph goes after --graph", others.front()));
    }
    std::ranges::copy(others, std::back_inserter(run_request.google_benchmark_flags));
    return run_command(run_request, table);
  }
  if (check->parsed()) return check_command(check_request, table);
  if (compare->parsed()) return compare_command(compare_request);
  if (fetch->parsed()) return fetch_command(fetch_request);
  if (inspect->parsed()) {
    inspect_command(inspect_request);
  } else if (train->parsed()) {
    train_command(train_request, table);
  } else if (merge->parsed()) {
    merge_command(merge_request);
  } else if (list->parsed()) {
    list_command(topic, table);
  } else {
    fmt::print(stderr, "{}", app.help());
    return kExitBadInput;
  }
  return kExitFine;
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments, std::span<const Strategy> table) {
  const auto fail = [](const std::exception& error, int exit_code) {
    fmt::print(stderr, "aggbench: {}\n", printable(error.what()));
    return exit_code;
  };
  // In the default locale, libarchive refuses an archive with any name that is not ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    return dispatch(arguments, table);
  } catch (const InputError& error) {
    return fail(error, kExitBadInput);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(error, kExitBadInput);
  } catch (const Interrupted& error) {
    return fail(error, kExitInterrupted);
  } catch (const std::exception& error) {
    return fail(error, kExitFailedCase);
  }
}

}  // namespace aggbench
