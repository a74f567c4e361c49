#pragma once

#include "kernels/attention/online_softmax.cuh"
#include "kernels/dense/epilogue.h"
#include "kernels/device/segment_walk.cuh"

// The two gathers of graph attention, as reductions for segment_walk.cuh. A lane's vector lies
// within one head. The lanes of a head form groups of up to 8, in which each lane weighs some edges
// of a batch for them all.
//
// With G the gradient of Y, a the attention weights, d the dropout's scale, m the slope of the
// LeakyReLU on an edge and r[t] = <G[t], Y[t]>, an edge's score has the gradient
// a m (d <G[t], X[s]> - r[t]). That is linear in X[s] and in G[t], so its sums over a row or a
// column need no dot product for each edge:
//
//   target:  (1 - slope) (<G[t], Y+[t]> - r[t] p[t]),  Y+ and p being the parts of Y and of the sum
//            of a that come from positive scores
//   source:  <X[s], sum of a d m G[t]> - sum of a m r[t]

namespace aggbench {

/// Of one target and head.
struct alignas(16) RowTerms {
  float score;
  float peak;     ///< Within kPeakHeadroom of the largest z of the row.
  float inverse;  ///< Of the sum of exp(z - peak).
  float last;     ///< p after the forward pass, and r in the backward pass.
};

struct HeadShape {
  Index heads;
  Index head_vectors;
  Index row_vectors;
};

/// A row's peak may lag this far behind its largest score, so that few batches have to raise it.
inline constexpr float kPeakHeadroom = 3;

/// How `Group` lanes, a power of two, divide the edges of a batch.
template <int Group, int Batch>
struct Weighing {
  static constexpr int kOwn = Batch / Group;
  using Own = Vector<float, kOwn>;

  /// The nodes at the other ends of this lane's edges.
  __device__ static Vector<Index, kOwn> own_nodes(const EdgeBatch<Batch>& batch) {
    Vector<Index, kOwn> nodes;
#pragma unroll
    for (int k = 0; k < Batch; ++k) {
      if (k < kOwn || k / kOwn == threadIdx.x % Group) nodes.at[k % kOwn] = batch.sources.at[k];
    }
    return nodes;
  }

  /// The values of all edges, from those that the lanes hold for their own.
  __device__ static Vector<float, Batch> of_batch(const Own& own) {
    if constexpr (Group == 1) {
      return own;
    } else {
      return detail::copy_bits<Vector<float, Batch>>(
          values_of_lanes<Group>(own, threadIdx.x / Group * Group));
    }
  }

  template <class Combine>
  __device__ static float over_group(float value, Combine combine) {
#pragma unroll
    for (int distance = 1; distance < Group; distance *= 2)
      value = combine(value, __shfl_xor_sync(kFullWarp, value, distance));
    return value;
  }

  __device__ static float sum_over_group(float value) {
    return over_group(value, [](float first, float second) { return first + second; });
  }
};

/// Adds the features under the size of a weight to `whole`, and if it is positive to `positive`
/// too. The sign so carries that of the edge's score.
template <class V>
__device__ void add_signed(float* whole, float* positive, float weight, const V& features) {
  for (int i = 0; i < V::kSize; ++i) {
    whole[i] = fmaf(fabsf(weight), features.at[i], whole[i]);
    if (weight > 0) positive[i] = fmaf(weight, features.at[i], positive[i]);
  }
}

/// `Saves` is whether a backward pass follows.
template <class V, int Group, bool Saves>
class AttendToSources {
 public:
  static constexpr int kBatch = kNeighboursInFlight;
  static constexpr int kBlocksPerSm = V::kSize > 4 ? 2 : Group == 8 && !Saves ? 4 : 3;

  struct Arguments {
    AttentionInputs inputs;
    HeadShape shape;
    float* y;
    float* positive_y;
    RowTerms* terms;
    Epilogue epilogue;  ///< Only if it saves.
    float* epilogue_result;
  };

  /// The sum of the weights (until close(), this lane's own) and of the weighted features; if it
  /// saves, the same of the positive scores.
  static constexpr int kPart = 1 + V::kSize;
  using State = OnlineSums<(Saves ? 2 : 1) * kPart>;

  __device__ AttendToSources(const Arguments& arguments, const LanePlace& place)
      : arguments_(arguments),
        place_(place),
        head_(place.vector / arguments.shape.head_vectors),
        x_{vector_at<const V>(arguments.inputs.x, place.vector), arguments.shape.row_vectors},
        scores_{reinterpret_cast<const Score*>(arguments.inputs.source_scores) + head_,
                arguments.shape.heads},
        own_score_(__ldg(arguments.inputs.target_scores + row_and_head())) {}

  __device__ void add(State& state, const EdgeBatch<kBatch>& batch) const {
    const AttentionInputs& inputs = arguments_.inputs;
    const auto nodes = Lanes::own_nodes(batch);
    typename Lanes::Own own;
    V features[kBatch];
#pragma unroll
    for (int i = 0; i < Lanes::kOwn; ++i) own.at[i] = load_source(scores_, nodes.at[i]).at[0];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) features[k] = load_source(x_, batch.sources.at[k]);

