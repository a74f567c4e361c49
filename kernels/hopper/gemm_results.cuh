#pragma once

#include "kernels/device/dot.cuh"
#include "kernels/hopper/tensor_gemm.h"

// The end of tensor_gemm(): a lane's part of C, finished in its registers.

namespace aggbench {

using FloatQuad = Vector<float, 4>;

/// The four lanes that share a row hold this many neighbouring columns, a quad each.
inline constexpr int kGroupCols = 16;

__device__ inline bool moves_in_quads(const float* matrix, Index stride) {
  return stride % 4 == 0 && reinterpret_cast<std::uintptr_t>(matrix) % sizeof(FloatQuad) == 0;
}

/// What the steps of a Finish need of each column of a tile. Past the matrix it is 0.
template <int Cols>
struct ColumnTerms {
  FloatQuad bias[Cols / 4];
  FloatQuad source_vector[Cols / 4];
  FloatQuad target_vector[Cols / 4];

  /// By the whole block. A barrier must follow.
  __device__ void load(const FusedGemm& product, Index first_column) {
    const auto own = static_cast<int>(threadIdx.x);
    if (own >= Cols) return;
    const Index cols = product.b.cols;
    const auto term = [&](const float* terms, Index skipped) {
      const Index column = first_column + own;
      return terms != nullptr && column < cols ? __ldg(terms + skipped + column) : 0;
    };
    bias[own / 4].at[own % 4] = term(product.finish.epilogue.bias, 0);
    source_vector[own / 4].at[own % 4] = term(product.finish.scores.vectors, 0);
    target_vector[own / 4].at[own % 4] = term(product.finish.scores.vectors, cols);
  }
};

/// A quad in each group of a tile, for two rows that are 8 apart.
template <int Cols>
struct LaneSums {
  FloatQuad quads[2][Cols / kGroupCols] = {};
};

/// Those sums at their place in C. `IsAligned` is whether each quad can move as one.
template <int Cols, bool IsAligned>
struct LaneResults {
  static constexpr int kGroups = Cols / kGroupCols;

  const FusedGemm& product;
  Index first_row;
  Index first_column;
  FloatQuad (&quads)[2][kGroups];

  __device__ void finish(const ColumnTerms<Cols>& terms, const float* c) {
    const Finish& finish = product.finish;
    if (finish.accumulates) combine(c, [](float sum, float earlier) { return sum + earlier; });
    if (finish.epilogue.bias != nullptr) add_bias(terms);
    if (finish.reversal.result != nullptr) {
      combine(finish.reversal.result, [&](float gradient, float result) {
        return gradient * finish.reversal.epilogue.slope(result, 1);
      });
    }
    if (finish.scores.vectors != nullptr) store_scores(terms);
  }

  __device__ void store(float* c) const {
    for_each_quad([&](int half, int group, std::int64_t place, Index columns_left) {
      if constexpr (IsAligned) {
        if (columns_left > 0) *reinterpret_cast<FloatQuad*>(c + place) = quads[half][group];
      } else {
        for (int i = 0; i < 4; ++i) {
          if (i < columns_left) c[place + i] = quads[half][group].at[i];
        }
      }
    });
  }

 private:
  [[nodiscard]] __device__ static int quad_in_tile(int group) {
    return 4 * group + static_cast<int>(threadIdx.x) % 4;
  }

  /// A quad outside the matrix has no columns left.
  template <class Visit>
  __device__ void for_each_quad(Visit visit) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Index row = first_row + 8 * half;
      const std::int64_t place = std::int64_t{row} * product.b.cols + first_column;
      const Index columns_left = row < product.a.rows ? product.b.cols - first_column : 0;
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const int skipped = group * kGroupCols;
        visit(half, group, place + skipped, columns_left - skipped);
      }
    }
  }

  /// With the elements of a matrix that is shaped like C.
  template <class Combine>
  __device__ void combine(const float* matrix, Combine combined) {
    FloatQuad others[2][kGroups] = {};
    for_each_quad([&](int half, int group, std::int64_t place, Index columns_left) {
      FloatQuad& other = others[half][group];
      if constexpr (IsAligned) {
        if (columns_left > 0) other = *reinterpret_cast<const FloatQuad*>(matrix + place);
      } else {
        for (int i = 0; i < 4; ++i) {
          if (i < columns_left) other.at[i] = matrix[place + i];
        }
      }
    });
    for_each_quad([&](int half, int group, std::int64_t /*place*/, Index /*columns_left*/) {
      float* own = quads[half][group].at;
      for (int i = 0; i < 4; ++i) own[i] = combined(own[i], others[half][group].at[i]);
    });
  }

  __device__ void add_bias(const ColumnTerms<Cols>& terms) {
    const float least = product.finish.epilogue.activation == Activation::relu ? 0 : -INFINITY;
    for_each_quad([&](int half, int group, std::int64_t /*place*/, Index /*columns_left*/) {
      const FloatQuad bias = terms.bias[quad_in_tile(group)];
      for (int i = 0; i < 4; ++i) {
        const float value = quads[half][group].at[i] + bias.at[i];
        quads[half][group].at[i] = value < least ? least : value;
      }
    });
  }

  __device__ static float over_row(float value) {
    value += __shfl_xor_sync(kFullWarp, value, 1);
    return value + __shfl_xor_sync(kFullWarp, value, 2);
  }

  __device__ void store_scores(const ColumnTerms<Cols>& terms) const {
    const Scores& scores = product.finish.scores;
    const Index head_groups = ceil_div(product.b.cols / scores.heads, kGroupCols);
    // Lanes 0 and 1 of the four store a row each.
    const auto lane = static_cast<int>(threadIdx.x) % 4;
    const Index row = first_row + 8 * lane;
    const bool stores = lane < 2 && row < product.a.rows;
    const Index target = stores ? scores.target_of(row) : -1;
    float2 sums[2] = {};
    Index head = 0;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const FloatQuad source_vector = terms.source_vector[quad_in_tile(group)];
      const FloatQuad target_vector = terms.target_vector[quad_in_tile(group)];
      for (int half = 0; half < 2; ++half) {
        sums[half] = {dot(quads[half][group], source_vector, sums[half].x),
                      dot(quads[half][group], target_vector, sums[half].y)};
      }
      if (group + 1 != (head + 1) * head_groups || head == scores.heads) continue;
      for (float2& sum : sums) sum = {over_row(sum.x), over_row(sum.y)};
      const float2 own = lane == 0 ? sums[0] : sums[1];
      if (stores) scores.store(row, target, head, own.x, own.y);
      sums[0] = sums[1] = {};
      ++head;
    }
  }
};

/// Stores a lane's sums of a tile in `c`, after the product's steps if it `Finishes`.
template <bool Finishes, int Cols>
__device__ void store_results(const FusedGemm& product, const ColumnTerms<Cols>& terms,
                              LaneSums<Cols>& sums, float* c, Index row, Index first_column) {
  const auto store = [&](auto is_aligned) {
    LaneResults<Cols, is_aligned> results{
        product, row, first_column + static_cast<Index>(threadIdx.x) % 4 * 4, sums.quads};
    if constexpr (Finishes) results.finish(terms, c);
    results.store(c);
  };
  if (moves_in_quads(c, product.b.cols) && moves_in_quads(product.finish.reversal.result, 0)) {
    store(std::true_type{});
  } else {
    store(std::false_type{});
  }
}

}  // namespace aggbench
