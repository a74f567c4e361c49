#include "harness/sweep/graph_bench.h"

#include <algorithm>

#include "harness/verify/stream_check.h"
#include "harness/verify/workbench.h"
#include "kernels/core/errors.h"
#include "kernels/core/stopwatch.h"
#include "profiles/nvtx.h"

namespace aggbench {
namespace {

/// A first plan also pays for loading kernels and mapping memory, which a program does once. A
/// plan quick enough for that to matter is made again, and the second one is reported.
constexpr double kReplanUnderMs = 400;

std::unique_ptr<Plan> plan_and_record(const Variant& variant, const Problem& problem,
                                      CaseResult& result) {
  const NvtxRange range("plan");
  result.parameters = variant.parameters;
  const MemoryMeter meter(problem.executor);
  const Stopwatch stopwatch(problem.executor);
  auto plan = make_plan(variant.strategy, problem, result.parameters);
  result.plan_ms = stopwatch.elapsed_ms();
  result.plan_bytes = meter.live_bytes();
  result.peak_bytes = meter.peak_bytes();
  return plan;
}

bool passes_check(const Case& checked, Workbench& workbench, Plan& plan, std::string_view when,
                  CaseResult& result) {
  const Verdict verdict = workbench.verify(plan);
  result.error = std::max(result.error.value_or(0), verdict.error);
  if (verdict.fault && rounds_partial_sums(checked.variant->strategy, checked.setting.precision)) {
    result.status = Status::unsupported;
    result.reason = "its 16-bit partial sums exceed the error bound on this graph";
  } else if (verdict.fault) {
    result.status = Status::wrong;
    result.reason = concat(when, ", ", *verdict.fault);
  }
  return !verdict.fault;
}

CaseResult failure(Status status, std::string reason) {
  return {.status = status, .reason = std::move(reason)};
}

}  // namespace

Station::Station(std::optional<int> gpu) {
  if (gpu) {
    AGGBENCH_CUDA(cudaSetDevice(*gpu));
    stream_.emplace();
  }
  sampler_ = gpu ? make_gpu_sampler(executor()) : make_host_sampler();
}

GraphBench::GraphBench(Csr graph, const BenchOptions& options)
    : graph_(std::move(graph)), options_(options) {}

Station& GraphBench::station_of(const Case& placed) {
  const bool on_gpu = placed.variant->strategy.on_gpu && options_.gpu;
  return stations_.try_emplace(on_gpu, on_gpu ? options_.gpu : std::nullopt).first->second;
}

Problem GraphBench::problem_of(const Case& posed) {
  const Executor executor = station_of(posed).executor();
  const Setting& setting = posed.setting;
  const std::tuple key(executor.on_device(), setting.order, setting.weights);
  if (!prepared_ || prepared_->key != key || prepared_->is_suspect) {
    prepared_.reset();
    CsrBuffers graph = CsrBuffers::from_host(executor, graph_);
    if (setting.order != Order::given) {
      graph = relabel(graph.view(), rows_in_order(executor, graph.view(), setting.order));
    }
    prepared_ = Prepared{key, WeightedGraph(executor, graph.view(), setting.weights)};
  }
  return prepared_->graph.problem(setting.width, setting.precision);
}

bool GraphBench::checks_conduct_of(const Case& checked) const {
  return options_.checks_conduct && !checked.variant->strategy.is_baseline;
}

template <class Steps>
CaseResult GraphBench::attempt(const Case& attempted, Steps steps) {
  try {
    const Operation& operation = *attempted.op->operation;
    const Problem problem = operation.pose(problem_of(attempted));
    if (const auto reason = why_unsupported(attempted.variant->strategy, problem)) {
      return failure(Status::unsupported, *reason);
    }
    const bool is_watched = checks_conduct_of(attempted);
    Workbench workbench(operation, problem, is_watched);
    prepared_->is_suspect = is_watched;
    CaseResult result = steps(problem, workbench);
    if (result.status == Status::ok) prepared_->is_suspect = false;
    return result;
  } catch (const InputError& error) {
    return failure(Status::unsupported, error.what());
  } catch (const OutOfMemory& error) {
    return failure(Status::out_of_memory, error.what());
  } catch (const std::bad_alloc&) {
    return failure(Status::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return failure(Status::crashed, error.what());
  }
}

CaseResult GraphBench::measure(const Case& measured) {
  return attempt(measured, [&](const Problem& problem, Workbench& workbench) {
    CaseResult result;
    auto plan = plan_and_record(*measured.variant, problem, result);
    if (result.plan_ms < kReplanUnderMs) {
      plan.reset();
      plan = plan_and_record(*measured.variant, problem, result);
    }
    if (checks_conduct_of(measured) && measured.variant->strategy.on_gpu) {
      if (const auto reason = why_off_stream(workbench, *plan, problem.executor.stream())) {
        return failure(Status::wrong, *reason);
      }
    }
    if (!passes_check(measured, workbench, *plan, "before timing", result)) return result;

    const NvtxRange range("run");
    Sampler& sampler = station_of(measured).sampler();
    const Cache cache = measured.setting.cache;
    const Work work = [&] { plan->run(workbench.operands(), problem.executor.stream()); };
    Timing timing = time_work(sampler, work, cache, options_.timing);
    if (!passes_check(measured, workbench, *plan, "after timing", result)) return result;
    result.timing = std::move(timing);

    if (problem.executor.on_device() == options_.gpu.has_value()) {
      const double bytes = measured.op->operation->floor_bytes(problem);
      result.floor_us = options_.ceilings.launch_us.value_or(0) +
                        1e6 * bytes / options_.ceilings.copy_bytes_per_s;
    }
    result.work = plan->work_counts(workbench.operands());
    if (!problem.executor.on_device()) {
      for (const std::string& name : measured.counters) {
        result.counters.missing[name] = "counters come from a GPU, and this case ran on the CPU";
      }
    } else if (!measured.counters.empty()) {
      auto& collector = collectors_.try_emplace(measured.counters, measured.counters).first->second;
      result.counters =
          collector.collect(problem.executor.stream(), [&] { sampler.prepare(work, cache); }, work);
    }
    return result;
  });
}

CaseResult GraphBench::launch_once(const Case& launched) {
  return attempt(launched, [&](const Problem& problem, Workbench& workbench) {
    CaseResult result;
    const auto plan = plan_and_record(*launched.variant, problem, result);
    if (passes_check(launched, workbench, *plan, "before the launch", result)) {
      const NvtxRange range("run");
      plan->run(workbench.operands(), problem.executor.stream());
      problem.executor.synchronize();
    }
    return result;
  });
}

}  // namespace aggbench
