#pragma once

#include "kernels/dense/epilogue.h"

namespace aggbench {

/// How a layer's scores come from its X.
struct ScoreOrigin {
  const float* vectors = nullptr;           ///< As in Scores. Null if the scores are inputs.
  const Index* source_of_target = nullptr;  ///< Null if they are the same rows.
};

/// A plan of `gat-backward` whose kernels can take over a model's passes before and after them.
class FusingAttentionPlan : public AttentionPlan {
 public:
  void forward(const AttentionInputs& inputs, float* y, float* saved, cudaStream_t stream) final {
    forward_and_apply(inputs, y, saved, {}, nullptr, stream);
  }

  void backward(const AttentionInputs& inputs, const float* y, const float* saved,
                const float* y_gradient, const AttentionGradients& gradients,
                cudaStream_t stream) final {
    backward_through({}, inputs, y, saved, y_gradient, gradients, stream);
  }

  /// If there is an epilogue, also leaves its result on Y in `result`.
  virtual void forward_and_apply(const AttentionInputs& inputs, float* y, float* saved,
                                 const Epilogue& epilogue, float* result, cudaStream_t stream) = 0;

  /// Whether backward_through() can be given vectors.
  [[nodiscard]] virtual bool reverses_scores() const = 0;

  /// With vectors, X's gradient includes what it gets through the scores. That of the target scores
  /// then has a row for each source, and those of sources that are no target must hold 0.
  virtual void backward_through(const ScoreOrigin& origin, const AttentionInputs& inputs,
                                const float* y, const float* saved, const float* y_gradient,
                                const AttentionGradients& gradients, cudaStream_t stream) = 0;

 protected:
  using AttentionPlan::AttentionPlan;
};

}  // namespace aggbench
