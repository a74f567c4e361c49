#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/dense/epilogue.h"
#include "kernels/transforms/weights.h"

// What the models compute, apart from how. A layer maps H, and dropout precedes each:
//
//   gcn   A H W + b                          A has GCN weights          Kipf and Welling, 2017
//   gin   ReLU((A + I) H W + b) W' + b'      A is the pattern           Xu et al., 2019
//   sage  A H W + H W' + b                   A takes the mean           Hamilton et al., 2017
//   gat   attention(H W) + b                 over the pattern of A + I  Velickovic et al., 2018
//
// ReLU stands between layers, and ELU between those of gat, whose last layer has one head.

namespace aggbench {

enum class Architecture : std::uint8_t { gcn, gin, sage, gat };

inline constexpr std::array<std::string_view, 4> kArchitectureNames = {"gcn", "gin", "sage", "gat"};
inline constexpr std::array kArchitectures = {Architecture::gcn, Architecture::gin,
                                              Architecture::sage, Architecture::gat};

constexpr std::string_view name_of(Architecture architecture) {
  return kArchitectureNames.at(static_cast<std::size_t>(architecture));
}

/// The weighting of the graph that a model is posed on.
constexpr Weights weights_of(Architecture architecture) {
  if (architecture == Architecture::gin) return Weights::sum;
  return architecture == Architecture::sage ? Weights::mean : Weights::gcn;
}

inline constexpr int kMostLayers = 6;

struct ModelSpec {
  Architecture architecture = Architecture::gcn;
  Index features = 0;
  Index hidden = 0;  ///< Of all heads together.
  Index classes = 0;
  int layers = 2;
  Index heads = 1;
  float dropout = 0;  ///< Of each layer's input, and of attention weights.
};

enum class Mixing : std::uint8_t { none, aggregate, attend };

/// A row-major matrix within the model's one vector of parameters. It is absent if it has no rows.
struct ParameterTensor {
  Index begin = 0;
  Index rows = 0;
  Index cols = 0;

  [[nodiscard]] AGGBENCH_HD Index size() const { return rows * cols; }
};

/// One product by weights, with the graph's mixing of rows around it. A layer of gin is two.
struct Stage {
  int layer;  ///< From 0 at the input.
  Mixing mixing;
  Index heads = 1;
  Activation activation = Activation::none;
  bool ends_hidden_layer = false;  ///< If so, the next layer's dropout follows.
  ParameterTensor weights = {};
  ParameterTensor self_weights = {};
  ParameterTensor bias = {};
  ParameterTensor attention = {};  ///< The sources' vector, then the targets'.

  [[nodiscard]] Index in() const { return weights.rows; }
  [[nodiscard]] Index out() const { return weights.cols; }
  [[nodiscard]] bool has_self_term() const { return self_weights.rows > 0; }
};

struct Model {
  /// Throws InputError for sizes that are out of range.
  explicit Model(const ModelSpec& spec);

  /// Glorot-uniform weights and attention vectors, and zero biases.
  [[nodiscard]] std::vector<float> initial_parameters(std::uint64_t seed) const;

  ModelSpec spec;
  std::vector<Stage> stages;
  std::vector<ParameterTensor> tensors;  ///< Those of the stages, end to end.
  Index parameter_count = 0;
};

}  // namespace aggbench
