#include <gmock/gmock.h>

#include "harness/battery/cases.h"
#include "harness/strategy_table.h"
#include "harness/train/trainer.h"
#include "harness/verify/workbench.h"
#include "kernels/core/errors.h"
#include "kernels/models/network.h"
#include "kernels/spmm/scheduled.h"
#include "kernels/transforms/order.h"
#include "tests/support/executors.h"
#include "tests/support/graphs.h"

namespace aggbench::test {
namespace {

/// Directed, with rows of 0 to 3 sources near the node, so that each hop reaches few more nodes.
Csr sparse_graph(Index nodes) {
  std::vector<std::vector<Index>> sources(nodes);
  for (Index node = 0; node < nodes; ++node) {
    for (Index k = 0; k < node % 4; ++k) {
      sources[node].push_back(static_cast<Index>((node + 7 * k + mix_bits(node) % 7) % nodes));
    }
  }
  return from_lists(nodes, sources);
}

class Models : public OnEachExecutor {
 protected:
  /// Systems that differ in what they compute, or in the kernels that they hand it to.
  [[nodiscard]] std::vector<Variant> variants(const std::string& op) const {
    std::vector<std::string> texts = {"cpu:reorder=0,1", "auto:on=cpu,reorder=0,1",
                                      "execution-path:on=cpu,on_the_fly=0,1", "heg:on=cpu"};
    if (executor().on_device()) {
      texts = {"auto", "cusparse", "unfused:replay=0", "execution-path:on_the_fly=1", "heg"};
    }
    std::vector<Variant> all;
    for (const std::string& text : texts) {
      std::ranges::move(parse_variants(text, strategies(), op), std::back_inserter(all));
    }
    return all;
  }

  /// Twice, since a GPU's second run is a replay.
  void expect_right(const std::string& op, const Parameters& settings, const Csr& pattern,
                    Index hidden) {
    const auto operation = make_operation(op, settings);
    const WeightedGraph graph(executor(), CsrBuffers::from_host(executor(), pattern).view(),
                              *operation->fixed_weights());
    const Problem problem = operation->pose(graph.problem(hidden));
    Workbench workbench(*operation, problem);
    for (Variant& variant : variants(op)) {
      const auto plan = make_plan(variant.strategy, problem, variant.parameters);
      for (int run = 0; run < 2; ++run) {
        EXPECT_EQ(workbench.verify(*plan).fault, std::nullopt)
            << op << " by " << variant.label << " on " << pattern.rows << " nodes, run " << run;
      }
    }
  }

