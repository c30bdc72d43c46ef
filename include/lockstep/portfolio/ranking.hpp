// --portfolio top and long-short. docs/portfolios.md has the rules.
#pragma once

#include "lockstep/portfolio/places.hpp"
#include "lockstep/portfolio/rebalance.hpp"
#include "lockstep/portfolio/risk_model.hpp"
#include "lockstep/portfolio/symbol_terms.hpp"

namespace lockstep {

/// Holds the highest signals of one time, and perhaps sells the lowest short.
class Ranking {
 public:
  /// The arguments must outlive the ranking. `risk` may be null where the weighting needs none.
  Ranking(const Dataset& data, const PortfolioSettings& settings, const SymbolTerms& terms,
          const RiskModel* risk)
      : data_(data), settings_(settings), terms_(terms), risk_(risk) {}

  /// Sorts the candidates, and returns their weights, or none where all signals are equal, since
  /// those rank nothing. `exposures` are the present holdings, by symbol.
  [[nodiscard]] std::optional<std::vector<double>> weigh(std::int64_t time,
                                                         std::span<SymbolSignal> all,
                                                         std::span<const double> exposures) const;

 private:
  void subtract_group_means(std::span<SymbolSignal> all) const;
  /// Each candidate's share of one side.
  [[nodiscard]] std::vector<double> divide_side(std::span<const SymbolSignal> ranked,
                                                std::span<const Contender> contenders,
                                                int side) const;
  [[nodiscard]] std::vector<double> divide_by_risk(std::int64_t time,
                                                   std::span<const SymbolSignal> ranked,
                                                   std::span<const Contender> contenders,
                                                   int side) const;
  [[nodiscard]] double side_size() const {
    return settings_.leverage / (settings_.kind().is_neutral ? 2 : 1);
  }

  const Dataset& data_;
  const PortfolioSettings& settings_;
  const SymbolTerms& terms_;
  const RiskModel* risk_;
};

}  // namespace lockstep
