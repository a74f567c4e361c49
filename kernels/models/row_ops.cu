#include "kernels/device/team_for.cuh"
#include "kernels/device/vector.cuh"
#include "kernels/models/row_ops.h"

namespace aggbench {
namespace {

/// Rows whose loads a thread has in flight together.
constexpr int kBatch = 6;

/// A warp takes this many runs side by side, which makes whole lines, and shares out their rows.
constexpr int kWarpRuns = 8;
constexpr int kRunLanes = kWarpSize / kWarpRuns;

/// One thread's share of a part of some neighbouring columns: every `lanes.count`th row.
template <int Columns>
struct ColumnRun {
  using Values = Vector<float, Columns>;

  Rows shape;
  Index part;
  Index column;
  Index begin;
  Index end;
  ItemLanes lanes;

  /// This run's columns in a row of a matrix of its width.
  [[nodiscard]] AGGBENCH_HD Values& at(float* matrix, Index row) const {
    return *reinterpret_cast<Values*>(matrix + shape.position(row, column));
  }
  [[nodiscard]] AGGBENCH_HD Values at(const float* matrix, Index row) const {
    return *reinterpret_cast<const Values*>(matrix + shape.position(row, column));
  }

  /// Calls `use(row, load(row))` for each row in turn. No load can pass a store that may alias it,
  /// so a batch is loaded before any of it is used.
  template <int Batch = kBatch, class Load, class Use>
  AGGBENCH_HD void for_each(Load load, Use use) const {
    for (Index first = begin + lanes.lane; first < end; first += Batch * lanes.count) {
      decltype(load(first)) batch[Batch];
      for (int k = 0; k < Batch; ++k) batch[k] = load(std::min(first + k * lanes.count, end - 1));
      for (int k = 0; k < Batch; ++k) {
        if (first + k * lanes.count < end) use(first + k * lanes.count, batch[k]);
      }
    }
  }

  /// Adds up the lanes' sums, into a row of `parts`.
  AGGBENCH_HD void store(Values sums, float* parts, Index row) const {
    for (float& sum : sums.at) sum = lanes.sum(sum);
    if (lanes.lane == 0) at(parts, row) = sums;
  }
};

template <int Columns, class Pass>
void launch_column_runs(const Executor& executor, Rows rows, Pass pass) {
  const Index parts = column_parts(rows.count);
  const Index length = ceil_div(rows.count, parts);
  const Index row_warps = ceil_div(rows.width, Columns * kWarpRuns);
  team_for(executor, parts * row_warps, kWarpSize, [=] AGGBENCH_HD(Index i, ItemLanes lanes) {
    const Index part = i / row_warps;
    const int runs_at_once = std::min(lanes.count, int{kWarpRuns});
    for (int run = lanes.lane % runs_at_once; run < kWarpRuns; run += runs_at_once) {
      const Index column = (i % row_warps * kWarpRuns + run) * Columns;
      if (column >= rows.width) return;
      pass(ColumnRun<Columns>{rows, part, column, part * length,
                              std::min((part + 1) * length, rows.count),
                              lanes.every(runs_at_once)});
    }
  });
}

/// Calls `pass(run)` for each ColumnRun of `pass.rows`. None spans a multiple of `block_width`.
template <class Pass>
void for_each_column_run(const Executor& executor, Index block_width, Pass pass) {
  if (block_width % 4 == 0) {
    launch_column_runs<4>(executor, pass.rows, pass);
  } else {
    launch_column_runs<1>(executor, pass.rows, pass);
  }
}

struct ColumnSums {
  Rows rows;
  float* parts;

  template <int Columns>
  AGGBENCH_HD void operator()(const ColumnRun<Columns>& run) const {
    Vector<float, Columns> sums{};
    run.for_each([&](Index row) { return run.at(rows.data, row); },
                 [&](Index /*row*/, const auto& values) {
                   for (int i = 0; i < Columns; ++i) sums.at[i] += values.at[i];
                 });
    run.store(sums, parts, run.part);
  }
};

struct EpilogueReversal {
  Rows rows;
  Reversal reversal;

  template <int Columns>
  AGGBENCH_HD void operator()(const ColumnRun<Columns>& run) const {
    using Values = Vector<float, Columns>;
    struct Loaded {
      Values gradient;
      Values result;
    };
    const Epilogue& epilogue = reversal.epilogue;
    Values sums{};
    run.for_each(
        [&](Index row) { return Loaded{run.at(rows.data, row), run.at(reversal.result, row)}; },
        [&](Index row, Loaded loaded) {
          for (int i = 0; i < Columns; ++i) {
            const float mask =
                epilogue.slope_needs_mask() ? epilogue.dropout.scale(row, run.column + i) : 1;
            loaded.gradient.at[i] *= epilogue.slope(loaded.result.at[i], mask);
            sums.at[i] += loaded.gradient.at[i];
          }
          run.at(rows.data, row) = loaded.gradient;
        });
    run.store(sums, reversal.bias_parts, run.part);
  }
};

template <bool ChangesGradient>
struct ScoreReversal {
  Rows rows;
  Scores scores;
  AttentionGradients gradients;
  float* vector_parts;

