// Rows whose MinHash signatures agree in a band are candidate pairs, and pairs merge into clusters,
// the most similar first. A pair with an end that has been absorbed is queued again as the pair of
// its representatives, by their similarity.
//
// The paper pops one pair at a time from a heap. Here the queue stays on the executor, and each
// round hands the host its most similar quarter, so that the host never reads the matrix.

#include <utility>

#include "kernels/core/parallel.cuh"
#include "kernels/core/random.h"
#include "kernels/transforms/minhash_order.h"
#include "kernels/transforms/neighbor_groups.h"

namespace aggbench {
namespace {

/// The banding of 64 hash functions that best separates similarities above 0.2 from those below.
constexpr int kHashBands = 28;
constexpr int kHashesPerBand = 2;
constexpr int kHashes = kHashBands * kHashesPerBand;

/// A cluster that has reached this size takes no more members.
constexpr Index kClusterLimit = 32;

/// All pairs of a bucket would be quadratic, so a row meets only the next few in its bucket: as
/// many as keep all bands within this many pairs, and at least one.
constexpr Index kPairBudget = 1 << 24;
/// Further bands are left out once there are this many pairs, which takes millions of rows.
constexpr std::size_t kMostPairs = 1 << 27;

/// Similarities are fixed-point shares of kIdentical, which sort in few passes.
constexpr Index kIdentical = 0xffff;
constexpr Index kNotComputed = -1;

constexpr int kQueueParts = 4;

/// kHashes values for each row. Each is the largest hash of the row's sources, which serves as well
/// as the smallest and starts from zeroed memory.
Buffer<unsigned> sign_rows(const Executor& executor, const CsrView& matrix) {
  constexpr Index kSourcesPerThread = 256;
  const Buffer<NeighborGroup> groups = group_neighbors(executor, matrix, kSourcesPerThread);
  auto signatures = Buffer<unsigned>::zeros(executor, std::int64_t{matrix.rows} * kHashes);
  const NeighborGroup* group = groups.data();
  unsigned* signature = signatures.data();
  const auto threads = static_cast<std::int64_t>(groups.size()) * kHashBands;
  parallel_for(executor, threads, [=] AGGBENCH_HD(std::int64_t thread) {
    const NeighborGroup run = group[thread / kHashBands];
    const std::int64_t band = thread % kHashBands;
    unsigned high = 0;
    unsigned low = 0;
    for (Index edge = run.begin; edge < run.begin + run.length; ++edge) {
      const std::uint64_t two_hashes = random_bits(band, matrix.columns[edge]);
      high = std::max(high, static_cast<unsigned>(two_hashes >> 32));
      low = std::max(low, static_cast<unsigned>(two_hashes));
    }
    unsigned* values = signature + std::int64_t{run.row} * kHashes + band * kHashesPerBand;
    atomic_max(values, high);
    atomic_max(values + 1, low);
  });
  return signatures;
}

/// The Jaccard similarity of two non-empty rows.
struct RowSimilarity {
  CsrView matrix;
  const unsigned* signatures;

  [[nodiscard]] AGGBENCH_HD const unsigned* signature(Index row) const {
    return signatures + std::int64_t{row} * kHashes;
  }

  [[nodiscard]] AGGBENCH_HD Index operator()(Index a, Index b) const {
    constexpr Index kLongestExactWalk = 4096;
    const Index entries = matrix.row_length(a) + matrix.row_length(b);
    if (entries > kLongestExactWalk) return estimate(a, b);
    const Index common = common_sources(a, b);
    return common * kIdentical / (entries - common);
  }

 private:
  [[nodiscard]] AGGBENCH_HD Index estimate(Index a, Index b) const {
    Index agreeing = 0;
    for (int i = 0; i < kHashes; ++i) agreeing += signature(a)[i] == signature(b)[i] ? 1 : 0;
    return agreeing * kIdentical / kHashes;
  }

