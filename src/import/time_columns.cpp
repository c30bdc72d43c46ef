#include "lockstep/import/time_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"

namespace lockstep {

std::vector<std::string_view> TimeColumns::values_of(int column) const {
  std::vector<std::string_view> values;
  for (const Fields& row : rows_) {
    if (cell(row, column).find_first_of("0123456789") != std::string_view::npos)
      values.push_back(cell(row, column));
  }
  return values;
}

bool TimeColumns::holds_times(int column) {
  const std::vector<std::string_view> values = values_of(column);
  return !values.empty() && any_.fits(values[0]);
}

bool TimeColumns::holds_clocks(int column) const {
  TimeReader reader("ymd");
  const std::vector<std::string_view> values = values_of(column);
  const auto clocks = std::ranges::count_if(values, [&](std::string_view text) {
    // A spreadsheet drops the leading zeros.
    return is_digits(text) ? text.size() <= 6 && reader.read_clock(fmt::format("{:0>6}", text))
                           : reader.read_clock(text).has_value();
  });
  return clocks > 0 && 10 * clocks >= 9 * std::ssize(values);
}

bool TimeColumns::wants_clock(int column) {
  const std::vector<std::string_view> values = values_of(column);
  // A count from 1970 is a whole time, unless the rows show otherwise.
  if (!values.empty() && values[0].size() > 8 && parse_real(values[0]) && !repeats(column))
    return false;
  return std::ranges::all_of(values, [&](std::string_view text) {
    const std::vector<Stamp> stamps = any_.readings(text);
    return stamps.empty() || std::ranges::any_of(stamps, &Stamp::is_midnight);
  });
}

bool TimeColumns::repeats(int column) const {
  std::set<std::pair<std::string_view, std::string_view>> keys;
  for (const Fields& row : rows_) keys.emplace(cell(row, symbols_), cell(row, column));
  return 3 * keys.size() <= 2 * rows_.size();
}

bool TimeColumns::is_refined_by(int column, int finer) {
  const std::vector<std::string_view> dates = values_of(column);
  // The first rows of a wide panel are all of one time.
  const bool has_one_date =
      dates.size() >= 100 && std::ranges::count(dates, dates[0]) == std::ssize(dates);
  if (!(repeats(column) || has_one_date) || !holds_times(finer) || repeats(finer) ||
      !wants_clock(column))
    return false;
  const std::int64_t time = any_.readings(values_of(finer)[0])[0].time;
  return std::ranges::any_of(any_.readings(dates.empty() ? "" : dates[0]), [&](const Stamp& date) {
    return std::abs(time - date.time) < 2 * kDay;
  });
}

}  // namespace lockstep
