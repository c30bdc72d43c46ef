#include "lockstep/import/time_reader.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Nanoseconds = std::chrono::nanoseconds;

constexpr std::array kEpochUnits{"s", "ms", "us", "ns"};
constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kLongestTime = 64;
constexpr std::size_t kMostRemembered = 100'000;
/// An int64 of nanoseconds holds these years, and the difference of any two times in them.
constexpr int kFirstYear = 1850;
constexpr int kLastYear = 2135;

/// A year of two digits is the latest that is not in the future.
std::optional<std::int64_t> midnight_of(date::year_month_day day, bool has_century) {
  static const date::year this_year =
      date::year_month_day(date::floor<date::days>(std::chrono::system_clock::now())).year();
  if (!has_century && day.year() > this_year) day -= date::years(100);
  if (!day.ok() || day.year() < date::year(kFirstYear) || day.year() > date::year(kLastYear))
    return std::nullopt;
  return date::sys_days(day).time_since_epoch().count() * kDay;
}

/// With spaces for all punctuation, and between digits and letters, and without a day of the week.
std::string spaced(std::string_view date) {
  std::string text;
  for (const unsigned char letter : date) {
    const bool turns =
        !text.empty() &&
        (std::isdigit(letter) != 0) != (std::isdigit(static_cast<unsigned char>(text.back())) != 0);
    const bool is_mark = std::string_view("-/., _").find(static_cast<char>(letter)) != kNowhere;
    if ((turns || is_mark) && !text.empty() && text.back() != ' ') text += ' ';
    if (!is_mark) text += static_cast<char>(std::tolower(letter));
  }
  for (const char* weekday : {"mon", "tue", "wed", "thu", "fri", "sat", "sun"}) {
    if (text.starts_with(weekday)) text.erase(0, text.find(' ') + 1);
  }
  for (const char* ending : {" st ", " nd ", " rd ", " th "})
    boost::replace_first(text, ending, " ");
  boost::replace_first(text, "sept ", "sep ");
  return boost::trim_copy(text);
}

/// Where the time of day begins, or the text's end.
std::size_t clock_start(std::string_view text) {
  if (const std::size_t colon = text.find(':'); colon != kNowhere)
    return text.substr(0, colon).find_last_not_of(kDigits) + 1;
  if (text.size() > 8 && is_digits(text.substr(0, 8)))
    return std::min(text.find_first_of(kDigits, 8), text.size());
  if (const std::string_view end = text.substr(std::max<std::size_t>(text.size(), 2) - 2);
      is_word(end, "am") || is_word(end, "pm")) {
    return text.substr(0, text.find_last_of(kDigits)).find_last_not_of(kDigits) + 1;
  }
  const bool follows_date = text.size() > 11 && (text[10] == ' ' || text[10] == 'T') &&
                            is_digits(text.substr(11)) &&
                            text.substr(0, 10).find_first_not_of("0123456789-/.") == kNowhere;
  return follows_date ? 11 : text.size();
}

/// The library reads any number of digits as seconds, and overflows on too many.
bool has_overlong_digits(std::string_view text, std::size_t longest) {
  std::size_t left = longest;
  for (const char letter : text) {
    if (kDigits.find(letter) != kNowhere && left-- == 0) return true;
    if (kDigits.find(letter) == kNowhere) left = letter == ':' ? 2 : longest;
    if (letter == '.') left = std::max<std::size_t>(longest, 9);
  }
  return false;
}

template <class Map, class Parse>
auto remembered(Map& map, std::string_view text, Parse parse) {
  std::string key(text);
  if (const auto found = map.find(key); found != map.end()) return found->second;
  const auto value = parse();
  if (map.size() < kMostRemembered) map.emplace(std::move(key), value);
  return value;
}

}  // namespace

bool is_in_known_years(std::int64_t time) {
  const double year = 1970 + static_cast<double>(time) / kYear;
  return year >= kFirstYear && year < kLastYear + 1;
}

std::optional<Stamp> centuries_earlier(Stamp stamp, int centuries) {
  const std::int64_t date = day_of(stamp.time + stamp.offset);
  const date::year_month_day day{date::sys_days(date::days(date))};
  const std::optional<std::int64_t> midnight =
      midnight_of(day - date::years(100 * centuries), true);
  if (!midnight) return std::nullopt;
  stamp.time += *midnight - date * kDay;
  return stamp;
}

std::optional<std::string> epoch_unit(double size) {
  for (const char* unit : kEpochUnits) {
    if (size >= 1e8 && size < 5e9) return unit;
    size /= 1000;
  }
  return std::nullopt;
}

TimeReader::TimeReader(std::string format) : format_(std::move(format)) {
  constexpr std::array kNames{"ymd", "dmy", "mdy",   "s",     "ms",
                              "us",  "ns",  "epoch", "excel", "month"};
  if (format_.find('%') != kNowhere) return;
  boost::to_lower(format_);
  if (std::ranges::count(kNames, format_) > 0) return;
  throw InputError(fmt::format(
      "--time-format must be ymd, dmy, mdy, month, s, ms, us, ns, excel or a pattern such as "
      "'%d/%m/%Y %H:%M', not {}",
      quote(format_)));
}

