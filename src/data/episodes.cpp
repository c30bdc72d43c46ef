#include "lockstep/data/episodes.hpp"

#include <algorithm>

namespace lockstep {

EpisodePlan::EpisodePlan(const Window& training, int episode_steps, int lanes) : lanes_(lanes) {
  for (int symbol = 0; symbol < std::ssize(training.rows); ++symbol) {
    const Range rows = training.rows[symbol];
    if (rows.empty()) continue;
    const auto count = static_cast<std::int32_t>(rows.size());
    const std::int32_t steps = std::min(episode_steps, count / 2);
    stretches_.push_back({starts_, positions_, steps});
    rows_.push_back({symbol, rows});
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

std::vector<SymbolRows> EpisodePlan::rows_at(Range positions) const {
  std::vector<SymbolRows> found;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Range all = rows_[i].rows;
    const std::int64_t offset = all.begin - stretches_[i].first_position;
    const Range rows{std::max(all.begin, positions.begin + offset),
                     std::min(all.end, positions.end + offset)};
    if (!rows.empty()) found.push_back({rows_[i].symbol, rows});
  }
  return found;
}

}  // namespace lockstep