    float largest = -INFINITY;
#pragma unroll
    for (int i = 0; i < Lanes::kOwn; ++i) {
      own.at[i] = nodes.at[i] >= 0 ? inputs.leaky_relu(own_score_ + own.at[i]) : -INFINITY;
      largest = fmaxf(largest, own.at[i]);
    }
    if (__any_sync(kFullWarp, largest > state.peak + kPeakHeadroom) != 0) {
      state.raise_to(Lanes::over_group(
          largest, [](float first, float second) { return fmaxf(first, second); }));
    }
#pragma unroll
    for (float& z : own.at) {
      const float weight = state.weight_of(z);
      state.sums[0] += weight;
      if constexpr (Saves) state.sums[kPart] += z > 0 ? weight : 0;
      z = !Saves || z > 0 ? weight : -weight;
    }
    if (inputs.dropout.probability != 0) {
#pragma unroll
      for (int i = 0; i < Lanes::kOwn; ++i)
        own.at[i] *= inputs.dropout.scale(place_.row, max(nodes.at[i], 0), head_);
    }

    const auto weights = Lanes::of_batch(own);
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const float weight = weights.at[k];
      if constexpr (Saves) {
        add_signed(state.sums + 1, state.sums + kPart + 1, weight, features[k]);
      } else {
        for (int i = 0; i < V::kSize; ++i)
          state.sums[1 + i] = fmaf(weight, features[k].at[i], state.sums[1 + i]);
      }
    }
  }

  __device__ void close(State& state) const {
    state.sums[0] = Lanes::sum_over_group(state.sums[0]);
    if constexpr (Saves) state.sums[kPart] = Lanes::sum_over_group(state.sums[kPart]);
  }

  __device__ void finish(const State& state) const {
    if (!place_.owns_vector) return;
    const float total = state.sums[0];
    const float inverse = total == 0 ? 0 : 1 / total;
    const V y = mean_of(state.sums, inverse);
    store(arguments_.y, y);
    if constexpr (Saves) {
      store(arguments_.positive_y, mean_of(state.sums + kPart, inverse));
      if (arguments_.epilogue.bias != nullptr) store(arguments_.epilogue_result, after_epilogue(y));
      if (place_.vector != head_ * arguments_.shape.head_vectors) return;
      // Dividing gives exactly 1 where all scores are positive, and so a gradient of exactly 0.
      const float positive_share = total == 0 ? 0 : state.sums[kPart] / total;
      arguments_.terms[row_and_head()] = {own_score_, state.peak, inverse, positive_share};
    }
  }

 private:
  using Score = Vector<float, 1>;
  using Lanes = Weighing<Group, kBatch>;

  [[nodiscard]] __device__ std::int64_t row_and_head() const {
    return std::int64_t{place_.row} * arguments_.shape.heads + head_;
  }

  __device__ static V mean_of(const float* part, float inverse) {
    V mean;
    for (int i = 0; i < V::kSize; ++i) mean.at[i] = part[1 + i] * inverse;
    return mean;
  }

  [[nodiscard]] __device__ V after_epilogue(V y) const {
#pragma unroll
    for (int i = 0; i < V::kSize; ++i) {
      y.at[i] = arguments_.epilogue.apply(y.at[i], place_.row, feature_of<V>(place_.vector, i));
    }
    return y;
  }

  __device__ void store(float* rows, const V& vector) const {
    store_result(vector_at<V>(rows, std::int64_t{place_.row} * x_.row_vectors + place_.vector),
                 vector);
  }

  const Arguments& arguments_;
  const LanePlace& place_;
  Index head_;
  FeatureColumn<V> x_;
  FeatureColumn<Score> scores_;
  float own_score_;
};

/// The gradients of X and of the source scores, over the transposed pattern.
template <class V, int Group>
class AttendToTargets {
 public:
  static constexpr int kBatch = Group < 4 ? 4 : 8;
  static constexpr int kBlocksPerSm = V::kSize > 4 ? 2 : 3;

  struct Arguments {
    AttentionInputs inputs;
    HeadShape shape;
    const float* y_gradient;
    const RowTerms* terms;
    float* x_gradient;
    /// The source scores' gradients, or if a head can span slices, their parts: `score_stride`
    /// places for each source, of which a slice's part of a head takes slice x `slice_stride` +
    /// head.
    float* score_gradient;
    Index score_stride;
    Index slice_stride;
    /// If there are any, no head may span slices, and X's gradient gets their terms too.
    const float* score_vectors;
    const float* target_score_gradient;  ///< By source.
  };

  struct alignas(16) State {
    V whole = {};      ///< The sum of a d G.
    V positive = {};   ///< Its part from positive scores.
    float offset = 0;  ///< The sum of a m r; until close(), over this lane's own edges.

