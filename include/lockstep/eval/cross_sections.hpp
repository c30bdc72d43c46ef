#pragma once

#include "lockstep/data/timeline.hpp"
#include "lockstep/eval/venue.hpp"

namespace lockstep {

/// A venue's rows time by time, for work that compares symbols with each other.
class CrossSections {
 public:
  using Row = Timeline::Row;

  /// It refers to the venue.
  explicit CrossSections(const Venue& venue);

  [[nodiscard]] const Venue& venue() const { return venue_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// Among those of the data set.
  [[nodiscard]] std::int64_t index_of(Row row) const {
    return venue_.parts[row.part].rows.begin + row.position - venue_.starts[row.part];
  }
  [[nodiscard]] bool is_eligible(Row row) const {
    return eligible_.empty() || eligible_[row.position] != std::byte{0};
  }

  /// The deviation of the symbol's last 20 returns, or of as many as it has. 0 without two.
  [[nodiscard]] double volatility(Row row) const;
  /// Whether its next open may be a price from before `time`, its date's latest close. That is so
  /// where it closes earlier, and its opens follow on from its closes with no pause.
  [[nodiscard]] bool opens_too_early(Row row, std::int64_t time) const;

 private:
  [[nodiscard]] std::vector<Bar> recent_bars(Row row) const;

  const Venue& venue_;
  Timeline timeline_;
  std::vector<std::byte> eligible_;  ///< By position; empty without a universe.
};

}  // namespace lockstep
