// The battery, for every strategy of the operations that are not a plain SpMM.

#include <array>

#include "harness/battery/fitting.h"
#include "kernels/core/errors.h"
#include "tests/harness/battery.h"
#include "tests/harness/strategy_fixture.h"

namespace aggbench::test {
namespace {

constexpr std::array kHeads = {1, 2, 3, 8};

class EveryLayerStrategy : public WithStrategy {
 protected:
  void expect_passes(BatteryCase tried, Index heads, Precision precision,
                     const Parameters& parameters = {}) {
    const std::unique_ptr<Operation> operation = fit_to(strategy(), heads, tried);
    if (!operation) return;
    EXPECT_NO_THROW(
        EXPECT_TRUE(passes(strategy(), *operation, executor(), tried, precision, parameters))
        << heads << " heads")
        << tried.name;
  }

  [[nodiscard]] static Precision own_precision() { return strategy().precisions.front(); }
};

INSTANTIATE_TEST_SUITE_P(, EveryLayerStrategy,
                         ::testing::ValuesIn(strategies_of({"spmm-max", "sddmm", "edge-softmax",
                                                            "gat", "gat-backward", "gcn-layer",
                                                            "sage-lstm", "expr"})),
                         strategy_test_name);

TEST_P(EveryLayerStrategy, PassesTheBattery) {
  const auto& precisions = strategy().precisions;
  std::size_t turn = 0;
  for (const BatteryCase& tried : battery()) {
    // One head keeps an odd width odd, and the other counts take turns.
    const bool is_about_width = tried.name.starts_with("width");
    expect_passes(tried, is_about_width ? 1 : kHeads[turn % kHeads.size()], own_precision());
    if (precisions.size() > 1 && tried.width <= 256) {
      expect_passes(tried, 1, precisions[1 + turn % (precisions.size() - 1)]);
    }
    ++turn;
  }
}

TEST_P(EveryLayerStrategy, HandlesHubsOfAMillionEdges) {
  if (strategy().op == "sage-lstm" && !strategy().on_gpu) GTEST_SKIP() << "too slow on a CPU";
  for (const BatteryCase& tried : hub_battery()) expect_passes(tried, 2, own_precision());
}

TEST_P(EveryLayerStrategy, IsRightAtEachHeadCountAndAtTheEndsOfEachParameter) {
  BatteryCase tried{"settings", mixed_graph(), 48, Weights::gcn};
  expect_passes(tried, 1, own_precision());
  for (const ParameterSpec& spec : strategy().parameters) {
    for (const int value : extremes_of(spec)) {
      expect_passes(tried, 2, own_precision(), {{std::string(spec.name), value}});
    }
  }
  if (strategy().op == "gcn-layer") {
    for (const Index out : {1, 47, 100}) {
      EXPECT_TRUE(passes(strategy(), *make_operation("gcn-layer", {{"out", out}}), executor(),
                         tried, own_precision()));
    }
  }
  if (!has_heads(strategy())) return;
  const auto head_widths =
      strategy().on_gpu ? std::vector{1, 4, 6, 8, 16, 32, 41, 64, 192} : std::vector{1, 5};
  for (const Index heads : {2, 3, 8}) {
    for (const Index head_width : head_widths) {
      tried.name = concat("heads of width ", head_width);
      tried.width = heads * head_width;
      expect_passes(tried, heads, own_precision());
    }
  }
}

TEST_P(EveryLayerStrategy, AddressesFeaturesBeyond32Bits) {
  if (!strategy().on_gpu || !fits_beyond_32_bits(strategy())) {
    GTEST_SKIP() << "the reference needs too much memory";
  }
  BatteryCase tried = beyond_32_bits(/*with_tall_output=*/false);
  tried.input = InputKind::normal;
  try {
    EXPECT_TRUE(passes(strategy(), executor(), tried, own_precision()));
  } catch (const OutOfMemory& error) {
    GTEST_SKIP() << error.what();
  }
}

}  // namespace
}  // namespace aggbench::test
