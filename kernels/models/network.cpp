#include "kernels/models/network.h"

#include <algorithm>
#include <deque>

#include "kernels/core/errors.h"
#include "kernels/core/stopwatch.h"
#include "kernels/models/stage_plan.h"
#include "kernels/transforms/order.h"
#include "kernels/tuning/plan_timer.h"

namespace aggbench {
namespace {

/// What NVIDIA recommends for its newest GPUs.
constexpr std::size_t kCublasWorkspaceBytes = std::size_t{32} << 20;

/// Attention runs on a symmetric graph as it is, but on a block needs a copy and a transpose. Above
/// this share of the nodes, that memory buys too little.
constexpr double kLargestAttentionBlock = 0.8;

class Network final : public Plan {
 public:
  Network(const Problem& problem, System system)
      : problem_(problem),
        model_(problem.details_as<ModelDetails>().model),
        training_(problem.details_as<ModelDetails>().training),
        system_(std::move(system)),
        workspace_(executor(), executor().on_device() ? kCublasWorkspaceBytes : 0) {
    if (training_) {
      clocks_ = Buffer<StepClock>(executor(), std::vector(2, StepClock::start(training_->seed)));
    }
    make_blocks();
    plan_stages();
    if (training_) prepare_loss();
    if (training_ && !system_.plans_on_the_fly) plan_backward();
  }

  void run(const Operands& operands, cudaStream_t stream) override {
    std::vector<const void*> tensors(operands.inputs.begin(), operands.inputs.end());
    tensors.insert(tensors.end(), operands.outputs.begin(), operands.outputs.end());
    if (tensors != bound_tensors_) {
      replay_.emplace(executor().on_device(), system_.replays, tasks_on(operands));
      bound_tensors_ = tensors;
    }
    replay_->run({}, stream);
  }

  WorkCounts work_counts(const Operands& operands) override {
    WorkCounts counts = time_phases(operands);
    if (executor().on_device()) counts["launches"] = replay_->launches();
    if (backward_planning_ms_) counts["backward_planning_ms"] = *backward_planning_ms_;
    for (const Block& block : blocks_) {
      counts["computed_rows"] += block.matrix().rows;
      counts["computed_nonzeros"] += block.matrix().nnz;
    }
    for (const StagePlan& stage : stages_) {
      counts["layers_aggregating_first"] += stage.aggregates_first() ? 1 : 0;
      if (system_.tries_tensor_gemm) counts["tensor_gemms"] += stage.tensor_gemms();
    }
    return counts;
  }

 private:
  [[nodiscard]] const Executor& executor() const { return problem_.executor; }
  [[nodiscard]] bool prunes() const { return training_ && system_.prunes; }

  /// Of the input of `layer`.
  [[nodiscard]] FeatureDropout dropout(int layer) const {
    if (!training_) return {};
    return {model_.spec.dropout, &clocks_.data()->dropout_seeds[layer],
            levels_[layer].nodes.data()};
  }

  void make_blocks() {
    const int layers = model_.spec.layers;
    if (prunes()) {
      const bool attends = model_.spec.architecture == Architecture::gat;
      order_ = rows_in_order(executor(), problem_.matrix, Order::community);
      problem_.community_order = {order_.data(), order_.size()};
      levels_ = needed_levels(problem_.matrix, order_, *training_->nodes, layers,
                              attends ? kLargestAttentionBlock : 1);
    } else {
      for (int level = 0; level <= layers; ++level) levels_.push_back({problem_.matrix.rows});
    }
    for (int layer = 0; layer < layers; ++layer) {
      blocks_.emplace_back(problem_, levels_[layer], levels_[layer + 1]);
    }
  }

