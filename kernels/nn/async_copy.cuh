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

/// All the block's threads start to copy a multiple of 16 bytes.
LOCKSTEP_DEVICE void copy_by_block(SharedAddress to, const std::byte* from, int bytes) {
  for (int at = 16 * static_cast<int>(unhoisted(threadIdx.x)); at < bytes;
       at += 16 * static_cast<int>(blockDim.x))
    copy_chunk(to + at, from + at);
}

LOCKSTEP_DEVICE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Brings a row of the table into the cache.
LOCKSTEP_DEVICE void prefetch_row(const FeatureView& table, int row) {
  for (const int byte : {0, table.row_bytes / 2, table.row_bytes - 1})
    asm volatile("prefetch.global.L1 [%0];" ::"l"(table.row(row) + byte));
}

/// Waits for all but this thread's latest groups.
template <int kStillRunning>
LOCKSTEP_DEVICE void await_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillRunning) : "memory");
}

/// Hopper's copy engine, and the 8 bytes of shared memory at which it counts what has arrived. The
/// block's first thread gives it its work.
class BulkCopy {
 public:
  LOCKSTEP_DEVICE explicit BulkCopy(SharedAddress counter) : counter_(counter) {}

  /// Initialises the counter. Call it once, and before a barrier of the block.
  LOCKSTEP_DEVICE void prepare() const {
    if (threadIdx.x == 0)
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(counter_) : "memory");
  }

  /// Begins a turn, whose copies come to so many bytes.
  LOCKSTEP_DEVICE void expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(counter_),
                 "r"(bytes)
                 : "memory");
  }
  LOCKSTEP_DEVICE void start(SharedAddress to, const std::byte* from, int bytes) const {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(to),
        "l"(from), "r"(bytes), "r"(counter_)
        : "memory");
  }

  /// Waits for a turn's copies, on any thread. Turns count from 0.
  LOCKSTEP_DEVICE void await(int turn) const {
    asm volatile(
        "{\n.reg .pred done;\nagain: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], "
        "%1;\n@!done bra again;\n}" ::"r"(counter_),
        "r"(turn % 2)
        : "memory");
  }

 private:
  SharedAddress counter_;
};

}  // namespace lockstep
