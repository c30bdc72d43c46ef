#include "lockstep/data/timestamp.hpp"

#include <date/date.h>
#include <fmt/core.h>

#include <chrono>

namespace lockstep {

std::string format_time(std::int64_t time) {
  const date::sys_time<std::chrono::nanoseconds> instant{std::chrono::nanoseconds(time)};
  if (time % kSecond != 0) return date::format("%FT%TZ", instant);
  return date::format("%FT%TZ", date::floor<std::chrono::seconds>(instant));
}

std::string format_duration(double nanoseconds) {
  std::pair<double, const char*> unit{kSecond, "second"};
  for (const auto& larger :
       {std::pair(kHour / 60, "minute"), std::pair(kHour, "hour"), std::pair(kDay, "day")}) {
    if (nanoseconds >= static_cast<double>(larger.first)) unit = larger;
  }
  return fmt::format("{:.5g} {}{}", nanoseconds / unit.first, unit.second,
                     nanoseconds == unit.first ? "" : "s");
}

}  // namespace lockstep
