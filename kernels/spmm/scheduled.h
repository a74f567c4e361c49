#pragma once

#include <map>
#include <memory>

#include "kernels/core/strategy.h"
#include "kernels/transforms/panels.h"
#include "kernels/transforms/tall_panels.h"

// The kernels that work on a schedule of the rows, each as a strategy of its own. X and Y stay in
// the caller's order.

namespace aggbench {

Strategy row_streams_strategy();
Strategy tensor_panels_strategy();
Strategy warpgroup_panels_strategy();

/// Makes plans of one problem, and finds its communities and panels only once for them all.
class ScheduledPlanner {
 public:
  explicit ScheduledPlanner(const Problem& problem) : problem_(problem) {}

  /// What chooses the schedule.
  static ParameterSpec parameter() {
    return {.name = "community",
            .help = "1 to schedule rows by community (the default), 0 as given",
            .choices = {0, 1}};
  }

  std::unique_ptr<Plan> row_streams(Parameters& parameters);
  /// For these, the problem must have factors.
  std::unique_ptr<Plan> tensor_panels(Parameters& parameters);
  std::unique_ptr<Plan> warpgroup_panels(Parameters& parameters);

  /// The rows and the panels under the schedule that `parameters` choose.
  const Buffer<Index>& order(Parameters& parameters) { return schedule(parameters).order; }
  const std::shared_ptr<const Panels>& panels(Parameters& parameters);
  const std::shared_ptr<const TallPanels>& tall_panels(Parameters& parameters);

 private:
  struct Schedule {
    Buffer<Index> order;
    std::shared_ptr<const Panels> panels;
    std::map<int, std::shared_ptr<const TallPanels>> tall_panels;  ///< By `uses`.
  };

  Schedule& schedule(Parameters& parameters);

  Problem problem_;
  std::map<bool, Schedule> schedules_;  ///< By whether it follows communities.
};

}  // namespace aggbench
