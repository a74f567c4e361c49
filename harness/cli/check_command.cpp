#include <fmt/format.h>

#include <algorithm>

#include "harness/battery/fitting.h"
#include "harness/battery/trial.h"
#include "harness/cli/commands.h"
#include "harness/plugin/plugins.h"
#include "harness/report/text_table.h"
#include "harness/sweep/child_process.h"
#include "harness/sweep/machine.h"
#include "harness/sweep/variant.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

constexpr std::size_t kMostFaultsShown = 10;

/// A strategy's variant, and the settings of its operation if the user gave any.
struct Subject {
  Variant variant;
  std::string settings;
  Parameters op_parameters;

  [[nodiscard]] std::string name() const {
    return fmt::format("{}/{}{}{}", variant.strategy.op, variant.label, settings.empty() ? "" : "/",
                       settings);
  }
};

/// The worker's side. It announces each trial, so that its death has a culprit.
class Examiner {
 public:
  Examiner(const Subject& subject, const Executor& executor, ChildProcess::Send send)
      : strategy_(subject.variant.strategy),
        settings_(subject.variant.parameters),
        op_parameters_(subject.op_parameters),
        executor_(executor),
        send_(std::move(send)) {}

  void run(bool is_quick) {
    const Precision own = strategy_.precisions.front();
    const BatteryCase mixed{"mixed graph", mixed_graph(), 72, Weights::gcn};
    // Off its stream, a plan would fail the other trials at random.
    if (attempt({.tried = mixed, .precision = own, .checks_conduct = true}).is_off_stream) return;
    attempt_at_each_precision(battery());
    for (const ParameterSpec& spec : strategy_.parameters) {
      if (settings_.contains(spec.name)) continue;
      for (const int value : extremes_of(spec)) {
        attempt({mixed, own, {{std::string(spec.name), value}}});
      }
    }
    if (has_heads(strategy_) && !op_parameters_.contains("heads")) {
      for (const Index heads : {2, 3, 8}) attempt({mixed, own}, heads);
    }
    if (is_quick) return;

    send_({{"reached_large", true}});
    attempt_at_each_precision(hub_battery());
    if (fits_beyond_32_bits(strategy_) && (strategy_.on_gpu || host_has_room_beyond_32_bits())) {
      const bool is_spmm = strategy_.op == "spmm";
      BatteryCase huge = beyond_32_bits(/*with_tall_output=*/is_spmm && strategy_.on_gpu);
      if (!is_spmm) huge.input = InputKind::normal;
      if (is_spmm || strategy_.on_gpu) attempt({std::move(huge), own});
    }
  }

 private:
  void attempt_at_each_precision(const std::vector<BatteryCase>& cases) {
    for (const Precision precision : strategy_.precisions) {
      for (const BatteryCase& tried : cases) attempt({tried, precision});
    }
  }

  TrialResult attempt(BatteryTrial trial, Index default_heads = 1) {
    const Index heads = Parameters(op_parameters_).resolve("heads", default_heads);
    const auto operation = fit_to(strategy_, heads, trial.tried, op_parameters_);
    if (!operation) return {};
    if (heads > 1) trial.tried.name += fmt::format(", {} heads", heads);
    send_({{"started", trial.name()}});
    trial.parameters = trial.parameters.over(settings_);
    TrialResult result{.is_declined = true};
    try {
      result = run_trial(strategy_, *operation, executor_, trial);
    } catch (const InputError&) {   // NOLINT(bugprone-empty-catch): these count as declined.
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch)
    }
    send_({{"declined", result.is_declined}, {"fault", or_null(result.fault)}});
    return result;
  }

  const Strategy& strategy_;
  Parameters settings_;
  Parameters op_parameters_;
  Executor executor_;
  ChildProcess::Send send_;
};

struct Tally {
  int passed = 0;
  int declined = 0;
  std::vector<std::string> faults;
};

