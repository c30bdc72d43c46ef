#pragma once

#include "device/launch.cuh"
#include "lockstep/device/for_each_crew.hpp"

namespace lockstep {

/// A block's threads, as LoneCrew describes them.
struct BlockCrew {
  static constexpr int kStep = 256;

  [[nodiscard]] __device__ static int first() { return static_cast<int>(threadIdx.x); }

  /// A butterfly gives all threads of a warp the same bits, and each adds the warps' sums in their
  /// order.
  template <class Real, std::size_t kCount>
  [[nodiscard]] __device__ static std::array<Real, kCount> sum(std::array<Real, kCount> terms) {
    __shared__ Real by_warp[kCount][kStep / kWarp];
    __syncthreads();
#pragma unroll
    for (std::size_t k = 0; k < kCount; ++k) {
      for (int distance = kWarp / 2; distance > 0; distance /= 2)
        terms[k] += __shfl_xor_sync(kWholeWarp, terms[k], distance);
      if (threadIdx.x % kWarp == 0) by_warp[k][threadIdx.x / kWarp] = terms[k];
    }
    __syncthreads();
#pragma unroll
    for (std::size_t k = 0; k < kCount; ++k) {
      terms[k] = 0;
      for (const Real part : by_warp[k]) terms[k] += part;
    }
    return terms;
  }
};

template <class Operation>
struct CrewKernel {
  static constexpr int kThreads = BlockCrew::kStep;
  static constexpr int kLeastBlocks = 0;

  Operation operation;

  __device__ __forceinline__ void operator()() const {
    await_previous_kernel();
    operation(BlockCrew(), static_cast<int>(blockIdx.x));
  }
};

template <class Operation>
void gpu_for_each_crew(Device& device, int count, const Operation& operation) {
  launch_member(device, {dim3(count), BlockCrew::kStep}, CrewKernel<Operation>{operation});
}

}  // namespace lockstep
