#pragma once

#include <array>
#include <deque>

namespace lockstep {

/// A 95% confidence interval.
struct Interval {
  double low = 0;
  double high = 0;
};

struct SharpeIntervals {
  Interval own;
  Interval over_market;  ///< The interval of the account's Sharpe ratio less the market's.
  Interval alpha;        ///< The interval of the yearly mean return less beta times the market's.
};

/// In each bar: an account's growth, and the market's.
using Growths = std::deque<std::array<double, 2>>;

/// Confidence intervals by a circular block bootstrap, which takes the same blocks of the account
/// and of the market.
SharpeIntervals bootstrap_sharpe(const Growths& growths, double bars_per_year, int threads);

}  // namespace lockstep
