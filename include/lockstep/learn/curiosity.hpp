#pragma once

#include "lockstep/learn/curiosity_tasks.hpp"
#include "lockstep/learn/training_market.hpp"
#include "lockstep/nn/networks.hpp"

namespace lockstep {

/// Rewards an agent for steps whose outcome a small forward model fails to predict.
class Curiosity {
 public:
  Curiosity(const LearnerInputs& inputs, const TrainingMarket& market);

  /// Gives each of the rollout's traces its bonus, and then trains the model on them.
  void reward_and_learn(const Tally& tally);

  [[nodiscard]] Networks& model() { return model_; }
  [[nodiscard]] const Networks& model() const { return model_; }

 private:
  Device& device_;
  int all_lanes_;
  float weight_;
  Batch batch_;
  ReadOnly<Sketch> sketches_;
  Buffer<float> learning_rate_;
  Forecast forecast_;
  Networks model_;
};

}  // namespace lockstep
