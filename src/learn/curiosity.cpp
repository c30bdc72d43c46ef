#include "lockstep/learn/curiosity.hpp"

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

constexpr int kHidden = 32;
constexpr int kUpdates = 16;
constexpr int kRowsPerLane = 64;
constexpr float kLearningRate = 3e-3F;

std::vector<Sketch> sketch_rows(std::span<const float> rows, int columns, std::uint64_t seed) {
  // With this scale, sums of independent features have a variance near 1.
  const float scale = 1 / std::sqrt(static_cast<float>(divide_up(columns, kSketchWidth)));
  std::vector<float> signs(columns);
  for (int column = 0; column < columns; ++column) {
    signs[column] = random_words(seed, Purpose::kSketch, column, 0)[0] % 2 == 0 ? scale : -scale;
  }
  std::vector<Sketch> sketches(rows.size() / columns);
  const float* value = rows.data();
  for (Sketch& sketch : sketches) {
    for (int column = 0; column < columns; ++column) {
      sketch[column % kSketchWidth] += signs[column] * *value++;
    }
  }
  return sketches;
}

}  // namespace

Curiosity::Curiosity(const LearnerInputs& inputs, const TrainingMarket& market)
    : device_(*inputs.backend.device),
      all_lanes_(inputs.settings.agent.lanes),
      weight_(static_cast<float>(inputs.settings.shaping.curiosity)),
      batch_{static_cast<int>(market.lanes().size()), kRowsPerLane},
      sketches_(device_,
                sketch_rows(market.features().download(), market.features().columns(),
                            inputs.settings.seed),
                inputs.bars, "features"),
      learning_rate_(device_, std::vector{kLearningRate}),
      forecast_{market.context(), sketches_.span()},
      model_(inputs.backend,
             {{market.features().columns(), kMaxExtras, kHidden, 1, kForecastOutputs}},
             market.features(), batch_, {.weight_decay = 0}) {
  model_.set_parameters(initial_parameters(model_.shapes(), inputs.settings.seed, 1));
}

void Curiosity::reward_and_learn(const Tally& tally) {
  const RolloutContext& context = forecast_.context;
  model_.forward_steps(0, context.count() * context.steps, 1, Surprise{forecast_, weight_});
  for_each(device_, context.count(), SumBonuses{context, tally});
  for (int update = 0; update < kUpdates; ++update) {
    model_.gradient(batch_, ForecastObjective{forecast_, update * kRowsPerLane});
    model_.optimiser_step(all_lanes_ * kRowsPerLane, learning_rate_.data());
  }
}

}  // namespace lockstep
