#include "kernels/core/parallel.cuh"
#include "kernels/transforms/communities.h"
#include "kernels/transforms/louvain.h"
#include "kernels/transforms/order.h"

namespace aggbench {
namespace {

/// The nodes of `order`, stably sorted by `key_of[node]`, which is at most `largest_key`.
Buffer<Index> sorted_by(const Buffer<Index>& order, const Buffer<Index>& key_of,
                        Index largest_key) {
  const Index* node = order.data();
  const Index* key = key_of.data();
  Buffer<Key> keys = tabulate<Key>(order.executor(), static_cast<Index>(order.size()),
                                   [=] AGGBENCH_HD(Index i) { return key[node[i]]; });
  return gather(node, sort_keys(keys, bits_for(largest_key)));
}

/// For each group of the lowest level, its rank in an order that keeps all higher groups
/// contiguous.
Buffer<Index> nested_ranks(const Executor& executor, const Dendrogram& dendrogram) {
  Buffer<Index> ranks = singletons(executor, dendrogram.back().groups).group_of;
  for (std::size_t level = dendrogram.size() - 1; level > 0; --level) {
    const Grouping& parents = dendrogram[level];
    ranks = inverse_of(sorted_by(singletons(executor, dendrogram[level - 1].groups).group_of,
                                 gather(ranks.data(), parents.group_of), parents.groups - 1));
  }
  return ranks;
}

}  // namespace

Communities find_communities(const Executor& executor, const CsrView& matrix) {
  Buffer<Index> order = singletons(executor, matrix.rows).group_of;
  if (matrix.rows != matrix.cols || matrix.nnz == 0) {
    return {std::move(order), Buffer<Index>::zeros(executor, matrix.rows)};
  }
  const LinkGraph graph = sample_links(executor, matrix);
  const Dendrogram dendrogram = louvain_dendrogram(graph, matrix.nnz);
  Grouping top = refined_communities(graph, matrix.nnz, dendrogram);

  // From the least significant key to the most. Long rows share more with each other than with
  // short ones, so length orders the rows of a group that has no finer structure.
  order = sorted_by(order, graph.volume, max_of(graph.volume));
  const Grouping& lowest = dendrogram.front();
  order = sorted_by(order, gather(nested_ranks(executor, dendrogram).data(), lowest.group_of),
                    lowest.groups - 1);
  order = sorted_by(order, top.group_of, top.groups - 1);

  return {std::move(order), std::move(top.group_of)};
}

}  // namespace aggbench
