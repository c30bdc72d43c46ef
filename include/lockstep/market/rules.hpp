#pragma once

#include <optional>

namespace lockstep {

/// Costs are fractions of the traded value. docs/trading.md has the rules that use them.
struct MarketSettings {
  double fee = 2e-4;
  std::optional<double> maker_fee;
  double spread = 2e-4;
  double impact = 0;
  double borrow_rate = 0.02;
  double stop_slippage = 5e-4;
  double min_trade = 0.02;
  bool long_only = false;
  bool barrier_exits = false;
  double barrier = 0.02;
  std::optional<double> barrier_volatility;
  int holding_limit = 100;
  int episode_length = 500;

  [[nodiscard]] double fee_of_maker() const { return maker_fee.value_or(fee); }
};

/// The settings as the simulator uses them: in float to train, and in double to score.
template <class Real>
struct Rules {
  Real taker_fee = 0;
  Real maker_fee = 0;
  Real spread = 0;
  Real impact = 0;
  Real borrow = 0;  ///< For one bar.
  Real stop_slippage = 0;
  Real min_trade = 0;
  int holding_limit = 0;
  bool long_only = false;
  bool barrier_exits = false;
  bool closes_only = false;
};

template <class Real>
Rules<Real> make_rules(const MarketSettings& market, double bars_per_year, bool closes_only) {
  return {.taker_fee = static_cast<Real>(market.fee),
          .maker_fee = static_cast<Real>(market.fee_of_maker()),
          .spread = static_cast<Real>(market.spread),
          .impact = static_cast<Real>(market.impact),
          .borrow = static_cast<Real>(market.borrow_rate / bars_per_year),
          .stop_slippage = static_cast<Real>(market.stop_slippage),
          .min_trade = static_cast<Real>(market.min_trade),
          .holding_limit = market.holding_limit,
          .long_only = market.long_only,
          .barrier_exits = market.barrier_exits,
          .closes_only = closes_only};
}

}  // namespace lockstep
