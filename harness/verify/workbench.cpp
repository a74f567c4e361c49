#include "harness/verify/workbench.h"

#include <algorithm>

#include "kernels/core/errors.h"

namespace aggbench {
namespace {

/// After each watched output, where a kernel without a bound on its last rows or features writes.
constexpr std::size_t kMarginBytes = 1 << 16;

}  // namespace

Workbench::Workbench(const Operation& operation, const Problem& problem, bool watches_writes)
    : operation_(operation), problem_(problem) {
  if (watches_writes) matrix_watch_.emplace(problem);
  const auto allocate = [&](const TensorShape& shape, std::size_t margin_bytes) {
    return Buffer<std::byte>(problem.executor,
                             shape.elements() * element_bytes(problem.precision) + margin_bytes);
  };
  for (const TensorShape& shape : operation.inputs(problem)) {
    inputs_.push_back(input_buffers_.emplace_back(allocate(shape, 0)).data());
  }
  for (const TensorShape& shape : operation.outputs(problem)) {
    output_buffers_.push_back(allocate(shape, watches_writes ? kMarginBytes : 0));
    outputs_.push_back(output_buffers_.back().data());
  }
}

std::optional<WriteWatch> Workbench::watch_writes() const {
  std::optional<WriteWatch> watch = matrix_watch_;
  if (!watch) return std::nullopt;
  for (const auto& input : input_buffers_) {
    watch->add(input.data(), input.bytes(), "it writes to its input");
  }
  for (const auto& output : output_buffers_) {
    watch->add(output.data() + output.bytes() - kMarginBytes, kMarginBytes,
               "it writes past the end of its output");
  }
  return watch;
}

Verdict Workbench::verify(Plan& plan, InputKind kind, const Tolerance& tolerance) {
  const Executor& executor = problem_.executor;
  const auto input_shapes = operation_.inputs(problem_);
  for (std::size_t i = 0; i < input_shapes.size(); ++i) {
    fill_input(executor, input_buffers_[i].data(), input_shapes[i].rows, input_shapes[i].width,
               problem_.precision, kind, ++draws_);
  }
  operation_.constrain_inputs(problem_, inputs_);
  // All ones is a NaN in every floating-point type.
  for (auto& output : output_buffers_) executor.set_bytes(output.data(), 0xff, output.bytes());

  // The reference comes first, so that a plan cannot pass by changing its input.
  const std::vector<Expected> expected = operation_.reference(problem_, operands());
  const std::optional<WriteWatch> watch = watch_writes();
  plan.run(operands(), executor.stream());

  const auto output_shapes = operation_.outputs(problem_);
  Verdict worst;
  for (std::size_t i = 0; i < expected.size() && !worst.fault; ++i) {
    const Verdict verdict = compare(expected[i], outputs_[i], problem_.precision, tolerance);
    worst.error = std::max(worst.error, verdict.error);
    if (verdict.fault) worst.fault = concat(output_shapes[i].name, ": ", *verdict.fault);
  }
  // A stray write is the likelier cause of any error beside it.
  if (auto fault = watch ? watch->first_fault() : std::nullopt) worst.fault = std::move(fault);
  return worst;
}

}  // namespace aggbench