  template <int Columns>
  AGGBENCH_HD void operator()(const ColumnRun<Columns>& run) const {
    using Values = Vector<float, Columns>;
    struct Loaded {
      Values x;
      Values gradient;
      float as_source;
      float as_target;
    };
    const Index head = run.column / (rows.width / scores.heads);
    Values source_weights;
    Values target_weights;
    for (int i = 0; i < Columns; ++i) {
      source_weights.at[i] = scores.vectors[run.column + i];
      target_weights.at[i] = scores.vectors[rows.width + run.column + i];
    }
    Values source_sums{};
    Values target_sums{};
    // Loading the gradient too doubles a row's registers.
    run.template for_each<ChangesGradient ? kBatch / 2 : kBatch>(
        [&](Index source) {
          const std::int64_t target = scores.target_of(source);
          return Loaded{run.at(rows.data, source),
                        ChangesGradient ? run.at(gradients.x, source) : Values{},
                        gradients.source_scores[std::int64_t{source} * scores.heads + head],
                        target < 0 ? 0 : gradients.target_scores[target * scores.heads + head]};
        },
        [&](Index source, Loaded loaded) {
          for (int i = 0; i < Columns; ++i) {
            loaded.gradient.at[i] +=
                loaded.as_source * source_weights.at[i] + loaded.as_target * target_weights.at[i];
            source_sums.at[i] += loaded.as_source * loaded.x.at[i];
            target_sums.at[i] += loaded.as_target * loaded.x.at[i];
          }
          if constexpr (ChangesGradient) run.at(gradients.x, source) = loaded.gradient;
        });
    run.store(source_sums, vector_parts, 2 * run.part);
    run.store(target_sums, vector_parts, 2 * run.part + 1);
  }
};

// These two are not lambdas, which the host would call through a pointer for each element.

struct FinishedElement {
  Epilogue epilogue;
  const float* linear;
  std::int64_t width;

  AGGBENCH_HD float operator()(Index row, Index column) const {
    return epilogue.apply(linear[row * width + column], row, column);
  }
};

struct SelectedElement {
  const float* x;
  const Index* picks;
  FeatureDropout dropout;
  std::int64_t width;

  AGGBENCH_HD float operator()(Index row, Index column) const {
    const float value = x[(picks == nullptr ? row : picks[row]) * width + column];
    // Input features are often sparse, and a zero needs no draw.
    return value == 0 ? 0 : value * dropout.scale(row, column);
  }
};

}  // namespace

Index column_parts(Index rows) {
  // A long run and a long sum of parts both cost latency. The cap is enough to fill a GPU.
  constexpr Index kMostParts = 768;
  const auto balanced = static_cast<Index>(2.5 * std::sqrt(rows));
  return std::clamp(std::min(ceil_div(rows, kBatch * kRunLanes), balanced), 1, kMostParts);
}

void apply_epilogue(const Executor& executor, const Epilogue& epilogue, const float* linear,
                    Rows out) {
  map_rows(executor, out.count, out.width, out.data, FinishedElement{epilogue, linear, out.width});
}

void reverse_epilogue(const Executor& executor, const Reversal& reversal, Rows gradient) {
  for_each_column_run(executor, gradient.width, EpilogueReversal{gradient, reversal});
}

void sum_columns(const Executor& executor, Rows rows, float* parts) {
  for_each_column_run(executor, rows.width, ColumnSums{rows, parts});
}

void select_rows(const Executor& executor, const float* x, const Index* picks,
                 const FeatureDropout& dropout, Rows out) {
  map_rows(executor, out.count, out.width, out.data, SelectedElement{x, picks, dropout, out.width});
}

void add_to_rows(const Executor& executor, Rows terms, const Index* picks, float* sums) {
  team_for(executor, terms.count, lanes_for(4 * terms.width),
           [=] AGGBENCH_HD(Index row, ItemLanes lanes) {
             for (Index column = lanes.lane; column < terms.width; column += lanes.count) {
               sums[terms.position(picks[row], column)] += terms.data[terms.position(row, column)];
             }
           });
}

void compute_scores(const Executor& executor, const Scores& scores, Rows x) {
  const Index head_width = x.width / scores.heads;
  team_for(executor, x.count, lanes_for(head_width / 2),
           [=] AGGBENCH_HD(Index source, ItemLanes lanes) {
             const Index target = scores.target_of(source);
             for (Index head = 0; head < scores.heads; ++head) {
               float as_source = 0;
               float as_target = 0;
               AGGBENCH_UNROLL(8)
               for (Index column = head * head_width + lanes.lane; column < (head + 1) * head_width;
                    column += lanes.count) {
                 const float value = x.data[x.position(source, column)];
                 as_source += value * scores.vectors[column];
                 as_target += value * scores.vectors[x.width + column];
               }
               as_source = lanes.sum(as_source);
               as_target = lanes.sum(as_target);
               if (lanes.lane == 0) scores.store(source, target, head, as_source, as_target);
             }
           });
}

void reverse_scores(const Executor& executor, const Scores& scores, Rows x,
                    const AttentionGradients& gradients, float* vector_parts) {
  const Index head_width = x.width / scores.heads;
  if (gradients.x == nullptr) {
    for_each_column_run(executor, head_width,
                        ScoreReversal<false>{x, scores, gradients, vector_parts});
  } else {
    for_each_column_run(executor, head_width,
                        ScoreReversal<true>{x, scores, gradients, vector_parts});
  }
}

}  // namespace aggbench
