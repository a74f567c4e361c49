#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/csr.h"

namespace aggbench {

/// What node classification needs beside the graph.
struct NodeData {
  Index width = 0;
  Index classes = 0;
  std::vector<float> features;  ///< nodes x width.
  std::vector<Index> labels;    ///< Negative for a node with none, which is in no split.
  /// Ascending nodes. Only `train` is never empty.
  std::vector<Index> train;
  std::vector<Index> valid;
  std::vector<Index> test;
  std::string split;  ///< The name of its folder. Empty for generated data.
};

/// Whether `folder` holds the features, the labels or a split of the OGB layout for nodes.
[[nodiscard]] bool has_node_data(const std::filesystem::path& folder);

/// Reads raw/node-feat.csv, raw/node-label.csv and split/NAME/{train,valid,test}.csv, gzipped or
/// not. `split` may be empty if there is one. Without `classes`, the largest label gives them.
/// Throws InputError naming the file and the line.
NodeData read_node_data(const std::filesystem::path& folder, Index nodes, const std::string& split,
                        std::optional<Index> classes);

/// Standard normal features, and labels that a GNN can learn: a node's class is that of the first
/// `classes` features whose sum over the node and its sources is largest. `train` is as given, and
/// a ninth of the other nodes validate. Throws InputError for fewer features than classes.
NodeData generate_node_data(const Csr& graph, Index width, Index classes, std::vector<Index> train);

/// Whether the features look like word counts: none is negative, and most are 0.
[[nodiscard]] bool is_bag_of_words(const NodeData& data);

/// Scales each row so that its absolute values add up to 1. A row of zeros stays.
void normalize_rows(NodeData& data);

}  // namespace aggbench
