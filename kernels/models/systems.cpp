#include "kernels/models/systems.h"

#include <algorithm>

#include "kernels/core/errors.h"
#include "kernels/models/network.h"
#include "kernels/spmm/backward.h"

namespace aggbench {
namespace {

/// A member of System that a parameter turns on or off.
struct Switch {
  std::string_view name;
  std::string_view help;
  bool System::* member;
  int fallback = 1;
};

constexpr Switch kReorder{
    "reorder", "1 to aggregate before the dense product where that is cheaper (the default)",
    &System::reorders};
constexpr Switch kReplay{"replay", "1 to replay a CUDA graph (the default)", &System::replays};
constexpr Switch kPrune{"prune", "1 to compute only the rows that the loss needs (the default)",
                        &System::prunes};
constexpr Switch kTensorGemm{
    "tensor_gemm", "1 to try our fused dense kernel against cuBLAS, on Hopper (the default)",
    &System::tries_tensor_gemm};
constexpr Switch kFuse{"fuse", "1 to fold bias, ELU and scores into attention (the default)",
                       &System::fuses_attention};
constexpr Switch kOverlap{
    "overlap", "1 to sum the parameters' gradients beside the backward pass (the default)",
    &System::overlaps};
constexpr Switch kOnTheFly{"on_the_fly", "1 to build the paths during the first step (default 0)",
                           &System::plans_on_the_fly, 0};

std::vector<std::string> ops_served_by(const Strategy& mixing) {
  if (mixing.op == "gat" || mixing.op == "gat-backward") {
    return {model_op(Architecture::gat, /*trains=*/mixing.op != "gat")};
  }
  std::vector<std::string> ops;
  for (const Architecture architecture : kArchitectures) {
    if (mixing.op != "spmm" || architecture == Architecture::gat) continue;
    for (const bool trains : {true, false}) ops.push_back(model_op(architecture, trains));
  }
  return ops;
}

/// `method` gives the name, the traits and the parameters that reach the aggregations: those of
/// both passes if `sets_forward`, else those of the backward pass.
Strategy system_strategy(const std::string& op, Strategy method, const System& system,
                         std::vector<Switch> switches = {}, bool sets_forward = true) {
  switches.insert(switches.end(), {kReorder, kReplay});
  method.op = op;
  method.candidates = nullptr;
  method.with_inner = nullptr;
  std::erase_if(method.precisions, [](Precision p) { return element_bytes(p) != sizeof(float); });
  for (const Switch& each : switches) {
    method.parameters.push_back({.name = each.name, .help = each.help, .choices = {0, 1}});
  }
  method.plan = [=](const Problem& problem, Parameters& parameters) {
    System chosen = system;
    // Each aggregation fills in its own defaults, which differ by width, so none is recorded.
    for (const auto& [name, value] : parameters.values()) {
      if (std::ranges::count(switches, name, &Switch::name) > 0) continue;
      chosen.backward_settings.set(name, value);
      if (sets_forward) chosen.forward_settings.set(name, value);
    }
    for (const Switch& each : switches) {
      chosen.*each.member = parameters.resolve(each.name, each.fallback) != 0;
    }
    return plan_network(problem, chosen);
  };
  return method;
}

System on_whole_graph(const Strategy& mixing) {
  return {.forward = mixing, .backward = on_transpose(mixing)};
}

Strategy plain_strategy(const std::string& op, const Strategy& mixing) {
  Strategy strategy = system_strategy(op, mixing, on_whole_graph(mixing));
  if (mixing.with_inner) {
    strategy.with_inner = [=](const Strategy& inner) {
      return plain_strategy(op, mixing.with_inner(inner));
    };
  }
  return strategy;
}

Strategy auto_strategy(const std::string& op, const Strategy& mixing) {
  std::vector<Switch> switches = {kPrune, kTensorGemm, kOverlap};
  if (mixing.op == "gat-backward") switches.push_back(kFuse);
  Strategy strategy = system_strategy(op, mixing, on_whole_graph(mixing), switches);
  strategy.name = "auto";
  strategy.summary = "a model on only the rows that its loss needs, with fused passes";
  strategy.is_baseline = false;
  strategy.with_inner = [=](const Strategy& inner) { return auto_strategy(op, inner); };
  strategy.inner_op = mixing.op;
  return strategy;
}

Strategy path_strategy(const std::string& op, const Strategy& forward, const Strategy& backward) {
  const Strategy on_path = execution_path_strategy(backward);
  Strategy strategy = system_strategy(op, on_path, {.forward = forward, .backward = on_path},
                                      {kOnTheFly}, /*sets_forward=*/forward.name == backward.name);
  strategy.summary = concat("a model with ", forward.name, " forward, and ", backward.name,
                            " on execution paths backward");
  strategy.with_inner = [=](const Strategy& inner) { return path_strategy(op, inner, inner); };
  return strategy;
}

}  // namespace

std::vector<Strategy> model_strategies(const Strategy& mixing) {
  std::vector<Strategy> strategies;
  for (const std::string& op : ops_served_by(mixing)) {
    strategies.push_back(plain_strategy(op, mixing));
  }
  return strategies;
}

std::vector<Strategy> auto_model_strategies(const Strategy& mixing) {
  std::vector<Strategy> strategies;
  for (const std::string& op : ops_served_by(mixing)) {
    strategies.push_back(auto_strategy(op, mixing));
  }
  return strategies;
}

std::vector<Strategy> path_model_strategies(const Strategy& forward, const Strategy& backward) {
  std::vector<Strategy> strategies;
  for (const std::string& op : ops_served_by(forward)) {
    if (op.ends_with("-step")) strategies.push_back(path_strategy(op, forward, backward));
  }
  return strategies;
}

}  // namespace aggbench
