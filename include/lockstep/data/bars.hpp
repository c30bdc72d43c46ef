#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

struct Bar {
  std::int64_t time = 0;  ///< UTC nanoseconds.
  double open = 0;
  double high = 0;
  double low = 0;
  double close = 0;
  double volume = 0;

  bool operator==(const Bar&) const = default;
};

/// One symbol's bars, oldest first.
struct Series {
  std::string symbol;
  std::vector<Bar> bars;
  std::vector<float> extras;  ///< The user's own features, by [bar][extra].
  /// The first and last close before any adjustment.
  std::optional<std::array<double, 2>> source_closes;
};

/// Why nobody could have traded at these prices, if that is so.
std::optional<std::string_view> price_fault(const Bar& bar);

}  // namespace lockstep
