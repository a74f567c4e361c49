#include "kernels/core/parallel.cuh"
#include "kernels/core/random.h"
#include "kernels/transforms/louvain.h"

namespace aggbench {
namespace {

constexpr int kMostLevels = 6;
constexpr int kFirstSweeps = 4;
constexpr int kCoarseSweeps = 4;
constexpr int kRefiningSweeps = 4;

/// A node joins a group only over links of at least its inner weight divided by this. Modularity
/// alone merges small communities of a large graph over one stray edge.
constexpr Index kCohesion = 32;

/// Finds the group where a node adds most to modularity.
struct GroupChooser {
  const Index* offsets;
  const Link* links;
  const Index* volume;
  const Index* inner;
  const Index* group_of;
  const Index* group_volume;
  std::int64_t total_volume;

  AGGBENCH_HD Index operator()(Index node) const {
    const Link* link = links + offsets[node];
    const Index count = offsets[node + 1] - offsets[node];
    const Index home = group_of[node];
    const std::int64_t own_volume = volume[node];

    // Both loops unroll fully, which keeps the arrays in registers and the loads independent.
    Index group[kStrongLinks];
    Index weight[kStrongLinks];
    Index rival_volume[kStrongLinks];
    Index home_weight = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (Index i = 0; i < kStrongLinks; ++i) {
      const Link next = i < count ? link[i] : Link{node, node, 0};
      group[i] = group_of[next.target];
      weight[i] = next.target == node ? 0 : next.weight;
      rival_volume[i] = group_volume[group[i]];
      home_weight += group[i] == home ? weight[i] : 0;
    }

    const Index least_weight = inner[node] / kCohesion;
    Index best = home;
    std::int64_t best_gain =
        home_weight * total_volume - own_volume * (group_volume[home] - own_volume);
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (Index i = 0; i < kStrongLinks; ++i) {
      if (i >= count) break;
      // A group's last link sees its whole weight, and so outbids the earlier ones.
      Index joint_weight = 0;
      for (Index j = 0; j <= i; ++j) joint_weight += group[j] == group[i] ? weight[j] : 0;
      const std::int64_t gain = joint_weight * total_volume - own_volume * rival_volume[i];
      if (group[i] != home && joint_weight >= least_weight && gain > best_gain) {
        best = group[i];
        best_gain = gain;
      }
    }
    return best;
  }
};

/// Drops the ids of empty groups.
Grouping without_gaps(const Grouping& grouping) {
  const Executor& executor = grouping.group_of.executor();
  const Index* group = grouping.group_of.data();
  Buffer<Index> new_ids = Buffer<Index>::zeros(executor, grouping.groups + 1);
  Index* is_used = new_ids.data();
  parallel_for(executor, static_cast<Index>(grouping.group_of.size()),
               [=] AGGBENCH_HD(Index node) { is_used[group[node]] = 1; });
  exclusive_scan(new_ids);
  return {gather(new_ids.data(), grouping.group_of), new_ids.read(grouping.groups)};
}

/// Offers each node `sweeps` moves. Half of the nodes choose at a time, from the same snapshot:
/// if all did, neighbours would trade places for ever.
Grouping move_nodes(const LinkGraph& graph, Index total_volume, Grouping grouping, int sweeps) {
  const Executor executor = graph.volume.executor();
  const Index nodes = graph.nodes;
  Buffer<Index> group_volumes = Buffer<Index>::zeros(executor, grouping.groups);
  Buffer<Index> choices(executor, nodes);
  const Index* volume = graph.volume.data();
  Index* group = grouping.group_of.data();
  Index* group_volume = group_volumes.data();
  Index* choice = choices.data();
  parallel_for(executor, nodes, [=] AGGBENCH_HD(Index node) {
    fetch_add(&group_volume[group[node]], volume[node]);
  });

  const GroupChooser choose{
      graph.offsets.data(), graph.links.data(), volume, graph.inner.data(), group,
      group_volume,         total_volume};
  for (int turn = 0; turn < 2 * sweeps; ++turn) {
    // One node of each pair of ids has the turn, so that no thread idles.
    const auto mover = [=] AGGBENCH_HD(Index pair) {
      return 2 * pair + static_cast<Index>((random_bits(turn / 2, pair) + turn) % 2);
    };
    parallel_for(executor, ceil_div(nodes, 2), [=] AGGBENCH_HD(Index pair) {
      const Index node = mover(pair);
      if (node < nodes) choice[node] = choose(node);
    });
    parallel_for(executor, ceil_div(nodes, 2), [=] AGGBENCH_HD(Index pair) {
      const Index node = mover(pair);
      if (node >= nodes || choice[node] == group[node]) return;
      fetch_add(&group_volume[group[node]], -volume[node]);
      fetch_add(&group_volume[choice[node]], volume[node]);
      group[node] = choice[node];
    });
  }
  return without_gaps(grouping);
}

/// Each node in a group named after the node of most volume among itself and its neighbours. From
/// singletons, the first moves would be blind, and weak communities would merge before they formed.
Grouping around_hubs(const LinkGraph& graph) {
  const Index* offset = graph.offsets.data();
  const Link* link = graph.links.data();
  const Index* volume = graph.volume.data();
  return {tabulate<Index>(graph.volume.executor(), graph.nodes,
                          [=] AGGBENCH_HD(Index node) {
                            Index hub = node;
                            for (Index i = offset[node]; i < offset[node + 1]; ++i) {
                              if (volume[link[i].target] > volume[hub]) hub = link[i].target;
                            }
                            return hub;
                          }),
          graph.nodes};
}

}  // namespace

Grouping singletons(const Executor& executor, Index nodes) {
  return {tabulate<Index>(executor, nodes, [] AGGBENCH_HD(Index node) { return node; }), nodes};
}

Dendrogram louvain_dendrogram(const LinkGraph& graph, Index total_volume) {
  Dendrogram dendrogram;
  dendrogram.push_back(move_nodes(graph, total_volume, around_hubs(graph), kFirstSweeps));
  LinkGraph coarse;
  for (int level = 1; level < kMostLevels; ++level) {
    const Grouping& last = dendrogram.back();
    coarse = contract(level == 1 ? graph : coarse, last.group_of, last.groups);
    Grouping next = move_nodes(coarse, total_volume,
                               singletons(graph.volume.executor(), coarse.nodes), kCoarseSweeps);
    if (next.groups == coarse.nodes) break;
    dendrogram.push_back(std::move(next));
  }
  return dendrogram;
}

Grouping refined_communities(const LinkGraph& graph, Index total_volume,
                             const Dendrogram& dendrogram) {
  Grouping top = singletons(graph.volume.executor(), graph.nodes);
  for (const Grouping& level : dendrogram) {
    top = {gather(level.group_of.data(), top.group_of), level.groups};
  }
  return move_nodes(graph, total_volume, std::move(top), kRefiningSweeps);
}

}  // namespace aggbench
