// Each lane draws its part of every batch from its own environments' rings.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lockstep/learn/replay.hpp"

namespace lockstep {

/// Each lane's priorities as a tree of integers. A node is a group of kFan running sums: over slots
/// at level 0, and above that over the groups below. The top level has one group.
struct PriorityTree {
  static constexpr int kFan = 16;
  static constexpr int kMaxLevels = 8;
  using Group = std::array<std::uint64_t, kFan>;

  Group* groups = nullptr;  ///< By [lane][level][group]; null for uniform sampling.
  int levels = 0;
  std::array<int, kMaxLevels + 1> starts{};  ///< Of each level in a lane, and last its size.

  static PriorityTree over(int slots_per_lane) {
    PriorityTree tree;
    for (int width = slots_per_lane; tree.levels == 0 || width > 1; ++tree.levels) {
      width = divide_up(width, kFan);
      tree.starts[tree.levels + 1] = tree.starts[tree.levels] + width;
    }
    return tree;
  }

  [[nodiscard]] constexpr int width(int level) const { return starts[level + 1] - starts[level]; }
  [[nodiscard]] constexpr Group& at(int lane, int level, int group) const {
    return groups[lane * starts[levels] + starts[level] + group];
  }

  struct Choice {
    int slot = 0;  ///< In the lane.
    float probability = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Choice choose(int lane, const RandomWords& words) const {
    const std::uint64_t total = at(lane, levels - 1, 0).back();
    std::uint64_t rest = uniform_below(words, total);
    std::uint64_t priority = 0;
    int index = 0;
    for (int level = levels - 1; level >= 0; --level) {
      const Group& sums = at(lane, level, index);
      int child = 0;
      LOCKSTEP_UNROLL
      for (int half = kFan / 2; half > 0; half /= 2)
        child += sums[child + half - 1] <= rest ? half : 0;
      const std::uint64_t before = child > 0 ? sums[child - 1] : 0;
      priority = sums[child] - before;
      rest -= before;
      index = index * kFan + child;
    }
    return {index, static_cast<float>(priority) / static_cast<float>(total)};
  }
};

/// Fills one group of one level, from the level below.
struct SumPriorities {
  /// A step with no error is still drawn now and then.
  static constexpr float kLeastError = 0.01F;

  Replay replay;
  PriorityTree tree;
  int slots_per_lane = 0;
  float exponent = 0;
  int level = 0;

  LOCKSTEP_HD void operator()(int index) const {
    const int lane = index / tree.width(level);
    const int group = index % tree.width(level);
    const int filled = replay.filled();
    PriorityTree::Group sums;
    std::uint64_t sum = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < PriorityTree::kFan; ++i) {
      const int child = group * PriorityTree::kFan + i;
      if (level > 0) {
        sum += child < tree.width(level - 1) ? tree.at(lane, level - 1, child).back() : 0;
      } else if (child < slots_per_lane &&
                 (filled == replay.length || child % replay.length < filled)) {
        sum += priority(replay.errors[lane * slots_per_lane + child]);
      }
      sums[i] = sum;
    }
    tree.at(lane, level, group) = sums;
  }

 private:
  [[nodiscard]] LOCKSTEP_HD std::uint32_t priority(float error) const {
    // fmin also catches NaN, which stops the run at the end of the iteration.
    const float size = std::fmin(std::abs(error) + kLeastError, 1e4F);
    return static_cast<std::uint32_t>(0x1p18F * fast_exp(exponent * fast_log(size)));
  }
};

/// Draws one row of one of the iteration's batches. Samples lie by [update][lane][row].
struct DrawSamples {
  Arena arena;
  Replay replay;
  PriorityTree tree;
  std::span<NStepSample> samples;
  Batch batch;
  int n_step = 1;
  float gamma = 0;

  LOCKSTEP_HD void operator()(int index) const {
    const int width = arena.environments_per_lane;
    const int lane = index / batch.rows % batch.lanes;
    const int row = index / (batch.rows * batch.lanes) * batch.rows + index % batch.rows;
    const RandomWords words = arena.draw(Purpose::kReplay, lane * width,
                                         std::uint64_t(replay.schedule->iteration) << 32 | row);
    int slot = 0;
    float weight = 1;
    if (tree.groups == nullptr) {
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
