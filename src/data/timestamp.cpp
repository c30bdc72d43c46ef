#include "lockstep/data/timestamp.hpp"

#include <date/date.h>

#include <array>
#include <chrono>
#include <cmath>
#include <sstream>

#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

using Instant = date::sys_time<std::chrono::nanoseconds>;

/// The epoch's unit is whichever puts the time between 1973 and 2255.
std::optional<std::int64_t> parse_epoch(std::int64_t count) {
  constexpr std::int64_t kFirst = 100'000'000;
  constexpr std::int64_t kLast = 9'000'000'000;
  for (std::int64_t per_second = 1; per_second <= kSecond; per_second *= 1000) {
    if (count >= kFirst * per_second && count < kLast * per_second) {
      return count * (kSecond / per_second);
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_iso(std::string text) {
  constexpr std::size_t kDateLength = 10;
  if (text.size() < kDateLength || text < "1700" || text > "2250") return std::nullopt;
  if (text.size() > kDateLength && text[kDateLength] == 'T') text[kDateLength] = ' ';
  if (text.ends_with('Z')) text.pop_back();
  for (const char* format : {"%F %T", "%F", "%F %T%Ez", "%F %T%z", "%F %R", "%F %R%Ez"}) {
    std::istringstream stream(text);
    Instant instant;
    date::from_stream(stream, format, instant);
    if (!stream.fail() && stream.peek() == EOF) return instant.time_since_epoch().count();
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> parse_time(std::string_view text) {
  if (const auto count = parse_integer(text)) return parse_epoch(*count);
  return parse_iso(std::string(text));
}

std::string format_time(std::int64_t time) {
  const Instant instant{std::chrono::nanoseconds(time)};
  if (time % kSecond != 0) return date::format("%FT%TZ", instant);
  return date::format("%FT%TZ", date::floor<std::chrono::seconds>(instant));
}

}  // namespace lockstep
