#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "lockstep/market/step.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {

/// Gives the order at the close of a tape's row, the rows coming in order.
using Trader = std::function<Order(std::int64_t row, const Account<double>& account)>;

/// What one account did in one bar.
struct BarResult {
  double growth = 1;
  double costs = 0;     ///< Over the equity at the close before.
  double exposure = 0;  ///< At the close, before a last closing trade.
  std::int64_t fills = 0;
  double turnover = 0;  ///< The value traded, over the equity at the close before.
};

/// A fill in the bar after `row`. Its price is over that row's close, and its amounts are over the
/// equity there.
struct Trade {
  std::int64_t row = 0;
  FillKind kind = FillKind::kOrder;
  double value = 0;  ///< Negative for a sale.
  double price = 0;
  double fee = 0;
};

/// Trades from the first close to the last, and closes the position there: one result for each bar
/// after the first. The trader sees equity rebased every `episode_length` bars, as in training.
/// Trading ends early once the equity falls to `ruin`.
std::vector<BarResult> backtest(std::span<const Move<double>> moves, const Rules<double>& rules,
                                int episode_length, const Trader& trader,
                                std::vector<Trade>* trades = nullptr, double ruin = kRuin);

/// Buys at the first open. It needs rules without barrier exits.
Trader buy_and_hold();

/// Targets the sign of each signal that passes the threshold, and otherwise stays.
Trader follow_signal(std::vector<double> signals, double threshold);

}  // namespace lockstep
