#include <fmt/format.h>

#include "lockstep/learn/agent.hpp"
#include "lockstep/learn/dqn_tasks.hpp"
#include "lockstep/learn/replay_buffer.hpp"

namespace lockstep {
namespace {

int rows_per_lane(const LearnSettings& settings) {
  if (settings.dqn.batch % settings.agent.lanes != 0) {
    throw InputError(fmt::format("--batch {} must be a multiple of --lanes {}", settings.dqn.batch,
                                 settings.agent.lanes));
  }
  return settings.dqn.batch / settings.agent.lanes;
}

class Dqn final : public Agent {
 public:
  Dqn(const LearnerInputs& inputs, const SharedData& data)
      : Agent(inputs, data, {kDuelingOutputs}, rows_per_lane(inputs.settings), kDqnSlots),
        target_(inputs.backend, networks_.shapes(), market_.features(), {}, settings_.network),
        replay_(inputs.backend, settings_, market_),
        targets_(device_, replay_.batch(0).size()) {
    target_.set_parameters(networks_.parameters());
  }

  void begin_iteration(int iteration, double progress) override {
    const DqnSettings& dqn = settings_.dqn;
    Schedule schedule = schedule_at(iteration, progress);
    schedule.exploration =
        scheduled(dqn.epsilon, dqn.final_epsilon, std::min(progress / dqn.epsilon_decay, 1.0));
    schedule.target_share =
        (iteration + 1) % dqn.target_every == 0 ? static_cast<float>(dqn.target_rate) : 0;
    schedule.correction = static_cast<float>(std::lerp(dqn.importance, 1.0, progress));
    market_.set_schedule(schedule);
    epsilon_ = schedule.exploration;
  }

  Metrics end_iteration() override {
    const Tally rollout = tally_.take();
    Metrics metrics = market_.play_metrics(rollout);
    metrics.insert(metrics.end(), {{"q_value", rollout.mean(kQValue, settings_.agent.envs)},
                                   {"td_error", rollout.mean(kTdError, settings_.agent.envs)},
                                   {"epsilon", epsilon_}});
    return metrics;
  }

  [[nodiscard]] Snapshot save() const override {
    Snapshot saved = Agent::save();
    saved.put("target", target_.parameters());
    replay_.save(saved);
    return saved;
  }

  void restore(const Snapshot& saved) override {
    Agent::restore(saved);
    target_.set_parameters(saved.get<float>("target"));
    replay_.restore(saved);
  }

 private:
  void enqueue_iteration() override {
    collect();
    learn();
  }

  void collect() {
    const Explore explore{context(), replay_.on_device(), static_cast<float>(settings_.agent.gamma),
                          tally_.on_device()};
    networks_.forward_steps(0, context().count(), context().steps + market_.most_cuts(), explore,
                            target_);
    add_curiosity(replay_.on_device());
    tally_.sum_over_ranks();
  }

  void learn() {
    const DqnSettings& dqn = settings_.dqn;
    const int rows = rows_per_lane(settings_);
    const std::span<float> errors =
        dqn.priority > 0 ? replay_.on_device().errors : std::span<float>();
    replay_.draw();
    for (int i = 0; i < dqn.updates; ++i) {
      const std::span<const NStepSample> samples = replay_.batch(i);
      networks_.forward_steps(0, static_cast<int>(samples.size()), 1,
                              Bootstrap{{}, context(), samples, targets_.span(), i > 0}, target_);
      networks_.gradient(batch_of(rows), DqnObjective{context(), samples, targets_.span(), errors,
                                                      rows, static_cast<float>(dqn.huber)});
      networks_.optimiser_step(settings_.agent.lanes * rows, &context().schedule->learning_rate);
    }
    target_.follow(networks_, &context().schedule->target_share);
  }

  Networks target_;
  ReplayBuffer replay_;
  Buffer<float> targets_;
  float epsilon_ = 0;
};

Demands dqn_demands(const LearnSettings& settings) {
  const DqnSettings& dqn = settings.dqn;
  return agent_demands(
      settings, fmt::format("{} {} {}", dqn.batch, dqn.updates, dqn.priority > 0 ? dqn.replay : 0));
}

MemoryNeeds dqn_memory(const LearnSettings& settings, const Workload& work) {
  MemoryNeeds needs = agent_memory(settings, work);
  const std::size_t replay = kReplayBytes * settings.dqn.replay;
  if (work.is_root) needs.member += kReplayCopies * replay;
  needs.least_on_device += replay / work.ranks;
  return needs;
}

}  // namespace

Algorithm dqn_algorithm() {
  return {"dqn",       Output::kOrders, make_data<EpisodeData>, make_learner<Dqn>,
          dqn_demands, dqn_memory,      {{"weight-decay", "5"}}};
}

}  // namespace lockstep
