#pragma once

#include <memory>
#include <vector>

#include "kernels/core/problem.h"
#include "kernels/transforms/execution_paths.h"

// A training step needs only the rows that its loss depends on, forward as well as backward. The
// matrix of a layer is then a block of the graph: from the nodes that the layer reads to those that
// the next one reads. Its transpose is the layer's execution path, without the empty rows.

namespace aggbench {

/// The rows of a matrix between two layers.
struct Level {
  Index count;
  Buffer<Index> nodes = {};  ///< The node of each row. Empty for all nodes, in the graph's order.

  [[nodiscard]] bool is_whole() const { return nodes.empty(); }
};

/// The levels from the input to the logits of `layers` layers. Their nodes are in the graph's
/// community `order`, so that a block needs no schedule of its own. A hidden level with over
/// `whole_above` of the nodes is whole, and so are those before it.
std::vector<Level> needed_levels(const CsrView& matrix, const Buffer<Index>& order,
                                 const NodeSet& training, int layers, double whole_above);

/// The part of a graph from one level to the next. It must not outlive the graph.
class Block {
 public:
  /// `sources` must hold the targets, and all that their rows read.
  Block(const Problem& graph, const Level& sources, const Level& targets);

  /// Y = A X on the block.
  [[nodiscard]] Problem problem(Index width) const;
  [[nodiscard]] const CsrView& matrix() const { return problem_.matrix; }

  /// If so, its columns are the graph's, in the order given.
  [[nodiscard]] bool has_all_sources() const { return has_all_sources_; }

  /// Whether it is the graph itself. Both maps below are then null.
  [[nodiscard]] bool is_whole() const { return source_of_target_.empty(); }
  [[nodiscard]] const Index* source_of_target() const { return source_of_target_.data(); }
  /// Negative for a source that is no target.
  [[nodiscard]] const Index* target_of_source() const { return target_of_source_.data(); }

 private:
  Problem problem_;
  bool has_all_sources_;
  CsrBuffers matrix_;
  Buffer<float> row_factors_;
  Buffer<float> column_factors_;
  Buffer<Index> source_of_target_;
  Buffer<Index> target_of_source_;
};

}  // namespace aggbench
