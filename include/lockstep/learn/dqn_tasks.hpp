// Dueling double DQN: what its networks are asked to do.
#pragma once

#include <span>

#include "lockstep/learn/replay.hpp"
#include "lockstep/model/dueling.hpp"

namespace lockstep {

enum DqnSlot : int { kQValue = kPlaySlots, kTdError, kDqnSlots };

/// A ForwardTask of the online and target networks: plays each environment into the replay. A
/// step's target needs the networks' view of its next state, so it is stored one turn later. Where
/// no step begins from that state, the environment spends a turn on looking at it.
struct Explore {
  static constexpr bool kPaired = true;

  RolloutContext context;
  Replay replay;
  float gamma = 0;
  Tally tally;

  struct Item {
    EnvRunner runner;
    Observation seen;  ///< The state that the networks see on the coming turn.
    int time = 0;      ///< The latest step's time in the ring.
    int played = 0;
    bool lacks_target = false;
    bool only_looks = false;
    float reward = 0;  ///< The latest step's reward. `q` is that step's Q-value.
    float q = 0;
    float q_sum = 0;
    float error_sum = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Item load(int index) const {
    const EnvRunner runner(context, index);
    return {runner, runner.observation(), replay.time_of(replay.length - 1)};
  }

  [[nodiscard]] LOCKSTEP_HD Input input(const Item& item) const { return context.input(item.seen); }

  /// A random action, or -1 for the best.
  [[nodiscard]] LOCKSTEP_HD int cue(const Item& item, int /*turn*/) const {
    const RandomWords words = item.runner.draw(context, item.played);
    const bool explores = uniform(words[0]) < context.schedule->exploration;
    return explores ? static_cast<int>(uniform_below(words[1], kActions)) : -1;
  }

  struct Choice {
    int action = 0;
    float q = 0;
    float value = 0;  ///< The state's value, by double Q-learning.
  };

  template <class Row>
  [[nodiscard]] LOCKSTEP_HD static Choice read(int random, const Row& online, const Row& target) {
    const int best = online.argmax(kActions);
    const int action = random < 0 ? best : random;
    return {action, q_value(online, action), q_value(target, best)};
  }

  LOCKSTEP_HD void advance(Item& item, int /*turn*/, Choice choice) const {
    if (item.lacks_target) store_target(item, choice.value);
    if (item.only_looks || item.played == context.steps) {
      item.only_looks = false;
      item.seen = item.runner.observation();
    } else {
      item.q = choice.q;
      play(item, choice.action);
    }
  }

 private:
  [[nodiscard]] LOCKSTEP_HD int slot_of(const Item& item) const {
    return item.runner.index() * replay.length + item.time;
  }

  LOCKSTEP_HD void play(Item& item, int action) const {
    const StepResult then = item.runner.play(context, item.played++, action);
    Ending ending = then.timed_out ? Ending::kTimeLimit : Ending::kNone;
    if (then.ruined) ending = Ending::kRuined;
    item.time = replay.after(item.time);
    replay.entries[slot_of(item)] = {
        item.seen,  static_cast<std::int16_t>(action), ending, then.next.equity, then.next.exposure,
        then.reward};
    item.reward = then.reward;
    item.lacks_target = true;
    item.only_looks = ending == Ending::kTimeLimit;
    item.seen = item.only_looks ? then.next : item.runner.observation();
    if (then.ruined) store_target(item, 0);
  }

  LOCKSTEP_HD void store_target(Item& item, float next_value) const {
    const float target = item.reward + gamma * next_value;
    item.lacks_target = false;
    item.q_sum += item.q;
    item.error_sum += std::abs(target - item.q);
    replay.entries[slot_of(item)].target = target;
    replay.errors[slot_of(item)] = target - item.q;
    if (item.played < context.steps) return;
    item.runner.finish(context, tally);
    tally.add(kQValue, item.q_sum / static_cast<float>(context.steps));
    tally.add(kTdError, item.error_sum / static_cast<float>(context.steps));
  }
};

/// A ForwardTask of both networks over a batch: the online one chooses the next action, and the
/// target network values it.
struct Bootstrap : SingleStep {
  static constexpr bool kPaired = true;

  RolloutContext context;
  std::span<const NStepSample> samples;
  std::span<float> targets;
  bool is_early = false;

  [[nodiscard]] LOCKSTEP_HD Input input(Item index) const {
    return context.input(samples[index].next);
  }

  struct Cue {
    float reward = 0;
    float discount = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Cue cue(Item index, int /*turn*/) const {
    return {samples[index].reward, samples[index].discount};
  }

  template <class Row>
  [[nodiscard]] LOCKSTEP_HD static float read(Cue cue, const Row& online, const Row& target) {
    return cue.reward + cue.discount * q_value(target, online.argmax(kActions));
  }
  LOCKSTEP_HD void advance(Item index, int /*turn*/, float target) const {
    targets[index] = target;
  }
};

/// An Objective: each sample's weight times the Huber loss of its TD error.
struct DqnObjective {
  static constexpr int kNetworks = 1;

  RolloutContext context;
  std::span<const NStepSample> samples;
  std::span<const float> targets;
  /// The replay's TD errors, to bring up to date; empty for uniform sampling. A slot that a batch
  /// has twice gets the same bits twice.
  std::span<float> errors;
  int rows = 0;  ///< The batch's rows in each lane.
  float huber = 0;

  struct Sample {
    std::int32_t slot = 0;
    std::int32_t action = 0;
    float target = 0;
    float weight = 0;
  };

  [[nodiscard]] LOCKSTEP_HD int pick(int lane, int row) const { return lane * rows + row; }
  [[nodiscard]] LOCKSTEP_HD Input input(int index) const {
    return context.input(samples[index].state);
  }
  [[nodiscard]] LOCKSTEP_HD Sample sample(int index) const {
    const NStepSample& sample = samples[index];
    return {sample.slot, sample.action, targets[index], sample.weight};
  }

  template <class Row>
  LOCKSTEP_HD void differentiate(int /*network*/, const Sample& sample, Row& outputs) const {
    const float error = sample.target - q_value(outputs, sample.action);
    const float slope = -sample.weight * std::clamp(error, -huber, huber);
    outputs.set(kDuelingOutputs,
                [&](int column, float) { return slope * q_share(column, sample.action); });
    if (outputs.leader() && !errors.empty()) atomic_store(errors[sample.slot], error);
  }
};

}  // namespace lockstep
