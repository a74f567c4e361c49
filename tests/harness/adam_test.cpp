#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "datasets/node_data.h"
#include "harness/battery/cases.h"
#include "harness/strategy_table.h"
#include "harness/sweep/variant.h"
#include "kernels/models/network.h"
#include "tests/support/executors.h"

namespace aggbench::test {
namespace {

/// Algorithm 1 of Kingma and Ba for one parameter, in fp64 and with the paper's constants.
struct TextbookAdam {
  double parameter = 0;
  double first = 0;
  double second = 0;

  void take_step(int step, double loss_gradient, const AdamOptions& options) {
    const double gradient = loss_gradient + options.weight_decay * parameter;
    first = 0.9 * first + 0.1 * gradient;
    second = 0.999 * second + 0.001 * gradient * gradient;
    const double mean = first / (1 - std::pow(0.9, step));
    const double variance = second / (1 - std::pow(0.999, step));
    parameter -= options.learning_rate * mean / (std::sqrt(variance) + 1e-8);
  }
};

class Adam : public OnEachExecutor {};
AGGBENCH_ON_EACH_EXECUTOR(Adam);

// On a GPU, all steps but the first are replays, which must advance the bias correction too.
TEST_P(Adam, FollowsTheTextbookOverManySteps) {
  constexpr AdamOptions kOptions{.learning_rate = 0.02F, .weight_decay = 0.05F};
  const ModelSpec spec{.features = 5, .hidden = 8, .classes = 3};
  const Csr pattern = mixed_graph();
  const WeightedGraph graph(executor(), CsrBuffers::from_host(executor(), pattern).view(),
                            Weights::gcn);
  const auto nodes =
      std::make_shared<const NodeSet>(random_training_set(executor(), pattern.rows, 50));
  const Problem problem =
      model_problem(graph.problem(spec.hidden), spec, Training{.nodes = nodes, .adam = kOptions});
  Variant variant =
      parse_variants(executor().on_device() ? "auto" : "auto:on=cpu", strategies(), "gcn-step")[0];
  const auto plan = make_plan(variant.strategy, problem, variant.parameters);

  const NodeData data = generate_node_data(pattern, spec.features, spec.classes, {});
  std::vector<float> initial = Model(spec).initial_parameters(/*seed=*/1);
  const std::size_t count = initial.size();
  std::vector<TextbookAdam> expected(count);
  for (std::size_t i = 0; i < count; ++i) expected[i].parameter = initial[i];
  initial.resize(3 * count);
  const Buffer<float> features(executor(), data.features);
  const Buffer<Index> labels(executor(), data.labels);
  Buffer<float> state(executor(), initial);
  Buffer<float> gradients(executor(), count);
  Buffer<float> loss(executor(), 1);
  const std::array<const void*, 3> inputs = {features.data(), labels.data(), state.data()};
  const std::array<void*, 3> outputs = {loss.data(), gradients.data(), state.data()};

  for (int step = 1; step <= 30; ++step) {
    plan->run({inputs, outputs}, executor().stream());
    const std::vector<float> gradient = gradients.to_host();
    const std::vector<float> actual = state.to_host();
    for (std::size_t i = 0; i < count; ++i) {
      TextbookAdam& adam = expected[i];
      adam.take_step(step, gradient[i], kOptions);
      ASSERT_NEAR(actual[i], adam.parameter, 1e-5) << "parameter " << i << ", step " << step;
      ASSERT_NEAR(actual[count + i], adam.first, 1e-6) << "moment " << i << ", step " << step;
      ASSERT_NEAR(actual[2 * count + i], adam.second, 1e-3 * adam.second)
          << "moment " << i << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace aggbench::test
