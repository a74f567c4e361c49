#pragma once

#include "kernels/dense/epilogue.h"

// The passes over a layer's rows that are neither a product nor an aggregation. On a GPU each is
// one launch, and only enqueues.

namespace aggbench {

/// A dense row-major matrix in someone else's memory.
struct Rows {
  float* data = nullptr;
  Index count = 0;
  Index width = 0;

  [[nodiscard]] AGGBENCH_HD std::int64_t position(Index row, Index column) const {
    return std::int64_t{row} * width + column;
  }
};

inline Rows rows_of(Buffer<float>& buffer, Index width) {
  return {buffer.data(), static_cast<Index>(buffer.size() / width), width};
}

/// A vector that is still the sum of `count` others. The update of the parameters adds them up, in
/// a fixed order, which saves each gradient a launch of its own and needs no atomics.
struct Parts {
  const float* data = nullptr;
  Index count = 0;
  Index stride = 0;
};

/// How many parts the sums down the columns of so many rows are left in.
Index column_parts(Index rows);

/// `linear` may be `out`.
void apply_epilogue(const Executor& executor, const Epilogue& epilogue, const float* linear,
                    Rows out);

/// Changes `gradient` in place.
void reverse_epilogue(const Executor& executor, const Reversal& reversal, Rows gradient);

/// Leaves the sums down the columns of `rows` in column_parts() rows of `parts`.
void sum_columns(const Executor& executor, Rows rows, float* parts);

/// Row i of `out` becomes row `picks[i]` of `x`, or row i if `picks` is null, under `dropout`.
void select_rows(const Executor& executor, const float* x, const Index* picks,
                 const FeatureDropout& dropout, Rows out);

/// Adds row i of `terms` to row `picks[i]` of `sums`. No row is picked twice.
void add_to_rows(const Executor& executor, Rows terms, const Index* picks, float* sums);

void compute_scores(const Executor& executor, const Scores& scores, Rows x);

/// Leaves the gradient of the two vectors in column_parts() rows of `vector_parts`. Unless
/// `gradients.x` is null, it gets what the scores' gradients give.
void reverse_scores(const Executor& executor, const Scores& scores, Rows x,
                    const AttentionGradients& gradients, float* vector_parts);

}  // namespace aggbench
