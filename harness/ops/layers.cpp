#include "harness/ops/layers.h"

#include <cmath>

#include "baselines/reference_layers.h"
#include "harness/ops/definition.h"
#include "harness/verify/tolerances.h"
#include "kernels/gcn_layer/gcn_layer.h"
#include "kernels/lstm/lstm.h"

namespace aggbench {
namespace {

class SageLstm final : public Operation {
 public:
  [[nodiscard]] std::vector<TensorShape> inputs(const Problem& problem) const override {
    return {{"X", problem.matrix.cols, problem.width},
            {"W", problem.width, kLstmGates * problem.width},
            {"R", problem.width, kLstmGates * problem.width}};
  }
  [[nodiscard]] std::vector<TensorShape> outputs(const Problem& problem) const override {
    return {{"H", problem.matrix.rows, problem.width}};
  }

  /// Scales the weights as PyTorch initializes them, to a variance of 1 / (3 width). With standard
  /// normal ones the recurrence is chaotic, and no fp32 result stays near the reference.
  void constrain_inputs(const Problem& problem, std::span<void* const> inputs) const override {
    const float scale = 1 / std::sqrt(3 * static_cast<float>(problem.width));
    const std::size_t count = std::size_t{kLstmGates} * problem.width * problem.width;
    for (void* weights : inputs.subspan(1)) scale_input(problem.executor, weights, count, scale);
  }

  [[nodiscard]] std::vector<Expected> reference(const Problem& problem,
                                                const Operands& operands) const override {
    return only_output(reference_lstm(problem, float_input(operands, 0), float_input(operands, 1),
                                      float_input(operands, 2)));
  }
  [[nodiscard]] Tolerance tolerance(Precision /*precision*/) const override {
    return kLayerTolerance;
  }

  /// Only the sample of the pattern is read.
  [[nodiscard]] double floor_bytes(const Problem& problem) const override {
    Problem sampled = problem;
    sampled.matrix.nnz = static_cast<Index>(
        std::min<std::int64_t>(problem.matrix.nnz, std::int64_t{kLstmSteps} * problem.matrix.rows));
    return Operation::floor_bytes(sampled);
  }
};

class GcnLayer final : public Operation {
 public:
  explicit GcnLayer(Parameters& parameters) {
    details_->output_width = parameters.resolve("out", kDefaultOutputWidth);
  }

  [[nodiscard]] Problem pose(Problem graph) const override {
    graph.details = details_;
    return graph;
  }
  [[nodiscard]] std::vector<TensorShape> inputs(const Problem& problem) const override {
    return {{"X", problem.matrix.cols, problem.width},
            {"W", problem.width, details_->output_width}};
  }
  [[nodiscard]] std::vector<TensorShape> outputs(const Problem& problem) const override {
    return {{"Y", problem.matrix.rows, details_->output_width}};
  }
  [[nodiscard]] std::vector<Expected> reference(const Problem& problem,
                                                const Operands& operands) const override {
    return only_output(
        reference_product(reference_spmm(problem, operands.inputs[0]),
                          {float_input(operands, 1), problem.width, details_->output_width}));
  }
  /// Each element is a sum, but one of two stages, so its norm is that of a layer.
  [[nodiscard]] Tolerance tolerance(Precision precision) const override {
    Tolerance bounds = sum_tolerance(precision);
    bounds.norm = kLayerTolerance.norm;
    return bounds;
  }

 private:
  static constexpr Index kDefaultOutputWidth = 32;
  std::shared_ptr<GcnLayerDetails> details_ = std::make_shared<GcnLayerDetails>();
};

}  // namespace

OperationType gcn_layer_type() {
  return {.name = "gcn-layer",
          .summary = "Y = A X W: an aggregation and the dense transform beside it",
          .make = from_settings<GcnLayer>,
          .parameters = {{.name = "out", .help = "the width of Y (default 32)", .max = kMaxWidth}}};
}

OperationType sage_lstm_type() {
  return {.name = "sage-lstm",
          .summary = "each node runs an LSTM over 16 of its neighbours",
          .make = without_settings<SageLstm>};
}

}  // namespace aggbench
