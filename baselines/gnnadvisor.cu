// GNNAdvisor: neighbor groups sized by the mean degree, one warp for all features of a group.
//
// Mapping    A warp copies its group into shared memory once. Its lanes then stride over the
//            features, and add each sum to the cleared output atomically.
// Wins when  Degrees are skewed and features are wide, so that one staging serves many slices.
// Loses when The mean degree is small, since every few nonzeros then cost a row of atomics.
// Numerics   fp32 accumulation; the groups of a row add up in any order. Empty rows give 0.
// Source     Wang, Feng, Li, Li, Deng, Xie and Ding, OSDI 2021.

#include <algorithm>

#include "baselines/gnnadvisor.h"
#include "kernels/core/errors.h"
#include "kernels/device/slice_lane.cuh"
#include "kernels/device/staged_gather.cuh"
#include "kernels/spmm/atomic_groups.h"

namespace aggbench {
namespace {

constexpr int kMostWarps = 8;
constexpr int kLargestBlocksPerSm = 5;
constexpr int kLargestGroup = 768;
static_assert(sizeof(StagedNeighbour) * kMostWarps * kLargestGroup <= std::size_t{48} << 10,
              "a block's groups must fit in the shared memory that needs no opt-in");

/// Slices gathered together, which keeps loads in flight when groups are short.
constexpr int kSlicesTogether = 4;

struct Work {
  const NeighborGroup* groups;
  Index group_count;
  Index group_size;
  const Index* columns;
  const float* values;
  Index width;
};

template <class T>
__global__ void __launch_bounds__(kMostWarps* kWarpSize, kLargestBlocksPerSm)
    gnnadvisor_kernel(const Work work, const T* __restrict__ x, float* __restrict__ sums) {
  extern __shared__ StagedNeighbour block_stage[];
  const auto task = static_cast<Index>(blockIdx.x * blockDim.y + threadIdx.y);
  if (task >= work.group_count) return;
  const NeighborGroup group = load_constant(work.groups + task);
  const auto lane = static_cast<Index>(threadIdx.x);

  const unsigned stage_begin = threadIdx.y * work.group_size;
  StagedNeighbour* stage = block_stage + stage_begin;
  for (Index i = lane; i < group.length; i += kWarpSize) {
    stage[i] = StagedNeighbour::load(work.columns, work.values, group.begin + i);
  }
  __syncwarp();

  constexpr Index kStride = kSlicesTogether * kWarpSize;
  float* row_sums = sums + std::int64_t{group.row} * work.width;
  Index first = 0;
  for (; first + kStride <= work.width; first += kStride) {
    const SliceLane feature(x, work.width, first + lane);
    const auto sum = gather_staged<kSlicesTogether>(stage, group.length, feature.x());
    for (int slice = 0; slice < kSlicesTogether; ++slice) {
      atomicAdd(&row_sums[first + slice * kWarpSize + lane], sum.at[slice]);
    }
  }
  for (; first < work.width; first += kWarpSize) {
    const SliceLane feature(x, work.width, first + lane);
    feature.add(sums, group.row, gather_staged<1>(stage, group.length, feature.x()).at[0]);
  }
}

int default_size(const CsrView& matrix) {
  return std::clamp(static_cast<int>(matrix.mean_degree()), 1, kLargestGroup);
}

class GnnAdvisor final : public AtomicGroupsPlan {
 public:
  GnnAdvisor(const Problem& problem, Parameters& parameters)
      : AtomicGroupsPlan(problem, parameters.resolve("size", default_size(problem.matrix))),
        warps_(parameters.resolve("warps", kMostWarps)) {}

 private:
  void launch(const void* x, float* sums, cudaStream_t stream) const override {
    const Work work{.groups = groups(),
                    .group_count = group_count(),
                    .group_size = group_size(),
                    .columns = problem().matrix.columns,
                    .values = problem().matrix.values,
                    .width = problem().width};
    const int blocks = ceil_div(work.group_count, warps_);
    const std::size_t shared_bytes = sizeof(StagedNeighbour) * warps_ * group_size();
    with_element_type(problem().precision, [&]<class T>(T) {
      gnnadvisor_kernel<<<blocks, dim3(kWarpSize, warps_), shared_bytes, stream>>>(
          work, static_cast<const T*>(x), sums);
    });
    check_launch("gnnadvisor_kernel");
  }

  int warps_;
};

std::vector<Parameters> gnnadvisor_candidates(const Problem& problem) {
  const int automatic = default_size(problem.matrix);
  std::vector<Parameters> settings = {Parameters{{"size", automatic}}};
  for (int size = 4; size <= kLargestGroup; size *= 2) {
    if (size != automatic) settings.push_back({{"size", size}});
  }
  return settings;
}

}  // namespace

Strategy gnnadvisor_strategy() {
  return {
      .name = "gnnadvisor",
      .summary = "a warp for all features of each neighbor group (GNNAdvisor)",
      .plan = construct_plan<GnnAdvisor>,
      .parameters = {{.name = "size",
                      .help = "most nonzeros of a group (default: the mean degree)",
                      .max = kLargestGroup},
                     {.name = "warps", .help = "warps of a block (default: 8)", .max = kMostWarps}},
      .candidates = gnnadvisor_candidates};
}

}  // namespace aggbench
