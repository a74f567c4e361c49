#include "kernels/models/stage_plan.h"

#include <algorithm>

#include "kernels/core/errors.h"

namespace aggbench {
namespace {

/// Gathering one feature takes about as long as this many multiply-adds of a dense product, and
/// reading or writing a whole row as long as two gathers of it.
constexpr double kGatherCost = 8;
constexpr double kRowGathers = 2;

/// A (H W) and (A H) W are equal, but aggregate at different widths and multiply different rows. A
/// first layer that aggregates first also needs no backward aggregation at all.
bool is_cheaper_to_aggregate_first(const Stage& stage, const StageSite& site) {
  const CsrView& matrix = site.block->matrix();
  const double gathers =
      matrix.nnz + kRowGathers * (static_cast<double>(matrix.rows) + matrix.cols);
  const int weight_gradients = site.is_trained ? 1 : 0;
  const int input_gradients = site.passes_gradient_on ? 1 : 0;
  const auto cost = [&](int aggregations, Index width, Index product_rows) {
    return kGatherCost * aggregations * gathers * width +
           (1.0 + weight_gradients + input_gradients) * product_rows * stage.weights.size();
  };
  return cost(1 + input_gradients, stage.in(), matrix.rows) <
         cost(1 + weight_gradients, stage.out(), matrix.cols);
}

/// Sets a parameter, if the strategy has it and the user left it open.
void prefer(const Strategy& strategy, Parameters& settings, std::string_view name, int value) {
  if (std::ranges::count(strategy.parameters, name, &ParameterSpec::name) > 0) {
    settings.resolve(name, value);
  }
}

/// A level that lists its nodes has them in community order already, so rows that `are_listed` need
/// no other.
std::unique_ptr<Plan> plan_on_rows(bool are_listed, const Strategy& strategy,
                                   const Problem& problem, Parameters settings) {
  if (are_listed) prefer(strategy, settings, "community", 0);
  return make_plan(strategy, problem, settings);
}

std::unique_ptr<Plan> plan_mixing(const Stage& stage, const Block& block, const System& system,
                                  Index width) {
  if (stage.mixing == Mixing::none) return nullptr;
  Problem problem = block.problem(width);
  problem.heads = stage.heads;
  Parameters settings = system.forward_settings;
  if (system.fuses_attention) prefer(system.forward, settings, "whole_heads", 1);
  auto plan = plan_on_rows(!block.is_whole(), system.forward, problem, settings);
  if (stage.mixing == Mixing::attend && dynamic_cast<AttentionPlan*>(plan.get()) == nullptr) {
    throw InputError(concat(system.forward.name, " is no AttentionPlan, so no model can use it"));
  }
  return plan;
}

AttentionPlan& as_attention(Plan& plan) { return dynamic_cast<AttentionPlan&>(plan); }

}  // namespace

StagePlan::Linear::Linear(const DenseEngine& engine, Index rows, const ParameterTensor& weights,
                          const StageSite& site, const ProductEnding& forward_ending,
                          const ProductEnding& gradient_ending)
    : forward(engine, Product::Form::forward, rows, weights, forward_ending) {
  if (site.is_trained) {
    weight_gradient.emplace(engine, Product::Form::weight_gradient, rows, weights);
  }
  if (site.passes_gradient_on) {
    input_gradient.emplace(engine, Product::Form::input_gradient, rows, weights, gradient_ending);
  }
}

StagePlan::StagePlan(const Stage& stage, const StageSite& site, const System& system,
                     const DenseEngine& engine)
    : stage_(stage),
      site_(site),
      aggregates_first_(stage.mixing == Mixing::aggregate && system.reorders &&
                        is_cheaper_to_aggregate_first(stage, site)),
      mixing_(plan_mixing(stage, *site.block, system, mixed_width())),
      fusing_(system.fuses_attention ? dynamic_cast<FusingAttentionPlan*>(mixing_.get()) : nullptr),
      linear_(engine, transforms_first() ? source_rows() : target_rows(), stage.weights, site,
              forward_ending(), gradient_ending()) {
  const auto matrix = [&](bool is_needed, std::int64_t rows, Index width) {
    return Buffer<float>(engine.executor, is_needed ? rows * width : 0);
  };
  const Index middle_rows = aggregates_first_ ? target_rows() : source_rows();
  middle_ = matrix(stage.mixing != Mixing::none, middle_rows, mixed_width());
  middle_gradient_ = matrix(transforms_first() ? site.is_trained : backward_width().has_value(),
                            middle_rows, mixed_width());
  bias_parts_ =
      matrix(site.is_trained && site.has_epilogue, column_parts(target_rows()), stage.out());

  if (stage.has_self_term()) {
    self_linear_.emplace(engine, target_rows(), stage.self_weights, site, epilogue_ending(),
                         ProductEnding{});
    own_rows_ = matrix(!block().is_whole(), target_rows(), stage.in());
    own_gradient_ =
        matrix(!block().is_whole() && site.passes_gradient_on, target_rows(), stage.in());
  }
  if (stage.mixing == Mixing::attend) {
    attended_ = matrix(site.is_trained && site.has_epilogue, target_rows(), stage.out());
    saved_ = Buffer<float>(engine.executor, as_attention(*mixing_).saved_floats());
    source_scores_ = matrix(true, source_rows(), stage.heads);
    target_scores_ = matrix(true, target_rows(), stage.heads);
    source_score_gradient_ = matrix(site.is_trained, source_rows(), stage.heads);
    // A plan that reverses the scores leaves it by source.
    target_score_gradient_ = Buffer<float>::zeros(engine.executor, source_score_gradient_.size());
    attention_parts_ = matrix(site.is_trained, column_parts(source_rows()), 2 * stage.out());
  }
}

Index StagePlan::source_rows() const {
  return stage_.mixing == Mixing::none ? target_rows() : block().matrix().cols;
}

int StagePlan::tensor_gemms() const {
  const auto count = [](const Linear& linear) {
    const auto one_if = [](const std::optional<Product>& product) {
      return product && product->uses_tensor_gemm() ? 1 : 0;
    };
    return (linear.forward.uses_tensor_gemm() ? 1 : 0) + one_if(linear.weight_gradient) +
           one_if(linear.input_gradient);
  };
  return count(linear_) + (self_linear_ ? count(*self_linear_) : 0);
}

std::optional<Index> StagePlan::backward_width() const {
  const bool is_needed = aggregates_first_ ? site_.passes_gradient_on : site_.is_trained;
  if (stage_.mixing != Mixing::aggregate || !is_needed) return std::nullopt;
  return mixed_width();
}

void StagePlan::plan_backward(const System& system, const Problem& problem) {
  backward_problem_ = problem;
  backward_mixing_ =
      plan_on_rows(!block().has_all_sources(), system.backward, problem, system.backward_settings);
}

ProductEnding StagePlan::epilogue_ending() const {
  if (!site_.has_epilogue) return {};
  return {ProductEnding::Step::epilogue, epilogue()};
}

ProductEnding StagePlan::forward_ending() const {
  if (stage_.mixing == Mixing::attend) return {ProductEnding::Step::scores, {}, stage_.heads};
  return transforms_first() || stage_.has_self_term() ? ProductEnding{} : epilogue_ending();
}

ProductEnding StagePlan::gradient_ending() const {
  if (!ends_with_product()) return {};
  return {ProductEnding::Step::reversal, site_.input_epilogue};
}

Reversal StagePlan::reversal(const Tensors& tensors) {
  return {epilogue(tensors), tensors.output, bias_parts_.data()};
}

Epilogue StagePlan::epilogue(const Tensors& tensors) const {
  if (!site_.has_epilogue) return {};
  Epilogue bound = epilogue();
  bound.bias = tensors.parameters + stage_.bias.begin;
  return bound;
}

const float* StagePlan::own_rows(const Tensors& tensors) const {
  return block().is_whole() ? tensors.input : own_rows_.data();
}

Scores StagePlan::scores(const Tensors& tensors) {
  if (stage_.mixing != Mixing::attend) return {};
  return {stage_.heads, tensors.parameters + stage_.attention.begin, block().target_of_source(),
          source_scores_.data(), target_scores_.data()};
}

AttentionInputs StagePlan::attention_inputs() const {
  return {.x = middle_.data(),
          .source_scores = source_scores_.data(),
          .target_scores = target_scores_.data(),
          .dropout = site_.dropout};
}

float* StagePlan::attended(const Tensors& tensors) {
  return attended_.empty() ? tensors.output : attended_.data();
}

void StagePlan::add_forward(const Tensors& tensors, std::vector<Task>& tasks) {
  const auto add = [&](auto enqueue) { tasks.push_back({Phase::combination, enqueue}); };
  const float* weights = tensors.parameters + stage_.weights.begin;
  if (transforms_first()) {
    add([=, this](const Executor& executor) {
      linear_.forward.run(executor, tensors.input, weights, middle_.data(),
                          {.scores = scores(tensors)});
    });
  }
  add_mixing(tensors, tasks);
  if (!transforms_first()) {
    add([=, this](const Executor& executor) {
      linear_.forward.run(executor, aggregates_first_ ? middle_.data() : tensors.input, weights,
                          tensors.output,
                          {.epilogue = self_linear_ ? Epilogue{} : epilogue(tensors)});
    });
  }
  if (self_linear_) {
    add([=, this](const Executor& executor) {
      select_rows(executor, tensors.input, block().source_of_target(), {},
                  rows_of(own_rows_, stage_.in()));
      self_linear_->forward.run(executor, own_rows(tensors),
                                tensors.parameters + stage_.self_weights.begin, tensors.output,
                                {.accumulates = true, .epilogue = epilogue(tensors)});
    });
  } else if (transforms_first() && site_.has_epilogue && fusing_ == nullptr) {
    add([=, this](const Executor& executor) {
      apply_epilogue(executor, epilogue(tensors), attended(tensors),
                     {tensors.output, target_rows(), stage_.out()});
    });
  }
}

void StagePlan::add_mixing(const Tensors& tensors, std::vector<Task>& tasks) {
  const auto add = [&](auto enqueue) { tasks.push_back({Phase::forward_aggregation, enqueue}); };
  if (stage_.mixing == Mixing::aggregate) {
    add([=, this](const Executor& executor) {
      multiply(*mixing_, aggregates_first_ ? tensors.input : middle_.data(),
               aggregates_first_ ? middle_.data() : tensors.output, executor.stream());
    });
  } else if (fusing_ != nullptr) {
    add([=, this](const Executor& executor) {
      fusing_->forward_and_apply(attention_inputs(), attended(tensors), saved_.data(),
                                 epilogue(tensors), tensors.output, executor.stream());
    });
  } else if (stage_.mixing == Mixing::attend) {
    add([=, this](const Executor& executor) {
      as_attention(*mixing_).forward(attention_inputs(), attended(tensors), saved_.data(),
                                     executor.stream());
    });
  }
}

void StagePlan::add_backward(const Tensors& tensors, std::vector<Task>& tasks) {
  if (stage_.mixing == Mixing::attend) {
    add_reverse_attention(tensors, tasks);
  } else if (transforms_first()) {
    add_reverse_mixing(tensors, tasks);
  }
  const float* gradient = transforms_first() ? middle_gradient_.data() : tensors.output_gradient;
  const auto weight_gradient = [=, this](const Executor& executor) {
    linear_.weight_gradient->run_into_parts(
        executor, aggregates_first_ ? middle_.data() : tensors.input, gradient);
  };
  // All calls of cuBLAS share one workspace, so they cannot overlap.
  tasks.push_back({Phase::combination, weight_gradient,
                   /*is_aside=*/linear_.weight_gradient->uses_tensor_gemm()});
  if (site_.passes_gradient_on) add_input_gradient(tensors, gradient, tasks);
  if (self_linear_) add_reverse_self_term(tensors, tasks);
  if (!site_.passes_gradient_on) return;

  const Rows input_gradient{tensors.input_gradient, source_rows(), stage_.in()};
  const auto sum_bias = [=](const Executor& executor) {
    sum_columns(executor, input_gradient, tensors.input_reversal.bias_parts);
  };
  const auto reverse = [=](const Executor& executor) {
    reverse_epilogue(executor, tensors.input_reversal, input_gradient);
  };
  if (!ends_with_product()) {
    tasks.push_back({Phase::combination, reverse});
  } else if (linear_.input_gradient->fuses(tensors.input_reversal)) {
    tasks.push_back({Phase::combination, sum_bias, /*is_aside=*/true});
  }
}

void StagePlan::add_input_gradient(const Tensors& tensors, const float* gradient,
                                   std::vector<Task>& tasks) {
  const auto enqueue = [=, this](const Executor& executor) {
    linear_.input_gradient->run(
        executor, gradient, tensors.parameters + stage_.weights.begin,
        aggregates_first_ ? middle_gradient_.data() : tensors.input_gradient,
        {.reversal = ends_with_product() ? tensors.input_reversal : Reversal{}});
  };
  tasks.push_back({Phase::combination, enqueue});
  if (aggregates_first_) add_reverse_mixing(tensors, tasks);
}

void StagePlan::add_reverse_mixing(const Tensors& tensors, std::vector<Task>& tasks) {
  const auto enqueue = [=, this](const Executor& executor) {
    multiply(
        *backward_mixing_, aggregates_first_ ? middle_gradient_.data() : tensors.output_gradient,
        aggregates_first_ ? tensors.input_gradient : middle_gradient_.data(), executor.stream());
  };
  tasks.push_back({Phase::backward_aggregation, enqueue});
}

void StagePlan::add_reverse_attention(const Tensors& tensors, std::vector<Task>& tasks) {
  const bool fuses = fusing_ != nullptr && fusing_->reverses_scores();
  AttentionGradients gradients{middle_gradient_.data(), source_score_gradient_.data(),
                               target_score_gradient_.data()};
  const auto gather = [=, this](const Executor& executor) {
    if (fuses) {
      fusing_->backward_through({scores(tensors).vectors, block().source_of_target()},
                                attention_inputs(), attended(tensors), saved_.data(),
                                tensors.output_gradient, gradients, executor.stream());
    } else {
      as_attention(*mixing_).backward(attention_inputs(), attended(tensors), saved_.data(),
                                      tensors.output_gradient, gradients, executor.stream());
    }
  };
  tasks.push_back({Phase::backward_aggregation, gather});

  Scores reversed = scores(tensors);
  if (fuses) {
    gradients.x = nullptr;
    reversed.target_of_source = nullptr;
  }
  const auto through_scores = [=, this](const Executor& executor) {
    reverse_scores(executor, reversed, rows_of(middle_, stage_.out()), gradients,
                   attention_parts_.data());
  };
  tasks.push_back({Phase::backward_aggregation, through_scores, /*is_aside=*/fuses});
}

void StagePlan::add_reverse_self_term(const Tensors& tensors, std::vector<Task>& tasks) {
  const auto enqueue = [=, this](const Executor& executor) {
    self_linear_->weight_gradient->run_into_parts(executor, own_rows(tensors),
                                                  tensors.output_gradient);
    if (!site_.passes_gradient_on) return;
    const bool is_whole = block().is_whole();
    self_linear_->input_gradient->run(
        executor, tensors.output_gradient, tensors.parameters + stage_.self_weights.begin,
        is_whole ? tensors.input_gradient : own_gradient_.data(), {.accumulates = is_whole});
    add_to_rows(executor, rows_of(own_gradient_, stage_.in()), block().source_of_target(),
                tensors.input_gradient);
  };
  tasks.push_back({Phase::combination, enqueue});
}

void StagePlan::list_gradients(Parts loss_bias, std::vector<GradientParts>& gradients) const {
  const auto whole_rows = [](const Buffer<float>& parts, const ParameterTensor& tensor) {
    return Parts{parts.data(), static_cast<Index>(parts.size() / tensor.size()), tensor.size()};
  };
  gradients.push_back({stage_.weights, linear_.weight_gradient->parts()});
  if (self_linear_) {
    gradients.push_back({stage_.self_weights, self_linear_->weight_gradient->parts()});
  }
  gradients.push_back(
      {stage_.bias, site_.has_epilogue ? whole_rows(bias_parts_, stage_.bias) : loss_bias});
  if (stage_.mixing == Mixing::attend) {
    gradients.push_back({stage_.attention, whole_rows(attention_parts_, stage_.attention)});
  }
}

}  // namespace aggbench
