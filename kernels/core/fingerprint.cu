#include <algorithm>

#include "kernels/core/device.h"
#include "kernels/core/errors.h"
#include "kernels/core/fingerprint.h"
#include "kernels/core/random.h"

namespace aggbench {
namespace {

constexpr int kThreads = 512;
constexpr int kLanes = 32;
constexpr int kLeastWordsOfThread = 8;

/// It mixes only once, so that the kernel keeps up with memory. Multiples of the golden ratio by
/// less than 2^31 lie more than 2^32 apart, so no change of an id or a value imitates a move.
AGGBENCH_HD std::uint64_t hash_of(std::uint64_t word, std::uint64_t position, std::uint64_t salt) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix_bits(word + position * kGoldenRatio + random_bits(salt, 0));
}

template <class Word>
__global__ void fingerprint_kernel(const Word* __restrict__ words, std::int64_t count,
                                   std::uint64_t salt, unsigned long long* sum) {
  const std::int64_t stride = std::int64_t{gridDim.x} * kThreads;
  unsigned long long part = 0;
#pragma unroll 4
  for (std::int64_t i = std::int64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += stride) {
    part += hash_of(words[i], i, salt);
  }
  for (int step = kLanes / 2; step > 0; step /= 2) part += __shfl_down_sync(~0U, part, step);
  if (threadIdx.x % kLanes == 0) atomicAdd(sum, part);
}

}  // namespace

template <class Word>
void add_fingerprint(const Executor& executor, const Word* words, std::int64_t count,
                     std::uint64_t salt, std::uint64_t* sum) {
  if (count == 0) return;
  if (executor.on_device()) {
    const Device& device = current_device();
    const std::int64_t resident_blocks =
        std::int64_t{device.sm_count} * (device.threads_per_sm / kThreads);
    const auto blocks = static_cast<unsigned>(
        std::min(ceil_div(count, kThreads * kLeastWordsOfThread), resident_blocks));
    fingerprint_kernel<<<blocks, kThreads, 0, executor.stream()>>>(
        words, count, salt, reinterpret_cast<unsigned long long*>(sum));
    check_launch("fingerprint_kernel");
    return;
  }
  std::uint64_t total = 0;
#pragma omp parallel for reduction(+ : total) if (count > 1 << 16)
  for (std::int64_t i = 0; i < count; ++i) total += hash_of(words[i], i, salt);
  *sum += total;
}

template void add_fingerprint(const Executor&, const std::uint16_t*, std::int64_t, std::uint64_t,
                              std::uint64_t*);
template void add_fingerprint(const Executor&, const std::uint32_t*, std::int64_t, std::uint64_t,
                              std::uint64_t*);
template void add_fingerprint(const Executor&, const std::uint64_t*, std::int64_t, std::uint64_t,
                              std::uint64_t*);

}  // namespace aggbench
