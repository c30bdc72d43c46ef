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
  Interval over_market;  ///< Of the difference between the two Sharpe ratios.
  Interval alpha;        ///< Of the mean return less beta times the market's, for a year.
};

/// In each bar: an account's growth, and the market's.
using Growths = std::deque<std::array<double, 2>>;

/// A circular block bootstrap, which takes the same blocks of both.
SharpeIntervals bootstrap_sharpe(const Growths& growths, double bars_per_year, int threads);

}  // namespace lockstep
