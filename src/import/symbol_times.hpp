#pragma once

#include <algorithm>
#include <optional>

#include "lockstep/data/calendar.hpp"
#include "lockstep/import/table.hpp"

namespace lockstep {

/// One symbol's times, for finding those that a file names.
class SymbolTimes {
 public:
  /// `utc_offsets` are as `usual_hour` takes them.
  SymbolTimes(SharedArray<std::int64_t> stamps, std::span<const double> utc_offsets, bool is_daily)
      : stamps_(std::move(stamps)),
        hour_(is_daily ? std::optional(usual_hour(stamps_, utc_offsets)) : std::nullopt) {}

  /// The first bar at or after a time. A daily bar goes by its date, where the time is a bare date.
  [[nodiscard]] std::int64_t first_from(const TableTime& time) const {
    if (!hour_ || !time.date) return std::ranges::lower_bound(stamps_, time.time) - stamps_.begin();
    const auto date = [&](std::int64_t stamp) { return nearest_date(stamp, *hour_); };
    return std::ranges::lower_bound(stamps_, *time.date, {}, date) - stamps_.begin();
  }

  std::optional<std::int64_t> find(const TableTime& time) {
    const auto is_at = [&](std::int64_t bar) {
      return bar < std::ssize(stamps_) && stamps_[bar] == time.time;
    };
    // Files mostly go on from bar to bar.
    if (!is_at(next_)) next_ = first_from({time.time});
    if (is_at(next_)) return next_++;
    next_ = first_from(time);
    const bool has_date = hour_ && time.date && next_ < std::ssize(stamps_) &&
                          nearest_date(stamps_[next_], *hour_) == *time.date;
    return has_date ? std::optional(next_++) : std::nullopt;
  }

 private:
  SharedArray<std::int64_t> stamps_;
  std::optional<std::int64_t> hour_;
  std::int64_t next_ = 0;
};

}  // namespace lockstep
