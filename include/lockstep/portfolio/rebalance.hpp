// What goes into one rebalance of one account, and what comes out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>
#include "lockstep/portfolio/calibration.hpp"

namespace lockstep {

/// A symbol that is eligible at the time of a rebalance: it has a bar and a signal, and is in the
/// universe.
struct SymbolSignal {
  double signal = 0;
  std::int32_t symbol = 0;  ///< The symbol's index in the data set.
  std::int32_t row = 0;     ///< The bar's row in the data set.
};

inline std::vector<int> symbols_of(std::span<const SymbolSignal> holders) {
  std::vector<int> symbols(holders.size());
  std::ranges::transform(holders, symbols.begin(), &SymbolSignal::symbol);
  return symbols;
}

/// One time's eligible symbols, by ascending symbol.
struct ReturnForecast {
  std::int64_t time = 0;
  std::span<const SymbolSignal> candidates;
  double bars_held = 1;  ///< The bars until the next rebalance.
};

/// What a rebalance knows of the account.
struct AccountState {
  /// Each symbol's position, over the equity. For a symbol with no bar, that includes any order
  /// that waits to add to it.
  std::span<const double> exposures;
  /// Whether a symbol has a bar now, and so can be traded.
  std::function<bool(int symbol)> has_bar = [](int) { return true; };
  bool is_first = true;  ///< No earlier rebalance has asked for a position.
};

struct Rebalance {
  std::vector<Weight> weights;  ///< The nonzero weights, by ascending symbol.
  bool misses_limits = false;   ///< Holdings or halts left no way to meet all the limits.
  /// The gross exposure that --target-volatility calls for, whatever --leverage allows; 0 without
  /// one.
  double leverage_needed = 0;
  /// The book's expected volatility falls short of --target-volatility.
  bool is_under_target = false;
  /// The variance that is expected of the weights, over that which the risk model alone gives them.
  double variance_scale = 1;

  [[nodiscard]] bool is_held_down(double leverage) const {
    constexpr double kRounding = 1e-6;
    return is_under_target && leverage_needed > leverage * (1 + kRounding);
  }
};

}  // namespace lockstep
