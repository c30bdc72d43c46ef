#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lockstep {

inline constexpr std::int64_t kSecond = 1'000'000'000;
inline constexpr std::int64_t kMinute = 60 * kSecond;
inline constexpr std::int64_t kHour = 60 * kMinute;
inline constexpr std::int64_t kDay = 24 * kHour;
inline constexpr std::int64_t kWeek = 7 * kDay;
inline constexpr double kYear = 365.25 * kDay;

/// The days from 1970 to a time's UTC date.
constexpr std::int64_t day_of(std::int64_t time) { return time / kDay - (time % kDay < 0 ? 1 : 0); }

enum Weekday : int { kFriday = 4, kSaturday, kSunday };
/// A date's day of the week, from 0 for Monday.
constexpr int weekday_of(std::int64_t date) { return static_cast<int>(((date + 3) % 7 + 7) % 7); }

/// A date's month as a running number: twelve times its year, plus its month counted from 0.
int month_of(std::int64_t date);

/// UTC nanoseconds as 2022-03-01T00:00:00Z, with a fraction of a second only where there is one.
std::string format_time(std::int64_t time);

/// Formats a duration in the largest unit that it fills, as "1.5 hours" or "1 day".
std::string format_duration(double nanoseconds);

/// Parses "0", "90s", "15min", "1.5 hours", "2d" or "1w" to nanoseconds, up to 100 years.
std::optional<std::int64_t> parse_duration(std::string_view text);

/// The median step from one of these times to the next; nothing for a single bar.
std::optional<std::int64_t> bar_length(std::span<const std::int64_t> times);

}  // namespace lockstep