  [[nodiscard]] AGGBENCH_HD Index common_sources(Index a, Index b) const {
    const Index a_end = matrix.offsets[a + 1];
    const Index b_end = matrix.offsets[b + 1];
    Index common = 0;
    for (Index i = matrix.offsets[a], j = matrix.offsets[b]; i < a_end && j < b_end;) {
      const Index in_a = matrix.columns[i];
      const Index in_b = matrix.columns[j];
      common += in_a == in_b ? 1 : 0;
      i += in_a <= in_b ? 1 : 0;
      j += in_b <= in_a ? 1 : 0;
    }
    return common;
  }
};

struct Pair {
  Index lower;
  Index upper;
  Index similarity;
};

/// Pairs each of `rows` with up to `window` later ones that have the same hashes in `band`.
Buffer<Pair> pairs_in_band(const Buffer<Index>& rows, const RowSimilarity& similarity, int band,
                           Index window) {
  const Executor& executor = rows.executor();
  const auto count = static_cast<Index>(rows.size());
  const Index* row = rows.data();
  Buffer<Key> buckets = tabulate<Key>(executor, count, [=] AGGBENCH_HD(Index i) {
    const unsigned* values = similarity.signature(row[i]) + std::int64_t{band} * kHashesPerBand;
    return Key{values[0]} << 32 | values[1];
  });
  const Buffer<Index> members = gather(row, sort_keys(buckets));

  const Key* bucket = buckets.data();
  const Buffer<Index> pair_offsets = offsets_of(executor, count, [=] AGGBENCH_HD(Index i) {
    Index later = 0;
    while (later < window && i + later + 1 < count && bucket[i + later + 1] == bucket[i]) ++later;
    return later;
  });
  const Index* member = members.data();
  const Index* first_pair = pair_offsets.data();
  return tabulate<Pair>(executor, pair_offsets.read(count), [=] AGGBENCH_HD(Index pair) {
    const Index i = range_of(first_pair, count, pair);
    return Pair{member[i], member[i + 1 + pair - first_pair[i]], kNotComputed};
  });
}

/// The pairs of all bands, with repeats.
Buffer<Pair> candidate_pairs(const Executor& executor, const RowSimilarity& similarity) {
  const CsrView matrix = similarity.matrix;
  const Buffer<Index> rows = indices_where(
      executor, matrix.rows, [=] AGGBENCH_HD(Index row) { return matrix.row_length(row) > 0; });
  const Index window =
      std::clamp(kPairBudget / kHashBands / std::max(static_cast<Index>(rows.size()), 1), 1,
                 kClusterLimit - 1);

  std::vector<Buffer<Pair>> bands;
  std::size_t total = 0;
  for (int band = 0; band < kHashBands && total < kMostPairs; ++band) {
    bands.push_back(pairs_in_band(rows, similarity, band, window));
    total += bands.back().size();
  }
  Buffer<Pair> pairs(executor, total);
  Pair* end = pairs.data();
  for (const Buffer<Pair>& band : bands) {
    executor.copy(end, band.data(), band.bytes());
    end += band.size();
  }
  return pairs;
}

/// A union-find forest in one array: a member holds its parent, and a representative holds minus
/// its cluster's size. The smaller cluster joins the larger, so no path is longer than five.
struct Clusters {
  const Index* links;

