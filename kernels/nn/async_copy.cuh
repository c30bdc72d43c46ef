// Copies from global to shared memory that go on in the background.
#pragma once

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

/// Waits for all but this thread's latest groups.
template <int kStillRunning>
LOCKSTEP_DEVICE void await_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillRunning) : "memory");
}

}  // namespace lockstep
