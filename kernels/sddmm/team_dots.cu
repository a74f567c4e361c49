// `auto` of sddmm: a team takes eight dot products of one row at a time, on the community schedule.
//
// Mapping    A team walks a segment as in segment_walk.cuh, but over the whole width, so that no
//            product is split among blocks. Its eight partial sums in each lane are added in seven
//            shuffles, which leave each total in the lane that stores it.
// Numerics   fp32 accumulation in a fixed order; repeatable bit for bit.

#include "kernels/device/segment_walk.cuh"
#include "kernels/sddmm/team_dots.h"

namespace aggbench {
namespace {

constexpr int kBatch = kNeighboursInFlight;

/// The team's total of `sums[lane % kBatch]`. Each round trades half of the sums that a lane holds.
__device__ float total_of_own(const Team& team, float (&sums)[kBatch]) {
#pragma unroll
  for (int half = kBatch / 2; half > 0; half /= 2) {
    const bool keeps_upper = (team.lane & half) != 0;
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const float given = keeps_upper ? sums[k] : sums[k + half];
      sums[k] = (keeps_upper ? sums[k + half] : sums[k]) + __shfl_xor_sync(kFullWarp, given, half);
    }
  }
  for (int distance = kBatch; distance < team.size; distance *= 2) {
    sums[0] += __shfl_xor_sync(kFullWarp, sums[0], distance);
  }
  return sums[0];
}

template <class V>
__global__ void __launch_bounds__(kSegmentThreads, 3)
    team_dots_kernel(const SegmentTasks tasks, const V* targets, const V* sources,
                     Index row_vectors, float* __restrict__ dots) {
  for_each_segment(tasks, static_cast<Index>(blockIdx.x), [&](const SegmentWalk& walk) {
    const Team& team = walk.team;
    const V* target = targets + std::int64_t{max(walk.segment.row, 0)} * row_vectors;

    walk.for_each_batch<kBatch>([&](const EdgeBatch<kBatch>& batch) {
      float sums[kBatch] = {};
#pragma unroll 1
      for (Index vector = team.lane; vector < row_vectors; vector += team.size) {
        const V own = load_constant(target + vector);
        V features[kBatch];
#pragma unroll
        for (int k = 0; k < kBatch; ++k) {
          features[k] =
              load_source(FeatureColumn<V>{sources + vector, row_vectors}, batch.sources.at[k]);
        }
#pragma unroll
        for (int k = 0; k < kBatch; ++k) sums[k] = dot(own, features[k], sums[k]);
      }
      const float total = total_of_own(team, sums);

      if (team.lane < min(kBatch, batch.edges_left))
        __stcs(dots + batch.first_edge + team.lane, total);
    });
  });
}

template <class V>
class TeamDots final : public Plan {
 public:
  TeamDots(const Problem& problem, Parameters& parameters, const Buffer<Index>& order)
      : row_vectors_(problem.width / V::kSize),
        segments_(problem, parameters, order, row_vectors_) {}

  void run(const Operands& operands, cudaStream_t stream) override {
    if (segments_.blocks() == 0) return;
    launch_chained(team_dots_kernel<V>, {dim3(segments_.blocks()), kSegmentThreads}, stream,
                   segments_.tasks(), static_cast<const V*>(operands.inputs[0]),
                   static_cast<const V*>(operands.inputs[1]), row_vectors_,
                   static_cast<float*>(operands.outputs[0]));
  }

 private:
  Index row_vectors_;
  ScheduledSegments segments_;
};

std::unique_ptr<Plan> plan_team_dots(const Problem& problem, Parameters& parameters) {
  const auto plan = [&](Parameters& settings, const Buffer<Index>& order) {
    return with_float_vector(problem.width, [&]<class V>(V) -> std::unique_ptr<Plan> {
      return std::make_unique<TeamDots<V>>(problem, settings, order);
    });
  };
  return tune_segments(problem, parameters, {problem.target_elements(), problem.source_elements()},
                       {problem.matrix.nnz}, plan);
}

}  // namespace

Strategy sddmm_auto_strategy() {
  return {.name = "auto",
          .summary = "teams take eight products of a row at a time, on the community schedule",
          .op = "sddmm",
          .plan = plan_team_dots,
          .parameters = segment_parameters(),
          .precisions = {Precision::fp32},
          .is_repeatable = true};
}

}  // namespace aggbench
