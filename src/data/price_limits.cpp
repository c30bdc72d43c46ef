#include "lockstep/data/price_limits.hpp"

#include <algorithm>
#include <cmath>
#include "lockstep/data/window.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRowsTried = 1 << 22;
constexpr double kLowestLimit = 0.04;
constexpr double kHighestLimit = 0.5;
/// Limits are rounded to a tick, so a pile is this share of its size wide.
constexpr double kWidthOfPile = 0.05;
constexpr double kFewestInPile = 10;
/// A pile is at least this many times as dense as the returns just under it.
constexpr double kLeastDensity = 3;
/// A pile has at least this many times as many returns as all that lie beyond it.
constexpr double kLeastOverBeyond = 4;

}  // namespace

std::optional<double> find_price_limit(const Dataset& data) {
  std::vector<double> sizes;
  for (const SymbolRows& part : rows_at(data.parts(), {0, kRowsTried})) {
    const std::vector<Bar> bars = data.bars(part.rows);
    for (std::size_t i = 1; i < bars.size(); ++i) {
      if (const double size = std::abs(bars[i].close / bars[i - 1].close - 1);
          size > kLowestLimit * (1 - 4 * kWidthOfPile))
        sizes.push_back(size);
    }
  }
  std::ranges::sort(sizes);
  std::optional<double> limit;
  double largest = 0;
  for (const double top : sizes) {
    const auto above = [&](double widths) {
      return std::ranges::upper_bound(sizes, top * (1 - widths * kWidthOfPile));
    };
    const auto pile = static_cast<double>(above(0) - above(1));
    if (top < kLowestLimit * (1 - kWidthOfPile / 2) || top > kHighestLimit ||
        pile < kFewestInPile || pile <= largest ||
        pile < kLeastDensity * static_cast<double>(above(1) - above(3)) / 2 ||
        pile < kLeastOverBeyond * static_cast<double>(sizes.end() - above(0)))
      continue;
    largest = pile;
    limit = above(1)[(above(0) - above(1)) / 2];
  }
  return limit;
}

}  // namespace lockstep
