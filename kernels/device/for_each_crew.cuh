#pragma once

#include "device/launch.cuh"
#include "lockstep/device/for_each_crew.hpp"

namespace lockstep {

/// A block's threads, as LoneCrew describes them.
template <int kThreads>
struct BlockCrew {
  static constexpr int kStep = kThreads;
  static constexpr int kKept = 512 / kThreads;

  [[nodiscard]] __device__ static int first() { return static_cast<int>(threadIdx.x); }

  __device__ static void prefetch(const void* first, std::size_t bytes) {
    constexpr unsigned kLine = 128;
    for (unsigned at = kLine * threadIdx.x; at < bytes; at += kLine * kStep)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(first) + at));
  }

  /// Sums each term over the block. A butterfly gives all threads of a warp the same bits, and each
  /// adds the warps' sums in their order.
  template <class Real, std::size_t kCount>
  [[nodiscard]] __device__ static std::array<Real, kCount> sum(std::array<Real, kCount> terms) {
    __shared__ __align__(16) Real by_warp[kCount][kStep / kWarp];
    __syncthreads();
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (Real& term : terms) term += __shfl_xor_sync(kWholeWarp, term, distance);
    }
    if (threadIdx.x % kWarp == 0) {
#pragma unroll
      for (std::size_t k = 0; k < kCount; ++k) by_warp[k][threadIdx.x / kWarp] = terms[k];
    }
    __syncthreads();
#pragma unroll
    for (std::size_t k = 0; k < kCount; ++k) {
      terms[k] = 0;
#pragma unroll
      for (int warp = 0; warp < kStep / kWarp; warp += 4)
        terms[k] += (by_warp[k][warp] + by_warp[k][warp + 1]) +
                    (by_warp[k][warp + 2] + by_warp[k][warp + 3]);
    }
    return terms;
  }
};

template <class Operation>
struct CrewKernel {
  static constexpr int kThreads = Operation::kCrew;
  static constexpr int kLeastBlocks = 0;

  Operation operation;

  __device__ __forceinline__ void operator()() const {
    await_previous_kernel();
    operation(BlockCrew<kThreads>(), static_cast<int>(blockIdx.x));
  }
};

template <class Operation>
void gpu_for_each_crew(Device& device, int count, const Operation& operation) {
  launch_member(device, {dim3(count), Operation::kCrew, 0, kMostCache},
                CrewKernel<Operation>{operation});
}

}  // namespace lockstep
