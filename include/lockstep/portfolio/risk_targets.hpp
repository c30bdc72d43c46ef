// Limits on volatility, which the optimiser meets by searching for its risk aversion.
#pragma once

#include "lockstep/market/settings.hpp"
#include "lockstep/portfolio/book_problem.hpp"

namespace lockstep {

/// How a problem's risk is to be held. Volatilities are for one bar.
struct RiskTargets {
  std::optional<double> volatility;
  std::optional<double> tracking_error;
  std::vector<double> comparison;  ///< The benchmark's weights, by asset. They sum to 1.
  /// Risk is measured from the benchmark, at the book's own size, and `volatility` sets that size.
  bool is_relative = false;
  double largest_net = 0;  ///< The limit on net exposure, where `volatility` sets the book's size.
  /// The user gave the risk aversion, so `volatility` only raises it.
  bool has_own_aversion = false;
  double risk_scale = 1;  ///< Realised over expected volatility: see `Calibration::risk_scale`.
};

struct TargetedBook {
  BookSolution solution;
  double leverage_needed = 0;  ///< The gross exposure that the target volatility calls for, or 0.
  /// The weights' expected variance, over that of the risk model alone.
  double variance_scale = 1;
  bool is_under_target = false;  ///< The expected volatility falls short of the target.
};

/// Solves a problem at the risk aversion, or the size, that meets the targets. It sets the centres
/// itself.
TargetedBook solve_for_targets(BookProblem problem, const RiskTargets& targets);

}  // namespace lockstep
