#include "lockstep/portfolio/cross_sections.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRecentBars = 20;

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

double CrossSections::volatility(Entry entry) const {
  const std::int64_t first =
      market_data_.data.symbols()[market_data_.parts[entry.symbol_index].symbol].rows.begin;
  const std::vector<Bar> bars =
      market_data_.data.bars({std::max(index_of(entry) - kRecentBars, first), index_of(entry) + 1});
  const auto count = static_cast<double>(bars.size() - 1);
  const auto change = [&](std::size_t i) { return bars[i].close / bars[i - 1].close - 1; };
  double mean = 0;
  double squares = 0;
  for (std::size_t i = 1; i < bars.size(); ++i) mean += change(i) / count;
  for (std::size_t i = 1; i < bars.size(); ++i) squares += (change(i) - mean) * (change(i) - mean);
  return count < 2 ? 0 : std::sqrt(squares / (count - 1));
}

}  // namespace lockstep
