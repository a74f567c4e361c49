#include "harness/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/compare/rank_test.h"
#include "harness/report/stored_report.h"
#include "harness/timing/timer.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

/// A strategy that plans by timing can settle on a plan a tenth slower than the last time's.
constexpr double kOtherPlanDrift = 2;
/// With fewer, one stray process moves the median of them all.
constexpr std::size_t kFewestToOutvoteAStray = 3;

/// In percent, how much slower a case may be by chance.
struct Margins {
  double every_process;  ///< Its fastest process, than the other run's slowest.
  double median_process;
};

[[noreturn]] void refuse(const MeasuredRun& before, const MeasuredRun& after,
                         const std::string& cause) {
  throw InputError(fmt::format("cannot compare {} with {}: {}", before.path, after.path, cause));
}

void check_graphs(const MeasuredRun& before, const MeasuredRun& after) {
  for (const auto& [name, hash] : before.graph_hashes) {
    const auto other = after.graph_hashes.find(name);
    if (other != after.graph_hashes.end() && other->second != hash) {
      refuse(before, after, different_graphs_cause(name));
    }
  }
}

std::vector<std::string> notes_on_setup(const MeasuredRun& before, const MeasuredRun& after,
                                        const GateOptions& options) {
  std::vector<std::string> notes;
  if (const auto difference = difference_in_device(before.context, after.context)) {
    if (!options.speedups) {
      refuse(before, after,
             fmt::format("they are from different devices ({}); --speedups compares each run's "
                         "speedups over its own baseline",
                         *difference));
    }
    notes.push_back("The devices differ: " + *difference);
  } else if (const auto cores = difference_in_cores(before.context, after.context)) {
    notes.push_back("The machines differ: " + *cores);
  }
  if (const auto difference = difference_in_libraries(before.context, after.context)) {
    notes.push_back("The software differs: " + *difference);
  }
  if (before.context.at("complete") == false) notes.emplace_back("The old run did not finish");
  if (after.context.at("complete") == false) notes.emplace_back("The new run did not finish");
  return notes;
}

std::vector<double> process_medians(const SamplesByProcess& samples) {
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const auto& process : samples) medians.push_back(median_of(process));
  return medians;
}

/// The interquartile range, over the median.
double spread_pct(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t quarter = samples.size() / 4;
  return 100 * (samples[samples.size() - 1 - quarter] - samples[quarter]) / median_of(samples);
}

bool is_beyond_drift(const std::vector<double>& fast, const std::vector<double>& slow,
                     const Margins& margins) {
  const auto gap_pct = [](double faster, double slower) { return 100 * (slower / faster - 1); };
  return gap_pct(std::ranges::max(fast), std::ranges::min(slow)) > margins.every_process ||
         (std::min(fast.size(), slow.size()) >= kFewestToOutvoteAStray &&
          gap_pct(median_of(fast), median_of(slow)) > margins.median_process);
}

/// Why `slow` may be no slower than `fast`, although its median is; nothing if it is beyond doubt.
std::optional<std::string> doubt(const SamplesByProcess& fast, const SamplesByProcess& slow,
                                 const Margins& margins, std::size_t case_count) {
  // Samples of one process share its memory placement and its plan, so a rank test alone finds
  // differences between any two processes.
  if (!is_beyond_drift(process_medians(fast), process_medians(slow), margins)) {
    return "within the drift between processes";
  }
  if (!ranks_higher(pooled(fast), pooled(slow), case_count)) return "too few samples are slower";
  return std::nullopt;
}

class Judge {
 public:
  Judge(const MeasuredRun& before, const MeasuredRun& after, const GateOptions& options)
      : before_(before), after_(after), options_(options) {}

  [[nodiscard]] Finding case_of_new_run(const MeasuredCase& now) const {
    const MeasuredCase* earlier = before_.find(now.name);
    const bool was_timed = earlier != nullptr && earlier->is_timed();
    if (!now.is_timed()) {
      const bool is_as_before = earlier != nullptr && earlier->status == now.status;
      const bool is_declined = now.status == "unsupported" ||
                               (now.status == "out_of_memory" && (!now.is_named || is_as_before));
      return {now.name, now.graph,
              is_declined && !was_timed ? Outcome::uncompared : Outcome::failed, std::nullopt,
              fmt::format("{}: {}", now.status, now.reason)};
    }
    if (!was_timed) {
      return {now.name, now.graph, Outcome::uncompared, std::nullopt, "no time in the old run"};
    }
    return timed_in_both(*earlier, now);
  }

