#include "lockstep/portfolio/cross_sections.hpp"

namespace lockstep {
namespace {

Timeline timeline_of(const MarketData& market_data) {
  std::vector<SharedArray<std::int64_t>> times;
  for (const SymbolRows& part : market_data.parts)
    times.push_back(market_data.times(part, part.rows));
  return Timeline(times);
}

}  // namespace

CrossSections::CrossSections(const MarketData& market_data)
    : market_data_(market_data), timeline_(timeline_of(market_data)) {
  for (const SymbolRows& part : market_data.parts)
    std::ranges::copy(market_data.data.eligible(part.rows), std::back_inserter(eligible_));
}

}  // namespace lockstep
