// TC-GNN: windows of 16 rows, condensed to the columns they use, multiplied on Tensor Cores.
//
// Mapping    A block owns one window and up to 128 features, 32 to a warp. Each warp walks all the
//            window's 16 x 8 tiles in id order and stores its sums once.
// Wins when  Neighbouring rows share sources, so that one read of X serves several nonzeros.
// Loses when A window holds a hub, which one block walks alone, or its rows share nothing.
// Numerics   Operands rounded to TF32, fp32 accumulation in a fixed order; repeatable bit for bit.
//            The zeros of a tile spread an Inf or NaN to every row of the window.
// Source     Wang et al., USENIX ATC 2023. See docs/papers/tc-gnn.md.

#include <algorithm>

#include "baselines/tc_gnn.h"
#include "kernels/core/errors.h"
#include "kernels/device/window_tiles.cuh"

namespace aggbench {
namespace {

constexpr int kTileColumns = 8;
constexpr int kMostSlabsOfBlock = 4;

template <class Features>
__global__ void __maxnreg__(kTileKernelRegisters)
    tc_gnn_kernel(const WindowsView windows, const Features features) {
  const auto window = static_cast<Index>(blockIdx.x);
  const int slab = static_cast<int>(blockIdx.y) * kMostSlabsOfBlock + uniform_warp_id();
  if (slab * kSlabFeatures >= features.width) return;
  const ColumnRange all{__ldg(windows.offsets + window), __ldg(windows.offsets + window + 1)};
  multiply_on_tensor_cores(
      windows, all, features, slab, [&](int row, int quad, const QuadSum& sum) {
        features.store(windows, window * kWindowRows + row, slab * kSlabQuads + quad, sum);
      });
}

class TcGnn final : public SpmmPlan {
 public:
  TcGnn(const Problem& problem, Parameters& /*parameters*/)
      : width_(problem.width), windows_(condense_windows(problem, ColumnOrder::by_id)) {}

  void multiply(const void* x, void* y, cudaStream_t stream) override {
    if (windows_.count() == 0) return;
    const int slabs = ceil_div(width_, kSlabFeatures);
    const dim3 grid(windows_.count(), ceil_div(slabs, kMostSlabsOfBlock));
    const int threads = std::min(slabs, kMostSlabsOfBlock) * kWarpSize;
    with_quad_features<float>(x, y, width_, [&](const auto& features) {
      tc_gnn_kernel<<<grid, threads, 0, stream>>>(windows_.view(), features);
    });
    check_launch("tc_gnn_kernel");
  }

  WorkCounts work_counts(const Operands& /*operands*/) override {
    return tile_counts(windows_, kTileColumns);
  }

 private:
  Index width_;
  Windows windows_;
};

}  // namespace

Strategy tc_gnn_strategy() {
  return {.name = "tc-gnn",
          .summary = "TC-GNN: condensed 16 x 8 tiles on Tensor Cores, a block for each window",
          .plan = construct_plan<TcGnn>,
          .precisions = {Precision::tf32},
          .is_repeatable = true,
          .needs_finite_input = true};
}

}  // namespace aggbench
