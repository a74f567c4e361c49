#include "kernels/core/strategy.h"

#include <gtest/gtest.h>

#include "kernels/core/errors.h"
#include "kernels/cpu/cpu_spmm.h"
#include "kernels/transforms/weights.h"
#include "tests/support/graphs.h"

namespace aggbench::test {
namespace {

/// Its search makes a choice, and then runs out of memory.
class SearchBeyondMemory : public ::testing::Test {
 protected:
  static std::unique_ptr<Plan> plan(const Problem& problem, Parameters& parameters) {
    if (parameters.resolve("once", 0) == 0) {
      parameters.set("tile", 8);
      throw OutOfMemory("no room for the trials");
    }
    Parameters none;
    return make_plan(cpu_strategy(), problem, none);
  }

  Csr matrix_ = from_lists(2, {{1}, {0}});
  WeightedGraph graph_{Executor::host(), matrix_.view(), Weights::sum};
  Strategy strategy_{.name = "searching",
                     .plan = plan,
                     .parameters = {{.name = "lanes"}, {.name = "once", .choices = {0, 1}}},
                     .on_gpu = false};
};

TEST_F(SearchBeyondMemory, GivesWayToAPlanWithNoSearchWhichTheParametersRecord) {
  Parameters parameters{{"lanes", 16}};
  EXPECT_NE(make_plan(strategy_, graph_.problem(1), parameters), nullptr);
  EXPECT_TRUE((parameters == Parameters{{"lanes", 16}, {"once", 1}}));
}

TEST_F(SearchBeyondMemory, FailsIfTheCallerAskedForTheSearch) {
  Parameters parameters{{"once", 0}};
  EXPECT_THROW(make_plan(strategy_, graph_.problem(1), parameters), OutOfMemory);
}

TEST_F(SearchBeyondMemory, FailsIfTheStrategyOffersNoOtherPlan) {
  strategy_.parameters.clear();
  Parameters parameters;
  EXPECT_THROW(make_plan(strategy_, graph_.problem(1), parameters), OutOfMemory);
}

}  // namespace
}  // namespace aggbench::test
