#pragma once

#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/learn/observation.hpp"
#include "lockstep/nn/networks.hpp"

namespace lockstep {

/// An agent's model: its networks, of which the first ranks the actions, and its normalisation.
Snapshot policy_model(const Networks& networks, const Normalisation& normalisation);

/// A model as it is used: in float on the CPU, whatever device trained it. Each thread needs a
/// copy.
class Policy {
 public:
  Policy(const Snapshot& model, double spread);

  /// The first of the best. `features` are as the data set has them.
  int choose(std::span<const float> features, const Account<double>& account);
  /// Of that choice, for each action: PPO's probability, or DQN's Q-value.
  [[nodiscard]] std::vector<float> scores();

 private:
  std::shared_ptr<const Perceptron> network_;
  Normalisation normalisation_;
  float spread_;
  Pass pass_;
  std::vector<float> features_;
};

Strategy greedy_strategy(const Snapshot& model, double spread);

}  // namespace lockstep
