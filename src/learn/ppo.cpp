#include <fmt/format.h>

#include "lockstep/core/error.hpp"
#include "lockstep/learn/agent.hpp"
#include "lockstep/learn/ppo_objective.hpp"

namespace lockstep {
namespace {

/// The rows of one minibatch, among each lane's shuffled samples.
Range minibatch_rows(const LearnSettings& settings, int minibatch) {
  const AgentSettings& agent = settings.agent;
  return shard(std::int64_t{agent.envs / agent.lanes} * agent.steps, settings.ppo.minibatches,
               minibatch);
}

int longest_minibatch(const LearnSettings& settings) {
  const AgentSettings& agent = settings.agent;
  const int minibatches = settings.ppo.minibatches;
  const std::int64_t rows = minibatch_rows(settings, 0).size();
  if (rows * agent.lanes > kMaxBatchRows) {
    throw InputError(
        fmt::format("a minibatch has {} rows, past the limit of {}; raise --minibatches",
                    rows * agent.lanes, kMaxBatchRows));
  }
  if (const Range last = minibatch_rows(settings, minibatches - 1); rows > 0 && last.empty()) {
    throw InputError(fmt::format("--minibatches {} is more than the {} samples of a lane",
                                 minibatches, last.end));
  }
  return static_cast<int>(rows);
}

class Ppo final : public Agent {
 public:
  Ppo(const LearnerInputs& inputs, const SharedData& data)
      : Agent(inputs, data, {kActions, 1}, longest_minibatch(inputs.settings), kPpoSlots),
        transitions_(device_, blank_rollout(), "rollout"),
        notes_(device_, std::size_t{1} * context().count() * context().steps, "rollout"),
        advantage_scale_(device_, 1) {}

  void begin_iteration(int iteration, double progress) override {
    Schedule schedule = schedule_at(iteration, progress);
    schedule.exploration = scheduled(settings_.ppo.entropy, settings_.ppo.final_entropy, progress);
    market_.set_schedule(schedule);
  }

  Metrics end_iteration() override {
    const Tally tally = tally_.take();
    const int envs = settings_.agent.envs;
    Metrics metrics = market_.play_metrics(tally);
    metrics.insert(metrics.end(), {{"value_loss", tally.mean(kSquaredAdvantage, envs)},
                                   {"entropy", tally.mean(kEntropy, envs)},
                                   {"kl_divergence", tally.mean(kDivergence, envs)},
                                   {"clip_fraction", tally.mean(kClipped, envs)}});
    return metrics;
  }

 private:
  void enqueue_iteration() override {
    collect();
    learn();
  }

  [[nodiscard]] Rollout rollout() const { return {transitions_.span(), context().count()}; }

  /// The critic also reads the spare rows that a rollout leaves unused, so they need a real bar.
  [[nodiscard]] std::vector<Transition> blank_rollout() const {
    const std::size_t rows = context().steps + market_.most_cuts();
    return {rows * context().count(), Transition{.state = {context().arena.first_position}}};
  }

  void collect() {
    const Tally tally = tally_.on_device();
    networks_.forward_steps(kActor, context().count(), context().steps,
                            Collect{context(), rollout(), tally});
    networks_.forward_steps(kCritic, static_cast<int>(transitions_.size()), 1,
                            ComputeValues{{}, context(), rollout()});
    add_curiosity(rollout());
    for_each(
        device_, context().count(),
        EstimateAdvantages{rollout(), context().steps, static_cast<float>(settings_.agent.gamma),
                           static_cast<float>(settings_.ppo.gae_lambda), tally});
    tally_.sum_over_ranks(0, kEntropy);
    for_each(device_, 1, ScaleAdvantages{tally, settings_.agent.envs, advantage_scale_.data()});
  }

  void learn() {
    const PpoSettings& ppo = settings_.ppo;
    const PpoObjective common{.context = context(),
                              .rollout = rollout(),
                              .advantages = advantage_scale_.data(),
                              .clip = static_cast<float>(ppo.clip),
                              .value_weight = static_cast<float>(ppo.value_weight)};
    const auto minibatch = [&](int update) {
      PpoObjective objective = common;
      objective.epoch = update / ppo.minibatches;
      if (objective.epoch + 1 == ppo.epochs) objective.notes = notes_.span();
      const Range rows = minibatch_rows(settings_, update % ppo.minibatches);
      objective.first_row = static_cast<int>(rows.begin);
      return std::pair(batch_of(static_cast<int>(rows.size())), objective);
    };
    networks_.learn(ppo.epochs * ppo.minibatches, settings_.agent.lanes,
                    &context().schedule->learning_rate, minibatch);
    const SumNotes sum_notes{notes_.span(), context().count(), context().steps, common.clip,
                             tally_.on_device()};
    for_each(device_, sum_notes.count(), sum_notes);
    tally_.sum_over_ranks(kEntropy);
  }

  Buffer<Transition> transitions_;
  Buffer<PolicyNote> notes_;
  Buffer<AdvantageScale> advantage_scale_;
};

Demands ppo_demands(const LearnSettings& settings) {
  return agent_demands(settings,
                       fmt::format("{} {}", settings.ppo.epochs, settings.ppo.minibatches));
}

}  // namespace

Algorithm ppo_algorithm() {
  return {"ppo",       Output::kOrders, make_data<EpisodeData>, make_learner<Ppo>,
          ppo_demands, agent_memory};
}

}  // namespace lockstep
