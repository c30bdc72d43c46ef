#include "lockstep/data/calendar.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <cmath>
#include "lockstep/core/ratio.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kBarsSampled = 1000;
/// A half day's close comes some hours early, and is still a daily bar.
constexpr std::int64_t kShortestDay = 16 * kHour;
constexpr std::int64_t kFewestWeeks = 13;
constexpr std::int64_t kNoStamp = std::numeric_limits<std::int64_t>::min();

double pace(std::int64_t steps, std::int64_t elapsed) {
  return ratio(static_cast<double>(steps) * kYear, static_cast<double>(elapsed));
}

/// The bars per year of times that span under a week. A market that pauses each night is taken to
/// pause at weekends too.
double pace_within_a_week(std::span<const std::int64_t> times) {
  const std::int64_t days = (times.back() - times.front()) / kDay;
  if (days == 0) return pace(std::ssize(times) - 1, times.back() - times.front());
  const auto end = std::ranges::lower_bound(times, times.front() + days * kDay);
  const std::int64_t steps = end - times.begin();
  const bool pauses = 4 * steps * bar_length(times).value_or(0) < 3 * days * kDay;
  if (!pauses) return pace(steps, *end - times.front());
  std::int64_t sessions = 0;
  for (std::int64_t day = 0; day < days; ++day) {
    const std::int64_t from = times.front() + day * kDay;
    sessions += *std::ranges::lower_bound(times, from) < from + kDay ? 1 : 0;
  }
  return pace(5 * steps, sessions * kWeek);
}

}  // namespace

bool spans_days(std::int64_t bar_length) { return bar_length >= kShortestDay; }

std::int64_t nearest_date(std::int64_t stamp, std::int64_t hour) {
  return day_of(stamp - hour + kDay / 2);
}

std::int64_t usual_hour(std::span<const std::int64_t> stamps, std::span<const double> utc_offsets) {
  const std::int64_t offset = utc_offsets.empty() ? 0 : std::llround(utc_offsets[0]) * kSecond;
  const std::int64_t hour = stamps[0] - day_of(stamps[0] + offset) * kDay;
  const auto count_on = [&](int weekday) {
    return std::ranges::count_if(stamps, [&](std::int64_t stamp) {
      return weekday_of(nearest_date(stamp, hour)) == weekday;
    });
  };
  return hour + offset >= kDay / 2 && count_on(kSunday) > 0 && count_on(kFriday) == 0 ? hour - kDay
                                                                                      : hour;
}

Calendar::Calendar(const Dataset& data) {
  if (!data.has_time()) return;
  const auto size_of = [](const Symbol& symbol) { return symbol.rows.size(); };
  Range rows = std::ranges::max_element(data.symbols(), {}, size_of)->rows;
  rows.end = std::min(rows.end, rows.begin + kBarsSampled);
  bar_length_ = lockstep::bar_length(data.times(rows)).value_or(0);
  last_time_ = kNoStamp;
  for (const Symbol& symbol : data.symbols())
    last_time_ = std::max(last_time_, data.times({symbol.rows.end - 1, symbol.rows.end})[0]);
  if (spans_days(bar_length_)) find_dates(data);
}

void Calendar::find_dates(const Dataset& data) {
  std::vector<std::int64_t> hours;
  first_date_ = day_of(last_time_);
  for (const Symbol& symbol : data.symbols())
    first_date_ = std::min(first_date_,
                           day_of(data.times({symbol.rows.begin, symbol.rows.begin + 1})[0]) - 1);
  std::vector<std::int64_t> latest(day_of(last_time_) + 3 - first_date_, kNoStamp);
  bool is_staggered = false;
  for (const Symbol& symbol : data.symbols()) {
    const SharedArray<std::int64_t> stamps = data.times(symbol.rows);
    const std::int64_t hour = hours.emplace_back(
        usual_hour(stamps, data.utc_offsets({symbol.rows.begin, symbol.rows.begin + 1})));
    for (std::int64_t before = kNoStamp; const std::int64_t stamp : stamps) {
      const std::int64_t date = nearest_date(stamp, hour);
      if (std::exchange(before, date) == date) return;
      std::int64_t& known = latest.at(date - first_date_);
      is_staggered = is_staggered || (known != kNoStamp && known != stamp);
      known = std::max(known, stamp);
    }
  }
  // Dates must keep their order, even where one's stamps reach past the next one's.
  for (std::size_t i = 1; i < latest.size(); ++i)
    latest[i] = latest[i] == kNoStamp ? latest[i - 1] : std::max(latest[i], latest[i - 1] + 1);
  last_time_ = latest.back();
  hours_ = std::move(hours);
  latest_ = std::move(latest);
  is_staggered_ = is_staggered;
}

