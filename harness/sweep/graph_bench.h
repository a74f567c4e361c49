#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/sweep/case_result.h"
#include "harness/sweep/sweep.h"
#include "profiles/ceilings.h"

namespace aggbench {

struct BenchOptions {
  std::optional<int> gpu;  ///< The GPU's ordinal, or nothing to use the CPU alone.
  Ceilings ceilings{};     ///< Of the GPU if there is one, else of the CPU.
  TimingOptions timing;
  /// Whether plans other than baselines must also write only to their outputs, and on a GPU stay
  /// on their stream, which costs two more verifications.
  bool checks_conduct = false;
};

/// An executor and its sampler: the host's, or those of a new stream on a GPU.
class Station {
 public:
  explicit Station(std::optional<int> gpu);

  [[nodiscard]] Executor executor() const {
    return stream_ ? stream_->executor() : Executor::host();
  }
  [[nodiscard]] Sampler& sampler() { return *sampler_; }

 private:
  std::optional<Stream> stream_;
  std::unique_ptr<Sampler> sampler_;
};

/// Measures the cases of one graph.
class GraphBench {
 public:
  GraphBench(Csr graph, const BenchOptions& options);

  /// Plans, verifies, times, verifies again and counts. Failures come back as the result's status;
  /// after `crashed`, the process must not use the GPU again.
  CaseResult measure(const Case& measured);

  /// Plans the case and runs it once, for a profiler to look at.
  CaseResult launch_once(const Case& launched);

 private:
  [[nodiscard]] bool checks_conduct_of(const Case& checked) const;
  template <class Steps>
  CaseResult attempt(const Case& attempted, Steps steps);
  Station& station_of(const Case& placed);
  Problem problem_of(const Case& posed);

  /// The last graph that a case needed, which the next ones mostly need too.
  struct Prepared {
    std::tuple<bool, Order, Weights> key;
    WeightedGraph graph;
    bool is_suspect = false;  ///< A plan that failed may have written to it.
  };

  Csr graph_;
  BenchOptions options_;
  std::map<bool, Station> stations_;  ///< By whether it is the GPU's.
  std::optional<Prepared> prepared_;
  std::map<std::vector<std::string>, CounterCollector> collectors_;
};

}  // namespace aggbench
