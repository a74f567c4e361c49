#pragma once

#include <string>

#include "harness/operation.h"
#include "kernels/expr/kernel.h"
#include "kernels/expr/program.h"

namespace aggbench {

/// The program that `expr` runs unless it is given another.
inline constexpr std::string_view kDefaultExpression = "gat";

/// A program of the expression language, with the problem's width for F.
class ExprOperation final : public Operation {
 public:
  /// Without `load_kernel`, kernels come from NVRTC by way of the cache on disk.
  explicit ExprOperation(expr::Program program, expr::KernelLoader load_kernel = {})
      : program_(std::move(program)), load_kernel_(std::move(load_kernel)) {}

  [[nodiscard]] Problem pose(Problem graph) const override;
  [[nodiscard]] std::optional<Index> fixed_width() const override;
  [[nodiscard]] std::vector<TensorShape> inputs(const Problem& problem) const override;
  [[nodiscard]] std::vector<TensorShape> outputs(const Problem& problem) const override;
  void constrain_inputs(const Problem& problem, std::span<void* const> inputs) const override;
  [[nodiscard]] std::vector<Expected> reference(const Problem& problem,
                                                const Operands& operands) const override;
  [[nodiscard]] Tolerance tolerance(Precision precision) const override;
  [[nodiscard]] double floor_bytes(const Problem& problem) const override;

 private:
  expr::Program program_;
  expr::KernelLoader load_kernel_;
};

/// Reads a built-in example, or else a file. Throws InputError.
expr::Program load_expression(const std::string& name_or_file);

/// What tells the cases of a program from those of any other: its file's name, and a hash of its
/// text without comments and layout.
std::string expression_settings(const std::string& name_or_file, const expr::Program& program);

OperationType expr_type();

}  // namespace aggbench