 private:
  [[nodiscard]] Margins margins_of(const SamplesByProcess& before, const SamplesByProcess& after,
                                   bool is_same_plan, bool is_on_cpu) const {
    // More processes show more of the drift, and so need less margin for it.
    const double shown = std::sqrt(static_cast<double>(before.size() * after.size()));
    // Other programs share a CPU, and the spread of the samples shows how much they intrude.
    const double least = is_on_cpu ? spread_pct(pooled(before)) + spread_pct(pooled(after)) : 0;
    const double drift = options_.drift_pct;
    return {.every_process = std::max(least, drift * (is_same_plan ? 1 : kOtherPlanDrift) / shown),
            .median_process = std::max(least, drift * kOtherPlanDrift)};
  }

  [[nodiscard]] Finding timed_in_both(const MeasuredCase& earlier, const MeasuredCase& now) const {
    const SamplesByProcess before =
        options_.speedups ? before_.times_over_baseline(earlier) : earlier.samples;
    const SamplesByProcess after =
        options_.speedups ? after_.times_over_baseline(now) : now.samples;
    if (before.empty() || after.empty()) {
      return {now.name, now.graph, Outcome::uncompared, std::nullopt, "no speedup"};
    }

    const Medians medians = options_.speedups
                                ? Medians{median_of(pooled(before)), median_of(pooled(after))}
                                : Medians{earlier.median_us, now.median_us};
    const bool is_same_plan = earlier.parameters == now.parameters;
    const Margins margins = margins_of(before, after, is_same_plan, now.is_on_cpu);
    const double least_ratio = 1 + options_.min_effect_pct / 100;
    const std::size_t case_count = after_.cases.size();
    Finding finding{now.name, now.graph, Outcome::same, medians,
                    is_same_plan ? "" : "another plan"};
    if (medians.after > medians.before * least_ratio) {
      const auto why_unsure = doubt(before, after, margins, case_count);
      finding.outcome = why_unsure ? Outcome::unsure : Outcome::slower;
      if (why_unsure) finding.detail += (is_same_plan ? "" : "; ") + *why_unsure;
    } else if (medians.before > medians.after * least_ratio &&
               !doubt(after, before, margins, case_count)) {
      finding.outcome = Outcome::faster;
    }
    return finding;
  }

  const MeasuredRun& before_;
  const MeasuredRun& after_;
  const GateOptions& options_;
};

/// By outcome, and then the largest change first.
auto severity(const Finding& finding) {
  const double change = finding.medians ? std::log1p(finding.medians->slowdown()) : 0;
  return std::pair(finding.outcome, -std::abs(change));
}

}  // namespace

Comparison compare_runs(const MeasuredRun& before, const MeasuredRun& after,
                        const GateOptions& options) {
  Comparison comparison{.options = options, .notes = notes_on_setup(before, after, options)};
  check_graphs(before, after);
  const auto is_shared = [&](const MeasuredCase& old) { return after.find(old.name) != nullptr; };
  if (std::ranges::none_of(before.cases, is_shared)) {
    refuse(before, after, "they have no case in common; run the same suite for both");
  }

  std::vector<Finding>& findings = comparison.findings;
  const Judge judge(before, after, options);
  findings.resize(after.cases.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (std::size_t position = 0; position < after.cases.size(); ++position) {
    findings[position] = judge.case_of_new_run(after.cases[position]);
  }
  for (const MeasuredCase& old : before.cases) {
    if (is_shared(old)) continue;
    const Outcome outcome = old.status == "unsupported" ? Outcome::uncompared : Outcome::missing;
    findings.push_back({old.name, old.graph, outcome, std::nullopt, "not in the new run"});
  }
  std::ranges::stable_sort(findings, {}, severity);

  // A gate that compared nothing must not pass.
  if (findings.front().outcome == Outcome::uncompared) {
    refuse(before, after,
           options.speedups ? "no case has a speedup in both; leave out --speedups for CPU runs"
                            : "no case has a time in both");
  }
  return comparison;
}

}  // namespace aggbench
