#include "lockstep/import/time_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

TimeSurvey::TimeSurvey(const std::string& given) {
  if (!given.empty()) {
    candidates_.push_back({TimeReader(given)});
    return;
  }
  for (const char* format : {"ymd", "dmy", "mdy", "epoch", "s", "ms", "us", "ns"})
    candidates_.push_back({TimeReader(format)});
}

std::vector<Stamp> TimeSurvey::readings(std::string_view text) {
  std::vector<Stamp> all;
  for (Candidate& candidate : candidates_) {
    // Any small number is a count of nanoseconds, and hardly ever a time.
    const bool is_unit = candidate.reader.format().ends_with('s') && !is_decided();
    const std::optional<Stamp> stamp = candidate.reader.read(text);
    if (stamp && (!is_unit || epoch_unit(std::abs(parse_real(text).value_or(0)))))
      all.push_back(*stamp);
  }
  return all;
}

bool TimeSurvey::add(std::string_view text, std::string_view clock) {
  for (Candidate& candidate : candidates_) candidate.latest = candidate.reader.read(text, clock);
  const auto misfits = [](const Candidate& candidate) { return !candidate.latest; };
  if (std::ranges::all_of(candidates_, misfits)) return false;
  std::erase_if(candidates_, misfits);
  // A count that looks like a date is one. Otherwise a wrong date further down would not be named.
  if (example_.empty() && text.size() == 8 && find("ymd") != nullptr && is_digits(text))
    candidates_.erase(candidates_.begin() + 1, candidates_.end());
  for (Candidate& candidate : candidates_) {
    const std::int64_t time = candidate.latest.value_or(Stamp{}).time;
    if (example_.empty()) candidate.first = candidate.previous = time;
    candidate.rises += time > candidate.previous ? 1 : 0;
    candidate.falls += time < candidate.previous ? 1 : 0;
    candidate.previous = time;
    candidate.sum = candidate.sum * 31 + time;
  }
  if (example_.empty()) example_ = text;
  largest_ = std::max(largest_, std::abs(parse_real(text).value_or(0)));
  return true;
}

const TimeSurvey::Candidate* TimeSurvey::find(std::string_view format) const {
  const auto found = std::ranges::find(candidates_, format,
                                       [](const Candidate& one) { return one.reader.format(); });
  return found != candidates_.end() ? &*found : nullptr;
}

std::string TimeSurvey::format() const {
  if (is_decided() && !candidates_[0].reader.format().ends_with('s'))
    return candidates_[0].reader.format();
  const Candidate* year_first = find("ymd");
  const Candidate* day_first = find("dmy");
  const Candidate* month_first = find("mdy");
  const Candidate* year_last = day_first != nullptr ? day_first : month_first;
  // With two digits, most years could be days. The wrong reading jumps about, or spans decades.
  if (year_first != nullptr && (year_last == nullptr || year_first->sum == year_last->sum ||
                                4 * year_first->disorder() < year_last->disorder()))
    return "ymd";
  if (year_first != nullptr && year_first->disorder() <= year_last->disorder() &&
      year_first->span() < year_last->span() / 2) {
    throw InputError(
        fmt::format("the dates, such as {}, could begin or end with their year; pass --time-format "
                    "ymd, dmy or mdy",
                    quote(example_)));
  }
  if (day_first != nullptr && month_first != nullptr && day_first->sum != month_first->sum) {
    throw InputError(
        fmt::format("all the dates, such as {}, fit both day-first and month-first; pass "
                    "--time-format dmy or mdy",
                    quote(example_)));
  }
  if (year_last != nullptr) return year_last->reader.format();
  if (find("epoch") != nullptr) return "epoch";
  // Near 1970 a count's size does not show its unit, but the largest count's does.
  if (const auto unit = epoch_unit(largest_); unit && find(*unit) != nullptr) return *unit;
  throw InputError(
      fmt::format("the times are numbers such as {}, in no known unit; pass --time-format excel "
                  "for a spreadsheet's days, or s, ms, us or ns",
                  quote(example_)));
}

}  // namespace lockstep
