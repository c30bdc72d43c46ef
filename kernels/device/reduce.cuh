#pragma once

#include <cub/block/block_reduce.cuh>

#include "device/launch.cuh"
#include "lockstep/device/reduce.hpp"

namespace lockstep {

constexpr int kReduceThreads = 256;
constexpr int kReduceItems = 16;

/// Reduces integers, so the order of threads and blocks does not matter.
template <class Operation>
__global__ void __launch_bounds__(kReduceThreads)
    reduce_kernel(int count, const __grid_constant__ Operation operation, std::int64_t* results) {
  using Terms = decltype(operation(0));
  using BlockReduce = cub::BlockReduce<Terms, kReduceThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  const auto join = [](Terms a, const Terms& b) {
    LOCKSTEP_UNROLL
    for (unsigned k = 0; k < a.size(); ++k) a[k] = combine(Operation::kReduction, a[k], b[k]);
    return a;
  };
  await_previous_kernel();
  Terms own{};
#pragma unroll 4
  for (int item = 0; item < kReduceItems; ++item) {
    const auto i =
        static_cast<int>((blockIdx.x * kReduceItems + item) * kReduceThreads + threadIdx.x);
    if (i < count) own = join(own, operation(i));
  }
  own = BlockReduce(storage).Reduce(own, join);
  LOCKSTEP_UNROLL
  for (unsigned k = 0; k < own.size() && threadIdx.x == 0; ++k) {
    if constexpr (Operation::kReduction == Reduction::kSum) {
      atomic_add(results[k], own[k]);
    } else {
      atomicMax(reinterpret_cast<long long*>(results + k), own[k]);
    }
  }
}

template <class Operation>
void gpu_reduce(Device& device, int count, const Operation& operation, std::int64_t* results) {
  launch(device, reduce_kernel<Operation>,
         {dim3(divide_up(count, kReduceThreads * kReduceItems)), kReduceThreads}, count, operation,
         results);
}

}  // namespace lockstep
