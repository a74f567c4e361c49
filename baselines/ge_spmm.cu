// GE-SpMM: a warp for each row and feature slice, on plain CSR with no preprocessing.
//
// Mapping    A warp caches 32 nonzeros at a time in shared memory by one coalesced read, and every
//            lane walks them. A lane sums `merge` features 32 apart, so that one cached nonzero
//            serves that many loads. Under width 32, a thread sums one feature of a row, uncached.
// Wins when  Rows are of similar length and there is no time to plan.
// Loses when A hub keeps one warp busy after the rest of the grid has drained.
// Numerics   fp32 accumulation in CSR order; repeatable bit for bit. Empty rows give 0.
// Source     Huang et al., SC 2020.

#include "baselines/ge_spmm.h"
#include "kernels/core/work_counts.h"
#include "kernels/device/feature_sums.cuh"
#include "kernels/transforms/row_lengths.cuh"

namespace aggbench {
namespace {

constexpr int kNarrowBlockThreads = 128;
constexpr int kMostRowsPerBlock = 8;

template <class T>
__global__ void __launch_bounds__(kNarrowBlockThreads, 12)
    ge_spmm_narrow_kernel(const CsrView matrix, const FeatureTeams teams, const T* __restrict__ x,
                          T* __restrict__ y) {
  const Index row = static_cast<Index>(blockIdx.x) * teams.count + teams.team();
  if (row >= matrix.rows) return;
  const Index end = __ldg(matrix.offsets + row + 1);
  FeatureSums<T, 1> sums(x, teams.width, teams.member(), /*stride=*/0);
  sums.add_range(__ldg(matrix.offsets + row), end, /*step=*/1,
                 [&](Index position) { return load_neighbour(matrix, position, end); });
  sums.store(y, row);
}

/// A block is a warp wide and has one warp for each of its rows. The bounds leave room for every
/// load in flight; unbounded, ptxas keeps to 32 registers.
template <class T, int Merge>
__global__ void __launch_bounds__(kMostRowsPerBlock* kWarpSize, Merge == 1 ? 6 : 4)
    ge_spmm_cached_kernel(const CsrView matrix, const Index width, const T* __restrict__ x,
                          T* __restrict__ y) {
  __shared__ Neighbour caches[kMostRowsPerBlock][kWarpSize];
  const auto row = static_cast<Index>(blockIdx.x * blockDim.y + threadIdx.y);
  if (row >= matrix.rows) return;
  const auto lane = static_cast<int>(threadIdx.x);
  Neighbour* cached = caches[threadIdx.y];

  const Index begin = __ldg(matrix.offsets + row);
  const Index end = __ldg(matrix.offsets + row + 1);
  const Index first_feature = static_cast<Index>(blockIdx.y) * Merge * kWarpSize + lane;
  FeatureSums<T, Merge> sums(x, width, first_feature, kWarpSize);
  Neighbour next = load_neighbour(matrix, begin + lane, end);
  for (Index batch = begin; batch < end; batch += kWarpSize) {
    cached[lane] = next;
    __syncwarp();
    next = load_neighbour(matrix, batch + kWarpSize + lane, end);
    sums.add_range(0, min(end - batch, kWarpSize), /*step=*/1, [=](Index i) { return cached[i]; });
    __syncwarp();
  }
  sums.store(y, row);
}

bool is_narrow(const Problem& problem) { return problem.width < kWarpSize; }

class GeSpmm final : public SpmmPlan {
 public:
  GeSpmm(const Problem& problem, Parameters& parameters) : problem_(problem) {
    if (is_narrow(problem)) return;
    const bool fills_two_warps = problem.width >= 2 * kWarpSize;
    merge_ = parameters.resolve("merge", fills_two_warps ? 2 : 1);
    rows_per_block_ = parameters.resolve("rows", fills_two_warps ? 8 : 4);
  }

  void multiply(const void* x, void* y, cudaStream_t stream) override {
    if (problem_.matrix.rows == 0) return;
    with_element_type(problem_.precision, [&]<class T>(T) {
      launch(static_cast<const T*>(x), static_cast<T*>(y), stream);
    });
    check_launch("ge_spmm_kernel");
  }

  WorkCounts work_counts(const Operands& /*operands*/) override {
    return task_balance(row_lengths(problem_.executor, problem_.matrix));
  }

 private:
  template <class T>
  void launch(const T* x, T* y, cudaStream_t stream) const {
    const CsrView& matrix = problem_.matrix;
    if (is_narrow(problem_)) {
      const FeatureTeams teams(kNarrowBlockThreads, problem_.width);
      const Index blocks = ceil_div(matrix.rows, teams.count);
      ge_spmm_narrow_kernel<<<blocks, teams.count * teams.size, 0, stream>>>(matrix, teams, x, y);
      return;
    }
    auto* kernel = ge_spmm_cached_kernel<T, 1>;
    if (merge_ == 2) kernel = ge_spmm_cached_kernel<T, 2>;
    if (merge_ == 4) kernel = ge_spmm_cached_kernel<T, 4>;
    if (merge_ == 8) kernel = ge_spmm_cached_kernel<T, 8>;
    const dim3 grid(ceil_div(matrix.rows, rows_per_block_),
                    ceil_div(problem_.width, merge_ * kWarpSize));
    kernel<<<grid, dim3(kWarpSize, rows_per_block_), 0, stream>>>(matrix, problem_.width, x, y);
  }

  Problem problem_;
  int merge_ = 1;
  int rows_per_block_ = 1;
};

std::vector<Parameters> ge_spmm_candidates(const Problem& problem) {
  std::vector<Parameters> settings;
  for (const int merge : {1, 2, 4, 8}) {
    if (is_narrow(problem) || merge / 2 * kWarpSize >= problem.width) break;
    for (const int rows : {2, 4, 8}) settings.push_back({{"merge", merge}, {"rows", rows}});
  }
  return settings;
}

}  // namespace

Strategy ge_spmm_strategy() {
  return {.name = "ge-spmm",
          .summary = "a warp for each row, with cached nonzeros and several features a lane",
          .plan = construct_plan<GeSpmm>,
          .parameters = {{.name = "merge",
                          .help = "features of a lane, from width 32 (default: 1; 2 from width 64)",
                          .choices = {1, 2, 4, 8}},
                         {.name = "rows",
                          .help = "rows of a block, from width 32 (default: 4; 8 from width 64)",
                          .min = 1,
                          .max = kMostRowsPerBlock}},
          .candidates = ge_spmm_candidates,
          .is_repeatable = true};
}

}  // namespace aggbench
