#include "lockstep/learn/replay_buffer.hpp"

#include <fmt/format.h>

#include "lockstep/core/text.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kMaxSamples = 1 << 28;

int ring_length(const LearnSettings& settings) {
  const AgentSettings& agent = settings.agent;
  const DqnSettings& dqn = settings.dqn;
  const int length = dqn.replay / agent.envs;
  if (length < agent.steps || length * agent.envs < dqn.batch) {
    throw InputError(fmt::format(
        "--replay {} is too small: it must hold a batch of {} transitions and a rollout of {} "
        "(--envs times --steps), in equal parts for {} environments",
        dqn.replay, dqn.batch, agent.envs * agent.steps, agent.envs));
  }
  if (std::int64_t{dqn.updates} * dqn.batch > kMaxSamples) {
    throw InputError(fmt::format("--updates {} times --batch {} is past the limit of {}",
                                 dqn.updates, dqn.batch, kMaxSamples));
  }
  return length;
}

void check_room(const Backend& backend, int transitions, std::size_t bytes) {
  if (const std::size_t free = backend.device->free_bytes(); bytes > free) {
    throw OutOfRoom(fmt::format(
        "--replay {} does not fit: with its batches it needs {} on this rank, which has {}",
        transitions, bytes_text(bytes), bytes_text(free)));
  }
  const std::size_t to_save = kReplayCopies * kReplayBytes * transitions +
                              (backend.device->is_gpu() ? 0 : bytes * backend.world.local_size());
  if (backend.world.is_root() && to_save > host_bytes()) {
    throw InputError(fmt::format(
        "--replay {} does not fit: to checkpoint it, rank 0 on {} needs {}, and its host has {}",
        transitions, World::host(), bytes_text(to_save), bytes_text(host_bytes())));
  }
}

}  // namespace

ReplayBuffer::ReplayBuffer(const Backend& backend, const LearnSettings& settings,
                           const TrainingMarket& market)
    : device_(*backend.device), lanes_(market.lane_share()) {
  const DqnSettings& dqn = settings.dqn;
  const RolloutContext& context = market.context();
  const int length = ring_length(settings);
  const Batch batch{static_cast<int>(lanes_.own.size()), dqn.batch / lanes_.all};
  PriorityTree tree = PriorityTree::over(context.arena.environments_per_lane * length,
                                         static_cast<float>(dqn.priority));
  const std::size_t slots = std::size_t{1} * context.count() * length;
  const std::size_t groups = std::size_t{1} * batch.lanes * tree.starts[tree.levels];
  const std::size_t samples = std::size_t{1} * dqn.updates * batch.lanes * batch.rows;
  check_room(
      backend, dqn.replay,
      slots * kReplayBytes + groups * sizeof(PriorityTree::Group) + samples * sizeof(NStepSample));
  entries_ = Buffer<ReplayEntry>(device_, slots, "replay");
  errors_ = Buffer<float>(device_, slots, "replay");
  groups_ = Buffer<PriorityTree::Group>(device_, groups, "priorities");
  samples_ = Buffer<NStepSample>(device_, samples, "batches");
  tree.groups = groups_.data();
  tree.replay = {entries_.span(), errors_.span(), length, context.steps, context.schedule};
  draw_ = {.arena = context.arena,
           .tree = tree,
           .samples = samples_.span(),
           .batch = batch,
           .n_step = dqn.n_step,
           .gamma = static_cast<float>(settings.agent.gamma)};
}

void ReplayBuffer::draw() {
  const PriorityTree& tree = draw_.tree;
  for (int level = 0; level + 1 < tree.levels; ++level)
    for_each(device_, draw_.batch.lanes * tree.width(level), SumPriorities{tree, level});
  for_each(device_, static_cast<int>(samples_.size()), draw_);
}

std::span<const NStepSample> ReplayBuffer::batch(int update) const {
  const std::size_t rows = std::size_t{1} * draw_.batch.lanes * draw_.batch.rows;
  return samples_.span().subspan(update * rows, rows);
}

void ReplayBuffer::save(Snapshot& saved) const {
  lanes_.save(saved, "replay", entries_);
  lanes_.save(saved, "errors", errors_);
}

void ReplayBuffer::restore(const Snapshot& saved) {
  lanes_.restore(saved, "replay", entries_);
  lanes_.restore(saved, "errors", errors_);
}

}  // namespace lockstep
