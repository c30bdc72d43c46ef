#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace lockstep {

/// A wall clock's time in UTC. While the clocks go back it is also the time `repeat` later.
struct ZonedTime {
  std::int64_t time = 0;
  std::int32_t repeat_seconds = 0;
};

class Zone {
 public:
  /// `name` is a zone such as America/New_York, an offset such as -05:00, or empty for UTC.
  explicit Zone(const std::string& name);

  /// Converts a wall clock's time to UTC. Throws for a time that the clocks skip.
  [[nodiscard]] ZonedTime to_utc(std::int64_t wall_clock);

  /// How far the zone's clocks are ahead of UTC at a time, in nanoseconds.
  [[nodiscard]] std::int64_t offset_at(std::int64_t time);

 private:
  class Clocks;

  std::shared_ptr<Clocks> named_;
  std::int64_t shift_ = 0;
};

/// The zone that a column's title names, as `Zone` takes it. It is empty where the title names one
/// that could be several, as EST and IST can.
std::optional<std::string> zone_in_title(const std::string& title);

}  // namespace lockstep