template <class... Results>
bool TimeReader::parses(const std::string& text, const char* pattern, Results&... results) {
  if (has_overlong_digits(text, std::string_view(pattern).find('d') != kNowhere ? 14 : 6))
    return false;
  stream_.clear();
  stream_.str(text);
  date::from_stream(stream_, pattern, results...);
  return !stream_.fail() && stream_.peek() == EOF;
}

std::optional<Stamp> TimeReader::read(std::string_view text, std::string_view clock) {
  if (text.empty() || text.size() + clock.size() > kLongestTime) return std::nullopt;
  if (text.find("\xC2\xA0") != kNowhere)
    return read(boost::replace_all_copy(std::string(text), "\xC2\xA0", " "), clock);
  std::optional<Stamp> stamp;
  if (format_.find('%') != kNowhere) {
    if (const auto whole =
            clock.empty() ? std::nullopt : read_pattern(fmt::format("{} {}", text, clock)))
      return whole;
    stamp = read_pattern(std::string(text));
  } else if (format_ == "month") {
    if (const auto last_day = remembered(dates_, text, [&] { return read_month(text); }))
      stamp = {*last_day};
  } else {
    stamp = format_.find('y') != kNowhere ? read_calendar(text) : read_count(text);
  }
  // A time that is complete leaves the clock nothing to add.
  if (!stamp || clock.empty() || !stamp->is_midnight()) return stamp;
  const std::optional<Stamp> time_of_day = read_clock(clock);
  if (!time_of_day) return std::nullopt;
  if (!time_of_day->is_utc)
    return Stamp{stamp->time + time_of_day->time, stamp->is_utc, stamp->offset};
  return Stamp{stamp->time + stamp->offset + time_of_day->time, true, time_of_day->offset};
}

