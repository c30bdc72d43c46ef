#pragma once

#include <span>

#include "lockstep/eval/backtest.hpp"

namespace lockstep {

/// It holds 95% of the resamples.
struct Interval {
  double low = 0;
  double high = 0;
};

struct SharpeIntervals {
  Interval own;
  Interval over_market;  ///< Of the difference between the two Sharpe ratios.
};

/// A circular block bootstrap, which takes the same blocks of both.
SharpeIntervals bootstrap_sharpe(std::span<const BarResult> results,
                                 std::span<const BarResult> market, double bars_per_year);

}  // namespace lockstep
