// Terms that steer training. They are added to the reward that an agent learns from, and to nothing
// that is reported.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lockstep/model/observation.hpp"

namespace lockstep {

/// An environment's latest actions in this episode: a byte each, one more than the action.
/// Checkpoints hold these byte for byte.
class RecentActions {
 public:
  static constexpr int kWindow = 16;

  LOCKSTEP_HD void add(int action) {
    bytes_[1] = bytes_[1] << 8 | bytes_[0] >> 56;
    bytes_[0] = bytes_[0] << 8 | static_cast<std::uint64_t>(action + 1);
  }

  /// The actions' entropy: 0 where all are the same, and 1 where a full window has no two alike.
  [[nodiscard]] LOCKSTEP_HD float entropy() const {
    const auto known = static_cast<float>(kWindow - count(0));
    float sum = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kWindow; ++i) {
      const std::uint64_t byte = bytes_[i / 8] >> (i % 8 * 8) & 0xFF;
      sum += byte != 0 ? fast_log(known / static_cast<float>(count(byte))) : 0;
    }
    return sum / (known * std::log(float{kWindow}));
  }

 private:
  /// How many of the window's bytes equal `byte`. None is above 127, so adding 127 sets the top bit
  /// of just those that differ.
  [[nodiscard]] LOCKSTEP_HD int count(std::uint64_t byte) const {
    constexpr std::uint64_t kEach = 0x0101'0101'0101'0101;
    const auto differing = [&](std::uint64_t word) {
      return count_ones(((word ^ byte * kEach) + 0x7F * kEach) & 0x80 * kEach);
    };
    return kWindow - differing(bytes_[0]) - differing(bytes_[1]);
  }

  std::array<std::uint64_t, 2> bytes_{};
};

/// A step as the curiosity model learns from it.
struct alignas(16) Trace {
  Observation state;
  std::int32_t action = 0;
  Observation next;
  float bonus = 0;
};

struct Shaping {
  float barrier = 0;
  float diversity = 0;
  std::span<RecentActions> recent;  ///< Each environment's recent actions.
  std::span<Trace> traces;          ///< By [step][environment]; empty without curiosity.
};

/// Adds each trace's bonus to the reward of its step, wherever an agent keeps that.
template <class Rewards>
struct AddBonus {
  std::span<const Trace> traces;
  int environments = 0;
  Rewards rewards;

  LOCKSTEP_HD void operator()(int index) const {
    rewards.add_reward(index / environments, index % environments, traces[index].bonus);
  }
};

}  // namespace lockstep
