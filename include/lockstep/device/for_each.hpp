#pragma once

#include "lockstep/core/build.hpp"
#include "lockstep/device/device.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {

/// Defined in kernels/device/for_each.cuh; a file in kernels/ instantiates it for each operation.
template <class Operation>
void gpu_for_each(Device& device, int count, const Operation& operation);

/// Calls `operation(i)` on the device for each i below `count`, in no particular order.
template <class Operation>
void for_each(Device& device, int count, const Operation& operation) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_for_each(device, count, operation);
  }
  parallel_blocks(device.threads(), count, [&](int, Range items) {
    for (auto i = static_cast<int>(items.begin); i < items.end; ++i) operation(i);
  });
}

}  // namespace lockstep
