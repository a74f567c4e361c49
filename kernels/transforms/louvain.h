#pragma once

#include <vector>

#include "kernels/transforms/link_graph.h"

namespace aggbench {

/// A partition of nodes. Groups are numbered from 0, roughly in the order of their members' ids.
struct Grouping {
  Buffer<Index> group_of;
  Index groups = 0;
};

/// Each node in a group of its own.
Grouping singletons(const Executor& executor, Index nodes);

/// Nested partitions: the first groups the nodes of a graph, and each later one the groups of the
/// one before.
using Dendrogram = std::vector<Grouping>;

/// The Louvain method (Blondel et al., 2008), with many nodes moving at once. `total_volume` is the
/// sum of the graph's volumes. There is at least one level.
Dendrogram louvain_dendrogram(const LinkGraph& graph, Index total_volume);

/// The top groups of `dendrogram`, after nodes that an early level misplaced have moved.
Grouping refined_communities(const LinkGraph& graph, Index total_volume,
                             const Dendrogram& dendrogram);

}  // namespace aggbench
