// One minibatch of PPO on random networks, to try gradients and the optimiser on.
#pragma once

#include "lockstep/learn/ppo_objective.hpp"
#include "lockstep/nn/networks.hpp"
#include "support/reference_network.hpp"

namespace lockstep::ppo_problem {

inline constexpr int kBars = 97;
inline constexpr float kSpread = 0.25;
inline constexpr float kExploration = 0.3F;
inline constexpr float kValueWeight = 0.7F;
inline constexpr AdvantageScale kAdvantages{0.1F, 1.5F};

struct Case {
  int features;
  int hidden;
  int depth;
  Batch batch;
  float clip = 0.2F;
};

/// One minibatch that covers a random rollout, with one environment in each lane.
struct Problem {
  explicit Problem(const Case& chosen)
      : shape(chosen),
        shapes{{shape.features, kAccountInputs, shape.hidden, shape.depth, kActions},
               {shape.features, kAccountInputs, shape.hidden, shape.depth, 1}},
        parameters(random_parameters(shapes, dice)),
        features(random_floats(std::size_t{kBars} * shape.features, dice)),
        transitions(std::size_t{1} * shape.batch.lanes * shape.batch.rows) {
    for (Transition& row : transitions) {
      row = {.state = {dice.below(kBars), 1 + dice.normal_float() / 4, dice.normal_float()},
             .action = static_cast<std::int16_t>(dice.below(kActions)),
             .log_probability = -4 + dice.normal_float() / 2,
             .value = dice.normal_float(),
             .advantage = dice.normal_float()};
    }
  }

  /// The loss as the papers write it.
  [[nodiscard]] double loss(const std::vector<double>& at) const {
    double total = 0;
    for (const Transition& row : transitions) {
      std::vector<double> input = widened(std::span(features).subspan(
          std::size_t{1} * row.state.position * shape.features, shape.features));
      input.insert(input.end(), {row.state.equity - 1, row.state.exposure, kSpread});
      const std::vector<double> logits = reference_outputs(shapes[0], at, input);
      double normaliser = 0;
      for (const double logit : logits) normaliser += std::exp(logit);
      for (const double logit : logits) {
        const double probability = std::exp(logit) / normaliser;
        total += kExploration * probability * std::log(probability);
      }
      const double ratio = std::exp(logits[row.action] - row.log_probability) / normaliser;
      const double advantage = (row.advantage - kAdvantages.mean) * kAdvantages.scale;
      total -= std::min(ratio * advantage,
                        std::clamp<double>(ratio, 1 - shape.clip, 1 + shape.clip) * advantage);
      const double value = reference_outputs(
          shapes[1], std::span(at).subspan(shapes[0].parameter_count()), input)[0];
      total += kValueWeight * std::pow(value - row.value - row.advantage, 2);
    }
    return total;
  }

  Case shape;
  Dice dice{7};
  std::vector<Shape> shapes;
  std::vector<float> parameters;
  std::vector<float> features;
  std::vector<Transition> transitions;
};

/// A problem on a device.
class Trainer {
 public:
  Trainer(Backend backend, const Problem& problem, const NetworkSettings& settings = {})
      : backend_(std::move(backend)),
        shape_(problem.shape),
        table_(*backend_.device, problem.features, shape_.features, 0),
        transitions_(*backend_.device, problem.transitions),
        schedule_(*backend_.device, std::vector<Schedule>{{3, 0.01F, kExploration}}),
        advantages_(*backend_.device, std::vector{kAdvantages}),
        networks(backend_, problem.shapes, table_, shape_.batch, settings) {
    networks.set_parameters(problem.parameters);
  }

  /// As the rank that has these lanes would find it.
  std::vector<std::int64_t> gradient(Range lanes) {
    PpoObjective objective{
        .rollout = {transitions_.span().subspan(lanes.begin), shape_.batch.lanes},
        .advantages = advantages_.data(),
        .clip = shape_.clip,
        .value_weight = kValueWeight};
    objective.context.arena.environments_per_lane = 1;
    objective.context.arena.first_environment = static_cast<int>(lanes.begin);
    objective.context.arena.spread = kSpread;
    objective.context.steps = shape_.batch.rows;
    objective.context.schedule = schedule_.data();
    networks.gradient({static_cast<int>(lanes.size()), shape_.batch.rows}, objective);
    return networks.gradient_sums();
  }
  std::vector<double> gradient() { return gradient_values(gradient({0, shape_.batch.lanes})); }
  void optimiser_step(int rows) { networks.optimiser_step(rows, &schedule_.data()->learning_rate); }

  [[nodiscard]] const Backend& backend() const { return backend_; }

 private:
  Backend backend_;
  Case shape_;
  FeatureTable table_;
  Buffer<Transition> transitions_;
  Buffer<Schedule> schedule_;
  Buffer<AdvantageScale> advantages_;

 public:
  Networks networks;
};

}  // namespace lockstep::ppo_problem
