#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lockstep {

struct Bar {
  std::int64_t time = 0;  ///< Nanoseconds since 1970, in UTC.
  double open = 0;
  double high = 0;
  double low = 0;
  double close = 0;
  double volume = 0;

  bool operator==(const Bar&) const = default;
};

/// A bar at whose close a symbol's positions are closed by force. Later bars are of a new listing.
struct Delisting {
  std::int64_t row = 0;
  /// The delisting return from the row's close; NaN for --delisting-loss.
  double final_return = NAN;
};

/// One symbol's bars, oldest first.
struct Series {
  std::string symbol;
  std::vector<Bar> bars;
  std::vector<float> extras;  ///< The user's own features, by [bar][extra].
  /// The first and last close before any adjustment.
  std::optional<std::array<double, 2>> source_closes;
  // By bar, as docs/formats.md describes them. Each is empty where there is nothing to say.
  std::vector<std::byte> eligible;
  std::vector<double> spreads;
  std::vector<double> funding;
  std::vector<double> adjustments;
  std::vector<double> utc_offsets;
  std::vector<std::vector<double>> columns;  ///< What else expressions may read, by [column][bar].
  /// The symbol's group, such as its sector. None where the market has no groups. Symbols whose
  /// group is empty form a group too.
  std::optional<std::string> group;
  std::vector<Delisting> delistings;  ///< In order of row, counted among this symbol's own bars.
};

/// Finds symbols by the names that a user's file gives them.
class SymbolIndex {
 public:
  /// Adds a symbol. Symbols are numbered from 0 as they are added.
  void add(const std::string& name);
  /// The number of the symbol with this name. Letter case counts only where it tells two symbols
  /// apart. The apostrophe that keeps a name from being a formula does not count.
  [[nodiscard]] std::optional<int> find(const std::string& name) const;

 private:
  int count_ = 0;
  std::unordered_map<std::string, int> exact_;
  std::unordered_map<std::string, std::optional<int>> in_capitals_;
};

/// Between kLowestPrice and kHighestPrice, the ratio of two prices is finite even as a float.
inline constexpr double kLowestPrice = 1e-18;
inline constexpr double kHighestPrice = 1e18;
/// The widest spread and the highest yearly rate that are taken to be in the right unit.
inline constexpr double kWidestSpread = 0.5;
inline constexpr double kHighestFunding = 100;

inline bool has_sound_prices(const Bar& bar) {
  return bar.low >= kLowestPrice && bar.high <= kHighestPrice && bar.open >= bar.low &&
         bar.open <= bar.high && bar.close >= bar.low && bar.close <= bar.high;
}
/// Why nobody could have traded at these prices, if that is so.
std::optional<std::string_view> price_fault(const Bar& bar);

}  // namespace lockstep
