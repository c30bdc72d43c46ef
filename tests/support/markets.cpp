#include "support/markets.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/data/timestamp.hpp"

namespace lockstep::inline support {

Series random_series(const std::string& symbol, int bars, std::uint64_t seed, int first_hour,
                     double volatility) {
  Dice dice(seed);
  const auto factor = [&](double scale) { return std::exp(scale * volatility * dice.normal()); };
  const auto rise = [&] { return std::exp(0.5 * volatility * std::abs(dice.normal())); };
  Series series{symbol, {}};
  double close = 100;
  for (int i = 0; i < bars; ++i) {
    const double open = close * factor(dice.below(10) == 0 ? 2 : 0.02);
    close = open * factor(1);
    series.bars.push_back({1'577'836'800 * kSecond + (first_hour + i) * kHour, open,
                           std::max(open, close) * rise(), std::min(open, close) / rise(), close,
                           1000 * factor(30)});
  }
  return series;
}

Market ragged_market() {
  return {
      {random_series("A", 900, 1), random_series("B", 400, 2, 450), random_series("C", 600, 3, 20)},
      {}};
}

}  // namespace lockstep::inline support
