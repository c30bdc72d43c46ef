// The forward model: from a state and an action, it predicts a sketch of the next bar's features,
// the change in equity, and the next exposure.
#pragma once

#include <array>
#include <span>

#include "lockstep/learn/env_runner.hpp"

namespace lockstep {

/// Each feature is added, with a random sign, to one of this many sums. A sketch keeps squared
/// errors in expectation, and keeps the model small at any feature count.
inline constexpr int kSketchWidth = 14;
inline constexpr int kForecastOutputs = kSketchWidth + 2;
using Sketch = std::array<float, kSketchWidth>;

struct Forecast {
  RolloutContext context;
  std::span<const Sketch> sketches;  ///< A sketch of each of this rank's rows.

  /// What came of a step.
  struct Sample {
    std::int32_t row = 0;
    float gain = 0;
    float exposure = 0;
  };

  [[nodiscard]] LOCKSTEP_HD Input input(int index) const {
    const Trace trace = context.shaping.traces[index];
    const Order order = order_of(trace.action);
    Input input = context.input(trace.state);
    input.extras[kAccountInputs] = order.target;
    input.extras[kAccountInputs + 1] = static_cast<float>(order.thirds - 2);
    LOCKSTEP_UNROLL
    for (int type = 0; type < 3; ++type) {
      input.extras[kAccountInputs + 2 + type] = static_cast<int>(order.type) == type ? 1 : 0;
    }
    return input;
  }

  [[nodiscard]] LOCKSTEP_HD Sample sample(int index) const {
    const Trace trace = context.shaping.traces[index];
    const float gain = (trace.next.equity / trace.state.equity - 1) * context.reward_scale;
    return {trace.next.position - context.arena.first_position, std::clamp(gain, -5.F, 5.F),
            context.input(trace.next).extras[1]};
  }

  [[nodiscard]] LOCKSTEP_HD float error(const Sample& sample, int column, float predicted) const {
    if (column < kSketchWidth) return predicted - sketches[sample.row][column];
    return predicted - (column == kSketchWidth ? sample.gain : sample.exposure);
  }
};

/// A ForwardTask over the traces: each one's bonus is `weight` times the model's mean squared
/// error.
struct Surprise : Forecast {
  float weight = 0;

  using Item = int;

  [[nodiscard]] LOCKSTEP_HD static Item load(int index) { return index; }

  [[nodiscard]] LOCKSTEP_HD Sample cue(Item index, int /*step*/) const { return sample(index); }

  template <class Row>
  [[nodiscard]] LOCKSTEP_HD float read(const Sample& actual, const Row& outputs) const {
    return outputs.sum(kForecastOutputs, [&](int column, float predicted) {
      const float miss = error(actual, column, predicted);
      return miss * miss;
    });
  }

  LOCKSTEP_HD void advance(Item index, int /*step*/, float squares) const {
    context.shaping.traces[index].bonus = weight * squares / kForecastOutputs;
  }
};

/// An Objective: the forward model's mean squared error, on random traces of each lane.
struct ForecastObjective : Forecast {
  static constexpr int kNetworks = 1;

  int first_row = 0;  ///< This update's first row, among the iteration's.

  [[nodiscard]] LOCKSTEP_HD int pick(int lane, int row) const {
    const int width = context.arena.environments_per_lane;
    const std::uint64_t step = std::uint64_t(context.schedule->iteration) << 32 | (first_row + row);
    const RandomWords words = context.arena.draw(Purpose::kCuriosity, lane * width, step);
    return static_cast<int>(uniform_below(words[0], context.steps) * context.count() +
                            lane * width + uniform_below(words[1], width));
  }

  template <class Row>
  LOCKSTEP_HD void differentiate(int /*network*/, const Sample& actual, Row& outputs) const {
    outputs.set(kForecastOutputs, [&](int column, float predicted) {
      return 2 * error(actual, column, predicted) / kForecastOutputs;
    });
  }
};

/// Tallies one environment's bonuses.
struct SumBonuses {
  RolloutContext context;
  Tally tally;

  LOCKSTEP_HD void operator()(int environment) const {
    float sum = 0;
    for (int step = 0; step < context.steps; ++step) {
      sum += context.shaping.traces[step * context.count() + environment].bonus;
    }
    tally.add(kCuriosityBonus, sum / static_cast<float>(context.steps));
  }
};

}  // namespace lockstep
