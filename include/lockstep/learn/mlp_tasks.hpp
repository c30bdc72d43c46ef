// What a neural forecaster hands to its networks.
#pragma once

#include "lockstep/core/random.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/learn/tally.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

/// What changes from one iteration to the next. It lies in device memory, since recorded launches
/// keep their arguments.
struct MlpSchedule {
  int iteration = 0;
  float learning_rate = 0;
  float average_share = 1;  ///< How far the averaged network moves to the one that learns.
};

/// A rank's rows in device memory: its lanes of the training rows, and then its validation rows.
struct RegressionRows {
  struct Sample {
    float label = 0;   ///< The label, in deviations from the training labels' mean.
    float weight = 1;  ///< The row's weight over the mean weight.
  };

  const Sample* samples = nullptr;
  /// Each lane's first row, and last the end of the last lane.
  const std::int32_t* lane_starts = nullptr;

  [[nodiscard]] LOCKSTEP_HD static Input input(int row) { return {row}; }
  [[nodiscard]] LOCKSTEP_HD Sample sample(int row) const { return samples[row]; }
  [[nodiscard]] LOCKSTEP_HD int lane_size(int lane) const {
    return lane_starts[lane + 1] - lane_starts[lane];
  }
};

/// An Objective: half the weighted squared error, on rows that each lane draws with replacement.
struct SquaredError : RegressionRows {
  static constexpr int kNetworks = 1;

  const MlpSchedule* schedule = nullptr;
  std::uint64_t seed = 0;
  int first_lane = 0;  ///< This rank's first lane, among all ranks'.
  int first_draw = 0;  ///< This update's first draw, among a lane's draws of the iteration.

  [[nodiscard]] LOCKSTEP_HD int pick(int lane, int row) const {
    const std::uint64_t step = std::uint64_t(schedule->iteration) << 32 | (first_draw + row);
    const RandomWords words = random_words(seed, Purpose::kRowSample, first_lane + lane, step);
    return lane_starts[lane] + static_cast<int>(uniform_below(words[0], lane_size(lane)));
  }

  template <class Row>
  LOCKSTEP_HD void differentiate(int /*network*/, const Sample& actual, Row& outputs) const {
    outputs.set(1,
                [&](int, float predicted) { return actual.weight * (predicted - actual.label); });
  }
};

/// A ForwardTask that tallies the weighted squared errors, and the weights, of evenly spread rows
/// of each lane.
struct MeasureError : RegressionRows {
  /// The tally has room for a term of this size.
  static constexpr float kLargestTerm = TallyUnits::kLimit / 2;

  int rows_per_lane = 0;
  Tally tally;

  using Item = int;
  [[nodiscard]] LOCKSTEP_HD Item load(int index) const {
    const int lane = index / rows_per_lane;
    return lane_starts[lane] +
           static_cast<int>(std::int64_t{index % rows_per_lane} * lane_size(lane) / rows_per_lane);
  }
  [[nodiscard]] LOCKSTEP_HD static int cue(Item /*row*/, int /*step*/) { return 0; }
  template <class Row>
  [[nodiscard]] LOCKSTEP_HD float read(int /*cue*/, const Row& outputs) const {
    return outputs.at(0);
  }
  LOCKSTEP_HD void advance(Item row, int /*step*/, float predicted) const {
    const auto [label, weight] = samples[row];
    tally.add(0, std::min(weight * (predicted - label) * (predicted - label), +kLargestTerm));
    tally.add(1, std::min(weight, +kLargestTerm));
  }
};

/// A ForwardTask that writes the outputs for consecutive rows.
struct PredictRows : SingleStep {
  int first_row = 0;
  float* predictions = nullptr;

  [[nodiscard]] LOCKSTEP_HD Input input(Item index) const { return {first_row + index}; }
  template <class Row>
  [[nodiscard]] LOCKSTEP_HD float read(int /*cue*/, const Row& outputs) const {
    return outputs.at(0);
  }
  LOCKSTEP_HD void advance(Item index, int /*step*/, float predicted) const {
    predictions[index] = predicted;
  }
};

}  // namespace lockstep
