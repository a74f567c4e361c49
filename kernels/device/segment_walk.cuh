#pragma once

#include "kernels/device/chained_launch.cuh"
#include "kernels/device/dot.cuh"
#include "kernels/device/scheduled_segments.h"
#include "kernels/device/slice_grid.cuh"
#include "kernels/device/split_merge.cuh"

// The mapping of packed rows, on the community schedule and for any reduction over a row: a team of
// lanes walks one segment, each lane with one vector of the features.

namespace aggbench {

/// The `own` values of `Count` lanes, from the block's thread `first` on. The whole warp must call
/// it. It takes half as much of the pipe that the gather's loads need as shuffles would.
template <int Count, class T>
__device__ Vector<T, Count> values_of_lanes(T own, unsigned first) {
  __shared__ __align__(32) T cells[kSegmentThreads];
  __syncwarp();
  cells[threadIdx.x] = own;
  __syncwarp();
  return *reinterpret_cast<const Vector<T, Count>*>(cells + first);
}

/// Consecutive nonzeros of a segment. Past its end the sources are -1.
template <int Size>
struct EdgeBatch {
  Index first_edge;
  Index edges_left;  ///< In the segment, from the first on.
  Vector<Index, Size> sources;
};

__device__ inline Index column_at(const Index* columns, const Segment& segment, Index position) {
  return position < segment.length ? __ldg(columns + segment.begin + position) : -1;
}

/// A team's work on one segment.
struct SegmentWalk {
  Team team;
  Segment segment;
  const Index* columns;
  Index first_column;  ///< The one at this lane's place in the team.

  /// Calls `visit(batch)` for each EdgeBatch. The whole warp must call it.
  template <int Batch, class Visit>
  __device__ void for_each_batch(Visit visit) const {
    const Index longest = __reduce_max_sync(kFullWarp, segment.length);
    Index column = first_column;
    Index next_column = -1;
#pragma unroll 1
    for (Index done = 0; done < longest; done += Batch) {
      const int first = done & (team.size - 1);
      if (first == 0 && done > 0) column = next_column;
      const EdgeBatch<Batch> batch{segment.begin + done, segment.length - done,
                                   values_of_lanes<Batch>(column, threadIdx.x - team.lane + first)};
      if (first == 0) next_column = column_at(columns, segment, done + team.size + team.lane);
      visit(batch);
    }
  }
};

/// Calls `visit(walk)` for each segment that falls to this team in the block `block`. The whole
/// warp calls it together, so a team with nothing left gets a segment of row -1.
///
/// A short row is a chain of three loads: its segment, its columns and their features. So a team
/// reads all its segments at once, and the first columns of each while it walks the one before.
template <class Visit>
__device__ void for_each_segment(const SegmentTasks& tasks, Index block, Visit visit) {
  __shared__ Segment staged[kSegmentThreads];
  const Team team(tasks.lanes);
  const int lanes_log2 = __ffs(team.size) - 1;
  const int teams = kSegmentThreads >> lanes_log2;
  const int rounds = tasks.rounds;
  const auto segment_of = [&](int round) {
    const Index task = (block * tasks.block_stride + round * tasks.round_stride) * teams +
                       static_cast<Index>(threadIdx.x >> lanes_log2);
    return round < rounds && task < tasks.count ? load_constant(tasks.segments + task)
                                                : no_segment();
  };
  Segment segment = segment_of(0);
  if (rounds > 1) staged[threadIdx.x] = segment_of(team.lane);
  __syncwarp();

  Index first_column = column_at(tasks.columns, segment, team.lane);
  wait_for_earlier_kernels();
#pragma unroll 1
  for (int round = 1;; ++round) {
    const SegmentWalk walk{team, segment, tasks.columns, first_column};
    const Segment* next = staged + (threadIdx.x - team.lane + round);
    if (round < rounds) first_column = column_at(tasks.columns, *next, team.lane);
    visit(walk);
    if (round >= rounds) return;
    segment = *next;
  }
}

/// One lane's place in a reduction.
struct LanePlace {
  Team team;
  Index row;
  int slice;
  Index vector;      ///< Lanes past the row's last vector repeat it.
  bool owns_vector;  ///< False in those.
};

struct ReductionWork {
  SegmentTasks tasks;
  SplitMerge split;
  Index row_vectors;
  SliceGrid grid;
};

/// A `Reduction` is made from its `Arguments` and a LanePlace, and has:
///
///     State                      what a lane holds of a row: State{} is empty, join(State&, State)
///                                merges two, and its size is a multiple of 16 bytes or under 16
///     kBatch                     the sources that a lane requests at once, a power of two to 8
///     kBlocksPerSm               which sets its registers
///     add(state, batch)          for each EdgeBatch
///     close(state)               ends a segment; the whole warp calls it
///     finish(state)              stores a whole row; all lanes of its team call it
template <class Reduction>
__global__ void __launch_bounds__(kSegmentThreads, Reduction::kBlocksPerSm)
    reduce_rows_kernel(const __grid_constant__ ReductionWork work,
                       const __grid_constant__ typename Reduction::Arguments arguments) {
  const BlockPlace block = work.grid.place();
  if (block.slice >= work.grid.slices) return;
  for_each_segment(work.tasks, block.task, [&](const SegmentWalk& walk) {
    const Team& team = walk.team;
    const Segment& segment = walk.segment;
    if (segment.slot != kNoSlot && team.lane == 0) work.split.prefetch(segment.slot, block.slice);
    const Index vector = block.slice * team.size + team.lane;
    const LanePlace place{team, max(segment.row, 0), block.slice, min(vector, work.row_vectors - 1),
                          vector < work.row_vectors};
    const Reduction reduction(arguments, place);
    typename Reduction::State state{};
    walk.for_each_batch<Reduction::kBatch>([&](const auto& batch) { reduction.add(state, batch); });
    reduction.close(state);
    if (segment.row >= 0 && work.split.merge(team, segment.slot, block.slice, place.vector,
                                             place.owns_vector, work.row_vectors, state)) {
      reduction.finish(state);
    }
    __syncwarp();
  });
}

/// The plan of one launch that reduces every row of a matrix.
template <class Reduction>
class RowReducer {
 public:
  /// `order` lists the rows of the problem's matrix, each of which has `row_vectors`.
  RowReducer(const Problem& problem, Parameters& parameters, const Buffer<Index>& order,
             Index row_vectors)
      : segments_(problem, parameters, order, row_vectors),
        row_vectors_(row_vectors),
        grid_(ceil_div(row_vectors, lanes()), parameters.resolve("together", 1)),
        scratch_(problem.executor, segments_.slots(), row_vectors * kStateFloats, grid_.slices) {}

