// `auto` of spmm-max: packed rows that keep the largest product, on the community schedule.
//
// Mapping    That of segment_walk.cuh.
// Numerics   Exact but for the rounding of each product. A NaN wins, and an empty row gives 0.

#include "kernels/device/segment_walk.cuh"
#include "kernels/spmm/max_rows.h"

namespace aggbench {
namespace {

/// fmaxf would drop a NaN.
__device__ float max_or_nan(float first, float second) {
  float larger = 0;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(first), "f"(second));
  return larger;
}

template <class V>
class LargestProduct {
 public:
  static constexpr int kBatch = kNeighboursInFlight;
  static constexpr int kBlocksPerSm = 4;

  struct Arguments {
    CsrView matrix;
    const V* x;
    V* y;
    Index row_vectors;
  };

  struct State {
    V largest = lowest();

    __device__ friend void join(State& total, const State& part) {
      for (int i = 0; i < V::kSize; ++i)
        total.largest.at[i] = max_or_nan(total.largest.at[i], part.largest.at[i]);
    }
  };

  __device__ LargestProduct(const Arguments& arguments, const LanePlace& place)
      : arguments_(arguments),
        place_(place),
        x_{arguments.x + place.vector, arguments.row_vectors},
        is_empty_(arguments.matrix.row_length(place.row) == 0) {}

  __device__ void add(State& state, const EdgeBatch<kBatch>& batch) const {
    V features[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) features[k] = load_source(x_, batch.sources.at[k]);
    const float* values = arguments_.matrix.values + batch.first_edge;
    const int own = place_.team.lane % kBatch;
    const float own_value = own < batch.edges_left ? __ldg(values + own) : 0;
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const float value = place_.team.share(own_value, k);
      if (batch.sources.at[k] < 0) continue;
      for (int i = 0; i < V::kSize; ++i) {
        state.largest.at[i] = max_or_nan(state.largest.at[i], value * features[k].at[i]);
      }
    }
  }

  __device__ void close(State& /*state*/) const {}

  __device__ void finish(const State& state) const {
    if (!place_.owns_vector) return;
    store_result(arguments_.y + std::int64_t{place_.row} * arguments_.row_vectors + place_.vector,
                 is_empty_ ? V{} : state.largest);
  }

 private:
  __device__ static V lowest() {
    V vector;
    for (float& element : vector.at) element = -INFINITY;
    return vector;
  }

  const Arguments& arguments_;
  const LanePlace& place_;
  FeatureColumn<V> x_;
  bool is_empty_;
};

template <class V>
class MaxRows final : public SpmmPlan {
 public:
  MaxRows(const Problem& problem, Parameters& parameters, const Buffer<Index>& order)
      : matrix_(problem.matrix),
        row_vectors_(problem.width / V::kSize),
        reducer_(problem, parameters, order, row_vectors_) {}

  void multiply(const void* x, void* y, cudaStream_t stream) override {
    reducer_.run({matrix_, static_cast<const V*>(x), static_cast<V*>(y), row_vectors_}, stream);
  }

 private:
  CsrView matrix_;
  Index row_vectors_;
  RowReducer<LargestProduct<V>> reducer_;
};

std::unique_ptr<Plan> plan_max_rows(const Problem& problem, Parameters& parameters) {
  const auto plan = [&](Parameters& settings, const Buffer<Index>& order) {
    return with_float_vector(problem.width, [&]<class V>(V) -> std::unique_ptr<Plan> {
      return std::make_unique<MaxRows<V>>(problem, settings, order);
    });
  };
  return tune_segments(problem, parameters, {problem.source_elements()},
                       {problem.target_elements()}, plan);
}

}  // namespace

Strategy spmm_max_auto_strategy() {
  return {.name = "auto",
          .summary = "packed rows on the community schedule, tuned to the graph",
          .op = "spmm-max",
          .plan = plan_max_rows,
          .parameters = sliced_segment_parameters(),
          .precisions = {Precision::fp32},
          .is_repeatable = true};
}

}  // namespace aggbench
