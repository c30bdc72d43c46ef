// DQN's memory of past steps, in device memory: a ring for each environment.
#pragma once

#include <cstdint>
#include <span>

#include "lockstep/learn/env_runner.hpp"

namespace lockstep {

enum class Ending : std::int16_t { kNone, kTimeLimit, kRuined };

/// One step. It holds its own next state, which is therefore never from another episode.
/// Checkpoints hold these byte for byte.
struct alignas(16) ReplayEntry {
  Observation state;
  std::int16_t action = 0;
  Ending ending = Ending::kNone;
  float next_equity = 0;
  float next_exposure = 0;
  float reward = 0;
  float target = 0;  ///< The reward plus the discounted value of the next state, when collected.

  [[nodiscard]] LOCKSTEP_HD Observation next() const {
    return {state.position + 1, next_equity, next_exposure};
  }
};
static_assert(sizeof(ReplayEntry) == 32);

/// Up to n steps, joined into one for an update. Its target is reward + discount * value of next.
struct alignas(16) NStepSample {
  Observation next;
  float discount = 1;
  Observation state;
  std::int32_t slot = 0;
  std::int32_t action = 0;
  float reward = 0;
  float weight = 1;
  /// Explicit padding: with implicit padding, nvcc copies the struct byte by byte.
  std::int32_t unused = 0;
};

struct Replay {
  std::span<ReplayEntry> entries;  ///< By [environment][time].
  std::span<float> errors;         ///< The latest TD error of each entry.
  int length = 0;                  ///< The entries in one environment's ring.
  int steps = 0;                   ///< The steps in a rollout.
  const Schedule* schedule = nullptr;

  /// The time in the ring of a step of this iteration's rollout.
  [[nodiscard]] LOCKSTEP_HD int time_of(int step) const {
    return static_cast<int>((std::int64_t{schedule->iteration} * steps + step) % length);
  }
  [[nodiscard]] LOCKSTEP_HD int after(int time) const { return time + 1 == length ? 0 : time + 1; }
  /// The times that hold a step, once this iteration's rollout is in.
  [[nodiscard]] LOCKSTEP_HD int filled() const {
    return static_cast<int>(
        std::min<std::int64_t>(length, (std::int64_t{schedule->iteration} + 1) * steps));
  }

  LOCKSTEP_HD void add_reward(int step, int environment, float bonus) const {
    const int slot = environment * length + time_of(step);
    entries[slot].reward += bonus;
    entries[slot].target += bonus;
    errors[slot] += bonus;
  }

  /// Joins the steps from `slot` on. It stops early at the end of an episode, and at the newest.
  [[nodiscard]] LOCKSTEP_HD NStepSample n_step_sample(int slot, int n, float gamma) const {
    int time = slot % length;
    const ReplayEntry* ring = &entries[slot - time];
    ReplayEntry step = ring[time];
    NStepSample sample{.state = step.state, .slot = slot, .action = step.action};
    for (const int newest = n > 1 ? time_of(steps - 1) : time;; step = ring[time = after(time)]) {
      sample.reward += sample.discount * step.reward;
      sample.discount *= step.ending == Ending::kRuined ? 0 : gamma;
      if (--n == 0 || step.ending != Ending::kNone || time == newest) break;
    }
    sample.next = step.next();
    return sample;
  }
};

}  // namespace lockstep
