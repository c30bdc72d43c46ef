#include "lockstep/learn/agent.hpp"

#include "lockstep/learn/policy.hpp"

namespace lockstep {
namespace {

std::vector<Shape> shapes_of(const LearnerInputs& inputs, const std::vector<int>& outputs) {
  const NetworkSettings& network = inputs.settings.network;
  std::vector<Shape> shapes(outputs.size());
  std::ranges::transform(outputs, shapes.begin(), [&](int count) {
    return Shape{inputs.data.feature_count(), kAccountInputs, network.hidden, network.depth, count};
  });
  return shapes;
}

}  // namespace

Agent::Agent(const LearnerInputs& inputs, const std::vector<int>& outputs, int batch_rows,
             int tally_slots)
    : device_(*inputs.backend.device),
      settings_(inputs.settings),
      market_(inputs),
      networks_(inputs.backend, shapes_of(inputs, outputs), market_.features(),
                batch_of(batch_rows), settings_.network),
      tally_(inputs.backend, tally_slots),
      validation_(inputs.holdout),
      streams_bars_(inputs.bars == Residence::kHost) {
  networks_.set_parameters(initial_parameters(networks_.shapes(), settings_.seed, 0));
  if (settings_.shaping.curiosity != 0) curiosity_.emplace(inputs, market_);
}

Schedule Agent::schedule_at(int iteration, double progress) const {
  const NetworkSettings& network = settings_.network;
  return {iteration, scheduled(network.learning_rate, network.final_learning_rate, progress)};
}

Tally Agent::run_iteration(const Schedule& schedule) {
  // Not before now: another thread may have made this agent, while NCCL was in use.
  if (!iteration_) iteration_ = device_.record([this] { enqueue_iteration(); });
  market_.set_schedule(schedule);
  iteration_();
  networks_.check_faults();
  if (curiosity_) curiosity_->model().check_faults();
  return tally_.take();
}

Snapshot Agent::model() const { return policy_model(networks_, market_.normalisation()); }

PendingValidation Agent::validate() const {
  Snapshot judged = model();
  // A CPU's cores are busy with the training.
  const std::shared_future trading = std::async(
      device_.is_gpu() ? std::launch::async : std::launch::deferred,
      [holdout = validation_, strategy = greedy_strategy(judged, context().arena.rules.spread)] {
        return holdout->trade(strategy);
      });
  return {trading,
          [holdout = validation_, trading] { return score_of(holdout->score(trading.get())); },
          [judged] { return judged; }};
}

Snapshot Agent::save() const {
  Snapshot saved;
  saved.put_folder("networks", networks_.save());
  if (curiosity_) saved.put_folder("curiosity", curiosity_->model().save());
  market_.save(saved);
  return saved;
}

void Agent::restore(const Snapshot& saved) {
  networks_.restore(saved.folder("networks"));
  if (curiosity_) curiosity_->model().restore(saved.folder("curiosity"));
  market_.restore(saved);
}

}  // namespace lockstep
