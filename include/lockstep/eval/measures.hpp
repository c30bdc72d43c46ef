#pragma once

#include <cstdint>

#include "lockstep/eval/trajectory.hpp"

namespace lockstep {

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

/// Takes an account's bars in order, and keeps none.
class RunningMeasures {
 public:
  /// `market_growth`, less the return of cash, is what beta is against.
  void add(const BarResult& bar, double market_growth = 1);
  [[nodiscard]] std::int64_t bars() const { return sums_.bars; }
  [[nodiscard]] Measures result(double bars_per_year) const;

 private:
  Measures sums_;  ///< Of those that are sums or means.
  double peak_ = 0;
  double deepest_ = 0;
  double returns_ = 0;
  double squares_ = 0;
  double losses_ = 0;
  // By Welford's method.
  double market_mean_ = 0;
  double market_squares_ = 0;
  double products_ = 0;
};

/// An account that lost everything still gets a finite one, and so a place in a ranking.
double log_growth(double growth);
/// The plain return, which is finite too.
double finite_return(double log_return);

/// For one bar, from the count and the sums of returns and of their squares.
double sharpe_of_sums(double count, double sum, double squares);

}  // namespace lockstep
