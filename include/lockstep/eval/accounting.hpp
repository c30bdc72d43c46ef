#pragma once

#include <functional>
#include <memory>

#include "lockstep/eval/accounts.hpp"
#include "lockstep/eval/live_orders.hpp"
#include "lockstep/eval/prediction_columns.hpp"
#include "lockstep/eval/validation.hpp"

namespace lockstep {

/// All that differs between an account for each symbol and one account for all of them.
struct Accounting {
  /// Whether positions pass from one fold to the next, so that folds must be traded in order.
  bool spans_folds;
  /// Opens a test's accounts. `first` is its first fold, and `whole` the window of all folds.
  std::unique_ptr<Accounts> (*open)(const MarketData& first, const Window& whole, int threads);
  /// Trades smoothed signals on validation in each of some variants, which share a window and a
  /// smoothing, and chooses what their rules leave open.
  std::vector<Validated> (*validate)(const MarketData&, const SharedArray<double>& signals,
                                     std::span<const TradingSettings> variants, int threads);
  /// The orders of a rebalance at the newest bar.
  OrderValues (*orders)(const Deployment&, const Holdings&);
  /// The columns of `predict` that say what is traded. Its arguments must outlive the result.
  std::unique_ptr<PredictionColumns> (*columns)(const Deployment&, const ColumnRequest&);
};

/// The one place that chooses between the two kinds of account.
const Accounting& accounting_of(const MarketSettings& market);

/// Trades a test's folds, in accounts that it keeps from the first until the last has ended.
class FoldTrader {
 public:
  /// Takes the results of a fold's accounts, to their end.
  using Record = std::function<void(const FoldTest&, FoldResults&)>;

  void trade(const FoldTest& test, int threads, const Record& record);

 private:
  std::unique_ptr<Accounts> accounts_;
};

}  // namespace lockstep
