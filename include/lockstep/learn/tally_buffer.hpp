#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/buffer.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/learn/tally.hpp"
#include "lockstep/nn/adamw.hpp"

namespace lockstep {

/// Moves one of a tally's sums to the host. The index after the last gives the optimisers' faults.
struct SendTally {
  using Optimisers = std::array<std::span<const OptimiserCounts>, 2>;

  Tally tally;
  Optimisers optimisers{};
  std::int64_t* on_host = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    if (static_cast<std::size_t>(index) < tally.sums.size()) {
      on_host[index] = tally.sums[index];
      tally.sums[index] = 0;
      return;
    }
    std::int64_t faults = 0;
    for (const std::span<const OptimiserCounts> networks : optimisers) {
      for (const OptimiserCounts& counts : networks) faults += counts.faults;
    }
    on_host[index] = faults;
  }
};

/// Owns a Tally's memory. The device itself writes the sums to the host, since a copy that the host
/// asked for would leave it idle for longer between iterations.
class TallyBuffer {
 public:
  TallyBuffer(const Backend& backend, int slots)
      : backend_(backend),
        sums_(*backend.device, slots + 1),
        pinned_(backend.device->pin((slots + 2) * sizeof(std::int64_t))) {}

  [[nodiscard]] Tally on_device() const { return {sums_.span()}; }
  /// Sums `count` slots over the ranks, or else all from `first` on and the count of faults.
  void sum_over_ranks(std::size_t first = 0, std::size_t count = std::dynamic_extent) {
    backend_.sum(sums_.span().subspan(first, count));
  }

  /// Sends the sums to the host, as the last of an iteration's work. They begin again from 0.
  void send(SendTally::Optimisers optimisers = {}) {
    for_each(*backend_.device, static_cast<int>(sums_.size()) + 1,
             SendTally{on_device(), optimisers, on_host()});
  }

  /// Waits for what was sent, which stays until the next `send`. A fault is thrown on all ranks
  /// alike.
  [[nodiscard]] Tally take() const {
    backend_.device->wait();
    const Tally taken{{on_host(), sums_.size()}};
    if (on_host()[sums_.size()] != 0)
      throw Diverged("a gradient was NaN or overflowed; try a lower --learning-rate");
    if (taken.sums.back() != 0)
      throw Diverged("a value was NaN or overflowed; try a lower --learning-rate");
    return taken;
  }

 private:
  [[nodiscard]] std::int64_t* on_host() const {
    return reinterpret_cast<std::int64_t*>(pinned_.get());
  }

  const Backend& backend_;
  Buffer<std::int64_t> sums_;
  std::shared_ptr<std::byte> pinned_;
};

}  // namespace lockstep
