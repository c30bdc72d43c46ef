// Which bars of a data set count as one time, and how many of those times make a year.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <functional>
#include "lockstep/core/shard.hpp"
#include "lockstep/core/shared_array.hpp"

namespace lockstep {

class Dataset;

/// Daily bars of one date are one time, whatever hour each is stamped with. That *aligned* time is
/// the latest of the date's stamps. Any other bar's aligned time is its stamp. Dates count days
/// from 1970.
class Calendar {
 public:
  /// The calendar of a data set without /time is empty.
  explicit Calendar(const Dataset& data);

  [[nodiscard]] bool is_daily() const { return !hours_.empty(); }
  /// Whether some date has two different stamps.
  [[nodiscard]] bool is_staggered() const { return is_staggered_; }
  /// The median step among the longest symbol's first bars, in nanoseconds, or 0.
  [[nodiscard]] std::int64_t bar_length() const { return bar_length_; }
  /// The latest time of any symbol.
  [[nodiscard]] std::int64_t last_time() const { return last_time_; }

  [[nodiscard]] SharedArray<std::int64_t> align(int symbol, SharedArray<std::int64_t> stamps) const;
  /// The date of one of a symbol's own stamps.
  [[nodiscard]] std::int64_t date_of(int symbol, std::int64_t stamp) const;
  /// The date of an aligned time.
  [[nodiscard]] std::int64_t date_of(std::int64_t time) const;

  /// A time that parts the aligned times of earlier dates from the others: the date's midnight in
  /// UTC, or the nearest time to it that does.
  [[nodiscard]] std::int64_t start_of(std::int64_t date) const;

 private:
  void find_dates(const Dataset& data);

  std::int64_t bar_length_ = 0;
  std::int64_t last_time_ = 0;
  /// By symbol: how long after its date's midnight a daily bar is usually stamped.
  std::vector<std::int64_t> hours_;
  std::int64_t first_date_ = 0;
  /// Each date's aligned time. A date without bars repeats the one before.
  std::vector<std::int64_t> latest_;
  bool is_staggered_ = false;
};

/// Whether bars of this length are daily, or longer.
bool spans_days(std::int64_t bar_length);
/// How long after its date's midnight in UTC one symbol's daily bars are stamped. `utc_offsets` are
/// the seconds by which they were written ahead of UTC, or empty. Bars that are stamped on the
/// evening before their date show as bars from Sunday to Thursday.
std::int64_t usual_hour(std::span<const std::int64_t> stamps,
                        std::span<const double> utc_offsets = {});
/// The date of a daily bar usually stamped `hour` after midnight, despite daylight saving.
std::int64_t nearest_date(std::int64_t stamp, std::int64_t hour);

/// The union of `count` lists of times, each of which is in order and holds no time twice.
SharedArray<std::int64_t> union_of_times(std::size_t count,
                                         const std::function<SharedArray<std::int64_t>(int)>& list);

/// The bars per year at the pace of `times[window]`. Under a year it is taken over whole weeks, 13
/// or more where `times` has them, so that nights and weekends count in their true proportion.
double bars_in_a_year(std::span<const std::int64_t> times, Range window);

}  // namespace lockstep
