#pragma once

#include <cstdint>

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

struct RidgeSettings {
  std::optional<double> lambda;  ///< None for validation to choose.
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
};

/// A value that moves in a straight line from `first` to `first * final_share`.
inline float scheduled(double first, double final_share, double progress) {
  return static_cast<float>(first * (1 + (final_share - 1) * progress));
}

}  // namespace lockstep
