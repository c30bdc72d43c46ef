#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep {

inline constexpr std::int64_t kSecond = 1'000'000'000;
inline constexpr std::int64_t kHour = 3600 * kSecond;
inline constexpr std::int64_t kDay = 24 * kHour;
inline constexpr double kYear = 365.25 * kDay;

/// An ISO 8601 or epoch time as UTC nanoseconds. A time without a zone is taken as UTC.
std::optional<std::int64_t> parse_time(std::string_view text);

/// As 2022-03-01T00:00:00Z, with a fraction of a second only where there is one.
std::string format_time(std::int64_t time);

}  // namespace lockstep
