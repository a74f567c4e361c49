#pragma once

#include <bit>

#include "kernels/core/parallel.cuh"
#include "kernels/device/chained_launch.cuh"

// A loop whose items are each shared by a few lanes on a GPU, and done by one thread on the host.

/// Unrolls the loop that follows on a GPU. The host's compiler does not know the pragma.
#ifdef __CUDA_ARCH__
#define AGGBENCH_PRAGMA(text) _Pragma(#text)
#define AGGBENCH_UNROLL(times) AGGBENCH_PRAGMA(unroll times)
#else
#define AGGBENCH_UNROLL(times)
#endif

namespace aggbench {

/// The lanes of one item. All of them must make the same calls.
struct ItemLanes {
  int lane;
  int count;
  int stride = 1;  ///< From one of them to the next, in their warp.

  /// Those that are a multiple of `distance` from this one.
  [[nodiscard]] AGGBENCH_HD ItemLanes every(int distance) const {
    return {lane / distance, count / distance, distance};
  }

  [[nodiscard]] AGGBENCH_HD float sum(float value) const {
    for (int distance = 1; distance < count; distance *= 2) value += of_other(value, distance);
    return value;
  }

  [[nodiscard]] AGGBENCH_HD float max(float value) const {
    for (int distance = 1; distance < count; distance *= 2) {
      value = fmaxf(value, of_other(value, distance));
    }
    return value;
  }

 private:
  [[nodiscard]] AGGBENCH_HD float of_other(float value, [[maybe_unused]] int distance) const {
#ifdef __CUDA_ARCH__
    const unsigned members = (0xffffffffU >> (32 - count * stride)) / ((1U << stride) - 1);
    return __shfl_xor_sync(members << (threadIdx.x % 32 - lane * stride), value, distance * stride);
#else
    return value;
#endif
  }
};

/// The lanes that get about four of `elements` each.
inline int lanes_for(Index elements) {
  return static_cast<int>(std::bit_ceil<unsigned>(std::clamp(ceil_div(elements, 4), 1, 32)));
}

namespace detail {

inline constexpr int kTeamForThreads = 256;

template <class Body>
__global__ void __launch_bounds__(kTeamForThreads, 3)
    team_for_kernel(Index items, int lanes, const Body body) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * kTeamForThreads + threadIdx.x;
  const std::int64_t item = thread >> (__ffs(lanes) - 1);
  wait_for_earlier_kernels();
  if (item < items)
    body(static_cast<Index>(item), ItemLanes{static_cast<int>(thread) & (lanes - 1), lanes});
}

}  // namespace detail

/// Calls `body(item, lanes)` on each lane of each item. `lanes` is a power of two up to 32.
template <class Body>
void team_for(const Executor& executor, Index items, int lanes, Body body) {
  if (!executor.on_device()) {
    parallel_for(executor, items, [=] AGGBENCH_HD(Index item) { body(item, ItemLanes{0, 1}); });
  } else if (items > 0) {
    const dim3 blocks(ceil_div(std::int64_t{items} * lanes, detail::kTeamForThreads));
    launch_chained(detail::team_for_kernel<Body>, {blocks, detail::kTeamForThreads},
                   executor.stream(), items, lanes, body);
  }
}

/// Sets each element of the rows x width matrix `out` to `value(row, column)`, which may read that
/// same element.
template <class Value>
void map_rows(const Executor& executor, Index rows, Index width, float* out, Value value) {
  team_for(executor, rows, lanes_for(width), [=] AGGBENCH_HD(Index row, ItemLanes lanes) {
    // No load can pass a store that may alias it, so a batch is loaded before any of it is stored.
    constexpr int kBatch = 4;
    float* target = out + std::int64_t{row} * width;
    for (Index first = lanes.lane; first < width; first += kBatch * lanes.count) {
      float batch[kBatch] = {};
      for (int k = 0; k < kBatch; ++k) {
        batch[k] = value(row, std::min(first + k * lanes.count, width - 1));
      }
      for (int k = 0; k < kBatch; ++k) {
        if (first + k * lanes.count < width) target[first + k * lanes.count] = batch[k];
      }
    }
  });
}

}  // namespace aggbench
