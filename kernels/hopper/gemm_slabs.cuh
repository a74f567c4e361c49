#pragma once

#include "kernels/device/gather.cuh"
#include "kernels/hopper/gemm_results.cuh"
#include "kernels/hopper/wgmma.cuh"

// The middle of tensor_gemm(): how a warpgroup loads, splits and multiplies a slab of the terms.

namespace aggbench {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kTileRows = 64;
inline constexpr int kStripCols = 64;  ///< Of one instruction.
inline constexpr int kSlabTerms = 32;
inline constexpr int kSlabSteps = kSlabTerms / 8;

/// A sum may take its terms in any order. So that lanes can load four neighbouring terms at once,
/// each run of this many is transposed as a 4 x 4 matrix, in A and B alike.
inline constexpr int kRunTerms = 16;

/// The rows of A or the columns of B.
template <bool TermsAreContiguous>
struct Lines {
  const float* data;
  Index count;
  Index terms;

  /// Quads of neighbouring terms that begin `Distance` apart. Terms past the end are 0, and lines
  /// past the end repeat the last.
  template <int Distance, int Count>
  __device__ void load(FloatQuad (&quads)[Count], Index line, Index first_term) const {
    const std::int64_t own = min(line, count - 1);
    const float* first = data + (TermsAreContiguous ? own * terms + first_term
                                                    : own + std::int64_t{first_term} * count);
    const Index terms_left = terms - first_term;
    if (TermsAreContiguous && moves_in_quads(data, terms)) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const int term = i * Distance;
        const auto* quad = reinterpret_cast<const FloatQuad*>(first + term);
        quads[i] = term < terms_left ? load_constant(quad) : FloatQuad{};
      }
      return;
    }
    const auto load_terms = [&](Index available) {
#pragma unroll
      for (int i = 0; i < 4 * Count; ++i) {
        const int term = i / 4 * Distance + i % 4;
        const float* value =
            TermsAreContiguous ? first + term : row_address(first, term, count * sizeof(float));
        quads[i / 4].at[i % 4] = term < available ? __ldg(value) : 0;
      }
    };
    // A constant spares every slab but the last a test for each load.
    if (!TermsAreContiguous && terms_left >= Count * Distance) {
      load_terms(Count * Distance);
    } else {
      load_terms(terms_left);
    }
  }
};

/// Four numbers, as the nearest TF32 numbers and what those leave.
struct Split {
  Vector<unsigned, 4> high;
  Vector<unsigned, 4> low;

  Split() = default;
  __device__ explicit Split(const FloatQuad& values) {
    for (int i = 0; i < 4; ++i) {
      high.at[i] = (__float_as_uint(values.at[i]) + 0x1000U) & 0xffffe000U;
      low.at[i] = __float_as_uint(values.at[i] - __uint_as_float(high.at[i]));
    }
  }
};

/// A slab of B as wgmma reads it: for each four terms, all columns.
template <int Cols>
struct SharedSlab {
  using Term = Vector<unsigned, 4>[kSlabTerms / 4][Cols];
  Term high;
  Term low;

  /// The column that stands at `place`. The order leaves a lane four neighbouring results.
  __device__ static int column_at(int place) {
    return place / kGroupCols * kGroupCols + place % 8 / 2 * 4 + place / 8 % 2 * 2 + place % 2;
  }

  __device__ static std::uint64_t descriptor(const Term& term, int step, int strip) {
    const auto address = __cvta_generic_to_shared(&term[2 * step][strip * kStripCols]);
    return matrix_descriptor(static_cast<unsigned>(address), sizeof(term[0]),
                             8 * sizeof(term[0][0]));
  }
};

/// The first of the two rows, 8 apart, that this thread has of a warpgroup's tile.
__device__ inline Index own_row_of(Index tile) {
  const auto thread = static_cast<int>(threadIdx.x) % kWarpgroupThreads;
  return tile * kTileRows + thread / kWarpSize * 16 + thread % kWarpSize / 4;
}

/// One thread's share of a slab of A.
struct RowShare {
  FloatQuad quads[2][kSlabTerms / kRunTerms];

  template <class Rows>
  __device__ void load(const Rows& rows, Index row, Index first_term) {
    const Index term = first_term + static_cast<int>(threadIdx.x) % 4 * 4;
    rows.template load<kRunTerms>(quads[0], row, term);
    rows.template load<kRunTerms>(quads[1], row + 8, term);
  }

  __device__ void split(Split (&steps)[kSlabSteps]) const {
#pragma unroll
    for (int step = 0; step < kSlabSteps; ++step) {
      const int pair = step % 2 * 2;
      const float* upper = quads[0][step / 2].at + pair;
      const float* lower = quads[1][step / 2].at + pair;
      steps[step] = Split({{upper[0], lower[0], upper[1], lower[1]}});
    }
  }
};

/// One thread's share of a slab of B, among a warpgroup: a run of one column in each strip.
template <int Cols>
struct ColumnShare {
  static constexpr int kStrips = Cols / kStripCols;
  FloatQuad quads[kStrips][kRunTerms / 4];

  __device__ static int own_run() {
    return static_cast<int>(threadIdx.x) % kWarpgroupThreads / kStripCols;
  }
  __device__ static int own_place(int strip) {
    return strip * kStripCols + static_cast<int>(threadIdx.x) % kStripCols;
  }

  template <class Columns>
  __device__ void load(const Columns& columns, Index first_column, Index first_term) {
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      columns.template load<4>(quads[strip],
                               first_column + SharedSlab<Cols>::column_at(own_place(strip)),
                               first_term + own_run() * kRunTerms);
    }
  }

  __device__ void split(SharedSlab<Cols>& shared) const {
#pragma unroll
    for (int i = 0; i < 4 * kStrips; ++i) {
      const auto& run = quads[i / 4];
      const int k = i % 4;
      const Split terms({{run[0].at[k], run[1].at[k], run[2].at[k], run[3].at[k]}});
      shared.high[4 * own_run() + k][own_place(i / 4)] = terms.high;
      shared.low[4 * own_run() + k][own_place(i / 4)] = terms.low;
    }
  }
};

template <int Cols>
__device__ void add_slab(LaneSums<Cols>& sums, Split (&a)[kSlabSteps], const SharedSlab<Cols>& b) {
  for (Split& step : a) {
    pin(step.high.at);
    pin(step.low.at);
  }
#pragma unroll
  for (int strip = 0; strip < Cols / kStripCols; ++strip) {
    float slab[kStripCols / 2];
    begin_products();
    // The small products come first, while truncation costs them nothing.
#pragma unroll
    for (int step = 0; step < kSlabSteps; ++step) {
      start_tf32_product(slab, a[step].low.at, b.descriptor(b.high, step, strip), step > 0);
      start_tf32_product(slab, a[step].high.at, b.descriptor(b.low, step, strip), true);
    }
#pragma unroll
    for (int step = 0; step < kSlabSteps; ++step) {
      start_tf32_product(slab, a[step].high.at, b.descriptor(b.high, step, strip), true);
    }
    commit_products();
    wait_for_products<0>();
    pin(slab);
#pragma unroll
    for (int i = 0; i < kStripCols / 2; ++i) {
      const int group = strip * kStripCols / kGroupCols + i / 8;
      sums.quads[i / 2 % 2][group].at[i / 4 % 2 * 2 + i % 2] += slab[i];
    }
  }
}

}  // namespace aggbench