Tally check_in_worker(const Subject& subject, const DeviceChoice& device,
                      const CheckRequest& request) {
  ChildProcess worker([&](const ChildProcess::Send& send) {
    std::optional<Stream> stream;
    if (subject.variant.strategy.on_gpu) {
      AGGBENCH_CUDA(cudaSetDevice(device.gpu.value_or(0)));
      stream.emplace();
    }
    Examiner(subject, stream ? stream->executor() : Executor::host(), send).run(request.quick);
    send({{"ended", true}});
  });
  Tally tally;
  std::string running = "starting";
  bool has_ended = false;
  while (const auto message = worker.receive(std::chrono::duration<double>(request.timeout_s))) {
    if (message->contains("ended")) {
      has_ended = true;
    } else if (message->contains("reached_large")) {
      fmt::print(stderr, "{}: on to the large cases, which --quick leaves out\n", subject.name());
    } else if (message->contains("started")) {
      running = message->at("started");
    } else if (const Json& fault = message->at("fault"); !fault.is_null()) {
      tally.faults.push_back(fmt::format("{}: {}", running, fault.get<std::string>()));
    } else {
      ++(message->at("declined").get<bool>() ? tally.declined : tally.passed);
    }
  }
  if (!has_ended) {
    const std::string reason = worker.failure().value_or("the process ended in mid-case");
    tally.faults.insert(tally.faults.begin(),
                        fmt::format("{}: crashed, which ends the check: {}", running, reason));
  }
  return tally;
}

/// Those that are named, and each plug-in that is not. With none, all of the device.
std::vector<Variant> variants_of(const CheckRequest& request, const std::string& op,
                                 const Plugins& plugins, bool on_gpu) {
  std::vector<Variant> variants;
  for (const std::string& text : request.strategies) {
    const std::vector<Variant> parsed = parse_variants(text, plugins.table(), op);
    if (parsed.empty()) throw InputError(fmt::format("'{}' is no strategy of --op {}", text, op));
    variants.insert(variants.end(), parsed.begin(), parsed.end());
  }
  for (const Strategy& plugin : plugins.loaded()) {
    const auto is_it = [&](const Variant& named) { return named.strategy.name == plugin.name; };
    if (std::ranges::none_of(variants, is_it)) variants.push_back({plugin.name, plugin});
  }
  if (!variants.empty()) return variants;
  for (const Strategy& strategy : plugins.table()) {
    if (strategy.op == op && strategy.on_gpu == on_gpu)
      variants.push_back({strategy.name, strategy});
  }
  if (variants.empty()) throw InputError(fmt::format("{} has no strategy for this device", op));
  return variants;
}

/// Each variant, at each of the settings that --op sweeps.
std::vector<Subject> subjects_of(const CheckRequest& request, const Plugins& plugins, bool on_gpu) {
  const std::string own_op = plugins.loaded().empty() ? "spmm" : plugins.loaded().front().op;
  const std::vector<OperationVariant> ops =
      parse_operations(request.op.empty() ? own_op : request.op);
  const bool has_settings = request.op.find(':') != std::string::npos;
  std::vector<Subject> subjects;
  for (const Variant& variant : variants_of(request, ops.front().name, plugins, on_gpu)) {
    if (has_settings && variant.strategy.op == ops.front().name) {
      for (const OperationVariant& op : ops)
        subjects.push_back({variant, op.settings, op.parameters});
    } else {
      subjects.push_back({variant});
    }
  }
  return subjects;
}

void print(const Subject& subject, const Tally& tally) {
  fmt::print("{}: {} passed, {} declined, {} failed\n", subject.name(), tally.passed,
             tally.declined, tally.faults.size());
  for (std::size_t i = 0; i < std::min(tally.faults.size(), kMostFaultsShown); ++i) {
    fmt::print("  {}\n", printable(tally.faults[i]));
  }
  std::fflush(stdout);
}

}  // namespace

int check_command(const CheckRequest& request, std::span<const Strategy> table) {
  const DeviceChoice device = choose_device(request.device);
  const Plugins plugins(table, request.plugins);
  const std::vector<Subject> subjects = subjects_of(request, plugins, device.gpu.has_value());
  for (const Subject& subject : subjects) {
    const Variant& variant = subject.variant;
    if (!has_battery(variant.strategy)) {
      throw InputError(fmt::format("{} has no battery; `aggbench run` verifies it on your graphs",
                                   variant.strategy.op));
    }
    if (variant.strategy.on_gpu && !device.gpu) {
      throw InputError(fmt::format("{} needs a GPU ({})", variant.label, device.why_cpu));
    }
  }

  // Among all of the device, some may be for another architecture.
  const bool are_named = !request.strategies.empty() || !request.plugins.empty();
  bool has_faults = false;
  std::optional<std::string> untried;
  for (const Subject& subject : subjects) {
    const Tally tally = check_in_worker(subject, device, request);
    print(subject, tally);
    has_faults |= !tally.faults.empty();
    if (tally.passed == 0 && are_named) untried = subject.variant.label;
  }
  if (has_faults) return kExitFailedCase;
  // A check that tried nothing must not pass.
  if (untried) throw InputError(fmt::format("{} declined every case", *untried));
  return kExitFine;
}

}  // namespace aggbench
