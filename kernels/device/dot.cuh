#pragma once

#include "kernels/device/vector.cuh"

namespace aggbench {

template <class V>
__device__ float dot(const V& first, const V& second, float sum = 0) {
  for (int i = 0; i < V::kSize; ++i) sum = fmaf(first.at[i], second.at[i], sum);
  return sum;
}

}  // namespace aggbench
