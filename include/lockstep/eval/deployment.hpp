// Trained models on any data set, for `predict` and its orders.
#pragma once

#include <iosfwd>

#include "lockstep/eval/order_generator.hpp"
#include "lockstep/eval/trajectory.hpp"

namespace lockstep {

/// The seeds of one fold, or else a user's signals, and the bars that they are applied to.
class Deployment {
 public:
  Deployment(Dataset panel, MarketSettings settings, std::vector<Snapshot> seeds,
             std::int64_t first_time);
  /// Deploys a user's signals. `values` are by row of the data set, with NaN for none.
  Deployment(Dataset panel, MarketSettings settings, SharedArray<double> values);

  /// The rows that a backtest would trade: those after the warm-up, and of the benchmark none.
  [[nodiscard]] Range traded_rows(int symbol) const;
  /// The time of the newest bar of any symbol that is traded.
  [[nodiscard]] std::int64_t newest_time() const { return newest_time_; }
  /// Whether other symbols have later bars than this one.
  [[nodiscard]] bool is_stale(int symbol) const;
  /// Refuses data that is all warm-up, and warns of symbols whose newest bar is no basis for an
  /// order.
  void check_newest_bars() const;
  /// Refuses data whose newest time lacks the bars of many symbols, as a download that was too
  /// early does.
  void check_newest_time_is_whole() const;

  /// An order generator for each seed, before it has read any row.
  [[nodiscard]] std::vector<OrderGenerator> generators() const;
  /// The block, ready to trade. Without prices, its bars stand still.
  [[nodiscard]] Tape tape_of(RowBlock block) const;
  [[nodiscard]] std::vector<RowBlock> blocks_of(int symbol, Range rows) const;
  /// Takes a generator through the rows that its signal at `row` remembers. It does not trade.
  void read_up_to(int symbol, std::int64_t row, OrderGenerator& generator) const;
  /// A signal starts afresh at a symbol's first row, and again after the warm-up.
  [[nodiscard]] bool signal_begins(int symbol, std::int64_t row) const;

  Dataset data;
  MarketSettings market;
  std::vector<Snapshot> members;  ///< The models, by seed. Empty where there are `signals`.
  SharedArray<double> signals;
  std::int64_t first_decision;  ///< The time from which the run's own rebalances count.
  std::optional<Range> seen =
      {};  ///< The times that the models, or those behind the signals, were trained on.
  int threads;
  std::optional<int> benchmark;
  Terms terms;

 private:
  /// The rows that each symbol's features lack history for. A user's signals need none.
  [[nodiscard]] std::int64_t warmup() const { return members.empty() ? 0 : data.warmup(); }
  [[nodiscard]] std::int64_t last_time(int symbol) const;

  std::int64_t newest_time_ = 0;
};

}  // namespace lockstep
