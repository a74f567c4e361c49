#include "harness/timing/timer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "kernels/core/errors.h"
#include "kernels/core/stopwatch.h"

namespace aggbench {
namespace {

constexpr std::size_t kMinSamples = 10;
/// The median is stable when its 95% confidence interval is within this share of it on each side.
constexpr double kStableShare = 0.005;
/// Noisy work stops here with the samples it has.
constexpr double kPatienceMs = 250;
/// Slow work stops here, with fewer than kMinSamples.
constexpr double kSlowWorkMs = 300;
constexpr std::size_t kMinSlowSamples = 5;

constexpr auto kThrottlePause = std::chrono::milliseconds(50);
constexpr int kMostThrottledSamples = 200;

/// A warm sample times a batch of about this length, so that the events' own cost is shared out.
constexpr double kWarmBatchUs = 500;
constexpr double kLongestWarmBatch = 16;

/// The interval between order statistics, which holds for any distribution.
bool median_is_stable(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const auto outside = static_cast<std::size_t>(std::max(0.0, count / 2 - 0.98 * std::sqrt(count)));
  const double interval = samples[samples.size() - 1 - outside] - samples[outside];
  return interval <= 2 * kStableShare * samples[samples.size() / 2];
}

/// Returns the time of the last run.
double warm_up(Sampler& sampler, const Work& work, Cache cache, double duration_ms) {
  const Stopwatch stopwatch;
  while (true) {
    const double time_us = sampler.take(work, cache, 1).time_us;
    if (stopwatch.elapsed_ms() >= duration_ms) return time_us;
  }
}

}  // namespace

bool has_enough_samples(std::vector<double> samples, double elapsed_ms, double min_sampling_ms) {
  if (elapsed_ms < min_sampling_ms) return false;
  if (samples.size() < kMinSamples) {
    return samples.size() >= kMinSlowSamples && elapsed_ms >= kSlowWorkMs;
  }
  return elapsed_ms >= kPatienceMs || median_is_stable(std::move(samples));
}

double median_of(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*std::max_element(values.begin(), upper) + *upper) / 2;
}

Timing time_work(Sampler& sampler, const Work& work, Cache cache, const TimingOptions& options) {
  const double run_us = warm_up(sampler, work, cache, options.warm_up_ms);
  const int runs =
      cache == Cache::cold
          ? 1
          : static_cast<int>(std::clamp(kWarmBatchUs / run_us, 1.0, kLongestWarmBatch));
  Timing timing;
  const Stopwatch stopwatch;
  while (!has_enough_samples(timing.samples_us, stopwatch.elapsed_ms(), options.min_sampling_ms)) {
    const Sample sample = sampler.take(work, cache, runs);
    if (!sample.throttled) {
      timing.samples_us.push_back(sample.time_us);
      timing.host_samples_us.push_back(sample.host_us);
    } else if (++timing.throttled_samples < kMostThrottledSamples) {
      std::this_thread::sleep_for(kThrottlePause);
    } else {
      throw CudaError("the GPU's clock stays throttled; cool the card or lock its clocks lower");
    }
  }
  return timing;
}

}  // namespace aggbench
