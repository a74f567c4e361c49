#pragma once

#include <cstddef>
#include <span>

#include "kernels/dense/gemm.h"
#include "kernels/models/model.h"
#include "kernels/models/row_ops.h"

namespace aggbench {

/// What the dense products of one model share.
struct DenseEngine {
  Executor executor;
  std::span<std::byte> workspace;  ///< For cuBLAS.
  bool tries_tensor_gemm;          ///< If so, each product is timed on it and on cuBLAS.
  /// Not so in a pass's first stage, which may come straight after an earlier step's update.
  bool has_settled_weights;
};

/// The step of a Finish that a product's runs will have, so that its kernel is chosen with it.
struct ProductEnding {
  enum class Step : std::uint8_t { none, epilogue, reversal, scores };

  Step step = Step::none;
  Epilogue epilogue = {};  ///< Less its bias.
  Index heads = 1;
};

/// One dense product of a model, on the kernel that was chosen for its shape.
class Product {
 public:
  enum class Form : std::uint8_t {
    forward,          ///< H W
    input_gradient,   ///< G W^T
    weight_gradient,  ///< H^T G
  };

  /// H has `rows` rows, and W is `weights`.
  Product(const DenseEngine& engine, Form form, Index rows, const ParameterTensor& weights,
          const ProductEnding& ending = {});

  /// The operands are as stored, in the order of the form's comment. Only enqueues.
  void run(const Executor& executor, const float* left, const float* right, float* result,
           const Finish& finish = {}) const;

  /// Whether run() takes a reversal in its product. It then leaves no bias parts.
  [[nodiscard]] bool fuses(const Reversal& reversal) const;

  /// A weight's gradient is left in parts, which this owns.
  void run_into_parts(const Executor& executor, const float* left, const float* right) {
    run(executor, left, right, parts_.data());
  }
  [[nodiscard]] Parts parts() const { return {parts_.data(), part_count(), result_elements()}; }

  [[nodiscard]] bool uses_tensor_gemm() const { return tile_ != kCublas; }

 private:
  static constexpr int kCublas = 0;

  void choose_kernel(const Executor& executor, const ProductEnding& ending);
  [[nodiscard]] Finish fused_steps(const Finish& finish) const;
  [[nodiscard]] Index part_count() const;
  [[nodiscard]] Index result_elements() const { return left_.rows * right_.cols; }

  std::span<std::byte> workspace_;
  bool has_settled_weights_;
  DenseView left_;  ///< Shapes, with no data.
  DenseView right_;
  int tile_ = kCublas;  ///< Or the columns of a tile of tensor_gemm().
  Buffer<float> parts_;
};

}  // namespace aggbench
