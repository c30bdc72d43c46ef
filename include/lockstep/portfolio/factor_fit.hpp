// Principal components of past returns. docs/optimiser.md has the method.
#pragma once

#include <vector>
#include "lockstep/portfolio/covariance.hpp"

namespace lockstep {

/// The recent returns of some symbols on one clock.
struct ReturnWindow {
  /// By [symbol][time]. A return is NaN before the symbol's first, and 0 where it has no bar.
  std::vector<double> returns;
  int times = 0;
  /// The factors are fitted on this many first times. Later times only move the volatility.
  int fitted_times = 0;
};

/// Statistical factors, and how volatile each was at the last fitted time and at each later one.
struct FactorFit {
  /// The covariance of the window's symbols, and last of a symbol that has no history.
  Covariance covariance;
  /// By [time][factor]: what each factor's variance is multiplied by, and last the symbols' own.
  std::vector<double> regimes;
};

/// Takes up to `most_factors` principal components of the returns' correlations. A return's weight
/// halves with every `half_life` times of its age.
FactorFit fit_factors(ReturnWindow window, int most_factors, double half_life);

}  // namespace lockstep