  void plan_stages() {
    for (const Stage& stage : model_.stages) {
      const DenseEngine engine{executor(),
                               {workspace_.data(), workspace_.size()},
                               system_.tries_tensor_gemm,
                               /*has_settled_weights=*/!stages_.empty()};
      const FeatureDropout input = dropout(stage.layer);
      const StageSite site{
          .block = &blocks_[stage.layer],
          .dropout = {input.probability, input.seed, levels_[stage.layer + 1].nodes.data(),
                      input.nodes},
          .next_dropout = stage.ends_hidden_layer ? dropout(stage.layer + 1) : FeatureDropout{},
          .input_epilogue = stages_.empty() ? Epilogue{} : stages_.back().epilogue(),
          .is_trained = training_.has_value(),
          .passes_gradient_on = training_ && !stages_.empty(),
          .has_epilogue = !training_ || &stage != &model_.stages.back()};
      stages_.emplace_back(stage, site, system_, engine);
    }
    // These come after the planning, whose trials need memory of their own.
    if (!levels_.front().is_whole() || dropout(0).probability > 0) {
      input_ =
          Buffer<float>(executor(), std::int64_t{levels_.front().count} * model_.spec.features);
    }
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      const std::int64_t elements = std::int64_t{stages_[i].target_rows()} * model_.stages[i].out();
      const bool is_callers = !training_ && i + 1 == stages_.size();
      outputs_.emplace_back(executor(), is_callers ? 0 : elements);
      // The loss writes only the training nodes' rows, and the others stay 0.
      gradients_.push_back(Buffer<float>::zeros(executor(), training_ ? elements : 0));
    }
  }

  void prepare_loss() {
    if (!prunes()) training_nodes_ = members_of(*training_->nodes);
    const Buffer<Index>& nodes = prunes() ? levels_.back().nodes : training_nodes_;
    loss_.emplace(executor(), nodes.data(), training_nodes_.data(),
                  static_cast<Index>(nodes.size()), model_.spec.classes);
  }

  void plan_backward() {
    const Stopwatch stopwatch(executor());
    std::shared_ptr<const TransposedGraph> of_whole_graph;
    for (StagePlan& stage : stages_) {
      const std::optional<Index> width = stage.backward_width();
      if (!width) continue;
      const auto transposed = [&] {
        return std::make_shared<const TransposedGraph>(stage.block().problem(*width));
      };
      if (!stage.block().is_whole()) {
        // It is an execution path already, and each of its columns is active.
        stage.plan_backward(system_, backward_problem(transposed(), *width, nullptr, 0));
        continue;
      }
      if (!of_whole_graph) of_whole_graph = transposed();
      const int later_layers = model_.spec.layers - 1 - stage.layer();
      stage.plan_backward(system_,
                          backward_problem(of_whole_graph, *width, training_->nodes, later_layers));
    }
    backward_planning_ms_ = stopwatch.elapsed_ms();
  }

  std::vector<Task> tasks_on(const Operands& operands) {
    const auto* features = static_cast<const float*>(operands.inputs[0]);
    const auto* parameters = static_cast<const float*>(operands.inputs.back());
    std::vector<Task> tasks;
    if (!input_.empty()) {
      tasks.push_back({Phase::combination, [=, this](const Executor& executor) {
                         select_rows(executor, features, levels_.front().nodes.data(), dropout(0),
                                     rows_of(input_, model_.spec.features));
                       }});
    }
    std::vector<StagePlan::Tensors> tensors;
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      const float* first_input = input_.empty() ? features : input_.data();
      const bool is_callers = !training_ && i + 1 == stages_.size();
      tensors.push_back(
          {.parameters = parameters,
           .input = i == 0 ? first_input : outputs_[i - 1].data(),
           .output = is_callers ? static_cast<float*>(operands.outputs[0]) : outputs_[i].data(),
           .output_gradient = gradients_[i].data(),
           .input_gradient = i == 0 ? nullptr : gradients_[i - 1].data()});
      if (i > 0) tensors[i].input_reversal = stages_[i - 1].reversal(tensors[i - 1]);
      stages_[i].add_forward(tensors[i], tasks);
    }
    if (training_) add_learning(operands, tensors, tasks);
    for (Task& task : tasks) task.is_aside &= system_.overlaps;
    return tasks;
  }