  [[nodiscard]] TrainingRun train_on_generated(Recipe recipe, const Variant& variant) const {
    const Csr graph = sparse_graph(600);
    const NodeSet training = random_training_set(Executor::host(), graph.rows, 30);
    const NodeData data = generate_node_data(graph, 6, 3, members_of(training).to_host());
    recipe.model.features = data.width;
    recipe.model.classes = data.classes;
    recipe.model.hidden = 16;
    return train(executor(), graph, data, recipe, variant, /*seed=*/1, [](int, float) {});
  }
};
AGGBENCH_ON_EACH_EXECUTOR(Models);

TEST_P(Models, MatchTheReferenceOnAwkwardGraphs) {
  for (const Architecture architecture : kArchitectures) {
    for (const bool trains : {true, false}) {
      const std::string op = model_op(architecture, trains);
      const Parameters sizes = {{"features", 20}, {"classes", 7}};
      expect_right(op, sizes, mixed_graph(), 12);
      expect_right(op, sizes, from_lists(1, {{}}), 9);
      expect_right(op, sizes.over({{"layers", 1}}), sparse_graph(90), 8);
    }
  }
}

TEST_P(Models, MatchTheReferenceWhenDeepAndUnderDropout) {
  for (const Architecture architecture : kArchitectures) {
    for (const int layers : {2, 6}) {
      Parameters settings = {{"features", 5},
                             {"classes", 3},
                             {"layers", layers},
                             {"train_percent", 3},
                             {"dropout_percent", 40}};
      if (architecture == Architecture::gat) settings.set("heads", 4);
      expect_right(model_op(architecture, /*trains=*/true), settings, sparse_graph(1000), 16);
    }
  }
}

TEST_P(Models, GatMatchesTheReferenceAtEachShapeOfHead) {
  for (const auto& [heads, hidden] : {std::pair{1, 128}, {2, 128}, {8, 128}, {3, 72}, {1, 320}}) {
    for (const int dropout : {0, 30}) {
      expect_right("gat-step", {{"features", 9}, {"heads", heads}, {"dropout_percent", dropout}},
                   sparse_graph(200), hidden);
    }
  }
}

TEST_P(Models, MatchTheReferenceWhenEveryNodeTrains) {
  for (const Architecture architecture : kArchitectures) {
    expect_right(model_op(architecture, /*trains=*/true),
                 {{"features", 8}, {"classes", 9}, {"train_percent", 100}}, sparse_graph(700), 8);
  }
}

TEST_P(Models, AutoComputesOnlyTheRowsThatTheLossNeeds) {
  // One training node on a directed ring needs two rows of the first layer, and one of the second.
  std::vector<std::vector<Index>> sources(100);
  for (Index node = 0; node < 100; ++node) sources[node] = {(node + 1) % 100};
  const WeightedGraph graph(
      executor(), CsrBuffers::from_host(executor(), from_lists(100, sources)).view(), Weights::gcn);
  const auto operation = make_operation("gcn-step", {{"train_percent", 1}});
  const Problem problem = operation->pose(graph.problem(16));
  Workbench workbench(*operation, problem);
  Variant variant =
      parse_variants(executor().on_device() ? "auto" : "auto:on=cpu", strategies(), "gcn-step")[0];
  const auto plan = make_plan(variant.strategy, problem, variant.parameters);

  EXPECT_EQ(workbench.verify(*plan).fault, std::nullopt);
  EXPECT_EQ(plan->work_counts(workbench.operands()).at("computed_rows"), 3);
}

TEST(Model, GivesTheTransposeOfABlockOfAllSourcesTheCommunityOrder) {
  const Executor executor = Executor::host();
  const WeightedGraph graph(executor, CsrBuffers::from_host(executor, sparse_graph(400)).view(),
                            Weights::gcn);
  const auto operation = make_operation("gcn-step", {{"train_percent", 30}, {"layers", 1}});
  const Problem problem = operation->pose(graph.problem(16));
  const Strategy cpu = parse_variants("cpu", strategies())[0].strategy;
  std::vector<Index> schedule;
  Strategy spy = cpu;
  spy.parameters = {ScheduledPlanner::parameter()};
  spy.plan = [&](const Problem& transposed, Parameters& parameters) {
    EXPECT_LT(transposed.matrix.cols, transposed.matrix.rows);
    schedule = ScheduledPlanner(transposed).order(parameters).to_host();
    Parameters none;
    return make_plan(cpu, transposed, none);
  };

  plan_network(problem, {.forward = cpu, .backward = spy, .reorders = false, .prunes = true});

  EXPECT_EQ(schedule, rows_in_order(executor, problem.matrix, Order::community).to_host());
  EXPECT_FALSE(std::ranges::is_sorted(schedule));
}

TEST_P(Models, EverySystemFollowsTheSameLossCurve) {
  for (const Architecture architecture : kArchitectures) {
    Recipe recipe = standard_recipe(architecture);
    recipe.epochs = 12;
    std::vector<float> first;
    for (const Variant& variant : variants(model_op(architecture, /*trains=*/true))) {
      const std::vector<float> losses = train_on_generated(recipe, variant).losses;
      if (first.empty()) first = losses;
      EXPECT_THAT(losses, ::testing::Pointwise(::testing::FloatNear(1e-4F), first))
          << name_of(architecture) << " by " << variant.label;
    }
  }
}

TEST_P(Models, Learn) {
  for (const Architecture architecture : kArchitectures) {
    Recipe recipe = standard_recipe(architecture);
    recipe.epochs = 80;
    recipe.model.dropout = 0.1F;
    recipe.adam.learning_rate = 0.02F;
    const TrainingRun run =
        train_on_generated(recipe, variants(model_op(architecture, /*trains=*/true)).front());

    EXPECT_LT(run.losses.back(), 0.6 * run.losses.front()) << name_of(architecture);
    // Twice what guessing gets.
    EXPECT_GT(run.test_accuracy, 0.67) << name_of(architecture);
  }
}

TEST(Model, RefusesSizesThatAreOutOfRange) {
  const ModelSpec fine{.features = 4, .hidden = 8, .classes = 2};
  const auto with = [&](auto member, auto value) {
    ModelSpec spec = fine;
    spec.*member = value;
    return spec;
  };

  EXPECT_EQ(Model(fine).parameter_count, 4 * 8 + 8 + 8 * 2 + 2);
  EXPECT_THROW(Model(with(&ModelSpec::layers, 7)), InputError);
  EXPECT_THROW(Model(with(&ModelSpec::heads, 3)), InputError);
  EXPECT_THROW(Model(with(&ModelSpec::dropout, 1.0F)), InputError);
  EXPECT_THROW(Model(with(&ModelSpec::classes, 0)), InputError);
}

}  // namespace
}  // namespace aggbench::test
