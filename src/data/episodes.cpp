#include "lockstep/data/episodes.hpp"

#include <algorithm>

namespace lockstep {

EpisodePlan::EpisodePlan(const Window& training, int episode_steps, int lanes) : lanes_(lanes) {
  for (const auto& [symbol, rows] : training.parts()) {
    const auto count = static_cast<std::int32_t>(rows.size());
    const std::int32_t steps = std::min(episode_steps, count / 2);
    stretches_.push_back({starts_, positions_, steps});
    starts_ += count - steps;
    positions_ += count;
  }
}

int EpisodePlan::shortest_episode() const {
  return std::ranges::min_element(stretches_, {}, &Stretch::episode_steps)->episode_steps;
}

std::int32_t EpisodePlan::first_start(std::int64_t lane) const {
  return static_cast<std::int32_t>(shard(starts_, lanes_, lane).begin);
}

Range EpisodePlan::owned(Range lanes) const {
  const auto first_position = [&](std::int64_t lane) {
    return lane == lanes_ ? positions_ : episode_at(stretches_, first_start(lane)).position;
  };
  return {first_position(lanes.begin), first_position(lanes.end)};
}

Range EpisodePlan::reach(Range lanes) const {
  const Episode last = episode_at(stretches_, first_start(lanes.end) - 1);
  return {owned(lanes).begin, last.position + last.steps + 1};
}

}  // namespace lockstep
