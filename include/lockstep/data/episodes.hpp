// Where training episodes may start, and which rows a rank therefore needs.
//
// A "position" numbers the training rows of all symbols end to end. A "start" numbers the
// positions from which a whole episode fits inside its symbol. Lanes share out the starts.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/data/split.hpp"

namespace lockstep {

/// One symbol's training rows.
struct Stretch {
  std::int32_t first_start = 0;
  std::int32_t first_position = 0;
  std::int32_t episode_steps = 0;
};

struct Episode {
  std::int32_t position = 0;
  std::int32_t steps = 0;
};

LOCKSTEP_HD Episode episode_at(std::span<const Stretch> stretches, std::int32_t start) {
  std::size_t low = 0;
  for (std::size_t high = stretches.size(); high - low > 1;) {
    const std::size_t middle = (low + high) / 2;
    (stretches[middle].first_start <= start ? low : high) = middle;
  }
  const Stretch& stretch = stretches[low];
  return {stretch.first_position + start - stretch.first_start, stretch.episode_steps};
}

class EpisodePlan {
 public:
  /// A symbol too short for `episode_steps` gets episodes of half its length.
  EpisodePlan(const Window& training, int episode_steps, int lanes);

  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  [[nodiscard]] std::int32_t starts() const { return starts_; }
  [[nodiscard]] std::int32_t positions() const { return positions_; }
  [[nodiscard]] int shortest_episode() const;

  /// The positions that `lanes` answer for in statistics: each position has one owner.
  [[nodiscard]] Range owned(Range lanes) const;
  /// The positions that the episodes of `lanes` can reach. They begin with the owned ones.
  [[nodiscard]] Range reach(Range lanes) const;

 private:
  [[nodiscard]] std::int32_t first_start(std::int64_t lane) const;

  int lanes_;
  std::vector<Stretch> stretches_;
  std::int32_t starts_ = 0;
  std::int32_t positions_ = 0;
};

}  // namespace lockstep