  /// The loss, the backward pass and the update.
  void add_learning(const Operands& operands, const std::vector<StagePlan::Tensors>& tensors,
                    std::vector<Task>& tasks) {
    const auto output = [&](int i) { return static_cast<float*>(operands.outputs[i]); };
    const auto* labels = static_cast<const Index*>(operands.inputs[1]);
    const StagePlan::Tensors last = tensors.back();
    const Clocks clocks{clocks_.data(), clocks_.data() + (training_->counts_steps ? 0 : 1)};
    tasks.push_back({Phase::loss, [=, this](const Executor& executor) {
                       loss_->run(executor, last.output,
                                  last.parameters + model_.stages.back().bias.begin, labels,
                                  last.output_gradient, clocks);
                       if (!backward_planning_ms_) plan_on_the_fly(executor);
                     }});
    tasks.push_back({Phase::loss, [this](const Executor& executor) { loss_->sum_terms(executor); },
                     /*is_aside=*/true});
    for (std::size_t i = stages_.size(); i-- > 0;) stages_[i].add_backward(tensors[i], tasks);

    std::vector<GradientParts> gradients;
    for (const StagePlan& stage : stages_) stage.list_gradients(loss_->bias_gradient(), gradients);
    const UpdateTensors update{last.parameters, output(0), output(1), output(2)};
    tasks.push_back({Phase::update, [=, this](const Executor& executor) {
                       update_parameters(executor, gradients, loss_->loss(), training_->adam,
                                         update, clocks);
                     }});
  }

  void plan_on_the_fly(const Executor& running) {
    // The forward pass then does not count as planning, whichever stream it is on.
    running.synchronize();
    plan_backward();
  }

  /// Each phase's tasks alone, back to back, on what a whole run left. It overwrites the outputs.
  WorkCounts time_phases(const Operands& operands) {
    PlanTimer timer(problem_, {}, {});
    WorkCounts times;
    for (std::size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      run(operands, executor().stream());
      std::vector<Task> tasks = replay_->tasks();
      std::erase_if(tasks,
                    [&](const Task& task) { return task.phase != static_cast<Phase>(phase); });
      double& time_us = times[concat(kPhaseNames[phase], "_us")];
      if (tasks.empty()) continue;
      Replay alone(executor().on_device(), system_.replays, std::move(tasks));
      time_us = 1000 * timer.median_ms(alone, PlanTimer::Start::warm);
    }
    return times;
  }

  Problem problem_;
  const Model& model_;
  const std::optional<Training>& training_;
  System system_;
  Buffer<std::byte> workspace_;
  Buffer<StepClock> clocks_;  ///< The second takes what steps that are not counted would change.
  Buffer<Index> order_;       ///< Empty unless it prunes.
  std::vector<Level> levels_;
  std::deque<Block> blocks_;
  std::deque<StagePlan> stages_;
  std::optional<double> backward_planning_ms_;

  Buffer<float> input_;  ///< Empty if the first stage reads X itself.
  std::vector<Buffer<float>> outputs_;
  std::vector<Buffer<float>> gradients_;
  Buffer<Index> training_nodes_;  ///< Empty if the last level lists them.
  std::optional<CrossEntropy> loss_;

  std::vector<const void*> bound_tensors_;
  std::optional<Replay> replay_;
};

}  // namespace

std::string model_op(Architecture architecture, bool trains) {
  return concat(name_of(architecture), trains ? "-step" : "-inference");
}

void check_model_graph(const CsrView& matrix) {
  if (matrix.rows != matrix.cols || matrix.rows == 0) {
    throw InputError(
        concat("a model needs a square matrix with at least one node, and this one is ",
               matrix.rows, " x ", matrix.cols));
  }
}

Problem model_problem(Problem graph, const ModelSpec& spec, std::optional<Training> training) {
  check_model_graph(graph.matrix);
  if (element_bytes(graph.precision) != sizeof(float)) {
    throw InputError(concat("models store fp32, not ", name_of(graph.precision)));
  }
  if (training && members_of(*training->nodes).empty()) {
    throw InputError("the training set is empty");
  }
  auto details = std::make_shared<ModelDetails>(Model(spec), std::move(training));
  if (spec.architecture == Architecture::gin) {
    const WeightedGraph looped(graph.executor, graph.matrix, Weights::gcn);
    graph = details->with_self_loops.emplace(graph.executor, looped.problem(1).matrix, Weights::sum)
                .problem(graph.width, graph.precision);
  }
  graph.details = std::move(details);
  return graph;
}

std::unique_ptr<Plan> plan_network(const Problem& problem, const System& system) {
  return std::make_unique<Network>(problem, system);
}

}  // namespace aggbench
