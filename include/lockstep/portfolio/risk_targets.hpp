// Limits on volatility, which the optimiser meets by searching for its risk aversion.
#pragma once

#include "lockstep/market/settings.hpp"
#include "lockstep/portfolio/book_problem.hpp"

namespace lockstep {

/// How a problem's risk is to be held. Volatilities are for one bar.
struct RiskTargets {
  std::optional<double> volatility;
  std::optional<double> tracking_error;
  std::vector<double> comparison;  ///< Its weights, by asset. They sum to 1.
  /// Risk is measured from the comparison, at the book's own size, and `volatility` sets that size.
  bool is_relative = false;
  double largest_net = 0;         ///< Where the volatility sets the size.
  bool has_own_aversion = false;  ///< The user gave it, so `volatility` only raises it.
  double risk_scale = 1;          ///< As in Calibration.
};

struct TargetedBook {
  BookSolution solution;
  double leverage_needed = 0;    ///< As in Rebalance.
  double variance_scale = 1;     ///< As in Rebalance.
  bool is_under_target = false;  ///< As in Rebalance.
};

/// Solves a problem at the risk aversion, or the size, that meets the targets. It sets the centres
/// itself.
TargetedBook solve_for_targets(BookProblem problem, const RiskTargets& targets);

}  // namespace lockstep
