#include "harness/ops/expr.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "baselines/expr_interpreter.h"
#include "datasets/cache.h"
#include "datasets/open_file.h"
#include "datasets/sha256.h"
#include "harness/built_in.h"
#include "harness/names.h"
#include "harness/ops/definition.h"
#include "harness/report/reported_name.h"
#include "harness/verify/tolerances.h"
#include "kernels/expr/details.h"
#include "kernels/expr/nvrtc.h"
#include "kernels/expr/parser.h"

namespace aggbench {
namespace {

std::string compile_through_cache(const std::string& source, int architecture) {
  return datasets::kernel_through_cache(expr::compilation_identity(source, architecture),
                                        [&] { return expr::compile(source, architecture); });
}

std::vector<TensorShape> shapes_of(const expr::Program& program,
                                   const std::vector<expr::TensorId>& ids, const Problem& problem) {
  std::vector<TensorShape> shapes;
  for (const expr::TensorId id : ids) {
    const expr::Tensor& tensor = program.tensors[id];
    shapes.push_back({tensor.name, expr::rows_of(tensor, problem),
                      expr::features_of(tensor.width, problem.width)});
  }
  return shapes;
}

std::vector<expr::Term> terms_in_use(const expr::Program& program) {
  std::vector<expr::Term> terms;
  for (const expr::Statement& statement : program.statements) {
    for (const expr::TermId id : program.terms.reachable({statement.body})) {
      terms.push_back(program.terms[id]);
    }
  }
  return terms;
}

/// No more than the parser needs to refuse a file that is too long.
std::string read_program(const std::string& path) {
  const datasets::OpenFile file = datasets::open_file(path, "rb");
  std::string text(expr::kMostProgramBytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) datasets::throw_system_error(path);
  return text;
}

}  // namespace

Problem ExprOperation::pose(Problem graph) const {
  return expr::pose(std::move(graph), program_,
                    load_kernel_ ? load_kernel_ : expr::gpu_kernel_loader(compile_through_cache));
}

std::optional<Index> ExprOperation::fixed_width() const {
  const auto is_shaped_by_f = [](const expr::Tensor& tensor) {
    return tensor.width == expr::kFeatureWidth || tensor.matrix_rows == expr::kFeatureWidth;
  };
  if (std::ranges::any_of(program_.tensors, is_shaped_by_f) ||
      std::ranges::count(terms_in_use(program_), expr::Op::feature_count, &expr::Term::op) > 0) {
    return std::nullopt;
  }
  return program_.tensors[program_.outputs.front()].width;
}

std::vector<TensorShape> ExprOperation::inputs(const Problem& problem) const {
  return shapes_of(program_, program_.inputs, problem);
}

std::vector<TensorShape> ExprOperation::outputs(const Problem& problem) const {
  return shapes_of(program_, program_.outputs, problem);
}

/// A matrix keeps the variance of what it multiplies, as a layer's weights do. A standard normal
/// one gives scores of the size of F, on which a softmax amplifies rounding past any bound.
void ExprOperation::constrain_inputs(const Problem& problem, std::span<void* const> inputs) const {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    const expr::Tensor& tensor = program_.tensors[program_.inputs[position]];
    if (tensor.matrix_rows == 0) continue;
    const auto rows = static_cast<std::size_t>(expr::rows_of(tensor, problem));
    scale_input(problem.executor, inputs[position],
                rows * expr::features_of(tensor.width, problem.width),
                1 / std::sqrt(static_cast<float>(rows)));
  }
}

std::vector<Expected> ExprOperation::reference(const Problem& problem,
                                               const Operands& operands) const {
  return interpret(program_, problem, operands.inputs);
}

Tolerance ExprOperation::tolerance(Precision /*precision*/) const { return kLayerTolerance; }

double ExprOperation::floor_bytes(const Problem& problem) const {
  const bool reads_weights =
      std::ranges::count(terms_in_use(program_), expr::kWeights, &expr::Term::tensor) > 0;
  const double weight_bytes = reads_weights ? sizeof(float) : 0;
  return Operation::floor_bytes(problem) + weight_bytes * problem.matrix.nnz;
}

expr::Program load_expression(const std::string& name_or_file) {
  const auto examples = built_in_expressions();
  std::error_code absent;
  if (std::ranges::count(examples, name_or_file, &BuiltInExpression::name) > 0 ||
      !std::filesystem::exists(name_or_file, absent)) {
    return expr::parse(find_named("example or expression file", examples, name_or_file).text,
                       name_or_file);
  }
  return expr::parse(read_program(name_or_file), name_or_file);
}

std::string expression_settings(const std::string& name_or_file, const expr::Program& program) {
  constexpr std::size_t kHashDigits = 12;
  const std::filesystem::path path(name_or_file);
  const std::filesystem::path name = path.extension() == ".expr" ? path.stem() : path.filename();
  return fmt::format(
      "program={},hash={}", reported_name(name.string()),
      datasets::to_hex(datasets::sha256<char>(program.canonical_text)).substr(0, kHashDigits));
}

OperationType expr_type() {
  return {
      .name = "expr",
      .summary = "a layer of your own in the expression language; see --expr",
      .make = [](Parameters& /*parameters*/) -> std::unique_ptr<Operation> {
        return std::make_unique<ExprOperation>(load_expression(std::string(kDefaultExpression)));
      }};
}

}  // namespace aggbench
