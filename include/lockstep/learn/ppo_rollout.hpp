// From playing to advantages: the steps of a PPO iteration before its updates.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lockstep/learn/env_runner.hpp"
#include "lockstep/model/softmax.hpp"

namespace lockstep {

enum PpoNetwork : int { kActor, kCritic };

/// PPO's slots in the tally. From kEntropy on they measure the updates, and not the rollout.
enum PpoSlot : int {
  kAdvantage = kPlaySlots,
  kSquaredAdvantage,
  kEntropy,
  kDivergence,
  kClipped,
  kPpoSlots
};

static_assert(2 * kMaxRolloutSteps < 1 << 15, "rows, the spare ones too, are numbered in 16 bits");

struct alignas(16) Transition {
  static constexpr std::int16_t kTerminal = -1;

  Observation state;
  std::int16_t action = 0;
  std::int16_t next_row = 0;  ///< Where the next state is, or kTerminal.
  float log_probability = 0;
  float reward = 0;
  float value = 0;
  float advantage = 0;
};

/// Transitions by [row][environment]: a row for each step, then spare rows for the next states that
/// no step begins from, because an episode or the rollout ran out of time.
struct Rollout {
  std::span<Transition> transitions;
  int environments = 0;

  [[nodiscard]] LOCKSTEP_HD Transition& at(int row, int environment) const {
    return transitions[row * environments + environment];
  }

  LOCKSTEP_HD void add_reward(int step, int environment, float bonus) const {
    at(step, environment).reward += bonus;
  }
};

/// A ForwardTask of the actor: plays each environment for a rollout's steps.
struct Collect {
  RolloutContext context;
  Rollout rollout;
  Tally tally;

  struct Item {
    EnvRunner runner;
    int spare_row = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Item load(int index) const { return {{context, index}, context.steps}; }

  [[nodiscard]] LOCKSTEP_HD Input input(const Item& item) const {
    return context.input(item.runner.observation());
  }

  [[nodiscard]] LOCKSTEP_HD float cue(const Item& item, int step) const {
    return uniform(item.runner.draw(context, step)[0]);
  }

  struct Choice {
    int action = 0;
    float log_probability = 0;
  };

  template <class Row>
  [[nodiscard]] LOCKSTEP_HD static Choice read(float dice, const Row& logits) {
    const Softmax policy(logits);
    const int action = policy.sample(logits, dice);
    return {action, policy.log_probability(logits.at(action))};
  }

  LOCKSTEP_HD void advance(Item& item, int step, Choice choice) const {
    EnvRunner& runner = item.runner;
    const Observation state = runner.observation();
    const StepResult then = runner.play(context, step, choice.action);
    const bool is_last = step + 1 == context.steps;
    const bool bootstraps = !then.ruined && (then.timed_out || is_last);
    int next_row = then.ruined ? Transition::kTerminal : step + 1;
    if (bootstraps) next_row = item.spare_row++;
    rollout.at(step, runner.index()) = {state, static_cast<std::int16_t>(choice.action),
                                        static_cast<std::int16_t>(next_row), choice.log_probability,
                                        then.reward};
    if (bootstraps) rollout.at(next_row, runner.index()).state = then.next;
    if (is_last) runner.finish(context, tally);
  }
};

/// A ForwardTask of the critic, over every row of the rollout.
struct ComputeValues : SingleStep {
  RolloutContext context;
  Rollout rollout;

  [[nodiscard]] LOCKSTEP_HD Input input(Item index) const {
    return context.input(rollout.transitions[index].state);
  }
  template <class Row>
  [[nodiscard]] LOCKSTEP_HD static float read(int /*cue*/, const Row& outputs) {
    return outputs.at(0);
  }
  LOCKSTEP_HD void advance(Item index, int /*step*/, float value) const {
    rollout.transitions[index].value = value;
  }
};

/// Generalised advantage estimation, for one environment.
struct EstimateAdvantages {
  Rollout rollout;
  int steps = 0;
  float gamma = 0;
  float lambda = 0;
  Tally tally;

  LOCKSTEP_HD void operator()(int environment) const {
    // The recurrence is serial but its loads are not, so they are made several rows at a time.
    constexpr int kAhead = 32;
    float advantage = 0;
    float later_value = 0;
    float sum = 0;
    float squares = 0;
    for (int end = steps; end > 0; end -= kAhead) {
      std::array<Transition, kAhead> rows;
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i) rows[i] = rollout.at(std::max(end - 1 - i, 0), environment);
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        if (i >= end) break;
        const Transition& row = rows[i];
        if (row.next_row == Transition::kTerminal || row.next_row >= steps) {
          advantage = 0;
          later_value = row.next_row >= steps ? rollout.at(row.next_row, environment).value : 0;
        }
        advantage = row.reward + gamma * (later_value + lambda * advantage) - row.value;
        later_value = row.value;
        rollout.at(end - 1 - i, environment).advantage = advantage;
        sum += advantage;
        squares += advantage * advantage;
      }
    }
    tally.add(kAdvantage, sum / static_cast<float>(steps));
    tally.add(kSquaredAdvantage, squares / static_cast<float>(steps));
  }
};

struct AdvantageScale {
  float mean = 0;
  float scale = 0;
};

/// Finds the advantages' mean and scale. It runs once, on a tally that has been summed over ranks.
struct ScaleAdvantages {
  Tally tally;
  int all_environments = 0;
  AdvantageScale* result = nullptr;

  LOCKSTEP_HD void operator()(int /*index*/) const {
    const double mean = tally.mean(kAdvantage, all_environments);
    const double variance = tally.mean(kSquaredAdvantage, all_environments) - mean * mean;
    // The floor is the resolution of the tally.
    const double deviation = std::sqrt(std::max(variance, 1.0 / TallyUnits::kScale));
    *result = {static_cast<float>(mean), static_cast<float>(1 / deviation)};
  }
};

}  // namespace lockstep
