#include "lockstep/portfolio/symbol_terms.hpp"

#include <numeric>
#include "lockstep/market/tape.hpp"

namespace lockstep {

SymbolTerms::SymbolTerms(const Dataset& data, const MarketSettings& market)
    : data_(data), tables_(market.tables) {
  const std::string& file = market.portfolio.groups;
  std::map<std::string, std::int32_t> numbers;
  for (const auto& [name, rows] : data.symbols()) {
    const Move<double> flat = flat_move(name, market);
    Symbol& symbol = symbols_.emplace_back(Symbol{flat.costs, flat.can_short});
    if (file.empty() && data.groups().empty()) continue;
    std::string group = file.empty() ? data.groups()[symbols_.size() - 1] : "";
    if (!file.empty() && tables_->groups.at(file).contains(name))
      group = tables_->groups.at(file).at(name);
    symbol.group = numbers.emplace(group, numbers.size()).first->second;
    if (numbers.size() > group_names_.size()) group_names_.push_back(group);
  }
}

std::vector<double> SymbolTerms::comparison(std::int64_t time, std::span<const int> symbols) const {
  std::vector<double> weights(symbols.size());
  if (const auto later = tables_->benchmark_weights.upper_bound(time);
      later != tables_->benchmark_weights.begin()) {
    const std::map<std::string, double>& listed = std::prev(later)->second;
    std::ranges::transform(symbols, weights.begin(), [&](int symbol) {
      const auto found = listed.find(data_.symbols()[symbol].name);
      return found != listed.end() ? found->second : 0;
    });
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights)
    weight = sum > 0 ? weight / sum : 1 / static_cast<double>(weights.size());
  return weights;
}

std::array<double, 2> SymbolTerms::trading_costs(const SymbolSignal& one) const {
  const Costs<double>& costs = symbols_[one.symbol].costs;
  const double own = data_.has_spreads() ? data_.spreads({one.row, one.row + 1})[0] : NAN;
  const double buying = costs.taker_fee + (std::isnan(own) ? costs.spread : own) / 2;
  return {buying, buying + costs.sell_fee};
}

}  // namespace lockstep
