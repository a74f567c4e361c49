#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/battery/cases.h"
#include "harness/operation.h"
#include "kernels/core/strategy.h"

namespace aggbench {

/// A case of the battery, with all that a strategy is given beside it.
struct BatteryTrial {
  BatteryCase tried;
  Precision precision = Precision::fp32;
  Parameters parameters = {};
  /// Also whether the plan stays on its stream, writes only to its outputs, and repeats bit for
  /// bit if it says so.
  bool checks_conduct = false;

  [[nodiscard]] std::string name() const;
};

struct TrialResult {
  bool is_declined = false;  ///< The strategy's traits rule the case out.
  bool is_off_stream = false;
  std::optional<std::string> fault;
};

/// Plans `strategy` and checks two runs on different inputs. Throws what the strategy throws.
TrialResult run_trial(const Strategy& strategy, const Operation& operation,
                      const Executor& executor, const BatteryTrial& trial);

/// The values of a parameter that the battery tries: its choices, or both ends of its range.
std::vector<int> extremes_of(const ParameterSpec& spec);

}  // namespace aggbench
