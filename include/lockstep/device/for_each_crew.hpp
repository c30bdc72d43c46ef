#pragma once

#include <array>
#include "lockstep/device/for_each.hpp"

namespace lockstep {

/// The threads that work on one item together: on a GPU a block, and on a CPU one thread. Each
/// takes every `kStep`th index from `first()` on.
struct LoneCrew {
  static constexpr int kStep = 1;
  /// How many of a thread's indices a CrewArray keeps in registers.
  static constexpr int kKept = 0;

  [[nodiscard]] static int first() { return 0; }
  /// Asks for memory that will be needed a little later.
  static void prefetch(const void* /*first*/, std::size_t /*bytes*/) {}
  /// Gives every thread the sums of all threads' terms, which are added in a fixed order. All must
  /// call it together.
  template <class Real, std::size_t kCount>
  [[nodiscard]] static std::array<Real, kCount> sum(std::array<Real, kCount> terms) {
    return terms;
  }
};

/// One of a thread's indices, and how many of them come before it, up to its crew's `kKept`.
struct CrewIndex {
  int index;
  int turn;
};

/// Calls `use(CrewIndex)` for each of this thread's indices below `count`.
template <class Crew, class Use>
LOCKSTEP_HD void for_own_indices(Crew crew, int count, Use use) {
  LOCKSTEP_UNROLL
  for (int turn = 0; turn < Crew::kKept; ++turn) {
    if (const int i = crew.first() + turn * Crew::kStep; i < count) use(CrewIndex{i, turn});
  }
  for (int i = crew.first() + Crew::kKept * Crew::kStep; i < count; i += Crew::kStep)
    use(CrewIndex{i, Crew::kKept});
}

/// An array of which each thread reads its first few values at once, and then has them in
/// registers. What it assigns to those does not reach the memory.
template <class Crew, class Memory>
class CrewArray {
 public:
  LOCKSTEP_HD CrewArray(Crew crew, Memory memory, int count) : memory_(memory) {
    LOCKSTEP_UNROLL
    for (int turn = 0; turn < Crew::kKept; ++turn)
      kept_[turn] = memory[std::min(crew.first() + turn * Crew::kStep, count - 1)];
  }

  LOCKSTEP_HD decltype(std::declval<Memory>()[0]) operator[](CrewIndex at) {
    if constexpr (Crew::kKept > 0) {
      if (at.turn < Crew::kKept) return kept_[at.turn];
    }
    return memory_[at.index];
  }

 private:
  Memory memory_;
  std::array<std::remove_cvref_t<decltype(memory_[0])>, Crew::kKept> kept_;
};

/// Defined in kernels/device/for_each_crew.cuh, and instantiated as `gpu_for_each` is.
template <class Operation>
void gpu_for_each_crew(Device& device, int count, const Operation& operation);

/// Calls `operation(crew, i)` in each thread of a crew, for each i below `count`. On a GPU
/// that has `Operation::kCrew` threads: 128, 256 or 512.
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
