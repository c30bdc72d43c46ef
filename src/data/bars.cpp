#include "lockstep/data/bars.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

namespace lockstep {

void SymbolIndex::add(const std::string& name) {
  exact_.emplace(name, count_);
  const auto [known, is_new] = in_capitals_.emplace(boost::to_upper_copy(name), count_++);
  if (!is_new) known->second.reset();
}

std::optional<int> SymbolIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  if (name.starts_with('\''))
    return find(name.substr(std::min(name.find_first_not_of('\''), name.size())));
  const auto found = in_capitals_.find(boost::to_upper_copy(name));
  return found != in_capitals_.end() ? found->second : std::nullopt;
}

std::optional<std::string_view> price_fault(const Bar& bar) {
  if (has_sound_prices(bar)) return std::nullopt;
  for (const double price : {bar.open, bar.high, bar.low, bar.close}) {
    if (!std::isfinite(price)) return "a price is NaN or infinite";
    if (price <= 0) return "a price is zero or negative";
    if (price < kLowestPrice || price > kHighestPrice) return "a price is outside 1e-18 to 1e18";
  }
  if (bar.low > bar.high) return "the low is above the high";
  return "the open or close lies outside the range from low to high";
}

}  // namespace lockstep
