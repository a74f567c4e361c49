// `auto` of gat and gat-backward: one gather each way, and no tensor with a value for each edge.
//
// Mapping    That of segment_walk.cuh, on SpMM's community schedule. The forward pass is one launch
//            with an online softmax; the segments of a hub merge their peaks and sums. The backward
//            pass goes over the nodes, and then gathers on the transposed pattern, where it finds
//            each weight again from its target's peak and sum. See gat_reductions.cuh.
// Memory     A backward pass keeps one more array like Y and 32 bytes for each node and head. A
//            pattern that is not symmetric also needs its transpose.
// Numerics   fp32 in a fixed order; repeatable bit for bit. No score overflows. Empty rows give 0.

#include <bit>
#include <optional>

#include "kernels/attention/fusing_plan.h"
#include "kernels/attention/gat_reductions.cuh"
#include "kernels/attention/online_gat.h"
#include "kernels/core/parallel.cuh"
#include "kernels/transforms/coo.h"
#include "kernels/transforms/order.h"

namespace aggbench {
namespace {

constexpr int kNodeThreads = 256;

template <class V>
struct TargetWork {
  const V* y;
  const V* positive_y;
  const V* y_gradient;
  const RowTerms* forward_terms;
  RowTerms* backward_terms;
  float* score_gradient;
  const Index* gradient_rows;  ///< Where each target's goes. Null for its own row.
  Index heads;
  std::int64_t pairs;  ///< Of a target and a head.
  Index head_vectors;
  int lanes;  ///< Of each pair.
  float negative_slope;
};

/// r, and the gradient of the target scores.
template <class V>
__global__ void __launch_bounds__(kNodeThreads) target_gradient_kernel(const TargetWork<V> work) {
  const Team team(work.lanes);
  const std::int64_t pair =
      (std::int64_t{blockIdx.x} * kNodeThreads + threadIdx.x) >> (__ffs(team.size) - 1);
  const bool is_pair = pair < work.pairs;
  std::int64_t gradient_place = pair;
  if (is_pair && team.lane == 0 && work.gradient_rows != nullptr) {
    const std::int64_t row = pair / work.heads;
    gradient_place += (work.gradient_rows[row] - row) * work.heads;
  }
  wait_for_earlier_kernels();
  RowTerms terms = is_pair ? work.forward_terms[pair] : RowTerms{};
  float whole = 0;
  float positive = 0;
#pragma unroll 2
  for (Index vector = team.lane; is_pair && vector < work.head_vectors; vector += team.size) {
    const std::int64_t place = pair * work.head_vectors + vector;
    const V gradient = load_constant(work.y_gradient + place);
    whole = dot(gradient, load_constant(work.y + place), whole);
    positive = dot(gradient, load_constant(work.positive_y + place), positive);
  }
  for (int distance = 1; distance < team.size; distance *= 2) {
    whole += __shfl_xor_sync(kFullWarp, whole, distance);
    positive += __shfl_xor_sync(kFullWarp, positive, distance);
  }
  if (!is_pair || team.lane > 0) return;
  work.score_gradient[gradient_place] = (1 - work.negative_slope) * (positive - whole * terms.last);
  terms.last = whole;
  work.backward_terms[pair] = terms;
}

/// Adds up each head's parts, as AttendToTargets left them.
void add_score_parts(const Executor& executor, Index sources, HeadShape shape, int lanes,
                     Index stride, const float* parts, float* totals) {
  parallel_for(executor, std::int64_t{sources} * shape.heads, [=] AGGBENCH_HD(std::int64_t pair) {
    const auto head = static_cast<Index>(pair % shape.heads);
    const float* part = parts + pair / shape.heads * stride + head;
    const Index last_slice = ((head + 1) * shape.head_vectors - 1) / lanes;
    float total = 0;
    for (Index slice = head * shape.head_vectors / lanes; slice <= last_slice; ++slice)
      total += part[slice];
    totals[pair] = total;
  });
}

template <class V>
HeadShape shape_of(const Problem& problem) {
  const Index row_vectors = problem.width / V::kSize;
  return {problem.heads, row_vectors / problem.heads, row_vectors};
}

template <class V, int Group>
class OnlineForward final : public AttentionPlan {
 public:
  OnlineForward(const Problem& problem, Parameters& parameters, const Buffer<Index>& order)
      : AttentionPlan(problem.executor, 0),
        shape_(shape_of<V>(problem)),
        sources_(problem, parameters, order, shape_.row_vectors) {}

  void forward(const AttentionInputs& inputs, float* y, float* /*saved*/,
               cudaStream_t stream) override {
    sources_.run({inputs, shape_, y}, stream);
  }

  void backward(const AttentionInputs& /*inputs*/, const float* /*y*/, const float* /*saved*/,
                const float* /*y_gradient*/, const AttentionGradients& /*gradients*/,
                cudaStream_t /*stream*/) override {
    throw InputError("a plan of gat has no backward pass; plan gat-backward");
  }

