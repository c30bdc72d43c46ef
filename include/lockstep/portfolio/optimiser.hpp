// --portfolio optimise. docs/optimiser.md has the rules.
#pragma once

#include "lockstep/portfolio/limits.hpp"
#include "lockstep/portfolio/risk_model.hpp"

namespace lockstep {

/// Chooses the weights with the best expected return, less risk and the account's own costs.
class Optimiser {
 public:
  /// `data`, `terms` and `risk` must outlive the optimiser.
  Optimiser(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms,
            const RiskModel& risk);

  [[nodiscard]] Rebalance rebalance(const ReturnForecast& forecast, const AccountState& account,
                                    const Calibration& calibration) const;
  [[nodiscard]] PaperBook paper_book(const ReturnForecast& forecast) const;

 private:
  /// A problem whose alphas are those of an IC of 1, with no bounds or costs yet.
  struct Posed {
    std::vector<SymbolSignal> holders;  ///< The symbol of each of the problem's assets.
    std::vector<double> scores;
    std::vector<double> comparison;
    BookProblem problem;
  };

  /// Poses the problem for a forecast. `halted` are symbols that are held and are not candidates.
  [[nodiscard]] Posed pose(const ReturnForecast& forecast,
                           std::span<const SymbolSignal> halted) const;
  void add_account(Posed& posed, const ReturnForecast& forecast, const AccountState& account,
                   double cost_weight) const;
  [[nodiscard]] double usual_aversion(const BookProblem& problem) const;
  /// The typical symbol's expected return until the next rebalance, and its transaction cost.
  [[nodiscard]] std::array<double, 2> typical_alpha_and_cost(const Posed& posed,
                                                             const ReturnForecast& forecast) const;
  /// A book that must reach a volatility has to bet, however little edge has been shown.
  [[nodiscard]] Calibration bold_enough(Calibration calibration, const Posed& posed,
                                        const ReturnForecast& forecast) const;

  const Dataset& data_;
  MarketSettings market_;
  const SymbolTerms& terms_;
  const RiskModel& risk_;
  BookLimits limits_;
  std::optional<double> net_;
};

}  // namespace lockstep
