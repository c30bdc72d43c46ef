#pragma once

#include <cstdint>

#include "lockstep/nn/settings.hpp"
#include "lockstep/trees/settings.hpp"

namespace lockstep {

struct AgentSettings {
  int lanes = 16;
  int envs = 128;
  int steps = 500;
  double gamma = 0.99;
  double reward_scale = 0.3;
  int validation_stretch = 25'000;
};

struct PpoSettings {
  int epochs = 4;
  int minibatches = 32;
  double gae_lambda = 0.95;
  double clip = 0.1;
  double entropy = 0.01;
  double final_entropy = 0.1;  ///< As a share of the first.
  double value_weight = 0.5;
};

struct DqnSettings {
  int replay = 1 << 20;
  int batch = 1024;
  int updates = 64;
  int n_step = 1;
  double epsilon = 1;
  double final_epsilon = 0.1;  ///< As a share of the first.
  double epsilon_decay = 0.5;
  double target_rate = 1;
  int target_every = 1;
  double huber = 1;
  double priority = 0;
  double importance = 0.5;
};

/// Weights, in units of the scaled reward.
struct ShapingSettings {
  double barrier = 0;
  double diversity = 0;
  double curiosity = 0;
};

struct BoostingSettings {
  std::string label;  ///< return, barrier, rank, excess, expression or column.
  int horizon = 1;    ///< 0, until the data tells, for the bars between rebalances.
  std::string objective = "reg:squarederror";
  int num_class = 0;
  std::string categorical;
  std::optional<double> threshold;
  double smoothing = 0;
  std::string sizing = "sign";
  std::string exit_threshold = "off";  ///< Or auto, or a number.
  std::string choose_by = "rank-ic";
  bool no_trading = false;
  std::string label_expression = {};
  int stored_reach = 0;  ///< No flag, but the bars ahead that the data set's labels have seen.

  /// The labels are the data set's own, or have been worked out for it.
  [[nodiscard]] bool is_stored() const { return label == "column" || label == "expression"; }
  /// The label sets a symbol beside the others of its time.
  [[nodiscard]] bool is_relative() const { return label == "rank" || label == "excess"; }
};

struct LearnSettings {
  std::int64_t seed = 1;
  AgentSettings agent;
  NetworkSettings network;
  ShapingSettings shaping;
  PpoSettings ppo;
  DqnSettings dqn;
  BoostingSettings boosting;
  TreeSettings trees;
};

/// A value that moves in a straight line from `first` to `first * final_share`.
inline float scheduled(double first, double final_share, double progress) {
  return static_cast<float>(first * (1 + (final_share - 1) * progress));
}

}  // namespace lockstep
