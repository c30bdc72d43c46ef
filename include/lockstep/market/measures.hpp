#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/market/backtest.hpp"

namespace lockstep {

/// One symbol's results, and the time at which each of their bars is stamped.
struct Track {
  std::vector<std::int64_t> times;
  std::vector<BarResult> results;
};

/// The equal-weighted whole. A symbol has weight from its first bar to its last, and earns nothing
/// at a time between them where it has no bar.
Track combine(std::span<const Track> tracks);

struct Measures {
  double total_return = 0;
  double log_return = 0;
  double sharpe = 0;  ///< 0 where the returns do not vary.
  double max_drawdown = 0;
  std::int64_t trades = 0;
  std::int64_t bars = 0;
};

Measures measure(std::span<const BarResult> results, double bars_per_year);

}  // namespace lockstep
