#include "harness/compare/rank_test.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace aggbench {
namespace {

constexpr double kSignificance = 0.05;

/// Of `m` x `n` pairs, `wins` are in the order tested for. `ties` sums t^3 - t over each group of t
/// equal values.
double p_value(double wins, double m, double n, double ties) {
  const double all = m + n;
  const double variance = m * n / 12 * (all + 1 - ties / (all * (all - 1)));
  if (variance <= 0) return 1;
  return std::erfc((wins - m * n / 2 - 0.5) / std::sqrt(2 * variance)) / 2;
}

}  // namespace

double rank_test_p(std::vector<double> lower, std::vector<double> higher) {
  std::ranges::sort(lower);
  std::ranges::sort(higher);
  double wins = 0;
  double ties = 0;
  auto low = lower.begin();
  auto high = higher.begin();
  // A round takes all the samples of the least value that is left.
  while (low != lower.end() || high != higher.end()) {
    const bool low_is_next = high == higher.end() || (low != lower.end() && *low < *high);
    const auto is_above = [value = low_is_next ? *low : *high](double x) { return x > value; };
    const auto below = static_cast<double>(low - lower.begin());
    const auto low_end = std::find_if(low, lower.end(), is_above);
    const auto high_end = std::find_if(high, higher.end(), is_above);
    const auto lows = static_cast<double>(low_end - std::exchange(low, low_end));
    const auto highs = static_cast<double>(high_end - std::exchange(high, high_end));
    wins += highs * (below + lows / 2);
    ties += (lows + highs) * ((lows + highs) * (lows + highs) - 1);
  }
  return p_value(wins, static_cast<double>(lower.size()), static_cast<double>(higher.size()), ties);
}

bool ranks_higher(const std::vector<double>& lower, const std::vector<double>& higher,
                  std::size_t test_count) {
  const auto m = static_cast<double>(lower.size());
  const auto n = static_cast<double>(higher.size());
  // Slow work has as few as five samples, which could never reach the level of a large report,
  // however much slower it got. So no more is asked than that all but one sample are in order.
  const double one_stray_p = p_value(m * n - std::max(m, n), m, n, 0);
  const double level =
      std::clamp(one_stray_p, kSignificance / static_cast<double>(test_count), kSignificance);
  return rank_test_p(lower, higher) <= level;
}

}  // namespace aggbench
