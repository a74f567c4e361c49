#pragma once

#include <vector>

#include "kernels/models/row_ops.h"
#include "kernels/models/step_clock.h"

// The two ends of a backward pass: the loss that starts it, and the update that it serves.

namespace aggbench {

/// Adam (Kingma and Ba, 2015), with weight decay added to the gradient as in PyTorch.
struct AdamOptions {
  static constexpr double kFirstDecay = 0.9;
  static constexpr double kSecondDecay = 0.999;
  static constexpr double kEpsilon = 1e-8;

  float learning_rate = 0.01F;
  float weight_decay = 5e-4F;
};

/// The clock that a step reads and the one that it leaves, which may be the same.
struct Clocks {
  const StepClock* now;
  StepClock* next;
};

/// The mean cross-entropy of the training nodes. It adds the last layer's bias itself.
class CrossEntropy {
 public:
  /// `rows` are those of `nodes` in the logits, or null if the logits hold just them, in order.
  /// Both arrays must outlive this.
  CrossEntropy(const Executor& executor, const Index* nodes, const Index* rows, Index count,
               Index classes);

  /// Writes the training nodes' rows of `gradient`, and no others. A node whose label is negative
  /// adds nothing. Also counts the step on the clock, since no kernel beside it reads that.
  void run(const Executor& executor, const float* logits, const float* bias, const Index* labels,
           float* gradient, Clocks clocks);

  /// Must come between run() and any use of these parts.
  void sum_terms(const Executor& executor);
  [[nodiscard]] Parts bias_gradient() const { return parts(0); }
  [[nodiscard]] Parts loss() const { return parts(classes_); }

 private:
  [[nodiscard]] Parts parts(Index column) const;

  const Index* nodes_;
  const Index* rows_;
  Index count_;
  Index classes_;
  Buffer<float> terms_;  ///< For each node, its gradient and then its loss.
  Buffer<float> sums_;   ///< Empty if the terms are few enough to be parts themselves.
};

struct GradientParts {
  ParameterTensor tensor;
  Parts parts;
};

/// The state is three vectors end to end: the parameters and Adam's two moments.
struct UpdateTensors {
  const float* state;
  float* loss;
  float* gradients;
  float* next_state;  ///< May be `state`.
};

/// One launch that adds up the loss and each gradient, takes Adam's step, and draws the next
/// step's dropout seeds. `gradients` must cover the parameters in order.
void update_parameters(const Executor& executor, const std::vector<GradientParts>& gradients,
                       Parts loss, const AdamOptions& options, const UpdateTensors& tensors,
                       Clocks clocks);

}  // namespace aggbench
