#pragma once

#include "device/launch.cuh"
#include "lockstep/device/for_each.hpp"

namespace lockstep {

constexpr int kForEachThreads = 128;
constexpr int kManyItems = 1 << 16;

template <class Operation>
struct ForEachKernel {
  static constexpr int kThreads = kForEachThreads;
  static constexpr int kLeastBlocks = 0;

  int count;
  Operation operation;

  __device__ __forceinline__ void operator()() const {
    await_previous_kernel();
    const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (index < count) operation(index);
  }
};

template <class Operation>
void gpu_for_each(Device& device, int count, const Operation& operation) {
  // Few items are spread over all multiprocessors, since each may be a long loop through memory.
  const int threads = std::clamp(divide_up(count, cuda(device).units()), 1, kForEachThreads);
  Grid grid{dim3(divide_up(count, threads)), threads};
  if (count > kManyItems) grid.carveout = kMostCache;
  launch_member(device, grid, ForEachKernel<Operation>{count, operation});
}

}  // namespace lockstep
