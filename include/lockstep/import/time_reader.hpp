#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lockstep/data/timestamp.hpp"

namespace lockstep {

/// A time as a file gives it, in nanoseconds from 1970.
struct Stamp {
  std::int64_t time = 0;
  /// If false, the time is a wall clock's, in a zone that the file does not name.
  bool is_utc = false;
  /// The offset from UTC of the zone that the time was written in, in nanoseconds.
  std::int64_t offset = 0;

  /// Whether the time is a midnight in the zone that it was written in.
  [[nodiscard]] bool is_midnight() const { return (time + offset) % kDay == 0; }
};

/// Whether a time lies in the years from 1850 to 2135.
bool is_in_known_years(std::int64_t time);

/// The same date and time of day, so many centuries earlier. None before 1850.
std::optional<Stamp> centuries_earlier(Stamp stamp, int centuries);

/// Reads times in one format:
///   ymd, dmy, mdy     a date in that order, perhaps with a month's name, a time and a zone
///   month             a year and a month, which stand for its last day
///   s, ms, us, ns     since 1970
///   epoch             since 1970, in the unit that puts each between 1973 and 2128
///   excel             days since 1899-12-30
///   anything with %   as strptime
class TimeReader {
 public:
  explicit TimeReader(std::string format);

  [[nodiscard]] const std::string& format() const { return format_; }

  /// Reads a time, or gives none. `clock` is the time of day, where the file has it in a column of
  /// its own.
  std::optional<Stamp> read(std::string_view text, std::string_view clock = {});
  /// A time of day, less the offset of its zone if it has one.
  std::optional<Stamp> read_clock(std::string_view text);

  /// Whether any time so far had a year of two digits.
  [[nodiscard]] bool has_lacked_century() const { return has_lacked_century_; }

 private:
  std::optional<Stamp> read_count(std::string_view text) const;
  std::optional<Stamp> read_pattern(const std::string& text);
  std::optional<Stamp> read_calendar(std::string_view text);
  std::optional<std::int64_t> read_date(std::string_view text);
  std::optional<std::int64_t> read_month(std::string_view text);
  std::optional<Stamp> parse_clock(std::string text);
  std::optional<std::chrono::nanoseconds> parse_time_of_day(const std::string& text,
                                                            const char* pattern);
  std::optional<std::chrono::nanoseconds> parse_offset(std::string zone);
  template <class... Results>
  bool parses(const std::string& text, const char* pattern, Results&... results);

  std::string format_;
  bool has_lacked_century_ = false;
  std::istringstream stream_;
  // Parsing is slow, and dates and times of day repeat.
  std::unordered_map<std::string, std::optional<std::int64_t>> dates_;
  std::unordered_map<std::string, std::optional<Stamp>> clocks_;
};

/// The unit among s, ms, us and ns that puts a count of this size between 1973 and 2128.
std::optional<std::string> epoch_unit(double size);

}  // namespace lockstep
