#pragma once

#include <cstdint>

// The warpgroup Tensor Core instructions of sm_90a. They run beside the four warps that issue them,
// which must not touch their registers or shared memory until wait_for_products().

namespace aggbench {

/// Of a matrix in shared memory without swizzling. It consists of cores: 8 rows of 16 bytes along
/// k, contiguous. The next cores along k and along n are these numbers of bytes away.
__device__ inline std::uint64_t matrix_descriptor(unsigned address, unsigned k_bytes,
                                                  unsigned n_bytes) {
  return address >> 4 | k_bytes >> 4 << 16 | std::uint64_t{n_bytes >> 4} << 32;
}

/// Lets products see what this thread has stored in shared memory. A barrier must follow.
__device__ inline void publish_to_products() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

/// Comes between ordinary writes to registers and the products that read them.
__device__ inline void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits until at most the `Pending` newest groups are unfinished.
template <int Pending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
}

/// Keeps the compiler from moving accesses of these registers across the statements above.
template <int N>
__device__ void pin(float (&registers)[N]) {
#pragma unroll
  for (float& value : registers) asm volatile("" : "+f"(value) : : "memory");
}

template <int N>
__device__ void pin(unsigned (&registers)[N]) {
#pragma unroll
  for (unsigned& value : registers) asm volatile("" : "+r"(value) : : "memory");
}

#define AGGBENCH_EIGHT(i)                                                             \
  "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3]), "+f"(d[(i) + 4]), \
      "+f"(d[(i) + 5]), "+f"(d[(i) + 6]), "+f"(d[(i) + 7])

/// D (64 x 96) += A (64 x 16) B (16 x 96), of bf16. Warp w has rows 16w to 16w + 15, and holds them
/// as mma_16bit() does: four registers of `a`, and four of `d` for each 8 columns.
__device__ inline void start_product(float (&d)[48], const unsigned (&a)[4], std::uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n96k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47}, "
      "{%48, %49, %50, %51}, %52, 1, 1, 1, 0;"
      : AGGBENCH_EIGHT(0), AGGBENCH_EIGHT(8), AGGBENCH_EIGHT(16), AGGBENCH_EIGHT(24),
        AGGBENCH_EIGHT(32), AGGBENCH_EIGHT(40)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}

/// D (64 x 64) = A (64 x 8) B (8 x 64), of TF32, plus D if it `accumulates`. Each warp holds its
/// rows as mma_tf32() does.
__device__ inline void start_tf32_product(float (&d)[32], const unsigned (&a)[4], std::uint64_t b,
                                          bool accumulates) {
  asm volatile(
      "{\n"
      "  .reg .pred accumulates;\n"
      "  setp.ne.b32 accumulates, %37, 0;\n"
      "  wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, %36, accumulates, 1, 1;\n"
      "}"
      : AGGBENCH_EIGHT(0), AGGBENCH_EIGHT(8), AGGBENCH_EIGHT(16), AGGBENCH_EIGHT(24)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(accumulates ? 1 : 0));
}

#undef AGGBENCH_EIGHT

}  // namespace aggbench