SharedArray<std::int64_t> Calendar::align(int symbol, SharedArray<std::int64_t> stamps) const {
  if (!is_staggered_) return stamps;
  std::vector<std::int64_t> times(stamps.size());
  std::ranges::transform(stamps, times.begin(), [&](std::int64_t stamp) {
    return latest_[date_of(symbol, stamp) - first_date_];
  });
  return times;
}

std::int64_t Calendar::date_of(int symbol, std::int64_t stamp) const {
  return is_daily() ? nearest_date(stamp, hours_[symbol]) : day_of(stamp);
}

std::int64_t Calendar::date_of(std::int64_t time) const {
  const auto found = std::ranges::lower_bound(latest_, time);
  return found != latest_.end() && *found == time ? first_date_ + (found - latest_.begin())
                                                  : day_of(time);
}

std::int64_t Calendar::start_of(std::int64_t date) const {
  if (!is_daily()) return date * kDay;
  const std::int64_t earlier = std::min(date - first_date_, std::ssize(latest_));
  const std::int64_t before = earlier > 0 ? latest_[earlier - 1] : kNoStamp;
  const auto after = std::ranges::upper_bound(latest_, before);
  return std::clamp(date * kDay, before + 1, after != latest_.end() ? *after : kAllTimes.end);
}

// Lists of like length are merged, so that symbols which follow each other cost no more than their
// bars.
SharedArray<std::int64_t> union_of_times(
    std::size_t count, const std::function<SharedArray<std::int64_t>(int)>& list) {
  std::vector<SharedArray<std::int64_t>> pending;
  const auto merge_last_two = [&] {
    std::vector<std::int64_t> merged;
    std::ranges::set_union(pending.end()[-2], pending.back(), std::back_inserter(merged));
    pending.pop_back();
    pending.back() = std::move(merged);
  };
  for (int i = 0; std::cmp_less(i, count); ++i) {
    SharedArray<std::int64_t> more = list(i);
    if (more.empty() ||
        (!pending.empty() &&
         std::ranges::includes(
             std::span(std::ranges::lower_bound(pending[0], more[0]), pending[0].end()), more)))
      continue;
    pending.push_back(std::move(more));
    while (pending.size() > 1 && pending.end()[-2].size() <= 2 * pending.back().size())
      merge_last_two();
  }
  while (pending.size() > 1) merge_last_two();
  return pending.empty() ? SharedArray<std::int64_t>() : pending[0];
}

double bars_in_a_year(std::span<const std::int64_t> times, Range window) {
  const std::int64_t last = times[window.end - 1];
  const std::int64_t elapsed = last - times[window.begin];
  if (static_cast<double>(elapsed) >= kYear) return pace(window.size() - 1, elapsed);
  const std::int64_t weeks = std::min(std::max(divide_up(elapsed, kWeek), kFewestWeeks),
                                      (times.back() - times.front()) / kWeek);
  if (weeks == 0) return pace_within_a_week(times);
  // The weeks end with the window, unless the data begins too late for that.
  if (last - times.front() < weeks * kWeek) {
    const auto end = std::ranges::lower_bound(times, times.front() + weeks * kWeek);
    return pace(end - times.begin(), *end - times.front());
  }
  const auto first = std::ranges::upper_bound(times, last - weeks * kWeek) - 1;
  return pace(window.end - 1 - (first - times.begin()), last - *first);
}

}  // namespace lockstep
