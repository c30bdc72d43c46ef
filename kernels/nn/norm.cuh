// The gradient's norm. A block of kTileValues threads takes the parameters of one tile of a
// partial.
#pragma once

#include "nn/fragment.cuh"
#include "nn/gpu_state.hpp"

namespace lockstep {

/// Sums a value over the warp in a fixed tree, so every thread gets the same bits.
LOCKSTEP_DEVICE float sum_over_warp(float value) {
  LOCKSTEP_UNROLL
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  return value;
}

/// Sums a value over the block, adding the warps' sums in order, so every thread gets the same
/// bits. A kernel may call it only once.
LOCKSTEP_DEVICE float sum_over_block(float value) {
  __shared__ float by_warp[kTileValues / kWarp];
  value = sum_over_warp(value);
  if (thread_in_warp() == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  float total = 0;
  LOCKSTEP_UNROLL
  for (const float part : by_warp) total += part;
  return total;
}

/// This thread's parameter, or -1.
LOCKSTEP_DEVICE int own_parameter(const Gradient& gradient) {
  return gradient.owners[blockIdx.x * kTileValues + threadIdx.x];
}

LOCKSTEP_DEVICE float square_of(std::int64_t sum) {
  const float value = static_cast<float>(sum) * (1 / GradientUnits::kScale);
  // The intrinsic keeps two kernels from contracting this in different ways.
  return __fmul_rn(value, value);
}

/// Records the tile's part of the gradient's norm. `sum` is that of this thread's parameter over
/// all ranks, or 0.
LOCKSTEP_DEVICE void measure(const Gradient& gradient, std::int64_t sum) {
  const float total = sum_over_block(square_of(sum));
  if (threadIdx.x == 0) gradient.squares[blockIdx.x] = total;
}

}  // namespace lockstep
