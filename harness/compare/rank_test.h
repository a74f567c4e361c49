#pragma once

#include <cstddef>
#include <vector>

namespace aggbench {

/// The one-sided p-value of the Mann-Whitney U test that `higher` tends to exceed `lower`, by the
/// normal approximation, corrected for ties and continuity. Neither may be empty.
double rank_test_p(std::vector<double> lower, std::vector<double> higher);

/// Whether that test is significant at 5%, shared among `test_count` tests by Bonferroni's rule.
bool ranks_higher(const std::vector<double>& lower, const std::vector<double>& higher,
                  std::size_t test_count);

}  // namespace aggbench
