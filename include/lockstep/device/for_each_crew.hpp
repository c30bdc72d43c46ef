#pragma once

#include <array>
#include "lockstep/device/for_each.hpp"

namespace lockstep {

/// The threads that work on one item together: on a GPU a block, and on a CPU one thread. Each
/// takes every `kStep`th index from `first()` on.
struct LoneCrew {
  static constexpr int kStep = 1;

  [[nodiscard]] static int first() { return 0; }
  /// Gives every thread the sums of all threads' terms, which are added in a fixed order. All must
  /// call it together.
  template <class Real, std::size_t kCount>
  [[nodiscard]] static std::array<Real, kCount> sum(std::array<Real, kCount> terms) {
    return terms;
  }
};

/// Defined in kernels/device/for_each_crew.cuh, and instantiated as `gpu_for_each` is.
template <class Operation>
void gpu_for_each_crew(Device& device, int count, const Operation& operation);

/// Calls `operation(crew, i)` in each thread of a crew, for each i below `count`.
template <class Operation>
void for_each_crew(Device& device, int count, const Operation& operation) {
  if constexpr (kCudaBuilt) {
    if (device.is_gpu()) return gpu_for_each_crew(device, count, operation);
  }
  parallel_blocks(device.threads(), count, [&](int, Range items) {
    for (auto i = static_cast<int>(items.begin); i < items.end; ++i) operation(LoneCrew(), i);
  });
}

}  // namespace lockstep
