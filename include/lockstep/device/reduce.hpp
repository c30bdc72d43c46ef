#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

#include "lockstep/device/for_each.hpp"

namespace lockstep {

enum class Reduction { kSum, kMaximum };

LOCKSTEP_HD std::int64_t combine(Reduction reduction, std::int64_t a, std::int64_t b) {
  return reduction == Reduction::kSum ? a + b : std::max(a, b);
}

/// Defined in kernels/device/reduce.cuh, and instantiated as `gpu_for_each` is.
template <class Operation>
void gpu_reduce(Device& device, int count, const Operation& operation, std::int64_t* results);

/// `operation(i)` gives an array of integers. Each is combined, by `Operation::kReduction`, with
/// its place in `results`, which is device memory. A maximum is never below 0.
template <class Operation>
void reduce(Device& device, int count, const Operation& operation, std::int64_t* results) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_reduce(device, count, operation, results);
  }
  std::mutex mutex;
  parallel_blocks(device.threads(), count, [&](int, Range items) {
    decltype(operation(0)) own{};
    const auto add = [](auto* to, const auto& terms) {
      for (std::size_t k = 0; k < terms.size(); ++k)
        to[k] = combine(Operation::kReduction, to[k], terms[k]);
    };
    for (auto i = static_cast<int>(items.begin); i < items.end; ++i) add(own.data(), operation(i));
    const std::scoped_lock lock(mutex);
    add(results, own);
  });
}

}  // namespace lockstep