  [[nodiscard]] AGGBENCH_HD Index representative(Index row) const {
    while (links[row] >= 0) row = links[row];
    return row;
  }
  [[nodiscard]] AGGBENCH_HD bool represents_open_cluster(Index row) const {
    return links[row] < 0 && -links[row] < kClusterLimit;
  }
};

void merge_in_order(const std::vector<Pair>& pairs, std::vector<Index>& links) {
  const Clusters clusters{links.data()};
  for (const Pair& pair : pairs) {
    Index keeper = pair.lower;
    Index joiner = pair.upper;
    if (!clusters.represents_open_cluster(keeper) || !clusters.represents_open_cluster(joiner)) {
      continue;
    }
    if (-links[keeper] < -links[joiner]) std::swap(keeper, joiner);
    links[keeper] += std::exchange(links[joiner], keeper);
  }
}

/// Moves each pair to its representatives, and keeps one of each that can still merge.
Buffer<Pair> mergeable_pairs(Buffer<Pair> pairs, const Clusters& clusters, Index rows) {
  const Executor executor = pairs.executor();
  const auto count = static_cast<Index>(pairs.size());
  const int row_bits = bits_for(rows);
  Pair* pair = pairs.data();
  Buffer<Key> keys = tabulate<Key>(executor, count, [=] AGGBENCH_HD(Index i) {
    const Index a = clusters.representative(pair[i].lower);
    const Index b = clusters.representative(pair[i].upper);
    if (a != pair[i].lower || b != pair[i].upper) {
      pair[i] = {std::min(a, b), std::max(a, b), kNotComputed};
    }
    const bool can_merge =
        a != b && clusters.represents_open_cluster(a) && clusters.represents_open_cluster(b);
    return can_merge ? Key(pair[i].lower) << row_bits | Key(pair[i].upper) : Key{0};
  });
  const Buffer<Index> origins = sort_keys(keys, 2 * row_bits);
  const Key* key = keys.data();
  const Buffer<Index> kept = indices_where(
      executor, count, [=] AGGBENCH_HD(Index i) { return key[i] != (i == 0 ? 0 : key[i - 1]); });
  return gather<Pair>(pair, gather(origins.data(), kept));
}

Buffer<Pair> most_similar_first(Buffer<Pair> pairs, const RowSimilarity& similarity) {
  Pair* pair = pairs.data();
  Buffer<Key> distances =
      tabulate<Key>(pairs.executor(), static_cast<Index>(pairs.size()), [=] AGGBENCH_HD(Index i) {
        if (pair[i].similarity == kNotComputed) {
          pair[i].similarity = similarity(pair[i].lower, pair[i].upper);
        }
        return Key(kIdentical - pair[i].similarity);
      });
  return gather<Pair>(pair, sort_keys(distances, bits_for(kIdentical)));
}

/// Clusters in the order of their lowest rows, and the members of each in their own order.
Buffer<Index> list_clusters(const Executor& executor, const Clusters& clusters, Index rows) {
  auto distances_from_end = Buffer<Index>::zeros(executor, rows);
  Index* farthest = distances_from_end.data();
  parallel_for(executor, rows, [=] AGGBENCH_HD(Index row) {
    atomic_max(farthest + clusters.representative(row), rows - row);
  });
  Buffer<Key> lowest_rows = tabulate<Key>(executor, rows, [=] AGGBENCH_HD(Index row) {
    return Key(rows - farthest[clusters.representative(row)]);
  });
  return sort_keys(lowest_rows, bits_for(rows));
}

}  // namespace

Buffer<Index> minhash_order(const Executor& executor, const CsrView& matrix) {
  const Buffer<unsigned> signatures = sign_rows(executor, matrix);
  const RowSimilarity similarity{matrix, signatures.data()};

  std::vector<Index> host_links(matrix.rows, -1);
  Buffer<Index> links(executor, host_links);
  const Clusters clusters{links.data()};
  // A pair outlives its turn only if one of its clusters has doubled, so the queue drains.
  Buffer<Pair> queue = candidate_pairs(executor, similarity);
  while (!(queue = mergeable_pairs(std::move(queue), clusters, matrix.rows)).empty()) {
    queue = most_similar_first(std::move(queue), similarity);
    merge_in_order(to_host(executor, queue.data(), ceil_div(queue.size(), kQueueParts)),
                   host_links);
    executor.copy(links.data(), host_links.data(), links.bytes());
  }
  return list_clusters(executor, clusters, matrix.rows);
}

}  // namespace aggbench
