#pragma once

#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/normalisation.hpp"
#include "lockstep/market/step.hpp"
#include "lockstep/model/observation.hpp"
#include "lockstep/nn/networks.hpp"

namespace lockstep {

/// An agent's model: its networks, of which the first ranks the actions, and its normalisation.
Snapshot policy_model(const Networks& networks, const Normalisation& normalisation);

/// A trained agent, in float on the CPU whatever device trained it. Each thread needs its own.
class Policy {
 public:
  /// Loads a model that decides for up to `rows` states at once, each independently.
  Policy(const Snapshot& model, double spread, int rows);

  /// Sets what one row sees. `features` are as the data set has them, not yet normalised.
  void set_state(int row, std::span<const float> features, const Account<double>& account);
  void run(int rows) { pass_.forward(network_, rows); }
  /// The action with the highest score; of several, the first.
  [[nodiscard]] int action(int row) { return HostRow(pass_.output(row)).argmax(kActions); }
  /// For each action: PPO's probability, or DQN's Q-value.
  [[nodiscard]] std::vector<float> scores(int row);

 private:
  Perceptron network_;
  Normalisation normalisation_;
  float spread_;
  Pass pass_;
  std::vector<float> features_;
};

}  // namespace lockstep
