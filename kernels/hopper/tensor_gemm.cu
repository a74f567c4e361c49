// A dense product for the tall, narrow matrices of a GNN, on Hopper's wgmma at fp32 accuracy.
//
// Mapping    A warpgroup owns 64 rows of C, and takes the sum in slabs of 32 terms. It loads a slab
//            into registers while it multiplies the one before. A stays there, and B goes to shared
//            memory. If all of B fits, it is put there once, and the warpgroups of an SM take tile
//            after tile without a barrier. A weight's gradient sums over all nodes into a small C,
//            so its blocks split the sum.
// Wins when  The matrices are tall: fp32 units bound cuBLAS there, and memory bounds this.
// Loses when Sums are long and C is neither small nor tall, as with wide features on a small graph.
// Numerics   Each operand is split into two TF32 numbers, and three of their four products are
//            taken (Ootomo and Yokota, 2022). Tensor Cores truncate as they accumulate, so each
//            slab's result is added to ordinary fp32 sums. Repeatable bit for bit. An Inf gives
//            NaN.

#include <algorithm>

#include "kernels/core/device.h"
#include "kernels/device/chained_launch.cuh"
#include "kernels/hopper/gemm_slabs.cuh"

namespace aggbench {
namespace {

/// As many as a tile's registers allow.
constexpr int streaming_blocks_per_sm(int tile) { return tile == kWideGemmTile ? 2 : 3; }
constexpr int kResidentWarpgroups = 3;

/// Passes B through shared memory slab by slab.
template <int Cols, bool AIsTransposed, bool BIsTransposed>
__global__ void __launch_bounds__(kWarpgroupThreads, streaming_blocks_per_sm(Cols))
    streaming_gemm_kernel(const __grid_constant__ FusedGemm product) {
  __shared__ __align__(128) SharedSlab<Cols> slab;
  __shared__ ColumnTerms<Cols> column_terms;
  const Lines<!AIsTransposed> rows{product.a.data, product.a.rows, product.a.cols};
  const Lines<BIsTransposed> columns{product.b.data, product.b.cols, product.a.cols};
  // Blocks that share rows of A are neighbours, so that the second finds them in L2.
  const unsigned col_tiles = (columns.count + Cols - 1) / Cols;
  const auto first_column = static_cast<Index>(blockIdx.x % col_tiles) * Cols;
  const Index row = own_row_of(static_cast<Index>(blockIdx.x / col_tiles));
  // Parts take slabs in turn, so that all blocks read the same stretch of DRAM.
  const auto part = static_cast<Index>(blockIdx.y);
  const Index term_stride = product.parts * kSlabTerms;

  RowShare row_share;
  ColumnShare<Cols> column_share;
  const auto load = [&](Index term) {
    row_share.load(rows, row, term);
    column_share.load(columns, first_column, term);
  };
  wait_for_earlier_kernels();
  load(part * kSlabTerms);
  column_terms.load(product, first_column);
  LaneSums<Cols> sums;
#pragma unroll 1
  for (Index term = part * kSlabTerms; term < rows.terms; term += term_stride) {
    Split a[kSlabSteps];
    row_share.split(a);
    column_share.split(slab);
    publish_to_products();
    if (term + term_stride < rows.terms) load(term + term_stride);
    __syncthreads();
    add_slab(sums, a, slab);
    __syncthreads();
  }
  float* c = product.c + std::int64_t{part} * rows.count * columns.count;
  // Only a product by weights has steps to finish, and the others' code stays small.
  store_results<!AIsTransposed>(product, column_terms, sums, c, row, first_column);
}

/// Keeps a tile's columns of B in shared memory.
template <int Cols, bool BIsTransposed>
__global__ void __launch_bounds__(kResidentWarpgroups* kWarpgroupThreads, 1)
    resident_gemm_kernel(const __grid_constant__ FusedGemm product) {
  extern __shared__ __align__(128) unsigned char gemm_shared[];
  __shared__ ColumnTerms<Cols> column_terms;
  auto* slabs = reinterpret_cast<SharedSlab<Cols>*>(gemm_shared);
  const Lines<true> rows{product.a.data, product.a.rows, product.a.cols};
  const Lines<BIsTransposed> columns{product.b.data, product.b.cols, product.a.cols};
  const auto first_column = static_cast<Index>(blockIdx.y) * Cols;
  const Index slab_count = ceil_div(rows.terms, kSlabTerms);
  const int warpgroup =
      __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x) / kWarpgroupThreads, 0);

