#pragma once

#include <memory>

#include "harness/battery/cases.h"
#include "harness/operation.h"
#include "kernels/core/strategy.h"

// The battery is written for SpMM. This fits it to the operation of a strategy.

namespace aggbench {

bool has_battery(const Strategy& strategy);
bool has_heads(const Strategy& strategy);

/// Whether the reference of beyond_32_bits() fits in a large GPU.
bool fits_beyond_32_bits(const Strategy& strategy);

/// The operation to try `tried` with, or null if the case means nothing for it. Widens the case to
/// a multiple of `heads`, where the operation has them. `settings` are its other ones.
std::unique_ptr<Operation> fit_to(const Strategy& strategy, Index heads, BatteryCase& tried,
                                  Parameters settings = {});

}  // namespace aggbench
