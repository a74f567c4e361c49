#pragma once

#include "kernels/dense/epilogue.h"
#include "kernels/dense/gemm.h"

namespace aggbench {

/// The columns of a block's tile, of which tensor_gemm() has two kinds.
inline constexpr int kNarrowGemmTile = 64;
inline constexpr int kWideGemmTile = 128;

/// C = A B, finished as it is stored.
struct FusedGemm {
  DenseView a;
  DenseView b;  ///< At most one of the two is transposed.
  float* c;
  /// Only steps that fusable_steps() keeps, and none if A is transposed. A reversal leaves no bias
  /// parts.
  Finish finish = {};
  /// If A is transposed, cuts the sums into this many. Each goes to a matrix of its own, from `c`
  /// on.
  Index parts = 1;
  /// That the kernel before this one writes none of B, the bias and the score vectors, so that a
  /// CUDA graph may read them while it ends. Unread if A is transposed.
  bool has_settled_weights = false;
};

/// Whether the current GPU can run tensor_gemm().
bool has_tensor_gemm();

/// `finish`, less the steps that tensor_gemm() cannot take for a result of `cols` columns. No two
/// of its epilogue, reversal and scores may be set.
Finish fusable_steps(int tile, Index cols, Finish finish);

/// Enough parts to fill the GPU, for a product of long sums into a small C.
Index tensor_gemm_parts(int tile, Index rows, Index cols, Index terms);

/// Enqueues the product on Tensor Cores, at fp32 accuracy. No dimension may be 0.
void tensor_gemm(int tile, const FusedGemm& product, cudaStream_t stream);

}  // namespace aggbench
