// The market as agents train in it: episodes of bounded length, from random starts.
#pragma once

#include <cstdint>
#include <span>

#include "lockstep/core/random.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/data/episodes.hpp"
#include "lockstep/market/step.hpp"

namespace lockstep {

/// The state of one training episode. Checkpoints hold these byte for byte.
struct Environment {
  std::int32_t position = 0;  ///< The current bar's index among the training rows.
  std::int32_t steps_left = 0;
  Account<float> account;
};
static_assert(sizeof(Environment) == 32 && sizeof(Move<float>) == 64);

struct Experience {
  float log_growth = 0;
  int fills = 0;
  int touch = 0;
  bool ruined = false;  ///< Ruin is a terminal state. Running out of steps is not.
};

/// A rank's part of the training market, in device memory. Environments count from the rank's
/// first, but their random numbers are keyed by their place in the whole run.
struct Arena {
  std::span<const Move<float>> moves;
  std::int32_t first_position = 0;
  std::span<const Stretch> stretches;
  std::int32_t starts = 0;
  std::int32_t lanes = 0;
  std::int32_t environments_per_lane = 0;
  std::int32_t first_environment = 0;
  std::uint64_t seed = 0;
  Rules<float> rules;
  float spread = 0;  ///< The spread that agents see, whatever a bar's own is.

  [[nodiscard]] LOCKSTEP_HD RandomWords draw(Purpose purpose, int environment,
                                             std::uint64_t step) const {
    return random_words(seed, purpose, first_environment + environment, step);
  }

  /// The episode that `environment` begins, after `step` steps of the run.
  [[nodiscard]] LOCKSTEP_HD Environment begin(int environment, std::uint64_t step) const {
    const Range own =
        shard(starts, lanes, (first_environment + environment) / environments_per_lane);
    const std::uint32_t offset = uniform_below(draw(Purpose::kEpisodeStart, environment, step)[0],
                                               static_cast<std::uint32_t>(own.size()));
    const Episode episode = episode_at(stretches, static_cast<std::int32_t>(own.begin + offset));
    return {episode.position, episode.steps, {}};
  }

  [[nodiscard]] LOCKSTEP_HD const Move<float>& next_move(const Environment& state) const {
    return moves[state.position - first_position];
  }

  /// Plays `action` for one bar. `move` is `next_move(state)`, which a kernel loads early.
  LOCKSTEP_HD Experience step(Environment& state, const Move<float>& move, int action) const {
    const Outcome<float> outcome = trade_bar(rules, move, order_of(action), state.account);
    ++state.position;
    --state.steps_left;
    // The floor gives an account that lost everything a finite reward.
    return {std::log(std::max(outcome.growth, kRuin * kRuin)), outcome.fills, outcome.touch,
            state.account.equity <= kRuin};
  }
};

}  // namespace lockstep
