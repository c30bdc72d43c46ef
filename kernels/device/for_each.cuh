#pragma once

#include "device/launch.cuh"
#include "lockstep/device/for_each.hpp"

namespace lockstep {

constexpr int kForEachThreads = 128;
constexpr int kManyItems = 1 << 16;

template <class Operation>
__global__ void __launch_bounds__(kForEachThreads)
    for_each_kernel(int count, const __grid_constant__ Operation operation) {
  await_previous_kernel();
  const int index = static_cast<int>(blockIdx.x * kForEachThreads + threadIdx.x);
  if (index < count) operation(index);
}

template <class Operation>
void gpu_for_each(Device& device, int count, const Operation& operation) {
  Grid grid{dim3(divide_up(count, kForEachThreads)), kForEachThreads};
  if (count > kManyItems) grid.carveout = kMostCache;
  launch(device, for_each_kernel<Operation>, grid, count, operation);
}

}  // namespace lockstep
