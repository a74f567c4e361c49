#pragma once

#include <cstdint>

#include "kernels/core/random.h"
#include "kernels/models/model.h"

namespace aggbench {

/// What changes from one training step to the next. It is in the executor's memory, and the step's
/// own kernels advance it, so that one CUDA graph serves every step.
struct StepClock {
  std::uint64_t dropout_seeds[kMostLayers];
  /// Adam's two decay rates, to the power of the steps taken.
  double first_decay_power = 1;
  double second_decay_power = 1;

  static StepClock start(std::uint64_t seed) {
    StepClock clock{};
    for (int layer = 0; layer < kMostLayers; ++layer) {
      clock.dropout_seeds[layer] = random_bits(~seed, layer);
    }
    return clock;
  }
};

}  // namespace aggbench
