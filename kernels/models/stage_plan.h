#pragma once

#include <optional>

#include "kernels/attention/fusing_plan.h"
#include "kernels/models/blocks.h"
#include "kernels/models/objective.h"
#include "kernels/models/product.h"
#include "kernels/models/replay.h"
#include "kernels/models/system.h"
#include "kernels/spmm/backward.h"

namespace aggbench {

/// A stage's place in a pass.
struct StageSite {
  const Block* block;   ///< Of its layer. A stage that does not mix works on the block's targets.
  EdgeDropout dropout;  ///< Of its layer's attention.
  FeatureDropout next_dropout;
  Epilogue input_epilogue;  ///< That of the stage before, less its bias.
  bool is_trained;
  bool passes_gradient_on;  ///< To its input.
  /// Not so for the last stage in training, whose bias the loss adds.
  bool has_epilogue;
};

/// One stage of a model on one block: its plans, its scratch memory and its tasks.
class StagePlan {
 public:
  /// Plans all but the backward aggregation.
  StagePlan(const Stage& stage, const StageSite& site, const System& system,
            const DenseEngine& engine);

  [[nodiscard]] Index target_rows() const { return site_.block->matrix().rows; }
  [[nodiscard]] const Block& block() const { return *site_.block; }
  [[nodiscard]] int layer() const { return stage_.layer; }
  [[nodiscard]] bool aggregates_first() const { return aggregates_first_; }
  [[nodiscard]] int tensor_gemms() const;

  /// Less its bias, which is among the tensors of a run.
  [[nodiscard]] Epilogue epilogue() const {
    return {nullptr, stage_.activation, site_.next_dropout};
  }

  /// The width of the backward aggregation, if there is one. It must be planned before it runs.
  [[nodiscard]] std::optional<Index> backward_width() const;
  void plan_backward(const System& system, const Problem& problem);

  struct Tensors {
    const float* parameters;  ///< Of the whole model.
    const float* input;
    float* output;
    float* output_gradient = nullptr;  ///< Before the epilogue.
    float* input_gradient = nullptr;
    Reversal input_reversal = {};  ///< Of the stage before, which ends this one's backward tasks.
  };

  [[nodiscard]] Reversal reversal(const Tensors& tensors);

  /// These append tasks that point to this object.
  void add_forward(const Tensors& tensors, std::vector<Task>& tasks);
  void add_backward(const Tensors& tensors, std::vector<Task>& tasks);

  /// Appends where the backward tasks leave the stage's gradients, in the order of its parameters.
  /// `loss_bias` is the bias's if the stage has no epilogue.
  void list_gradients(Parts loss_bias, std::vector<GradientParts>& gradients) const;

 private:
  /// A product by weights, and its two gradients.
  struct Linear {
    Linear(const DenseEngine& engine, Index rows, const ParameterTensor& weights,
           const StageSite& site, const ProductEnding& forward_ending,
           const ProductEnding& gradient_ending);

    Product forward;
    std::optional<Product> weight_gradient;
    std::optional<Product> input_gradient;
  };

  [[nodiscard]] Index source_rows() const;
  [[nodiscard]] bool transforms_first() const {
    return stage_.mixing != Mixing::none && !aggregates_first_;
  }
  [[nodiscard]] Index mixed_width() const { return aggregates_first_ ? stage_.in() : stage_.out(); }
  /// Whether the gradient of the input is one product and no more.
  [[nodiscard]] bool ends_with_product() const {
    return !aggregates_first_ && !stage_.has_self_term();
  }
  [[nodiscard]] ProductEnding epilogue_ending() const;
  [[nodiscard]] ProductEnding forward_ending() const;
  [[nodiscard]] ProductEnding gradient_ending() const;
  [[nodiscard]] Epilogue epilogue(const Tensors& tensors) const;
  [[nodiscard]] const float* own_rows(const Tensors& tensors) const;
  [[nodiscard]] Scores scores(const Tensors& tensors);
  [[nodiscard]] AttentionInputs attention_inputs() const;
  [[nodiscard]] float* attended(const Tensors& tensors);

  void add_mixing(const Tensors& tensors, std::vector<Task>& tasks);
  void add_reverse_mixing(const Tensors& tensors, std::vector<Task>& tasks);
  void add_reverse_attention(const Tensors& tensors, std::vector<Task>& tasks);
  void add_input_gradient(const Tensors& tensors, const float* gradient, std::vector<Task>& tasks);
  void add_reverse_self_term(const Tensors& tensors, std::vector<Task>& tasks);

  Stage stage_;
  StageSite site_;
  bool aggregates_first_;
  std::unique_ptr<Plan> mixing_;
  FusingAttentionPlan* fusing_;  ///< The same plan, or null.
  Problem backward_problem_;     ///< Keeps the transpose alive.
  std::unique_ptr<Plan> backward_mixing_;
  Linear linear_;
  std::optional<Linear> self_linear_;

  /// Between the product and the mixing, in whichever order they come.
  Buffer<float> middle_;
  Buffer<float> middle_gradient_;
  Buffer<float> bias_parts_;

  /// The targets' own rows of the input, unless those are all of it.
  Buffer<float> own_rows_;
  Buffer<float> own_gradient_;

  Buffer<float> attended_;  ///< Before the epilogue, as the backward pass needs it.
  Buffer<float> saved_;
  Buffer<float> source_scores_;
  Buffer<float> target_scores_;
  Buffer<float> source_score_gradient_;
  Buffer<float> target_score_gradient_;
  Buffer<float> attention_parts_;
};

}  // namespace aggbench