    __device__ friend void join(State& total, const State& part) {
      for (int i = 0; i < V::kSize; ++i) {
        total.whole.at[i] += part.whole.at[i];
        total.positive.at[i] += part.positive.at[i];
      }
      total.offset += part.offset;
    }
  };

  __device__ AttendToTargets(const Arguments& arguments, const LanePlace& place)
      : arguments_(arguments),
        place_(place),
        head_(place.vector / arguments.shape.head_vectors),
        gradients_{vector_at<const V>(arguments.y_gradient, place.vector),
                   arguments.shape.row_vectors},
        terms_{arguments.terms + head_, arguments.shape.heads},
        own_score_(__ldg(arguments.inputs.source_scores +
                         std::int64_t{place.row} * arguments.shape.heads + head_)),
        own_features_(load_constant(vector_at<const V>(arguments.inputs.x, own_offset()))),
        as_target_(arguments.score_vectors == nullptr
                       ? 0
                       : __ldg(arguments.target_score_gradient +
                               std::int64_t{place.row} * arguments.shape.heads + head_)) {}

  __device__ void add(State& state, const EdgeBatch<kBatch>& batch) const {
    const AttentionInputs& inputs = arguments_.inputs;
    const auto nodes = Lanes::own_nodes(batch);
    RowTerms terms[Lanes::kOwn];
    V gradients[kBatch];
#pragma unroll
    for (int i = 0; i < Lanes::kOwn; ++i) terms[i] = load_source(terms_, nodes.at[i]);
#pragma unroll
    for (int k = 0; k < kBatch; ++k) gradients[k] = load_source(gradients_, batch.sources.at[k]);

    typename Lanes::Own own;
#pragma unroll
    for (int i = 0; i < Lanes::kOwn; ++i) {
      const float z = inputs.leaky_relu(terms[i].score + own_score_);
      const float weight = nodes.at[i] >= 0 ? __expf(z - terms[i].peak) * terms[i].inverse : 0;
      state.offset =
          fmaf(z > 0 ? weight : weight * inputs.negative_slope, terms[i].last, state.offset);
      own.at[i] = z > 0 ? weight : -weight;
    }
    if (inputs.dropout.probability != 0) {
#pragma unroll
      for (int i = 0; i < Lanes::kOwn; ++i)
        own.at[i] *= inputs.dropout.scale(max(nodes.at[i], 0), place_.row, head_);
    }
    const auto weights = Lanes::of_batch(own);
#pragma unroll
    for (int k = 0; k < kBatch; ++k)
      add_signed(state.whole.at, state.positive.at, weights.at[k], gradients[k]);
  }

  __device__ void close(State& state) const { state.offset = Lanes::sum_over_group(state.offset); }

  __device__ void finish(const State& state) const {
    const Team& team = place_.team;
    const float slope = arguments_.inputs.negative_slope;

    // The first lane of each head in this slice collects the head's part of the dot product.
    const Index within_head = place_.vector - head_ * arguments_.shape.head_vectors;
    const Index followers =
        min(arguments_.shape.head_vectors - within_head, team.size - team.lane) - 1;
    float sum =
        slope * dot(own_features_, state.whole) + (1 - slope) * dot(own_features_, state.positive);
    for (int distance = 1; distance < min(team.size, arguments_.shape.head_vectors);
         distance *= 2) {
      const float other = __shfl_down_sync(team.mask(), sum, distance, team.size);
      if (distance <= followers) sum += other;
    }
    if (within_head == 0) sum -= state.offset;

    V gradient = state.whole;
    if (arguments_.score_vectors != nullptr) {
      add_score_terms(gradient, __shfl_sync(team.mask(), sum, team.lane - within_head, team.size));
    }
    if (!place_.owns_vector) return;
    store_result(vector_at<V>(arguments_.x_gradient, own_offset()), gradient);
    if (within_head > 0 && team.lane > 0) return;
    arguments_.score_gradient[std::int64_t{place_.row} * arguments_.score_stride +
                              place_.slice * arguments_.slice_stride + head_] = sum;
  }

 private:
  using Lanes = Weighing<Group, kBatch>;

  __device__ void add_score_terms(V& gradient, float as_source) const {
    const float* source_vector = arguments_.score_vectors;
    const float* target_vector = source_vector + arguments_.shape.row_vectors * V::kSize;
#pragma unroll
    for (int i = 0; i < V::kSize; ++i) {
      const Index feature = feature_of<V>(place_.vector, i);
      gradient.at[i] +=
          as_source * __ldg(source_vector + feature) + as_target_ * __ldg(target_vector + feature);
    }
  }

  [[nodiscard]] __device__ std::int64_t own_offset() const {
    return std::int64_t{place_.row} * arguments_.shape.row_vectors + place_.vector;
  }

  const Arguments& arguments_;
  const LanePlace& place_;
  Index head_;
  FeatureColumn<V> gradients_;
  FeatureColumn<RowTerms> terms_;
  float own_score_;
  V own_features_;
  float as_target_;
};

}  // namespace aggbench
