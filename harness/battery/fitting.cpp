#include "harness/battery/fitting.h"

#include <algorithm>

namespace aggbench {
namespace {

/// An operation whose first input alone is of the kind that a case asks for. Products of two huge
/// inputs would overflow.
class WithOtherInputsNormal final : public Operation {
 public:
  explicit WithOtherInputsNormal(std::unique_ptr<Operation> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Problem pose(Problem graph) const override { return inner_->pose(graph); }
  [[nodiscard]] std::vector<TensorShape> inputs(const Problem& problem) const override {
    return inner_->inputs(problem);
  }
  [[nodiscard]] std::vector<TensorShape> outputs(const Problem& problem) const override {
    return inner_->outputs(problem);
  }
  void constrain_inputs(const Problem& problem, std::span<void* const> tensors) const override {
    const auto shapes = inputs(problem);
    for (std::size_t i = 1; i < shapes.size(); ++i) {
      fill_input(problem.executor, tensors[i], shapes[i].rows, shapes[i].width, problem.precision,
                 InputKind::normal, 100 + i);
    }
  }
  [[nodiscard]] std::vector<Expected> reference(const Problem& problem,
                                                const Operands& operands) const override {
    return inner_->reference(problem, operands);
  }
  [[nodiscard]] Tolerance tolerance(Precision precision) const override {
    return inner_->tolerance(precision);
  }

 private:
  std::unique_ptr<Operation> inner_;
};

bool is_of(const Strategy& strategy, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, strategy.op) > 0;
}

bool is_linear(const Strategy& strategy) { return is_of(strategy, {"spmm", "spmm-backward"}); }

bool applies(const Strategy& strategy, const BatteryCase& tried) {
  if (is_linear(strategy)) return true;
  // The reference's work grows with the square of the width.
  if (is_of(strategy, {"sage-lstm"}) && tried.width > (strategy.on_gpu ? 602 : 48)) return false;
  if (tried.input == InputKind::small_integers) return is_of(strategy, {"spmm-max", "sddmm"});
  // Only these have outputs that scale with the first input.
  return tried.input == InputKind::normal || is_of(strategy, {"spmm-max", "sddmm", "gat", "expr"});
}

}  // namespace

bool has_battery(const Strategy& strategy) {
  return is_linear(strategy) || has_heads(strategy) ||
         is_of(strategy, {"spmm-max", "sddmm", "gcn-layer", "sage-lstm", "expr"});
}

bool has_heads(const Strategy& strategy) {
  return is_of(strategy, {"edge-softmax", "gat", "gat-backward"});
}

bool fits_beyond_32_bits(const Strategy& strategy) {
  return is_of(strategy, {"spmm", "spmm-max", "sddmm", "gat", "expr"});
}

std::unique_ptr<Operation> fit_to(const Strategy& strategy, Index heads, BatteryCase& tried,
                                  Parameters settings) {
  if (!applies(strategy, tried)) return nullptr;
  if (has_heads(strategy)) settings.set("heads", heads);
  std::unique_ptr<Operation> operation = make_operation(strategy.op, std::move(settings));
  if (has_heads(strategy)) {
    tried.width = operation->fixed_width().value_or(round_up(tried.width, heads));
  }
  const bool is_extreme =
      tried.input != InputKind::normal && tried.input != InputKind::small_integers;
  if (is_linear(strategy) || !is_extreme) return operation;
  return std::make_unique<WithOtherInputsNormal>(std::move(operation));
}

}  // namespace aggbench
