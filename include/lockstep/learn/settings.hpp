#pragma once

#include <cstdint>

#include <algorithm>
#include <map>
#include "lockstep/core/text.hpp"
#include "lockstep/learn/early_stopping.hpp"
#include "lockstep/market/label_settings.hpp"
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
  double final_entropy = 0.1;  ///< The last entropy weight, as a share of the first.
  double value_weight = 0.5;
};

struct DqnSettings {
  int replay = 1 << 20;
  int batch = 1024;
  int updates = 64;
  int n_step = 1;
  double epsilon = 1;
  double final_epsilon = 0.1;  ///< The last epsilon, as a share of the first.
  double epsilon_decay = 0.5;
  double target_rate = 1;
  int target_every = 1;
  double huber = 1;
  double priority = 0;
  double importance = 0.5;
};

/// The weights of the reward-shaping terms, in units of the scaled reward.
struct ShapingSettings {
  double barrier = 0;
  double diversity = 0;
  double curiosity = 0;
};

struct RidgeSettings {
  std::optional<double> lambda;  ///< The L2 penalty; none for validation to choose.
};

struct MlpSettings {
  int lanes = 16;
  int batch = 4096;
  int updates = 25;
  double averaging = 0.9;
  NetworkSettings network{.learning_rate = 3e-3, .weight_decay = 5, .max_gradient_norm = 1};
};

struct AllocatorSettings {
  int lanes = 8;
  int episodes = 8;
  int updates = 10;
  double averaging = 0.7;
  double rule_learning_rate = 0.05;
  NetworkSettings network{
      .hidden = 64, .depth = 1, .learning_rate = 2e-3, .weight_decay = 20, .max_gradient_norm = 1};
};

struct BlendSettings {
  /// When one of a blend's models stops training.
  struct Stopping : EarlyStoppingSettings {
    /// The model's most iterations; none for as many as the blend's.
    std::optional<int> iterations;
  };

  std::string parts = "ridge,mlp,gbdt";
  /// The models' weights; empty for validation to choose.
  std::string weights;
  std::map<std::string, Stopping> stopping;  ///< Each model's stopping rule, by learner.

  /// The names in `parts`. Within a sweep, + takes the place of the comma.
  [[nodiscard]] std::vector<std::string> names() const {
    std::string list = parts;
    std::ranges::replace(list, '+', ',');
    return split_list(list);
  }
};

struct LearnSettings {
  std::int64_t seed = 1;
  AgentSettings agent;
  NetworkSettings network;
  ShapingSettings shaping;
  PpoSettings ppo;
  DqnSettings dqn;
  LabelSettings label;
  TreeSettings trees;
  RidgeSettings ridge;
  MlpSettings mlp;
  BlendSettings blend;
  AllocatorSettings allocator;
};

/// A value that moves in a straight line from `first` to `first * final_share`.
inline float scheduled(double first, double final_share, double progress) {
  return static_cast<float>(first * (1 + (final_share - 1) * progress));
}

}  // namespace lockstep
