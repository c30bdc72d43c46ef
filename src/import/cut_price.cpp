#include "lockstep/import/cut_price.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

constexpr std::int64_t kBarsCompared = 50;
constexpr double kFewestCompared = 5;
/// Lost digits matter where they could come to this share of the price.
constexpr double kLeastError = 0.005;
/// A whole digit fewer divides a price by about ten.
constexpr double kLeastFall = 4;
constexpr double kMostShareAsRound = 0.1;

double price_of(const RawBar& raw, Role role) {
  if (role == kAdjusted) return raw.adjusted_close;
  if (role == kOpen || role == kClose) return role == kOpen ? raw.bar.open : raw.bar.close;
  return role == kHigh ? raw.bar.high : raw.bar.low;
}

}  // namespace

bool looks_cut(const std::deque<RawBar>& bars, Role role, const std::string& text, char decimal) {
  const Bar& last = bars.back().bar;
  const double price = price_of(bars.back(), role);
  const std::size_t mark = text.find(decimal);
  const double unit =
      std::pow(10.0, mark == std::string::npos ? 0 : -static_cast<double>(text.size() - mark - 1));
  if (unit < kLeastError * price && mark != std::string::npos) return false;
  if (std::min({last.open, last.high, last.close}) < last.low * (1 - kLeastError)) return true;
  double count = 0;
  double as_round = 0;
  for (std::int64_t i = std::max<std::int64_t>(std::ssize(bars) - 1 - kBarsCompared, 0);
       i + 1 < std::ssize(bars); ++i, ++count)
    as_round += std::abs(std::remainder(price_of(bars[i], role), unit)) < 1e-6 * unit ? 1 : 0;
  if (count > 0 && kLeastFall * price < price_of(bars.end()[-2], role) && mark == std::string::npos)
    return true;
  return unit >= kLeastError * price && count >= kFewestCompared &&
         as_round < kMostShareAsRound * count;
}

}  // namespace lockstep
