#include "lockstep/learn/training_market.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// With spare rows, twice this many still have an int for an index.
constexpr std::int64_t kMaxRolloutSamples = 1 << 28;

void check_rollout(const AgentSettings& agent) {
  if (agent.envs % agent.lanes != 0) {
    throw InputError(
        fmt::format("--envs {} must be a multiple of --lanes {}", agent.envs, agent.lanes));
  }
  if (const std::int64_t samples = std::int64_t{agent.envs} * agent.steps;
      samples > kMaxRolloutSamples) {
    throw InputError(fmt::format("--envs times --steps is {}, past the limit of {}", samples,
                                 kMaxRolloutSamples));
  }
}

}  // namespace

TrainingMarket::TrainingMarket(const LearnerInputs& inputs, const SharedData& data)
    : backend_(inputs.backend),
      settings_(inputs.settings.agent),
      lanes_{backend_.world, settings_.lanes},
      data_(std::static_pointer_cast<const EpisodeData>(data)) {
  check_rollout(settings_);
  Device& device = *backend_.device;
  const int per_lane = settings_.envs / settings_.lanes;
  environments_ = Buffer<Environment>(device, lanes().size() * per_lane);
  const ShapingSettings& shaping = inputs.settings.shaping;
  recent_actions_ = Buffer<RecentActions>(device, environments_.size());
  traces_ = Buffer<Trace>(
      device, shaping.curiosity != 0 ? environments_.size() * settings_.steps : 0, "rollout");
  schedule_ = Buffer<Schedule>(device, 1);
  context_.arena = {.moves = data_->moves(),
                    .first_position = static_cast<std::int32_t>(data_->plan().reach(lanes()).begin),
                    .stretches = data_->stretches(),
                    .starts = data_->plan().starts(),
                    .lanes = settings_.lanes,
                    .environments_per_lane = per_lane,
                    .first_environment = static_cast<std::int32_t>(lanes().begin * per_lane),
                    .seed = static_cast<std::uint64_t>(inputs.settings.seed),
                    .rules = make_rules<float>(inputs.market, inputs.data),
                    .spread = static_cast<float>(inputs.market.spread)};
  context_.environments = environments_.span();
  context_.steps = settings_.steps;
  // Rewards are in units of a bar's usual move, so that one set of defaults fits minutes and days.
  context_.reward_scale = static_cast<float>(settings_.reward_scale) * data_->per_move();
  context_.shaping = {static_cast<float>(shaping.barrier), static_cast<float>(shaping.diversity),
                      recent_actions_.span(), traces_.span()};
  context_.schedule = schedule_.data();
  begin_episodes();
}

void TrainingMarket::begin_episodes() {
  Arena on_host = context_.arena;
  on_host.stretches = data_->plan().stretches();
  std::vector<Environment> environments(environments_.size());
  for (int i = 0; i < std::ssize(environments); ++i) environments[i] = on_host.begin(i, 0);
  environments_.upload(environments);
}

Metrics TrainingMarket::play_metrics(const Tally& tally) const {
  const auto per_step = [&](int slot) {
    return tally.mean(slot, settings_.envs) / settings_.steps;
  };
  Metrics metrics{{"reward", per_step(kLogReturn)},
                  {"trades_per_step", per_step(kFills)},
                  {"exposure", per_step(kExposure)}};
  const auto add_term = [&](bool is_on, const char* name, int slot) {
    if (is_on) metrics.emplace_back(name, tally.mean(slot, settings_.envs));
  };
  add_term(context_.shaping.barrier != 0, "barrier_bonus", kBarrierBonus);
  add_term(context_.shaping.diversity != 0, "diversity_bonus", kDiversityBonus);
  add_term(traces_.size() > 0, "curiosity_bonus", kCuriosityBonus);
  return metrics;
}

void TrainingMarket::save(Snapshot& saved) const {
  lanes_.save(saved, "environments", environments_);
  lanes_.save(saved, "recent_actions", recent_actions_);
}

void TrainingMarket::restore(const Snapshot& saved) {
  lanes_.restore(saved, "environments", environments_);
  lanes_.restore(saved, "recent_actions", recent_actions_);
}

}  // namespace lockstep