std::optional<Stamp> TimeReader::read_count(std::string_view text) const {
  const std::size_t point = std::min(text.find_first_of(".,"), text.size());
  const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
  const std::optional<std::int64_t> whole = parse_integer(text.substr(0, point));
  if (!whole || (!decimals.empty() && !is_digits(decimals))) return std::nullopt;
  const double fraction =
      decimals.empty()
          ? 0
          : parse_real(fmt::format("{}0.{}", text[0] == '-' ? "-" : "", decimals)).value_or(0);
  const auto count = static_cast<double>(*whole);
  if (format_ == "excel") {
    constexpr std::int64_t kSerialOf1970 = 25'569;
    if (count < 61 || count > 80'000) return std::nullopt;
    return Stamp{(*whole - kSerialOf1970) * kDay + std::llround(fraction * 86'400) * kSecond,
                 false};
  }
  const auto* unit =
      std::ranges::find(kEpochUnits, format_ == "epoch" ? epoch_unit(count).value_or("") : format_);
  if (unit == kEpochUnits.end()) return std::nullopt;
  const std::int64_t tick =
      std::array<std::int64_t, 4>{kSecond, 1'000'000, 1000, 1}.at(unit - kEpochUnits.begin());
  const double year = 1970 + count * static_cast<double>(tick) / kYear;
  if (year < kFirstYear || year > kLastYear) return std::nullopt;
  return Stamp{*whole * tick + std::llround(fraction * static_cast<double>(tick)), true};
}

std::optional<Stamp> TimeReader::read_pattern(const std::string& text) {
  date::fields<Nanoseconds> fields{date::nanyear / 1 / 0};
  fields.has_tod = true;
  std::string zone;
  std::string* zone_place = &zone;
  std::chrono::minutes offset = std::chrono::minutes::min();
  std::chrono::minutes* offset_place = &offset;
  // The library reads a fraction as part of the seconds.
  if (!parses(text, boost::replace_first_copy(format_, "%S.%f", "%S").c_str(), fields, zone_place,
              offset_place))
    return std::nullopt;
  // A pattern with no day names a month, which stands for its last day.
  if (!fields.ymd.day().ok()) fields.ymd = fields.ymd.year() / fields.ymd.month() / date::last;
  const auto midnight = midnight_of(fields.ymd, format_.find("%y") == kNowhere);
  if (!midnight || !fields.tod.in_conventional_range()) return std::nullopt;
  has_lacked_century_ = format_.find("%y") != kNowhere;
  const std::optional<Nanoseconds> shift = offset != std::chrono::minutes::min() ? offset
                                           : zone.empty() ? std::optional<Nanoseconds>()
                                                          : parse_offset(zone);
  const std::int64_t ahead = shift.value_or(Nanoseconds()).count();
  return Stamp{*midnight + fields.tod.to_duration().count() - ahead, shift.has_value(), ahead};
}

std::optional<Stamp> TimeReader::read_calendar(std::string_view text) {
  const std::size_t start = clock_start(text);
  std::string_view date = text.substr(0, start);
  if (start < text.size() && date.ends_with('T')) date.remove_suffix(1);
  const std::optional<std::int64_t> midnight =
      remembered(dates_, date, [&] { return read_date(date); });
  const std::optional<Stamp> clock = start < text.size() ? read_clock(text.substr(start)) : Stamp{};
  if (!midnight || !clock) return std::nullopt;
  return Stamp{*midnight + clock->time, clock->is_utc, clock->offset};
}

std::optional<std::int64_t> TimeReader::read_date(std::string_view text) {
  std::string words = spaced(text);
  // A month's name leaves no doubt, so such dates are read with those that begin with their year.
  std::vector<std::string> patterns{"%Y %m %d", "%y %m %d", "%b %d %Y", "%b %d %y",
                                    "%d %b %Y", "%d %b %y", "%Y %b %d"};
  if (format_ == "dmy") patterns = {"%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y"};
  if (format_ == "mdy") patterns = {"%m %d %Y", "%m %d %y", "%b %d %Y", "%b %d %y"};
  if (is_digits(words) && words.size() != 6 && words.size() != 8) return std::nullopt;
  if (is_digits(words)) {
    words.insert(format_ == "ymd" ? words.size() - 2 : 4, 1, ' ')
        .insert(format_ == "ymd" ? words.size() - 5 : 2, 1, ' ');
  }
  for (const std::string& pattern : patterns) {
    date::year_month_day day{};
    if (std::ranges::count(words, ' ') != 2 || !parses(words, pattern.c_str(), day)) continue;
    const bool has_century = pattern.find('Y') != kNowhere;
    const std::optional<std::int64_t> midnight = midnight_of(day, has_century);
    if (!midnight) continue;
    has_lacked_century_ = has_lacked_century_ || !has_century;
    return midnight;
  }
  return std::nullopt;
}

std::optional<std::int64_t> TimeReader::read_month(std::string_view text) {
  std::string words = boost::replace_first_copy(spaced(text), " m ", " ");
  if (is_digits(words) && words.size() == 6) words.insert(4, 1, ' ');
  for (const char* pattern : {"%Y %m", "%Y %b", "%m %Y", "%b %Y", "%b %y"}) {
    date::year_month month{};
    if (std::ranges::count(words, ' ') != 1 || !parses(words, pattern, month)) continue;
    if (const auto midnight =
            midnight_of(month / date::last, std::string_view(pattern).find('Y') != kNowhere))
      return midnight;
  }
  return std::nullopt;
}

std::optional<Stamp> TimeReader::read_clock(std::string_view text) {
  return remembered(clocks_, text, [&] { return parse_clock(std::string(text)); });
}

std::optional<Nanoseconds> TimeReader::parse_time_of_day(const std::string& text,
                                                         const char* pattern) {
  date::fields<Nanoseconds> fields;
  fields.has_tod = true;
  if (!parses(text, pattern, fields) || !fields.tod.in_conventional_range()) return std::nullopt;
  return fields.tod.to_duration();
}

std::optional<Nanoseconds> TimeReader::parse_offset(std::string zone) {
  constexpr std::chrono::hours kFurthestZone{18};
  if (zone.starts_with("UTC") || zone.starts_with("GMT") || zone == "Z") zone.erase(0, 3);
  if (zone.empty()) return Nanoseconds();
  std::string digits = zone.substr(1);
  std::erase(digits, ':');
  if ((zone[0] != '+' && zone[0] != '-') || !is_digits(digits)) return std::nullopt;
  if (digits.size() % 2 == 1) digits.insert(0, 1, '0');
  const auto size = parse_time_of_day(digits, digits.size() == 2 ? "%H" : "%H%M");
  if (!size || *size > kFurthestZone) return std::nullopt;
  return zone[0] == '-' ? -*size : *size;
}

std::optional<Stamp> TimeReader::parse_clock(std::string text) {
  boost::to_upper(text);
  boost::replace_first(text, "\xE2\x80\xAF", " ");
  boost::replace_first(text, ",", ".");
  for (const char* dashed : {"-AM", "-PM"}) boost::replace_first(text, dashed, dashed + 1);
  std::erase(text, ' ');
  const std::size_t zone_start = std::min(text.find_first_of("+-ZUG"), text.size());
  const std::string zone = text.substr(zone_start);
  text.resize(zone_start);
  const bool is_utc = !zone.empty();
  const std::optional<Nanoseconds> offset = parse_offset(zone);
  if (!offset) return std::nullopt;
  // Compact digits may have lost a leading zero, and may end in milliseconds.
  if (is_digits(text) && text.size() % 2 == 1 && text.size() < 6) text.insert(0, 1, '0');
  if (is_digits(text) && text.size() == 9) text.insert(6, 1, '.');
  for (const char* pattern :
       {"%H:%M:%S", "%H:%M", "%H", "%H%M", "%H%M%S", "%I:%M:%S%p", "%I:%M%p", "%I%p"}) {
    if (const auto time = parse_time_of_day(text, pattern))
      return Stamp{(*time - *offset).count(), is_utc, offset->count()};
  }
  return std::nullopt;
}

}  // namespace lockstep
