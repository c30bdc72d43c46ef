#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/buffer.hpp"
#include "lockstep/learn/tally.hpp"

namespace lockstep {

/// Owns a Tally's memory.
class TallyBuffer {
 public:
  TallyBuffer(const Backend& backend, int slots)
      : backend_(backend), sums_(*backend.device, slots + 1) {}

  [[nodiscard]] Tally on_device() const { return {sums_.span()}; }
  void sum_over_ranks() { backend_.sum(sums_.span()); }

  /// Moves the sums to the host, where they stay until the next call. A fault is thrown on all
  /// ranks alike.
  [[nodiscard]] Tally take() {
    taken_ = sums_.download();
    sums_.clear();
    if (taken_.back() != 0) {
      throw Diverged("a value was NaN or overflowed; try a lower --learning-rate");
    }
    return {taken_};
  }

 private:
  const Backend& backend_;
  Buffer<std::int64_t> sums_;
  std::vector<std::int64_t> taken_;
};

}  // namespace lockstep
