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
  std::span<PolicyNote> notes;  ///< A note for each sample; empty in all epochs but the last.
  int epoch = 0;
  int first_row = 0;  ///< The minibatch's first row, in each lane's shuffled samples.
  float clip = 0;
  float value_weight = 0;

  struct Sample {
    std::int32_t index = 0;
    std::int32_t action = 0;
    float log_probability = 0;
    float advantage = 0;
    float target = 0;
    float exploration = 0;  ///< The entropy weight, copied here so that no load holds up the loss.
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
    return {index,
            row.action,
            row.log_probability,
            (row.advantage - advantages->mean) * advantages->scale,
            row.value + row.advantage,
            context.schedule->exploration};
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
    logits.set(kActions, [&](int action, float logit) {
      const float flatten = sample.exploration * (logit - policy.top - mean_logit);
      return policy.weight(logit) * share * (push + flatten) - (action == sample.action ? push : 0);
    });
    if (logits.leader() && !notes.empty()) {
      notes[sample.index] = {log_ratio, fast_log(policy.total) - mean_logit};
    }
  }
};

/// Tallies the notes of a stretch of one environment's steps. Indices go by [stretch][environment].
struct SumNotes {
  static constexpr int kStretch = 16;

  std::span<const PolicyNote> notes;
  int environments = 0;
  int steps = 0;
  float clip = 0;
  Tally tally;

  [[nodiscard]] constexpr int count() const { return divide_up(steps, kStretch) * environments; }

  LOCKSTEP_HD void operator()(int index) const {
    float entropy = 0;
    float divergence = 0;
    float clipped = 0;
    const int first = index / environments * kStretch;
    LOCKSTEP_UNROLL
    for (int step = first; step < first + kStretch; ++step) {
      const PolicyNote note =
          step < steps ? notes[step * environments + index % environments] : PolicyNote{};
      const float change = fast_exp(std::min(note.log_ratio, 10.F)) - 1;
      entropy += note.entropy;
      divergence += change - note.log_ratio;
      clipped += std::abs(change) > clip ? 1 : 0;
    }
    const auto all = static_cast<float>(steps);
    tally.add(kEntropy, entropy / all);
    tally.add(kDivergence, divergence / all);
    tally.add(kClipped, clipped / all);
  }
};

}  // namespace lockstep
