#include "kernels/models/product.h"

#include <limits>

#include "kernels/hopper/tensor_gemm.h"
#include "kernels/tuning/plan_timer.h"

namespace aggbench {
namespace {

/// The update later reads a gradient's parts at about this speed, which no trial includes.
constexpr double kPartBytesPerMs = 1.5e9;

using Step = ProductEnding::Step;

/// The third input and the second output serve the product's ending.
class Trial final : public Plan {
 public:
  Trial(const Product& product, const ProductEnding& ending) : product_(product), ending_(ending) {}

  void run(const Operands& operands, cudaStream_t stream) override {
    const auto input = [&](int i) { return static_cast<const float*>(operands.inputs[i]); };
    const auto output = [&](int i) { return static_cast<float*>(operands.outputs[i]); };
    Epilogue epilogue = ending_.epilogue;
    epilogue.bias = input(2);
    Finish finish;
    if (ending_.step == Step::epilogue) finish.epilogue = epilogue;
    if (ending_.step == Step::reversal) finish.reversal = {epilogue, input(2), output(1)};
    if (ending_.step == Step::scores) {
      finish.scores = {.heads = ending_.heads,
                       .vectors = input(2),
                       .of_sources = output(1),
                       .of_targets = output(1)};
    }
    product_.run(Executor::device(stream), input(0), input(1), output(0), finish);
  }

 private:
  const Product& product_;
  ProductEnding ending_;
};

std::int64_t elements_of(const DenseView& matrix) {
  return std::int64_t{matrix.rows} * matrix.cols;
}

}  // namespace

Product::Product(const DenseEngine& engine, Form form, Index rows, const ParameterTensor& weights,
                 const ProductEnding& ending)
    : workspace_(engine.workspace), has_settled_weights_(engine.has_settled_weights) {
  const DenseView input{nullptr, rows, weights.rows};
  const DenseView weight{nullptr, weights.rows, weights.cols};
  const DenseView gradient{nullptr, rows, weights.cols};
  if (form == Form::forward) {
    left_ = input;
    right_ = weight;
  } else if (form == Form::input_gradient) {
    left_ = gradient;
    right_ = weight.transposed();
  } else {
    left_ = input.transposed();
    right_ = gradient;
  }
  if (engine.tries_tensor_gemm && engine.executor.on_device() && rows > 0 && has_tensor_gemm()) {
    choose_kernel(engine.executor, ending);
  }
  if (form == Form::weight_gradient) {
    parts_ = Buffer<float>(engine.executor, std::int64_t{part_count()} * result_elements());
  }
}

void Product::run(const Executor& executor, const float* left, const float* right, float* result,
                  const Finish& finish) const {
  DenseView a = left_;
  DenseView b = right_;
  a.data = left;
  b.data = right;
  const Finish fused = fused_steps(finish);
  if (uses_tensor_gemm()) {
    tensor_gemm(tile_, {a, b, result, fused, part_count(), has_settled_weights_},
                executor.stream());
  } else {
    gemm(executor, a, b, result, finish.accumulates ? 1 : 0, workspace_);
  }
  const Rows rows{result, a.rows, b.cols};
  if (finish.epilogue.bias != fused.epilogue.bias) {
    apply_epilogue(executor, finish.epilogue, result, rows);
  }
  if (finish.reversal.result != fused.reversal.result) {
    reverse_epilogue(executor, finish.reversal, rows);
  }
  if (finish.scores.vectors != fused.scores.vectors) compute_scores(executor, finish.scores, rows);
}

bool Product::fuses(const Reversal& reversal) const {
  return fused_steps({.reversal = reversal}).reversal.result != nullptr;
}

Finish Product::fused_steps(const Finish& finish) const {
  return uses_tensor_gemm() ? fusable_steps(tile_, right_.cols, finish) : Finish{};
}

void Product::choose_kernel(const Executor& executor, const ProductEnding& ending) {
  std::vector<int> tiles = {kCublas, kNarrowGemmTile};
  if (right_.cols > kNarrowGemmTile) tiles.push_back(kWideGemmTile);
  Index most_parts = 1;
  for (const int tile : tiles) {
    tile_ = tile;
    most_parts = std::max(most_parts, part_count());
  }
  const std::int64_t part_elements = std::int64_t{left_.rows} * right_.cols;
  const Index bias_part_elements = column_parts(left_.rows) * right_.cols;
  PlanTimer timer(
      {.executor = executor},
      {elements_of(left_), elements_of(right_),
       ending.step == Step::reversal ? part_elements : std::int64_t{2} * right_.cols},
      {most_parts * part_elements,
       std::max<std::int64_t>(std::int64_t{left_.rows} * ending.heads, bias_part_elements)});
  Trial trial(*this, ending);
  int fastest = kCublas;
  double fastest_ms = std::numeric_limits<double>::infinity();
  for (const int tile : tiles) {
    tile_ = tile;
    const auto extra_bytes =
        static_cast<double>((part_count() - 1) * part_elements * sizeof(float));
    const double time_ms = timer.ranking_ms(trial) + extra_bytes / kPartBytesPerMs;
    if (time_ms < fastest_ms) {
      fastest = tile;
      fastest_ms = time_ms;
    }
  }
  tile_ = fastest;
}

Index Product::part_count() const {
  if (!uses_tensor_gemm() || !left_.is_transposed) return 1;
  return tensor_gemm_parts(tile_, left_.rows, right_.cols, left_.cols);
}

}  // namespace aggbench
