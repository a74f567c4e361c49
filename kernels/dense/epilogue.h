#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/attention/attention.h"

// The steps that follow a layer's products, row by row. Each has a pass of its own in
// kernels/models/row_ops.h, and the kernel that produces its input may take it over.

namespace aggbench {

enum class Activation : std::uint8_t { none, relu, elu };

/// Drops elements of a matrix whose rows are nodes. The mask is a function of the node's id, so it
/// is the same however the rows are selected and ordered, and is never stored.
struct FeatureDropout {
  float probability = 0;
  const std::uint64_t* seed = nullptr;  ///< In the executor's memory. Unread at 0.
  const Index* nodes = nullptr;         ///< The node of each row, or null if they are the same.

  /// 0 for a dropped element, and 1 / (1 - probability) for a kept one.
  [[nodiscard]] AGGBENCH_HD float scale(Index row, Index column) const {
    // The draws of one more attention head than there can be.
    return EdgeDropout{probability, seed, nodes}.scale(row, column, kMaxHeads);
  }
};

/// What follows a layer's linear part: bias, activation and dropout.
struct Epilogue {
  const float* bias = nullptr;  ///< Null for no epilogue at all.
  Activation activation = Activation::none;
  FeatureDropout dropout = {};

  [[nodiscard]] AGGBENCH_HD float apply(float linear, Index row, Index column) const {
    float value = linear + bias[column];
    // A NaN must reach the loss, so it does not count as negative.
    if (value < 0 && activation != Activation::none) {
      value = activation == Activation::elu ? expm1f(value) : 0;
    }
    return value * dropout.scale(row, column);
  }

  [[nodiscard]] AGGBENCH_HD bool slope_needs_mask() const {
    return activation == Activation::elu && dropout.probability > 0;
  }

  /// The derivative of apply(), from its result. There must be an activation. `mask` is the
  /// element's dropout scale, and may be 1 unless slope_needs_mask().
  [[nodiscard]] AGGBENCH_HD float slope(float result, float mask) const {
    const float kept = 1 / (1 - dropout.probability);
    if (result > 0) return kept;
    return activation == Activation::elu ? result + mask : 0;
  }
};

/// Turns the gradient of an epilogue's result into that of its input.
struct Reversal {
  Epilogue epilogue = {};
  const float* result = nullptr;  ///< Null for no reversal.
  float* bias_parts = nullptr;    ///< For the bias's gradient, in column_parts() rows.
};

/// The attention scores of a layer's sources, some of which are also its targets: each head's dot
/// product of a row with two vectors.
struct Scores {
  Index heads = 1;
  const float* vectors = nullptr;  ///< The sources', then the targets'. Null for no scores.
  const Index* target_of_source = nullptr;  ///< Negative for no target. Null for the same rows.
  float* of_sources = nullptr;
  float* of_targets = nullptr;

  [[nodiscard]] AGGBENCH_HD Index target_of(Index source) const {
    return target_of_source == nullptr ? source : target_of_source[source];
  }

  AGGBENCH_HD void store(Index source, Index target, Index head, float as_source,
                         float as_target) const {
    of_sources[std::int64_t{source} * heads + head] = as_source;
    if (target >= 0) of_targets[std::int64_t{target} * heads + head] = as_target;
  }
};

/// What becomes of a dense product's result, in this order.
struct Finish {
  bool accumulates = false;  ///< Adds what the output held.
  Epilogue epilogue = {};
  Reversal reversal = {};
  Scores scores = {};
};

}  // namespace aggbench
