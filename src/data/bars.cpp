#include "lockstep/data/bars.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

/// Between these, the ratio of two prices is finite even as a float.
constexpr double kLowestPrice = 1e-18;
constexpr double kHighestPrice = 1e18;

}  // namespace

std::optional<std::string_view> price_fault(const Bar& bar) {
  for (const double price : {bar.open, bar.high, bar.low, bar.close}) {
    if (!std::isfinite(price)) return "a price is NaN or infinite";
    if (price <= 0) return "a price is zero or negative";
    if (price < kLowestPrice || price > kHighestPrice) return "a price is outside 1e-18 to 1e18";
  }
  if (bar.low > bar.high) return "the low is above the high";
  if (std::min(bar.open, bar.close) < bar.low || std::max(bar.open, bar.close) > bar.high) {
    return "the open or close lies outside the range from low to high";
  }
  return std::nullopt;
}

}  // namespace lockstep