  [[nodiscard]] int lanes() const { return segments_.tasks().lanes; }
  [[nodiscard]] int slices() const { return grid_.slices; }

  void run(const typename Reduction::Arguments& arguments, cudaStream_t stream) const {
    if (segments_.blocks() == 0) return;
    launch_chained(
        reduce_rows_kernel<Reduction>, {grid_.blocks(segments_.blocks()), kSegmentThreads}, stream,
        ReductionWork{segments_.tasks(), scratch_.view(), row_vectors_, grid_}, arguments);
  }

 private:
  static constexpr Index kStateFloats = sizeof(typename Reduction::State) / sizeof(float);

  ScheduledSegments segments_;
  Index row_vectors_;
  SliceGrid grid_;
  SplitMergeScratch scratch_;
};

/// Calls `visit(V{})` with the widest vector of floats that divides `features`.
template <class Visit>
decltype(auto) with_float_vector(Index features, Visit visit) {
  return features % 4 == 0 ? visit(Vector<float, 4>{}) : visit(Vector<float, 1>{});
}

/// Two vectors of a lane, one 128-byte line apart, for rows of whole pairs of lines. What a kernel
/// does once for each edge or row is then spread over twice the features.
struct alignas(16) LinePair {
  static constexpr int kSize = 8;
  using Half = Vector<float, kSize / 2>;
  static constexpr int kLineLanes = 128 / sizeof(Half);
  static constexpr Index kRunFeatures = kSize * kLineLanes;

  float at[kSize];
};

__device__ inline LinePair load_constant(const LinePair* address) {
  const auto* first = reinterpret_cast<const LinePair::Half*>(address);
  const LinePair::Half halves[] = {load_constant(first),
                                   load_constant(first + LinePair::kLineLanes)};
  return detail::copy_bits<LinePair>(halves);
}

__device__ inline void store_result(LinePair* address, const LinePair& result) {
  auto* first = reinterpret_cast<LinePair::Half*>(address);
  const auto halves = detail::copy_bits<Vector<LinePair::Half, 2>>(result);
  store_result(first, halves.at[0]);
  store_result(first + LinePair::kLineLanes, halves.at[1]);
}

/// Where the `i`th feature of the `index`th V of a row or a matrix is.
template <class V, class Count>
__device__ Count feature_of(Count index, int i = 0) {
  if constexpr (std::is_same_v<const V, const LinePair>) {
    constexpr int kHalf = LinePair::Half::kSize;
    const auto lane = static_cast<int>(index & (LinePair::kLineLanes - 1));
    return index * V::kSize + (i / kHalf * LinePair::kLineLanes - lane) * kHalf + i % kHalf;
  } else {
    return index * V::kSize + i;
  }
}

template <class V, class Float>
__device__ V* vector_at(Float* matrix, std::int64_t index) {
  return reinterpret_cast<V*>(matrix + feature_of<V>(index));
}

/// The lane's vector of a source's row, or zeros past the end of a segment.
template <class V>
__device__ V load_source(const FeatureColumn<V>& x, Index source) {
  const V* address = x.at(source);
  return source >= 0 ? load_constant(address) : V{};
}

}  // namespace aggbench
