#pragma once

#include <cstdint>
#include <span>

#include "lockstep/learn/ppo_rollout.hpp"

namespace lockstep {

/// How the policy stood on one sample when it was last trained on.
struct alignas(8) PolicyNote {
  float log_ratio = 0;
  float entropy = 0;
};

/// An Objective: one minibatch of PPO. With r the ratio of new to old probability and A the
/// normalised advantage, a row's loss is
///   -min(r A, clamp(r, 1 - clip, 1 + clip) A) - exploration * entropy + value_weight * error².
struct PpoObjective {
  static constexpr int kNetworks = 2;

  RolloutContext context;
  Rollout rollout;
  const AdvantageScale* advantages = nullptr;
  std::span<PolicyNote> notes;  ///< Empty in all epochs but the last.
  int epoch = 0;
  int first_row = 0;  ///< Of the minibatch, in each lane's shuffled samples.
  float clip = 0;
  float value_weight = 0;

  struct Sample {
    std::int32_t index = 0;
    std::int32_t action = 0;
    float log_probability = 0;
    float advantage = 0;
    float target = 0;
  };

  [[nodiscard]] LOCKSTEP_HD int pick(int lane, int row) const {
    const int width = context.arena.environments_per_lane;
    const std::uint64_t round = std::uint64_t(context.schedule->iteration) << 32 | epoch;
    const RandomWords key = context.arena.draw(Purpose::kShuffle, lane * width, round);
    const auto sample = static_cast<int>(permute(first_row + row, width * context.steps, key));
    return sample / width * rollout.environments + lane * width + sample % width;
  }

  [[nodiscard]] LOCKSTEP_HD Input input(int index) const {
    return context.input(rollout.transitions[index].state);
  }

  [[nodiscard]] LOCKSTEP_HD Sample sample(int index) const {
    const Transition row = rollout.transitions[index];
    return {index, row.action, row.log_probability,
            (row.advantage - advantages->mean) * advantages->scale, row.value + row.advantage};
  }

  template <class Row>
  LOCKSTEP_HD void differentiate(int network, const Sample& sample, Row& outputs) const {
    if (network == kActor) {
      differentiate_policy(sample, outputs);
    } else {
      outputs.set(1, [&](int, float value) { return 2 * value_weight * (value - sample.target); });
    }
  }

 private:
  template <class Row>
  LOCKSTEP_HD void differentiate_policy(const Sample& sample, Row& logits) const {
    const Softmax policy(logits);
    const float share = 1 / policy.total;
    const float mean_logit = share * logits.sum(kActions, [&](int, float logit) {
      return policy.weight(logit) * (logit - policy.top);
    });
    const float log_ratio =
        policy.log_probability(logits.at(sample.action)) - sample.log_probability;
    const float ratio = fast_exp(log_ratio);
    const bool clipped = sample.advantage >= 0 ? ratio > 1 + clip : ratio < 1 - clip;
    const float push = clipped ? 0 : ratio * sample.advantage;
    const float exploration = context.schedule->exploration;
    logits.set(kActions, [&](int action, float logit) {
      const float flatten = exploration * (logit - policy.top - mean_logit);
      return policy.weight(logit) * share * (push + flatten) - (action == sample.action ? push : 0);
    });
    if (logits.leader() && !notes.empty()) {
      notes[sample.index] = {log_ratio, fast_log(policy.total) - mean_logit};
    }
  }
};

enum NoteSlot : int { kEntropy, kDivergence, kClipped, kNoteSlots };

/// Tallies one environment's notes.
struct SumNotes {
  std::span<const PolicyNote> notes;
  int environments = 0;
  int steps = 0;
  float clip = 0;
  Tally tally;

  LOCKSTEP_HD void operator()(int environment) const {
    float entropy = 0;
    float divergence = 0;
    float clipped = 0;
    constexpr int kAhead = 16;
    for (int first = 0; first < steps; first += kAhead) {
      std::array<PolicyNote, kAhead> loaded;
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i)
        loaded[i] = notes[std::min(first + i, steps - 1) * environments + environment];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        if (first + i >= steps) break;
        const float change = fast_exp(std::min(loaded[i].log_ratio, 10.F)) - 1;
        entropy += loaded[i].entropy;
        divergence += change - loaded[i].log_ratio;
        clipped += std::abs(change) > clip ? 1 : 0;
      }
    }
    const auto count = static_cast<float>(steps);
    tally.add(kEntropy, entropy / count);
    tally.add(kDivergence, divergence / count);
    tally.add(kClipped, clipped / count);
  }
};

}  // namespace lockstep
