#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/core/strategy.h"
#include "kernels/transforms/segments.h"

// The plan, parameters and tuning that the kernels of segment_walk.cuh share.

namespace aggbench {

inline constexpr int kSegmentThreads = 256;

/// A lane of the smallest team holds each round's segment.
inline constexpr int kMostRounds = 8;

struct SegmentTasks {
  const Index* columns;
  const Segment* segments;
  Index count;
  int lanes;
  int rounds;  ///< The segments of each team.
  /// In one round a block takes a run of the segments, one for each team. The runs of the next
  /// block and of the next round are so many runs on.
  Index block_stride;
  Index round_stride;
};

class ScheduledSegments {
 public:
  /// `order` lists the rows of the problem's matrix, and a row of features has `row_vectors`.
  ScheduledSegments(const Problem& problem, Parameters& parameters, const Buffer<Index>& order,
                    Index row_vectors);

  [[nodiscard]] const SegmentTasks& tasks() const { return tasks_; }
  [[nodiscard]] const Buffer<MergeSlot>& slots() const { return segments_.slots; }
  [[nodiscard]] Index blocks() const {
    return ceil_div(tasks_.count, tasks_.rounds * kSegmentThreads / tasks_.lanes);
  }

 private:
  Segments segments_;
  SegmentTasks tasks_{};
};

std::vector<ParameterSpec> segment_parameters();
/// With those of a kernel on a SliceGrid.
std::vector<ParameterSpec> sliced_segment_parameters();

/// Plans a kernel for the rows in `order`.
using PlanInOrder = std::function<std::unique_ptr<Plan>(Parameters&, const Buffer<Index>& order)>;

/// The plan whose segment_parameters() measure fastest, on tensors of these numbers of elements.
/// Those that `parameters` sets stay as they are, and if it sets them all nothing is timed. The
/// kernel's `own` alternatives follow those of the schedule and the teams.
std::unique_ptr<Plan> tune_segments(const Problem& problem, Parameters& parameters,
                                    const std::vector<std::int64_t>& input_elements,
                                    const std::vector<std::int64_t>& output_elements,
                                    const PlanInOrder& plan, const Alternatives& own = {});

}  // namespace aggbench
