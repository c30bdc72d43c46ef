#include "lockstep/eval/attribution.hpp"

#include <numeric>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// One symbol in one bar. Each pair is for the stretch before the fills, and the one after.
struct Constituent {
  std::array<double, 2> changes{};  ///< The changes of the symbol's price, over the close before.
  std::array<double, 2> positions{};
};

/// The first `eligible` of `symbols` are the benchmark's, and the others are only held.
struct Constituents {
  std::vector<int> symbols;
  std::vector<Constituent> all;
  std::size_t eligible = 0;
};

Constituents constituents_of(const Simulation& simulation, int time_index,
                             const PortfolioAccount& account) {
  const MarketData& market_data = simulation.market_data();
  Constituents found;
  for (const bool wants_eligible : {true, false}) {
    found.eligible = found.all.size();
    auto held = account.stakes().begin();
    for (const int listed : simulation.listed()) {
      const SymbolRows& part = market_data.parts[listed];
      const Simulation::PartBar& bar = simulation.bar(time_index, part.symbol);
      while (held != account.stakes().end() && held->symbol < part.symbol) ++held;
      const bool is_held = held != account.stakes().end() && held->symbol == part.symbol;
      Constituent one{.positions = is_held ? held++->positions : std::array<double, 2>{}};
      const bool is_eligible = bar.move && bar.move->is_eligible;
      if (is_eligible != wants_eligible || !(is_eligible || is_held)) continue;
      if (bar.move) {
        const double quote = bar.move->quote(market_data.terms.rules.fill);
        one.changes = {quote - 1, bar.move->close - quote};
      }
      found.symbols.push_back(part.symbol);
      found.all.push_back(one);
    }
  }
  return found;
}

}  // namespace

BarRisk assess_bar(const Simulation& simulation, int time_index, const PortfolioAccount& account,
                   const BarResult& result, const SymbolTerms& terms, const RiskModel& risk) {
  const std::int64_t time = simulation.step(time_index).time_before;
  const auto [symbols, all, eligible] = constituents_of(simulation, time_index, account);
  std::vector<double> comparison = terms.comparison(time, std::span(symbols).first(eligible));
  comparison.resize(symbols.size());
  BarRisk bar{{.costs = -result.costs, .cash = account.sides().interest}};
  std::vector<double> betas(symbols.size(), 1);
  if (risk.knows(time)) {
    const Covariance covariance = risk.covariance(time, symbols);
    betas = covariance.betas(comparison);
    std::vector<double> positions;
    for (const Constituent& one : all) positions.push_back(one.positions[1]);
    bar.variance = covariance.variance(positions) * risk.bars_per_year(time);
  }
  Attribution& parts = bar.attribution;
  for (const int stretch : {0, 1}) {
    double market = 0;
    for (std::size_t i = 0; i < all.size(); ++i)
      market += comparison[i] * all[i].changes.at(stretch);
    // By group: its weight in the comparison, and what that gained beyond its beta.
    std::vector<std::array<double, 2>> groups(std::max(terms.groups(), 1));
    for (std::size_t i = 0; i < all.size(); ++i) {
      auto& [weight, gain] = groups[terms[symbols[i]].group];
      weight += comparison[i];
      gain += comparison[i] * (all[i].changes.at(stretch) - betas[i] * market);
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!simulation.bar(time_index, symbols[i]).move) continue;
      const auto [weight, gain] = groups[terms[symbols[i]].group];
      parts.market += all[i].positions.at(stretch) * betas[i] * market;
      if (terms.groups() > 1) parts.groups += all[i].positions.at(stretch) * ratio(gain, weight);
    }
  }
  parts.symbols = result.growth - 1 - parts.market - parts.groups - parts.costs - parts.cash;
  return bar;
}

}  // namespace lockstep
