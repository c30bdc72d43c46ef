#pragma once

#include <cstdint>
#include <span>

#include "lockstep/eval/trajectory.hpp"

namespace lockstep {

/// An account's performance measures. docs/studies.md has the formulas. A ratio whose denominator
/// is 0 is 0.
struct Measures {
  double total_return = 0;
  double log_return = 0;
  double annual_return = 0;
  double sharpe = 0;
  double sortino = 0;
  double max_drawdown = 0;
  double turnover = 0;
  double exposure = 0;
  double beta = 0;
  double costs = 0;
  std::int64_t trades = 0;
  std::int64_t round_trips = 0;
  std::int64_t unfilled = 0;
  std::int64_t bars = 0;
  double bars_per_year = 0;
  double net_exposure = 0;
  double gross_exposure = 0;
  double volatility = 0;
  double cash_log_return = 0;  ///< What cash alone would have earned.

  [[nodiscard]] double log_return_over_cash() const { return log_return - cash_log_return; }
};

/// Works out an account's Measures from its bars, which it takes in order and does not keep.
class RunningMeasures {
 public:
  /// Adds the next bar. Beta is measured against `market_growth`, which is net of the return of
  /// cash.
  void add(const BarResult& bar, double market_growth = 1);
  /// Adds the next bars. Beta is measured against `held`, which has a result for each.
  void add_all(std::span<const BarResult> bars, std::span<const BarResult> held);
  /// Adds all the bars that `later` has taken, which follow this one's.
  void append(const RunningMeasures& later);
  [[nodiscard]] std::int64_t bars() const { return sums_.bars; }
  [[nodiscard]] Measures result(double bars_per_year) const;

 private:
  Measures sums_;  ///< The running totals of the measures that are sums or means.
  // The highest log return so far, the lowest, and the deepest fall from a peak.
  double peak_ = 0;
  double trough_ = 0;
  double deepest_ = 0;
  double returns_ = 0;
  double squares_ = 0;
  double losses_ = 0;
  // The moments for beta, by Welford's method.
  double market_mean_ = 0;
  double market_squares_ = 0;
  double products_ = 0;
};

/// The log of a growth factor. It is finite even for an account that lost everything, which so
/// keeps a place in a ranking.
double log_growth(double growth);
/// The simple return for a log return, kept finite.
double finite_return(double log_return);

/// The Sharpe ratio over one bar, from the count and the sums of returns and of their squares.
double sharpe_of_sums(double count, double sum, double squares);

}  // namespace lockstep
