#include "lockstep/data/timestamp.hpp"
#include "lockstep/core/text.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <vector>

namespace lockstep {

std::string format_time(std::int64_t time) {
  const date::sys_time<std::chrono::nanoseconds> instant{std::chrono::nanoseconds(time)};
  if (time % kSecond != 0) return date::format("%FT%TZ", instant);
  // Files have millions of these, and the library's own formatting goes through a stream.
  const date::sys_days midnight = date::floor<date::days>(instant);
  const date::year_month_day day(midnight);
  const date::hh_mm_ss clock(instant - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

int month_of(std::int64_t date) {
  const date::year_month_day day{date::sys_days(date::days(date))};
  return 12 * static_cast<int>(day.year()) + static_cast<int>(static_cast<unsigned>(day.month())) -
         1;
}

std::string format_duration(double nanoseconds) {
  std::pair<double, const char*> unit{kSecond, "second"};
  for (const auto& larger :
       {std::pair(kMinute, "minute"), std::pair(kHour, "hour"), std::pair(kDay, "day")}) {
    if (nanoseconds >= static_cast<double>(larger.first)) unit = larger;
  }
  return fmt::format("{:.5g} {}{}", nanoseconds / unit.first, unit.second,
                     nanoseconds == unit.first ? "" : "s");
}

std::optional<std::int64_t> parse_duration(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> count = parse_real(text.substr(0, digits));
  const std::string_view unit =
      text.substr(std::min(text.find_first_not_of(' ', digits), text.size()));
  if (count == 0 && unit.empty()) return 0;
  // To pandas, M is a month.
  if (!count || unit.empty() || unit == "M") return std::nullopt;
  for (const auto& [name, length] : {std::pair<std::string_view, std::int64_t>("seconds", kSecond),
                                     {"minutes", kMinute},
                                     {"hours", kHour},
                                     {"days", kDay},
                                     {"weeks", kWeek}}) {
    const double all = *count * static_cast<double>(length);
    if (is_word(unit, name.substr(0, unit.size())) && all <= 100 * kYear) return std::llround(all);
  }
  return std::nullopt;
}

std::optional<std::int64_t> bar_length(std::span<const std::int64_t> times) {
  if (times.size() < 2) return std::nullopt;
  std::vector<std::int64_t> steps(times.size());
  std::adjacent_difference(times.begin(), times.end(), steps.begin());
  const auto median = steps.begin() + std::ssize(steps) / 2;
  std::nth_element(steps.begin() + 1, median, steps.end());
  return *median;
}

}  // namespace lockstep