 private:
  HeadShape shape_;
  RowReducer<AttendToSources<V, Group, false>> sources_;
};

/// The transposed problem, which all trials share.
struct Transposed {
  CsrBuffers pattern;  ///< Empty if the pattern is symmetric.
  Problem problem;

  explicit Transposed(const Problem& forward) : problem(forward) {
    problem.matrix.values = nullptr;
    if (has_symmetric_pattern(problem.executor, problem.matrix)) return;
    pattern = transpose(problem.executor, problem.matrix);
    problem.matrix = pattern.view();
  }

  /// Its schedule, given that of the forward pass.
  [[nodiscard]] Buffer<Index> order_after(const Buffer<Index>& order) const {
    if (problem.matrix.rows != problem.matrix.cols) return rows_following(problem.matrix, order);
    return {order.executor(), order.data(), order.size()};
  }
};

template <class V, int Group>
class OnlineBothWays final : public FusingAttentionPlan {
 public:
  OnlineBothWays(const Problem& problem, Parameters& parameters, const Buffer<Index>& order,
                 std::shared_ptr<const Transposed> transposed)
      : FusingAttentionPlan(problem.executor,
                            kTermFloats * pairs_of(problem) + problem.target_elements()),
        shape_(shape_of<V>(problem)),
        pairs_(pairs_of(problem)),
        transposed_(std::move(transposed)),
        sources_(problem, parameters, order, shape_.row_vectors),
        targets_(plan_targets(parameters, order)),
        terms_(problem.executor, pairs_),
        score_parts_(problem.executor,
                     splits_heads() ? std::int64_t{problem.matrix.cols} * score_stride() : 0) {}

  void forward_and_apply(const AttentionInputs& inputs, float* y, float* saved,
                         const Epilogue& epilogue, float* result, cudaStream_t stream) override {
    sources_.run({inputs, shape_, y, saved + kTermFloats * pairs_,
                  reinterpret_cast<RowTerms*>(saved), epilogue, result},
                 stream);
  }

  [[nodiscard]] bool reverses_scores() const override { return !splits_heads(); }

  void backward_through(const ScoreOrigin& origin, const AttentionInputs& inputs, const float* y,
                        const float* saved, const float* y_gradient,
                        const AttentionGradients& gradients, cudaStream_t stream) override {
    using W = Vector<float, std::min(V::kSize, 4)>;
    const Index head_vectors = shape_.head_vectors * (V::kSize / W::kSize);
    const TargetWork<W> work{
        .y = reinterpret_cast<const W*>(y),
        .positive_y = reinterpret_cast<const W*>(saved + kTermFloats * pairs_),
        .y_gradient = reinterpret_cast<const W*>(y_gradient),
        .forward_terms = reinterpret_cast<const RowTerms*>(saved),
        .backward_terms = terms_.data(),
        .score_gradient = gradients.target_scores,
        .gradient_rows = origin.source_of_target,
        .heads = shape_.heads,
        .pairs = pairs_,
        .head_vectors = head_vectors,
        .lanes = std::min(static_cast<int>(std::bit_ceil<unsigned>(head_vectors)), kWarpSize / 2),
        .negative_slope = inputs.negative_slope};
    if (pairs_ > 0) {
      const dim3 blocks(ceil_div(pairs_ * work.lanes, kNodeThreads));
      launch_chained(target_gradient_kernel<W>, {blocks, kNodeThreads}, stream, work);
    }
    targets_.run({.inputs = inputs,
                  .shape = shape_,
                  .y_gradient = y_gradient,
                  .terms = terms_.data(),
                  .x_gradient = gradients.x,
                  .score_gradient = splits_heads() ? score_parts_.data() : gradients.source_scores,
                  .score_stride = score_stride(),
                  .slice_stride = splits_heads() ? 1 : 0,
                  .score_vectors = origin.vectors,
                  .target_score_gradient = gradients.target_scores},
                 stream);
    if (!splits_heads()) return;
    add_score_parts(Executor::device(stream), transposed_->problem.matrix.rows, shape_,
                    targets_.lanes(), score_stride(), score_parts_.data(), gradients.source_scores);
  }

 private:
  static constexpr std::int64_t kTermFloats = sizeof(RowTerms) / sizeof(float);

  static std::int64_t pairs_of(const Problem& problem) {
    return std::int64_t{problem.matrix.rows} * problem.heads;
  }

  /// As forward, but with rounds of its own and, if a warp is enough, teams as wide as a head.
  RowReducer<AttendToTargets<V, Group>> plan_targets(Parameters& parameters,
                                                     const Buffer<Index>& order) const {
    const bool keeps_heads_whole = parameters.resolve("whole_heads", 0) != 0;
    const auto head_lanes = static_cast<int>(std::bit_ceil<unsigned>(shape_.head_vectors));
    const int rounds = parameters.resolve("backward_rounds", 1);
    Parameters own = parameters;
    own.set("rounds", rounds);
    if (keeps_heads_whole && head_lanes <= kWarpSize)
      own.set("lanes", std::max(sources_.lanes(), head_lanes));
    return {transposed_->problem, own, transposed_->order_after(order), shape_.row_vectors};
  }

