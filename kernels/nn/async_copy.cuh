// Copies from global to shared memory that go on in the background.
#pragma once

#include "lockstep/nn/feature_table.hpp"
#include "nn/fragment.cuh"

namespace lockstep {

LOCKSTEP_DEVICE SharedAddress shared_address(const void* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

/// Copies 16 bytes, or writes zeros.
LOCKSTEP_DEVICE void copy_chunk(SharedAddress to, const void* from, bool zeros = false) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(zeros ? 0 : 16)
               : "memory");
}

LOCKSTEP_DEVICE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Brings a row of the table into the L2 cache.
LOCKSTEP_DEVICE void prefetch_row(const FeatureView& table, int row) {
  for (const int byte : {0, table.row_bytes / 2, table.row_bytes - 1})
    asm volatile("prefetch.global.L2 [%0];" ::"l"(table.row(row) + byte));
}

/// Waits for all but this thread's latest groups.
template <int kStillRunning>
LOCKSTEP_DEVICE void await_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillRunning) : "memory");
}

}  // namespace lockstep
