#include <fmt/core.h>

#include "lockstep/core/error.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/learn/policy.hpp"
#include "lockstep/learn/ppo_objective.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/learn/training_market.hpp"

namespace lockstep {
namespace {

/// With spare rows, twice this many still have an int for an index.
constexpr std::int64_t kMaxRolloutSamples = 1 << 28;

int samples_per_lane(const AgentSettings& agent) { return agent.envs / agent.lanes * agent.steps; }

const LearnSettings& checked(const LearnSettings& settings) {
  const AgentSettings& agent = settings.agent;
  const int minibatches = settings.ppo.minibatches;
  const std::int64_t samples = std::int64_t{agent.envs} * agent.steps;
  if (samples > kMaxRolloutSamples) {
    throw InputError(fmt::format("--envs times --steps is {}, past the limit of {}", samples,
                                 kMaxRolloutSamples));
  }
  if (samples / minibatches > kMaxBatchRows) {
    throw InputError(
        fmt::format("a minibatch has {} rows, past the limit of {}; raise --minibatches",
                    samples / minibatches, kMaxBatchRows));
  }
  if (agent.envs >= agent.lanes && samples_per_lane(agent) < minibatches) {
    throw InputError(fmt::format("--minibatches {} is more than the {} samples of a lane",
                                 minibatches, samples_per_lane(agent)));
  }
  return settings;
}

std::vector<Shape> actor_and_critic(int features, const NetworkSettings& network) {
  return {{features, kAccountInputs, network.hidden, network.depth, kActions},
          {features, kAccountInputs, network.hidden, network.depth, 1}};
}

class Ppo final : public Learner {
 public:
  explicit Ppo(const Assignment& assignment)
      : device_(*assignment.backend.device),
        settings_(checked(assignment.settings)),
        spread_(assignment.market.spread),
        market_(assignment),
        networks_(assignment.backend,
                  actor_and_critic(assignment.data.feature_count(), settings_.network),
                  market_.features(), batch_of(minibatch_rows(0)), settings_.network),
        transitions_(device_, blank_rollout()),
        notes_(device_, std::size_t{1} * market_.playground().count() * settings_.agent.steps),
        advantage_scale_(device_, 1),
        rollout_tally_(assignment.backend, kPpoSlots),
        note_tally_(assignment.backend, kNoteSlots) {
    networks_.set_parameters(initial_parameters(networks_.shapes(), settings_.seed, 0));
    iteration_ = device_.record([this] {
      collect();
      update();
    });
  }

  [[nodiscard]] std::string path() const override { return networks_.path(); }
  [[nodiscard]] std::int64_t steps_per_iteration() const override {
    return std::int64_t{settings_.agent.envs} * settings_.agent.steps;
  }
  [[nodiscard]] std::uint64_t data_digest() const override { return market_.digest(); }

  Metrics iterate(int iteration, double progress) override {
    const NetworkSettings& network = settings_.network;
    market_.set_clock({iteration,
                       scheduled(network.learning_rate, network.final_learning_rate, progress),
                       scheduled(settings_.ppo.entropy, settings_.ppo.final_entropy, progress)});
    iteration_();
    networks_.check_faults();
    const Tally rollout = rollout_tally_.take();
    const Tally notes = note_tally_.take();
    const int envs = settings_.agent.envs;
    Metrics metrics = market_.play_metrics(rollout);
    metrics.insert(metrics.end(), {{"value_loss", rollout.mean(kSquaredAdvantage, envs)},
                                   {"entropy", notes.mean(kEntropy, envs)},
                                   {"kl_divergence", notes.mean(kDivergence, envs)},
                                   {"clip_fraction", notes.mean(kClipped, envs)}});
    return metrics;
  }

  [[nodiscard]] Snapshot model() const override {
    return policy_model(networks_, market_.normalisation());
  }
  [[nodiscard]] Strategy strategy(const Snapshot& model) const override {
    return greedy_strategy(model, spread_);
  }

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved;
    saved.put_folder("networks", networks_.save());
    market_.save(saved);
    return saved;
  }

  void restore(const Snapshot& saved) override {
    networks_.restore(saved.folder("networks"));
    market_.restore(saved);
  }

 private:
  [[nodiscard]] Range minibatch_rows(int minibatch) const {
    return shard(samples_per_lane(settings_.agent), settings_.ppo.minibatches, minibatch);
  }
  [[nodiscard]] Batch batch_of(Range rows) const {
    return {static_cast<int>(market_.lanes().size()), static_cast<int>(rows.size())};
  }
  [[nodiscard]] Rollout rollout() const {
    return {transitions_.span(), market_.playground().count()};
  }

  /// The critic also reads the spare rows that a rollout leaves unused, so they need a real bar.
  [[nodiscard]] std::vector<Transition> blank_rollout() const {
    const Playground& ground = market_.playground();
    const std::size_t rows = ground.steps + divide_up(ground.steps, market_.shortest_episode()) + 1;
    return {rows * ground.count(), Transition{.state = {ground.arena.first_position}}};
  }

  void collect() {
    const Playground& ground = market_.playground();
    const Tally tally = rollout_tally_.on_device();
    networks_.walk(kActor, ground.count(), ground.steps, Collect{ground, rollout(), tally});
    networks_.walk(kCritic, static_cast<int>(transitions_.size()), 1, Appraise{ground, rollout()});
    for_each(device_, ground.count(),
             EstimateAdvantages{rollout(), ground.steps, static_cast<float>(settings_.agent.gamma),
                                static_cast<float>(settings_.ppo.gae_lambda), tally});
    rollout_tally_.sum_over_ranks();
    for_each(device_, 1, ScaleAdvantages{tally, settings_.agent.envs, advantage_scale_.data()});
  }

  void update() {
    const PpoSettings& ppo = settings_.ppo;
    const Playground& ground = market_.playground();
    PpoObjective objective{.ground = ground,
                           .rollout = rollout(),
                           .advantages = advantage_scale_.data(),
                           .clip = static_cast<float>(ppo.clip),
                           .value_weight = static_cast<float>(ppo.value_weight)};
    for (; objective.epoch < ppo.epochs; ++objective.epoch) {
      if (objective.epoch + 1 == ppo.epochs) objective.notes = notes_.span();
      for (int minibatch = 0; minibatch < ppo.minibatches; ++minibatch) {
        const Range rows = minibatch_rows(minibatch);
        objective.first_row = static_cast<int>(rows.begin);
        networks_.gradient(batch_of(rows), objective);
        networks_.descend(settings_.agent.lanes * static_cast<int>(rows.size()),
                          &ground.clock->learning_rate);
      }
    }
    for_each(device_, ground.count(),
             SumNotes{notes_.span(), ground.count(), ground.steps, objective.clip,
                      note_tally_.on_device()});
    note_tally_.sum_over_ranks();
  }

  Device& device_;
  LearnSettings settings_;
  double spread_;
  TrainingMarket market_;
  Networks networks_;
  Buffer<Transition> transitions_;
  Buffer<PolicyNote> notes_;
  Buffer<AdvantageScale> advantage_scale_;
  TallyBuffer rollout_tally_;
  TallyBuffer note_tally_;
  Device::Work iteration_;
};

}  // namespace

std::unique_ptr<Learner> make_ppo(const Assignment& assignment) {
  return std::make_unique<Ppo>(assignment);
}

}  // namespace lockstep
