#pragma once

#include "kernels/core/strategy.h"

namespace aggbench {

/// How a model is run. No choice here changes its results beyond rounding.
struct System {
  /// Of `spmm`. For attention it is of `gat` or `gat-backward`, and serves both passes.
  Strategy forward;
  Parameters forward_settings = {};
  Strategy backward = {};  ///< Of `spmm-backward`.
  Parameters backward_settings = {};

  /// Aggregates before the product by the weights where that is cheaper.
  bool reorders = true;
  bool replays = true;  ///< As a CUDA graph.
  /// Computes only the rows that the loss depends on; see blocks.h.
  bool prunes = false;
  bool tries_tensor_gemm = false;
  bool fuses_attention = false;  ///< With the passes around it, if its plan can.
  bool overlaps = false;         ///< The tasks that are aside with the others.
  /// Plans the backward aggregations between the first forward pass and the first backward pass.
  bool plans_on_the_fly = false;
};

}  // namespace aggbench
