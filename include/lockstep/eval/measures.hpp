#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/eval/backtest.hpp"

namespace lockstep {

/// One symbol's results, and the time at which each of their bars is stamped.
struct Track {
  std::vector<std::int64_t> times;
  std::vector<BarResult> results;

  void append(const Track& later);
};

/// The equal-weighted whole. A symbol has weight from its first bar to its last, and earns nothing
/// at a time between them where it has no bar.
Track combine(std::span<const Track> tracks);

/// docs/studies.md has the formulas. A ratio whose denominator is 0 is 0.
struct Measures {
  double total_return = 0;
  double log_return = 0;
  double annual_return = 0;
  double sharpe = 0;
  double sortino = 0;
  double max_drawdown = 0;
  double turnover = 0;
  double exposure = 0;
  double costs = 0;
  std::int64_t trades = 0;
  std::int64_t bars = 0;
  double bars_per_year = 0;
};

Measures measure(std::span<const BarResult> results, double bars_per_year);

double beta(std::span<const BarResult> results, std::span<const BarResult> market);

/// For one bar, from the count and the sums of returns and of their squares.
double sharpe_of_sums(double count, double sum, double squares);

}  // namespace lockstep
