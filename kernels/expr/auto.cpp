// `auto` of expr: as few walks over the edges as the program allows, which is one for a softmax.
//
// Mapping    See device/stage_kernels.cuh. The segments, their community schedule and their tuning
//            are those of the hand-written attention kernels, and all settings are run-time ones.
// Memory     Scatters are recomputed. Only wide dots and outputs have a value for each edge.
// Numerics   fp32 in a fixed order; repeatable bit for bit.

#include <algorithm>

#include "kernels/device/scheduled_segments.h"
#include "kernels/expr/stage_source.h"
#include "kernels/expr/step_plan.h"
#include "kernels/expr/strategies.h"

namespace aggbench::expr {
namespace {

static_assert(sizeof(RowSegment) == sizeof(Segment) && sizeof(SlotGroup) == sizeof(MergeSlot));
static_assert(kStageThreads == kSegmentThreads);

class StagePlan final : public StepPlan {
 public:
  StagePlan(const Problem& problem, Parameters& parameters, const Buffer<Index>& order)
      : StepPlan(problem, Scatters::recomputed),
        stages_(stages_of(dataflow())),
        source_(stage_source(dataflow(), stages_, problem.width)),
        segments_(problem, parameters, order, most_row_vectors()),
        together_(parameters.resolve("together", 1)) {
    for (const Stage& stage : stages_) {
      for (const int member : stage.members) {
        const Operator& op = dataflow()[member];
        if (dataflow().is_needed_outside(stage.members, op)) store_result_of(op);
      }
      add_stage(stage);
    }
  }

 private:
  [[nodiscard]] Index row_vectors_of(const Stage& stage) const {
    return features_of(stage.width, problem().width) / vector_size(stage, problem().width);
  }

  [[nodiscard]] bool walks_edges(const Stage& stage) const {
    return std::ranges::any_of(
        stage.members, [&](int member) { return dataflow().reads_edges(dataflow()[member]); });
  }

  [[nodiscard]] Index most_row_vectors() const {
    Index most = 1;
    for (const Stage& stage : stages_) {
      if (walks_edges(stage)) most = std::max(most, row_vectors_of(stage));
    }
    return most;
  }

  void add_stage(const Stage& stage) {
    const Operator& first = dataflow()[stage.members.front()];
    if (first.kind == Kind::linear) return add_linear(first);

    const SegmentTasks& tasks = segments_.tasks();
    const int slices = first.kind == Kind::dot ? 1 : ceil_div(row_vectors_of(stage), tasks.lanes);
    StageWork work{.segment_count = problem().matrix.rows,
                   .lanes = tasks.lanes,
                   .rounds = 1,
                   .slices = slices,
                   .together = slices};
    if (walks_edges(stage)) {
      work.segments = reinterpret_cast<const RowSegment*>(tasks.segments);
      work.segment_count = tasks.count;
      work.rounds = tasks.rounds;
      work.together = std::min(together_, slices);
      if (first.kind != Kind::dot) add_merge_scratch(stage, work);
    }
    const Index blocks = ceil_div(work.segment_count, work.rounds * kStageThreads / work.lanes);
    add_launch(source_, stage_kernel_name(stage),
               dim3(blocks * work.together, ceil_div(slices, work.together)), kStageThreads, work);
  }

  void add_merge_scratch(const Stage& stage, StageWork& work) {
    const Executor& executor = problem().executor;
    const std::size_t slots = segments_.slots().size() * work.slices;
    const std::size_t floats = floats_of_totals(dataflow(), stage, problem().width);
    work.slot_count = static_cast<int>(segments_.slots().size());
    work.slots = reinterpret_cast<const SlotGroup*>(segments_.slots().data());
    work.partial_totals =
        partial_totals_.emplace_back(executor, slots * work.lanes * floats).data();
    work.arrivals = arrivals_.emplace_back(Buffer<unsigned>::zeros(executor, slots)).data();
  }

  std::vector<Stage> stages_;
  std::string source_;
  ScheduledSegments segments_;
  int together_;
  std::vector<Buffer<float>> partial_totals_;
  std::vector<Buffer<unsigned>> arrivals_;
};

std::unique_ptr<Plan> plan_auto(const Problem& problem, Parameters& parameters) {
  const auto& details = problem.details_as<Details>();
  // Compiling must not use up the tuner's time.
  const Dataflow dataflow(details.program, Scatters::recomputed);
  const std::vector<Stage> stages = stages_of(dataflow);
  const auto generated = std::ranges::find_if(stages, [&](const Stage& stage) {
    return dataflow[stage.members.front()].kind != Kind::linear;
  });
  if (generated != stages.end()) {
    details.load_kernel(stage_source(dataflow, stages, problem.width),
                        stage_kernel_name(*generated));
  }
  return tune_segments(problem, parameters, details.input_elements, details.output_elements,
                       [&](Parameters& settings, const Buffer<Index>& order) {
                         return std::make_unique<StagePlan>(problem, settings, order);
                       });
}

}  // namespace

Strategy auto_strategy() {
  return {.name = "auto",
          .summary = "generated teams of lanes that recompute scatters, on the community schedule",
          .op = "expr",
          .plan = plan_auto,
          .parameters = sliced_segment_parameters(),
          .precisions = {Precision::fp32},
          .is_repeatable = true};
}

}  // namespace aggbench::expr
