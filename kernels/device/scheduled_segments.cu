#include <algorithm>
#include <bit>

#include "kernels/device/scheduled_segments.h"
#include "kernels/device/slice_grid.cuh"
#include "kernels/spmm/packed_rows.h"
#include "kernels/spmm/scheduled.h"
#include "kernels/tuning/trials.h"

namespace aggbench {
namespace {

Alternatives alternatives_to(Parameters start, Index width) {
  const int segment = start.resolve("segment", 0);
  const Index row_vectors = width / 4 / start.resolve("vectors", 1);
  std::vector<Parameters> teams;
  for (int lanes = 8; lanes <= 32 && lanes < 2 * row_vectors; lanes *= 2) {
    teams.push_back({{"lanes", lanes}});
  }
  const int slices = start.contains("together") ? ceil_div(row_vectors, 8) : 1;
  return {{{{"rounds", 3}}, {{"window", 4096}}, {{"window", 256}, {"rounds", kMostRounds}}},
          teams,
          {{{"rounds", 1}}, {{"rounds", 2}}, {{"rounds", 4}}, {{"rounds", kMostRounds}}},
          {{{"segment", std::max(segment / 2, 8)}}, {{"segment", std::min(segment * 2, 2048)}}},
          SliceGrid::alternatives(slices),
          {{{"community", 0}}}};
}

}  // namespace

ScheduledSegments::ScheduledSegments(const Problem& problem, Parameters& parameters,
                                     const Buffer<Index>& order, Index row_vectors) {
  const int lanes = parameters.resolve(
      "lanes", std::clamp(static_cast<int>(std::bit_ceil<unsigned>(row_vectors)), 8, 16));
  // Only the default needs a GPU.
  if (!parameters.contains("segment")) {
    parameters.set("segment",
                   default_segment_length(problem.matrix.nnz, lanes, ceil_div(row_vectors, lanes)));
  }
  const int length = parameters.resolve("segment", 0);
  const int window = parameters.resolve("window", 0);
  segments_ = cut_scheduled_rows(problem.matrix, order, length, window);
  tasks_ = {.columns = problem.matrix.columns,
            .segments = segments_.segments.data(),
            .count = static_cast<Index>(segments_.segments.size()),
            .lanes = lanes,
            .rounds = parameters.resolve("rounds", 1)};
  // Neighbouring runs share sources in a window. Without one, they would give a block only long
  // rows.
  tasks_.block_stride = window == 0 ? 1 : tasks_.rounds;
  tasks_.round_stride = window == 0 ? blocks() : 1;
}

std::vector<ParameterSpec> segment_parameters() {
  return {{.name = "once",
           .help = "1 for a graph that is used once: no search (default 0)",
           .choices = {0, 1}},
          {.name = "lanes", .help = "lanes of a team", .choices = {8, 16, 32}},
          {.name = "segment", .help = "most nonzeros of a segment", .min = 8, .max = 2048},
          {.name = "window",
           .help = "segments that are sorted by length together, or 0 for all",
           .min = 0},
          {.name = "rounds", .help = "segments of a team", .max = kMostRounds},
          ScheduledPlanner::parameter()};
}

std::vector<ParameterSpec> sliced_segment_parameters() {
  std::vector<ParameterSpec> specs = segment_parameters();
  specs.push_back(SliceGrid::parameter());
  return specs;
}

std::unique_ptr<Plan> tune_segments(const Problem& problem, Parameters& parameters,
                                    const std::vector<std::int64_t>& input_elements,
                                    const std::vector<std::int64_t>& output_elements,
                                    const PlanInOrder& plan, const Alternatives& own) {
  ScheduledPlanner planner(problem);
  const auto make = [&](Parameters& settings) { return plan(settings, planner.order(settings)); };
  if (parameters.resolve("once", 0) != 0) {
    parameters.resolve("community", 0);
    return make(parameters);
  }
  const auto is_set = [&](const ParameterSpec& spec) { return parameters.contains(spec.name); };
  if (std::ranges::all_of(segment_parameters(), is_set)) return make(parameters);

  TrialSearch search(problem.executor, PlanTimer(problem, input_elements, output_elements),
                     parameters, make);
  const Trial first = search.try_out({});
  if (search.has_plan()) {
    Alternatives alternatives = alternatives_to(first.parameters, problem.width);
    alternatives.insert(alternatives.begin() + 2, own.begin(), own.end());
    search.tune(first, alternatives);
  }
  return search.take_best(parameters);
}

}  // namespace aggbench
