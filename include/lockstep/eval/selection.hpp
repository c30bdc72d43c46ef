// What the best of many runs is worth, by Bailey and López de Prado. Sharpe ratios here are for one
// bar.
#pragma once

#include <span>
#include <vector>

namespace lockstep {

struct ReturnMoments {
  double count = 0;
  double sharpe = 0;
  double skew = 0;
  double kurtosis = 3;  ///< Not the excess kurtosis: a normal distribution has 3.

  static ReturnMoments of(std::span<const double> returns);
};

/// The Sharpe ratio to expect of the best of so many independent trials that have no edge.
double expected_best_sharpe(double trials, double variance_of_sharpes);

/// The probability that the true Sharpe ratio is above `hurdle`. With `expected_best_sharpe` as the
/// hurdle, it is the deflated Sharpe ratio.
double probabilistic_sharpe(const ReturnMoments& moments, double hurdle);

inline constexpr int kOverfittingBlocks = 16;

/// The probability of backtest overfitting, from two or more runs' returns on the same bars. It
/// cuts them into kOverfittingBlocks blocks, and gives the share of the ways to take half of those
/// in which the best run in sample is at or below the median out of sample.
double overfitting_probability(std::span<const std::vector<double>> runs, int threads);

}  // namespace lockstep
