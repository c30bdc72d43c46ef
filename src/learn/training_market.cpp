#include "lockstep/learn/training_market.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// With spare rows, twice this many still have an int for an index.
constexpr std::int64_t kMaxRolloutSamples = 1 << 28;

void check_lanes(const LearnerInputs& inputs, const EpisodePlan& plan) {
  const AgentSettings& agent = inputs.settings.agent;
  const int ranks = inputs.backend.world.size();
  if (ranks > agent.lanes) {
    throw InputError(
        fmt::format("more ranks than lanes: {} ranks, and --lanes is {}", ranks, agent.lanes));
  }
  if (agent.envs % agent.lanes != 0) {
    throw InputError(
        fmt::format("--envs {} must be a multiple of --lanes {}", agent.envs, agent.lanes));
  }
  if (const std::int64_t samples = std::int64_t{agent.envs} * agent.steps;
      samples > kMaxRolloutSamples) {
    throw InputError(fmt::format("--envs times --steps is {}, past the limit of {}", samples,
                                 kMaxRolloutSamples));
  }
  if (plan.starts() < agent.lanes) {
    throw InputError(
        fmt::format("{}: too few bars: its {} for training give {} episode starts, and --lanes {} "
                    "needs one each",
                    inputs.data.name(), plan.positions(), plan.starts(), agent.lanes));
  }
}

Move<float> narrowed(const Move<double>& move) {
  return {static_cast<float>(move.open), static_cast<float>(move.high),
          static_cast<float>(move.low), static_cast<float>(move.close),
          static_cast<float>(move.barrier)};
}

}  // namespace

TrainingMarket::TrainingMarket(const LearnerInputs& inputs)
    : backend_(inputs.backend),
      settings_(inputs.settings.agent),
      lanes_{backend_.world, settings_.lanes},
      plan_(inputs.training, inputs.market.episode_length, settings_.lanes) {
  check_lanes(inputs, plan_);
  load(inputs);
  Device& device = *backend_.device;
  const int per_lane = settings_.envs / settings_.lanes;
  stretches_ = Buffer(device, plan_.stretches());
  environments_ = Buffer<Environment>(device, lanes().size() * per_lane);
  const ShapingSettings& shaping = inputs.settings.shaping;
  recent_actions_ = Buffer<RecentActions>(device, environments_.size());
  traces_ = Buffer<Trace>(
      device, shaping.curiosity != 0 ? environments_.size() * settings_.steps : 0, "rollout");
  schedule_ = Buffer<Schedule>(device, 1);
  context_.arena = {.moves = moves_.span(),
                    .first_position = static_cast<std::int32_t>(plan_.reach(lanes()).begin),
                    .stretches = stretches_.span(),
                    .starts = plan_.starts(),
                    .lanes = settings_.lanes,
                    .environments_per_lane = per_lane,
                    .first_environment = static_cast<std::int32_t>(lanes().begin * per_lane),
                    .seed = static_cast<std::uint64_t>(inputs.settings.seed),
                    .rules = make_rules<float>(inputs.market, inputs.training.bars_per_year,
                                               inputs.data.prices() == Prices::kCloses)};
  context_.environments = environments_.span();
  context_.steps = settings_.steps;
  context_.shaping = {static_cast<float>(shaping.barrier), static_cast<float>(shaping.diversity),
                      recent_actions_.span(), traces_.span()};
  context_.schedule = schedule_.data();
  begin_episodes();
}

void TrainingMarket::load(const LearnerInputs& inputs) {
  const Range reach = plan_.reach(lanes());
  const std::int64_t owned = plan_.owned(lanes()).size();
  const int columns = inputs.data.feature_count();
  const int threads = backend_.device->threads();
  std::vector<float> features;
  std::vector<Move<float>> moves;
  for (const SymbolRows& source : rows_at(inputs.training.parts(), reach)) {
    Tape tape = read_tape(inputs.data, source, inputs.market);
    digest_ += tape.digest(std::clamp<std::int64_t>(owned - std::ssize(moves), 0, tape.size()));
    std::ranges::transform(tape.moves, std::back_inserter(moves), narrowed);
    if (features.empty()) {
      features = std::move(tape.features);
    } else {
      features.insert(features.end(), tape.features.begin(), tape.features.end());
    }
  }
  const World& world = backend_.world;
  digest_ = world.sum(digest_);
  normalisation_ =
      fit_normalisation(world, std::span(features).first(owned * columns), columns, threads);
  normalisation_.apply(features, threads);

  // Rewards are in units of a bar's usual move, so that one set of defaults fits minutes and days.
  std::vector<float> returns(owned);
  for (std::int64_t i = 0; i < owned; ++i) returns[i] = std::log(moves[i].close);
  const float per_move = fit_normalisation(world, returns, 1).scale[0];
  context_.reward_scale =
      static_cast<float>(settings_.reward_scale) * (per_move > 0 ? per_move : 1);

  // No collective follows, so a rank may run out of room from here on, and the others can hear of
  // it.
  features_ = FeatureTable(*backend_.device, features, columns,
                           static_cast<std::int32_t>(reach.begin), inputs.bars);
  moves_ = ReadOnly<Move<float>>(*backend_.device, moves, inputs.bars, "prices");
}

void TrainingMarket::begin_episodes() {
  Arena on_host = context_.arena;
  on_host.stretches = plan_.stretches();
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
