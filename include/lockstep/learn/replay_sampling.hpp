// Each lane draws its part of every batch from its own environments' rings.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lockstep/learn/replay.hpp"

namespace lockstep {

/// Each lane's priorities as a tree of integers. Level 0 is its slots, whose priorities are worked
/// out from their errors when they are needed. A node above is the sum of a group of kFan below,
/// and the top level has one group.
struct PriorityTree {
  static constexpr int kFan = 8;
  static constexpr int kMaxLevels = 11;
  /// A step with no error is still drawn now and then.
  static constexpr float kLeastError = 0.01F;
  struct alignas(16) Group : std::array<std::uint64_t, kFan> {};

  Replay replay;
  int slots_per_lane = 0;
  /// The power of the TD error that gives a priority; 0 for uniform sampling.
  float exponent = 0;
  Group* groups = nullptr;  ///< By [lane][level][group], from level 1 on. Padding stays 0.
  int levels = 1;
  /// Where each level begins in a lane's groups, and last their count.
  std::array<int, kMaxLevels + 1> starts{};

  static PriorityTree over(int slots_per_lane, float exponent) {
    PriorityTree tree{.slots_per_lane = slots_per_lane, .exponent = exponent};
    for (; exponent > 0 && tree.width(tree.levels - 1) > 1; ++tree.levels)
      tree.starts[tree.levels + 1] =
          tree.starts[tree.levels] + divide_up(tree.width(tree.levels - 1), kFan);
    return tree;
  }

  /// The number of groups in one level of a lane.
  [[nodiscard]] constexpr int width(int level) const {
    return level == 0 ? divide_up(slots_per_lane, kFan) : starts[level + 1] - starts[level];
  }
  [[nodiscard]] constexpr Group& stored(int lane, int level, int group) const {
    return groups[lane * starts[levels] + starts[level] + group];
  }

  [[nodiscard]] LOCKSTEP_HD Group read(int lane, int level, int group) const {
    if (level > 0) return stored(lane, level, group);
    const int filled = replay.filled();
    Group priorities{};
    LOCKSTEP_UNROLL
    for (int i = 0; i < kFan; ++i) {
      const int slot = std::min(group * kFan + i, slots_per_lane - 1);
      const std::uint32_t own = priority(replay.errors[lane * slots_per_lane + slot]);
      const bool is_filled = filled == replay.length || slot % replay.length < filled;
      priorities[i] = slot == group * kFan + i && is_filled ? own : 0;
    }
    return priorities;
  }

  [[nodiscard]] LOCKSTEP_HD static std::uint64_t sum_of(const Group& group) {
    std::uint64_t sum = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kFan; ++i) sum += group[i];
    return sum;
  }

  struct Choice {
    int slot = 0;  ///< The chosen slot, counted within its lane.
    float probability = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Choice choose(int lane, const RandomWords& words) const {
    const std::uint64_t total = sum_of(read(lane, levels - 1, 0));
    std::uint64_t rest = uniform_below(words, total);
    std::uint64_t chosen = 0;
    int index = 0;
    for (int level = levels - 1; level >= 0; --level) {
      const Group group = read(lane, level, index);
      int child = 0;
      chosen = group[0];
      LOCKSTEP_UNROLL
      for (int i = 1; i < kFan; ++i) {
        if (chosen > rest) break;
        rest -= chosen;
        chosen = group[i];
        child = i;
      }
      index = index * kFan + child;
    }
    return {index, static_cast<float>(chosen) / static_cast<float>(total)};
  }

 private:
  [[nodiscard]] LOCKSTEP_HD std::uint32_t priority(float error) const {
    // fmin also catches NaN, which stops the run at the end of the iteration.
    const float size = std::fmin(std::abs(error) + kLeastError, 1e4F);
    return static_cast<std::uint32_t>(0x1p18F * fast_exp(exponent * fast_log(size)));
  }
};

/// Sums one group of one level into the level above.
struct SumPriorities {
  PriorityTree tree;
  int level = 0;

  LOCKSTEP_HD void operator()(int index) const {
    const int lane = index / tree.width(level);
    const int group = index % tree.width(level);
    tree.stored(lane, level + 1, group / PriorityTree::kFan)[group % PriorityTree::kFan] =
        PriorityTree::sum_of(tree.read(lane, level, group));
  }
};

/// Draws one row of one of the iteration's batches. Samples lie by [update][lane][row].
struct DrawSamples {
  Arena arena;
  PriorityTree tree;
  std::span<NStepSample> samples;
  Batch batch;
  int n_step = 1;
  float gamma = 0;

  LOCKSTEP_HD void operator()(int index) const {
    const Replay& replay = tree.replay;
    const int width = arena.environments_per_lane;
    const int lane = index / batch.rows % batch.lanes;
    const int row = index / (batch.rows * batch.lanes) * batch.rows + index % batch.rows;
    const RandomWords words = arena.draw(Purpose::kReplay, lane * width,
                                         std::uint64_t(replay.schedule->iteration) << 32 | row);
    int slot = 0;
    float weight = 1;
    if (tree.exponent == 0) {
      slot = static_cast<int>(uniform_below(words[0], width) * replay.length +
                              uniform_below(words[1], replay.filled()));
    } else {
      const PriorityTree::Choice choice = tree.choose(lane, words);
      const float over_uniform = choice.probability * static_cast<float>(width * replay.filled());
      slot = choice.slot;
      weight = fast_exp(-replay.schedule->correction * fast_log(over_uniform));
    }
    NStepSample sample = replay.n_step_sample(lane * width * replay.length + slot, n_step, gamma);
    sample.weight = weight;
    samples[index] = sample;
  }
};

}  // namespace lockstep