  column_terms.load(product, first_column);
  // The first warpgroup, which alone has a tile of a small C, gets the fewest.
#pragma unroll 1
  for (Index slab = kResidentWarpgroups - 1 - warpgroup; slab < slab_count;
       slab += kResidentWarpgroups) {
    ColumnShare<Cols> column_share;
    column_share.load(columns, first_column, slab * kSlabTerms);
    column_share.split(slabs[slab]);
  }
  publish_to_products();
  wait_for_earlier_kernels();
  const auto blocks = static_cast<Index>(gridDim.x);
  const Index tile_stride = kResidentWarpgroups * blocks;
  const Index tiles = ceil_div(rows.count, kTileRows);
  Index tile = warpgroup * blocks + static_cast<Index>(blockIdx.x);
  RowShare row_share;
  row_share.load(rows, own_row_of(tile), 0);
  __syncthreads();

#pragma unroll 1
  for (; tile < tiles; tile += tile_stride) {
    LaneSums<Cols> sums;
#pragma unroll 1
    for (Index slab = 0; slab < slab_count; ++slab) {
      Split a[kSlabSteps];
      row_share.split(a);
      const bool is_last = slab + 1 == slab_count;
      row_share.load(rows, own_row_of(is_last ? tile + tile_stride : tile),
                     is_last ? 0 : (slab + 1) * kSlabTerms);
      add_slab(sums, a, slabs[slab]);
    }
    store_results<true>(product, column_terms, sums, product.c, own_row_of(tile), first_column);
  }
}

unsigned tile_count(int tile, Index rows, Index cols) {
  return static_cast<unsigned>(ceil_div(rows, kTileRows)) * ceil_div(cols, tile);
}

template <int Cols>
void launch(const FusedGemm& product, cudaStream_t stream) {
  const DenseView& a = product.a;
  const DenseView& b = product.b;
  const std::size_t b_bytes = ceil_div(a.cols, kSlabTerms) * sizeof(SharedSlab<Cols>);
  const std::size_t most_bytes =
      current_device().shared_bytes_per_block - sizeof(ColumnTerms<Cols>) - 128;
  if (a.is_transposed || b_bytes > most_bytes) {
    auto kernel = streaming_gemm_kernel<Cols, false, false>;
    if (a.is_transposed) kernel = streaming_gemm_kernel<Cols, true, false>;
    if (b.is_transposed) kernel = streaming_gemm_kernel<Cols, false, true>;
    const dim3 blocks(tile_count(Cols, a.rows, b.cols), product.parts);
    launch_chained(kernel, {blocks, kWarpgroupThreads}, stream, product);
    return;
  }
  const auto kernel =
      b.is_transposed ? resident_gemm_kernel<Cols, true> : resident_gemm_kernel<Cols, false>;
  AGGBENCH_CUDA(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes));
  const Index col_tiles = ceil_div(b.cols, Cols);
  const dim3 blocks(
      std::clamp(current_device().sm_count / col_tiles, 1, ceil_div(a.rows, kTileRows)), col_tiles);
  launch_chained(
      kernel,
      {blocks, kResidentWarpgroups * kWarpgroupThreads, b_bytes, product.has_settled_weights},
      stream, product);
}

}  // namespace

bool has_tensor_gemm() { return current_device().architecture == 90; }

Finish fusable_steps(int tile, Index cols, Finish finish) {
  if (finish.epilogue.activation == Activation::elu || finish.epilogue.dropout.probability > 0) {
    finish.epilogue = {};
  }
  if (finish.reversal.epilogue.slope_needs_mask()) finish.reversal = {};
  const Index heads = finish.scores.heads;
  if (cols > tile || (heads > 1 && cols / heads % kGroupCols != 0)) finish.scores = {};
  return finish;
}

Index tensor_gemm_parts(int tile, Index rows, Index cols, Index terms) {
  constexpr Index kFewestSlabs = 2;
  const Index slabs = ceil_div(terms, kSlabTerms);
  const auto wave =
      static_cast<unsigned>(streaming_blocks_per_sm(tile) * current_device().sm_count);
  const Index most_parts = std::max(1, static_cast<Index>(wave / tile_count(tile, rows, cols)));
  return ceil_div(slabs, std::max(ceil_div(slabs, most_parts), kFewestSlabs));
}

void tensor_gemm(int tile, const FusedGemm& product, cudaStream_t stream) {
  if (tile == kWideGemmTile) {
    launch<kWideGemmTile>(product, stream);
  } else {
    launch<kNarrowGemmTile>(product, stream);
  }
}

}  // namespace aggbench