  [[nodiscard]] bool splits_heads() const {
    return targets_.slices() > 1 && targets_.lanes() % shape_.head_vectors != 0;
  }
  [[nodiscard]] Index score_stride() const {
    return shape_.heads + (splits_heads() ? targets_.slices() - 1 : 0);
  }

  HeadShape shape_;
  std::int64_t pairs_;
  std::shared_ptr<const Transposed> transposed_;
  RowReducer<AttendToSources<V, Group, true>> sources_;
  RowReducer<AttendToTargets<V, Group>> targets_;
  Buffer<RowTerms> terms_;
  Buffer<float> score_parts_;
};

bool has_line_pairs(const Problem& problem) {
  return problem.width / problem.heads % LinePair::kRunFeatures == 0;
}

/// With the widest vectors and groups that stay within a head.
template <template <class, int> class GatPlan, class... More>
std::unique_ptr<Plan> plan_for_heads(const Problem& problem, Parameters& parameters,
                                     More&... more) {
  if (has_line_pairs(problem) && parameters.resolve("vectors", 2) == 2) {
    return std::make_unique<GatPlan<LinePair, 8>>(problem, parameters, more...);
  }
  using Wide = Vector<float, 4>;
  const Index head_width = problem.width / problem.heads;
  if (head_width % Wide::kSize != 0)
    return std::make_unique<GatPlan<Vector<float, 1>, 1>>(problem, parameters, more...);
  // Lanes past the last vector still weigh edges, so one head needs no whole groups.
  const Index head_vectors = problem.heads == 1 ? 8 : head_width / Wide::kSize;
  if (head_vectors % 8 == 0)
    return std::make_unique<GatPlan<Wide, 8>>(problem, parameters, more...);
  if (head_vectors % 4 == 0)
    return std::make_unique<GatPlan<Wide, 4>>(problem, parameters, more...);
  if (head_vectors % 2 == 0)
    return std::make_unique<GatPlan<Wide, 2>>(problem, parameters, more...);
  return std::make_unique<GatPlan<Wide, 1>>(problem, parameters, more...);
}

std::vector<Parameters> single_vector_teams(const Problem& problem) {
  if (!has_line_pairs(problem)) return {};
  return {{{"vectors", 1}, {"lanes", 16}}, {{"vectors", 1}, {"lanes", 32}}};
}

std::vector<ParameterSpec> gat_parameters() {
  std::vector<ParameterSpec> specs = sliced_segment_parameters();
  specs.push_back(
      {.name = "vectors",
       .help = "vectors of a lane, where a head has a multiple of 64 features (default 2)",
       .choices = {1, 2}});
  return specs;
}

/// The elements of X and of the two scores.
std::vector<std::int64_t> input_elements(const Problem& problem) {
  return {problem.source_elements(), std::int64_t{problem.matrix.cols} * problem.heads,
          std::int64_t{problem.matrix.rows} * problem.heads};
}

std::unique_ptr<Plan> plan_forward(const Problem& problem, Parameters& parameters) {
  const auto plan = [&](Parameters& settings, const Buffer<Index>& order) {
    return plan_for_heads<OnlineForward>(problem, settings, order);
  };
  return tune_segments(problem, parameters, input_elements(problem), {problem.target_elements()},
                       plan, {single_vector_teams(problem)});
}

std::unique_ptr<Plan> plan_both_ways(const Problem& problem, Parameters& parameters) {
  const auto transposed = std::make_shared<const Transposed>(problem);
  const auto plan = [&](Parameters& settings, const Buffer<Index>& order) {
    return plan_for_heads<OnlineBothWays>(problem, settings, order, transposed);
  };
  std::vector<std::int64_t> inputs = input_elements(problem);
  std::vector<std::int64_t> outputs = inputs;
  inputs.push_back(problem.target_elements());
  outputs.insert(outputs.begin(), problem.target_elements());
  return tune_segments(
      problem, parameters, inputs, outputs, plan,
      {{{{"backward_rounds", 2}}, {{"backward_rounds", 4}}}, single_vector_teams(problem)});
}

}  // namespace

Strategy gat_auto_strategy() {
  return {.name = "auto",
          .summary = "one gather with an online softmax, on the community schedule",
          .op = "gat",
          .plan = plan_forward,
          .parameters = gat_parameters(),
          .precisions = {Precision::fp32},
          .is_repeatable = true};
}

Strategy gat_backward_auto_strategy() {
  Strategy strategy = gat_auto_strategy();
  strategy.summary = "one gather each way, which finds the weights again and stores none";
  strategy.op = "gat-backward";
  strategy.plan = plan_both_ways;
  strategy.parameters.push_back(
      {.name = "backward_rounds", .help = "segments of a backward team", .max = kMostRounds});
  strategy.parameters.push_back(
      {.name = "whole_heads",
       .help = "1 to widen a backward team to a head, so that a model can fuse more (default 0)",
       .choices = {0, 1}});
  return strategy;
}

}  // namespace aggbench
