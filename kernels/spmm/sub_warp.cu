// Sub-warp teams: a neighbor group gets only as many lanes as its features keep busy.
//
// Mapping    A team of 2 to 32 lanes strides over the features of one group, and adds its sums to
//            the cleared output atomically. The paper keeps the sums in shared memory; here they
//            are in registers, which sets no limit on the width.
// Wins when  Features are narrow and rows are short, as on a last layer's execution path.
// Loses when The teams of a warp get groups of unequal length, or a load covers under a sector.
// Numerics   fp32 accumulation; the groups of a row add up in any order. Empty rows give 0.
// Source     Xu et al., IEEE TPDS 2022.

#include "kernels/core/errors.h"
#include "kernels/device/vector.cuh"
#include "kernels/spmm/atomic_groups.h"
#include "kernels/spmm/group_size.h"
#include "kernels/spmm/sub_warp.h"
#include "kernels/transforms/execution_paths.h"
#include "kernels/tuning/tuner.h"

namespace aggbench {
namespace {

constexpr int kBlockThreads = 64;
/// The features of a lane in one pass over its group.
constexpr int kLaneFeatures = 8;

/// The values of the parameter `policy`.
constexpr int kFixed = 0;
constexpr int kPublished = 1;
constexpr int kSearch = 2;
constexpr int kRefitted = 3;

constexpr int kFixedSize = 32;

struct Work {
  const NeighborGroup* groups;
  Index group_count;
  const Index* columns;
  const float* values;
  Index width;
};

template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    sub_warp_kernel(const Work work, const T* __restrict__ x, float* __restrict__ sums) {
  const auto task = static_cast<Index>(blockIdx.x * blockDim.y + threadIdx.y);
  if (task >= work.group_count) return;
  const NeighborGroup group = load_constant(work.groups + task);
  const auto lanes = static_cast<Index>(blockDim.x);
  for (auto first = static_cast<Index>(threadIdx.x); first < work.width;
       first += lanes * kLaneFeatures) {
    float sum[kLaneFeatures] = {};
#pragma unroll 2
    for (Index edge = group.begin; edge < group.begin + group.length; ++edge) {
      const T* source = x + std::int64_t{__ldg(work.columns + edge)} * work.width;
      const float value = __ldg(work.values + edge);
#pragma unroll
      for (int i = 0; i < kLaneFeatures; ++i) {
        const Index feature = first + i * lanes;
        if (feature < work.width) sum[i] += value * static_cast<float>(source[feature]);
      }
    }
    float* row_sums = sums + std::int64_t{group.row} * work.width;
#pragma unroll
    for (int i = 0; i < kLaneFeatures; ++i) {
      const Index feature = first + i * lanes;
      if (feature < work.width) atomicAdd(row_sums + feature, sum[i]);
    }
  }
}

/// The paper's table.
int default_lanes(Index width) {
  if (width < 8) return 2;
  if (width < 32) return 4;
  if (width < 96) return 8;
  return width < 192 ? 16 : 32;
}

class SubWarp final : public AtomicGroupsPlan {
 public:
  SubWarp(const Problem& problem, Index group_size, int lanes)
      : AtomicGroupsPlan(problem, group_size), lanes_(lanes) {}

 private:
  void launch(const void* x, float* sums, cudaStream_t stream) const override {
    const Work work{.groups = groups(),
                    .group_count = group_count(),
                    .columns = problem().matrix.columns,
                    .values = problem().matrix.values,
                    .width = problem().width};
    const int teams = kBlockThreads / lanes_;
    with_element_type(problem().precision, [&]<class T>(T) {
      sub_warp_kernel<<<ceil_div(work.group_count, teams), dim3(lanes_, teams), 0, stream>>>(
          work, static_cast<const T*>(x), sums);
    });
    check_launch("sub_warp_kernel");
  }

  int lanes_;
};

int size_by_rule(const Problem& problem, int policy) {
  if (policy == kRefitted) return refitted_group_size(problem.matrix.nnz, problem.width);
  if (policy != kPublished) return kFixedSize;
  return published_group_size({filled_rows(problem.executor, problem.matrix), problem.matrix.nnz});
}

std::unique_ptr<Plan> plan_sub_warp(const Problem& problem, Parameters& parameters) {
  const int policy = parameters.resolve("policy", kPublished);
  if (policy == kSearch && !parameters.contains("size")) {
    parameters.set("policy", kFixed);
    auto plan = tuned(sub_warp_strategy(), Tuning::exhaustive).plan(problem, parameters);
    parameters.set("policy", kSearch);
    return plan;
  }
  return std::make_unique<SubWarp>(problem,
                                   parameters.resolve("size", size_by_rule(problem, policy)),
                                   parameters.resolve("lanes", default_lanes(problem.width)));
}

std::vector<Parameters> candidates(const Problem& /*problem*/) {
  std::vector<Parameters> settings;
  for (const int size : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256}) {
    settings.push_back({{"size", size}});
  }
  return settings;
}

}  // namespace

Strategy sub_warp_strategy() {
  return {.name = "sub-warp",
          .summary = "a team of 2 to 32 lanes for each neighbor group (Xu et al.)",
          .plan = plan_sub_warp,
          .parameters = {{.name = "policy",
                          .help = "the group size is 32 (0), or from the published regression (1, "
                                  "the default), a search (2) or our refitted model (3)",
                          .choices = {kFixed, kPublished, kSearch, kRefitted}},
                         {.name = "size",
                          .help = "most nonzeros of a group (default: by the policy)",
                          .max = kLargestGroupSize},
                         {.name = "lanes",
                          .help = "lanes of a team (default: by the width)",
                          .choices = {2, 4, 8, 16, 32}}},
          .candidates = candidates};
}

}  // namespace aggbench
