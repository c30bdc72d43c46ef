#pragma once

#include "lockstep/portfolio/limits.hpp"
#include "lockstep/portfolio/risk_model.hpp"

namespace lockstep {

/// Scores are divided by their mean size plus this, so that equal ones stay at 0.
inline constexpr double kLeastScoreSize = 1e-6;
/// A first rebalance takes this share of its target's bets, since a book that lags its targets is
/// smaller than they are.
inline constexpr double kFirstShare = 0.5;

/// How one time's scores become targets, whatever is held. With z the standardised scores, a
/// symbol's target is its base plus its size times what is left of z once the directions are taken
/// out.
struct TargetMap {
  std::vector<double> bases;
  std::vector<double> sizes;
  std::vector<double> bands;  ///< Each symbol's no-trade band, at an `Allocation::band` of 1.
  /// The exposures to hedge, by [direction][symbol]. The first `neutral` are taken out whole, and
  /// the others by `Allocation::hedge`.
  std::vector<double> directions;
  int neutral = 0;
};

/// An allocator's rule: from scores to hedged targets, and from those and the holdings to weights.
/// docs/allocator.md has it.
class AllocationRule {
 public:
  /// `data`, `terms` and `risk` must outlive the rule.
  AllocationRule(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms,
                 const RiskModel& risk);

  [[nodiscard]] const BookLimits& limits() const { return limits_; }
  [[nodiscard]] std::optional<double> net() const { return net_; }

  /// The map from scores to targets at this time. It does not read the signals.
  [[nodiscard]] TargetMap map(const ReturnForecast& now) const;
  /// The weights to trade to. The signals must have been through `standardise_scores`.
  [[nodiscard]] Rebalance rebalance(const ReturnForecast& now, const AccountState& account,
                                    const Calibration& calibration) const;

 private:
  /// What the limits on volatility multiply the bases and the bets by.
  struct Scales {
    double base = 1;
    double bets = 1;
    double leverage_needed = 0;
  };

  [[nodiscard]] Scales scales_for(const ReturnForecast& now, std::span<const double> bases,
                                  std::span<const double> bets, double risk_scale) const;

  MarketSettings market_;
  const SymbolTerms& terms_;
  const RiskModel& risk_;
  BookLimits limits_;
  std::optional<double> net_;
};

/// Turns one time's scores into those that an AllocationRule takes: about their mean if `centres`,
/// and over their mean size.
void standardise_scores(std::span<double> scores, bool centres);

}  // namespace lockstep
