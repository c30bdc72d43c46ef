#include "lockstep/learn/agent.hpp"

#include <fmt/format.h>

#include "lockstep/model/policy.hpp"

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

Demands agent_demands(const LearnSettings& settings, const std::string& shape) {
  const AgentSettings& agent = settings.agent;
  return {.lanes = agent.lanes,
          .shares_launches = true,
          .can_stream = true,
          .data = fmt::to_string(agent.lanes),
          .shape = fmt::format("{} {} {} {} {} {} {}", agent.lanes, agent.envs, agent.steps,
                               settings.network.hidden, settings.network.depth,
                               settings.shaping.curiosity != 0, shape)};
}

// Each bar has a move and a time, and in validation two copies of its result.
MemoryNeeds agent_memory(const LearnSettings& /*settings*/, const Workload& work) {
  constexpr std::size_t kResultBytes = 64;
  const std::size_t bars = work.training * (work.read_bytes + sizeof(Move<float>) + 4) +
                           work.validation * (work.read_bytes + sizeof(Move<double>) + 8);
  return {bars / work.ranks + work.in_hand_bytes, 2 * work.validation * kResultBytes,
          work.training * (work.row_bytes() + sizeof(Move<float>)) / work.ranks};
}

Agent::Agent(const LearnerInputs& inputs, const SharedData& data, const std::vector<int>& outputs,
             int batch_rows, int tally_slots)
    : device_(*inputs.backend.device),
      settings_(inputs.settings),
      market_(inputs, data),
      networks_(inputs.backend, shapes_of(inputs, outputs), market_.features(),
                batch_of(batch_rows), settings_.network),
      tally_(inputs.backend, tally_slots),
      members_that_fill_(networks_.members_that_fill(batch_of(batch_rows))),
      streams_bars_(inputs.bars == Residence::kHost) {
  networks_.set_parameters(initial_parameters(networks_.shapes(), settings_.seed, 0));
  if (settings_.shaping.curiosity != 0) curiosity_.emplace(inputs, market_);
}

Schedule Agent::schedule_at(int iteration, double progress) const {
  const NetworkSettings& network = settings_.network;
  return {iteration, scheduled(network.learning_rate, network.final_learning_rate, progress)};
}

Device::Work Agent::recordable_work() {
  return [this] {
    enqueue_iteration();
    tally_.send({networks_.counts(),
                 curiosity_ ? curiosity_->model().counts() : std::span<const OptimiserCounts>()});
  };
}

std::function<Snapshot()> Agent::keep_model() const {
  return [model = policy_model(networks_, market_.normalisation())] { return model; };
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
