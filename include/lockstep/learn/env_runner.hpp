// One environment during a rollout, as every agent plays it.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "lockstep/learn/shaping.hpp"
#include "lockstep/learn/tally.hpp"
#include "lockstep/market/environment.hpp"

namespace lockstep {

/// Where an iteration stands. It lies in device memory, because a graph freezes kernel arguments.
struct Schedule {
  std::int32_t iteration = 0;
  float learning_rate = 0;
  float exploration = 0;   ///< PPO's entropy weight, or DQN's share of random actions.
  float target_share = 0;  ///< How far DQN's target network moves.
  float correction = 0;    ///< The exponent of DQN's importance weights.
};

inline constexpr int kMaxRolloutSteps = 16'000;

/// The slots of a rollout's tally. An agent's own follow them.
enum PlaySlot : int {
  kLogReturn,
  kFills,
  kExposure,
  kBarrierBonus,
  kDiversityBonus,
  kCuriosityBonus,
  kPlaySlots
};

/// What all runners of a rank share.
struct RolloutContext {
  Arena arena;
  std::span<Environment> environments;
  int steps = 0;  ///< The steps in a rollout.
  float reward_scale = 0;
  Shaping shaping;
  const Schedule* schedule = nullptr;

  [[nodiscard]] LOCKSTEP_HD int count() const { return static_cast<int>(environments.size()); }
  [[nodiscard]] LOCKSTEP_HD Input input(const Observation& state) const {
    return state.input(arena.spread);
  }
};

/// What followed an action.
struct StepResult {
  float reward = 0;  ///< The reward to learn from: scaled, bounded and shaped.
  Observation next;  ///< The next state in the same episode, even where that has just ended.
  bool ruined = false;
  bool timed_out = false;
};

class EnvRunner {
 public:
  EnvRunner() = default;
  LOCKSTEP_HD EnvRunner(const RolloutContext& context, int index)
      : index_(index),
        first_step_(static_cast<std::uint64_t>(context.schedule->iteration) * context.steps),
        state_(context.environments[index]),
        recent_(context.shaping.recent[index]) {
    load_move(context);
  }

  [[nodiscard]] LOCKSTEP_HD int index() const { return index_; }

  [[nodiscard]] LOCKSTEP_HD Observation observation() const {
    return {state_.position, state_.account.equity, state_.account.exposure};
  }

  /// The random numbers for choosing an action at a step of this rollout.
  [[nodiscard]] LOCKSTEP_HD RandomWords draw(const RolloutContext& context, int step) const {
    return context.arena.draw(Purpose::kAction, index_, first_step_ + step);
  }

  /// Plays one action. Where the episode ends, the next one begins at once.
  LOCKSTEP_HD StepResult play(const RolloutContext& context, int step, int action) {
    // One bad tick must not overflow the sums over rewards.
    constexpr float kBound = 100;
    const Observation before = observation();
    Move<float> move;
    std::memcpy(static_cast<void*>(&move), move_.data(), sizeof move);
    const Experience experience = context.arena.step(state_, move, action);
    const StepResult result{
        std::clamp(experience.log_growth * context.reward_scale, -kBound, +kBound) +
            bonus(context.shaping, action, experience.touch),
        observation(), experience.ruined, state_.steps_left == 0};
    if (!context.shaping.traces.empty()) {
      context.shaping.traces[step * context.count() + index_] = {before, action, result.next};
    }
    log_return_ += experience.log_growth;
    exposure_ += std::abs(context.input(result.next).extras[1]);
    fills_ += experience.fills;
    if (result.ruined || result.timed_out) {
      state_ = context.arena.begin(index_, first_step_ + step + 1);
      recent_ = {};
    }
    load_move(context);
    return result;
  }

  /// Stores the environment and tallies its results, after the rollout's last step.
  LOCKSTEP_HD void finish(const RolloutContext& context, const Tally& tally) const {
    context.environments[index_] = state_;
    context.shaping.recent[index_] = recent_;
    tally.add(kLogReturn, log_return_);
    tally.add(kFills, static_cast<float>(fills_));
    tally.add(kExposure, exposure_);
    const auto steps = static_cast<float>(context.steps);
    tally.add(kBarrierBonus, context.shaping.barrier * static_cast<float>(touches_) / steps);
    tally.add(kDiversityBonus, context.shaping.diversity * entropy_ / steps);
  }

 private:
  using Word [[gnu::may_alias]] = std::uint32_t;

  LOCKSTEP_HD void load_move(const RolloutContext& context) {
    const auto* move = reinterpret_cast<const Word*>(&context.arena.next_move(state_));
    LOCKSTEP_UNROLL
    for (std::size_t i = 0; i < move_.size(); ++i) move_[i] = move[i];
  }

  LOCKSTEP_HD float bonus(const Shaping& shaping, int action, int touch) {
    float entropy = 0;
    if (shaping.diversity != 0) {
      recent_.add(action);
      entropy = recent_.entropy();
    }
    touches_ += touch;
    entropy_ += entropy;
    return shaping.barrier * static_cast<float>(touch) + shaping.diversity * entropy;
  }

  int index_ = 0;
  std::uint64_t first_step_ = 0;
  Environment state_;
  /// The coming bar, as whole words. A kernel would else take its flags apart at once, and so wait
  /// for the load that the network's work is meant to hide.
  std::array<std::uint32_t, sizeof(Move<float>) / sizeof(Word)> move_{};
  RecentActions recent_;
  float log_return_ = 0;
  float exposure_ = 0;
  float entropy_ = 0;
  int fills_ = 0;
  int touches_ = 0;
};

}  // namespace lockstep
