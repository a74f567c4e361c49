// SDDMM on neighbor packs.
//
// Mapping    A warp owns one pack and 32 features, a lane each. It keeps the target's features in a
//            register, reduces each dot product by shuffle, and adds it to its edge atomically.
// Wins when  Features are one slice wide, and degrees are skewed.
// Loses when Features are wide: every slice pays five shuffles and an atomic for each edge.
// Numerics   fp32; an edge's slices add up in any order.
// Source     GNNPilot: Hu et al., ACM TACO, 2025.

#include <algorithm>
#include <bit>

#include "kernels/core/errors.h"
#include "kernels/device/pack_walk.cuh"
#include "kernels/device/row_reductions.cuh"
#include "kernels/sddmm/packed_sddmm.h"

namespace aggbench {
namespace {

constexpr int kDotsInFlight = 4;

struct Work {
  CsrView matrix;
  const Pack* packs;
  Index pack_count;
  Index width;
  const float* targets;
  const float* sources;
  float* products;
};

__global__ void __launch_bounds__(kPackThreads, kPackBlocksPerSm)
    packed_sddmm_kernel(const Work work) {
  if (own_pack_index() >= work.pack_count) return;
  const Pack pack = load_constant(work.packs + own_pack_index());
  const FeatureColumn targets = own_slice_lane(work.targets, work.width).x();
  const FeatureColumn sources = own_slice_lane(work.sources, work.width).x();
  const bool owns_feature = static_cast<Index>(blockIdx.y * kWarpSize + threadIdx.x) < work.width;
  Index begin = pack.begin;
  for (Index row = pack.first_row; row < pack.end_row; ++row) {
    const Index end = min(pack.end, __ldg(work.matrix.offsets + row + 1));
    const float target = targets.load(row).at[0];
    for (Index batch = begin; batch < end; batch += kDotsInFlight) {
      float terms[kDotsInFlight];
#pragma unroll
      for (int k = 0; k < kDotsInFlight; ++k) {
        const Index source = __ldg(work.matrix.columns + min(batch + k, end - 1));
        terms[k] = target * sources.load(source).at[0];
      }
      // Lane k ends up with edge k's product, so that one atomic instruction serves the batch.
      float product = 0;
#pragma unroll
      for (int k = 0; k < kDotsInFlight; ++k) {
        const float sum = reduce_lanes<RowSum>(owns_feature ? terms[k] : 0);
        if (static_cast<int>(threadIdx.x) == k) product = sum;
      }
      const Index edge = batch + static_cast<Index>(threadIdx.x);
      if (edge < min(end, batch + kDotsInFlight)) atomicAdd(work.products + edge, product);
    }
    begin = end;
  }
}

Index default_capacity(const Problem& problem) {
  const auto degree = static_cast<unsigned>(problem.matrix.mean_degree());
  const auto capacity = std::min<std::int64_t>(4LL * std::bit_floor(degree + 1), kLargestPack);
  return std::max(static_cast<Index>(capacity), kSmallestPack);
}

class PackedSddmm final : public Plan {
 public:
  PackedSddmm(const Problem& problem, Parameters& parameters)
      : problem_(problem),
        packs_(
            pack_neighbors(problem.executor, problem.matrix,
                           {.capacity = parameters.resolve("capacity", default_capacity(problem)),
                            .row_cost = 0})) {}

  void run(const Operands& operands, cudaStream_t stream) override {
    if (problem_.matrix.nnz == 0) return;
    const Work work{.matrix = problem_.matrix,
                    .packs = packs_.data(),
                    .pack_count = static_cast<Index>(packs_.size()),
                    .width = problem_.width,
                    .targets = static_cast<const float*>(operands.inputs[0]),
                    .sources = static_cast<const float*>(operands.inputs[1]),
                    .products = static_cast<float*>(operands.outputs[0])};
    Executor::device(stream).set_bytes(work.products, 0, sizeof(float) * problem_.matrix.nnz);
    packed_sddmm_kernel<<<pack_grid(packs_.size(), problem_.width), dim3(kWarpSize, kPackWarps), 0,
                          stream>>>(work);
    check_launch("packed_sddmm_kernel");
  }

 private:
  Problem problem_;
  Buffer<Pack> packs_;
};

}  // namespace

Strategy packed_sddmm_strategy() {
  return {.name = "neighbor-pack",
          .summary = "a warp for each pack and 32 features; dot products by shuffle (GNNPilot)",
          .op = "sddmm",
          .plan = construct_plan<PackedSddmm>,
          .parameters = {{.name = "capacity",
                          .help = "most nonzeros of a pack (default: by mean degree)",
                          .min = kSmallestPack,
                          .max = kLargestPack}},
          .precisions = {Precision::fp32, Precision::tf32}};
}

}  // namespace aggbench
