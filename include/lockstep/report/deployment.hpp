// A run's newest models on any data set, for `predict` and its orders.
#pragma once

#include <iosfwd>

#include "lockstep/eval/adviser.hpp"
#include "lockstep/eval/rebalancer.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

class Deployment {
 public:
  Deployment(const RunFolder& run, const PredictSettings& settings);

  [[nodiscard]] const StoredModel::Fold& fold() const { return model.folds.back(); }
  /// The rows that a backtest would trade: those after the warm-up, and of the benchmark none.
  [[nodiscard]] Range traded_rows(int symbol) const;
  /// Of the newest bar of any symbol that is traded.
  [[nodiscard]] std::int64_t newest_time() const { return newest_time_; }
  /// Other symbols have later bars.
  [[nodiscard]] bool is_stale(int symbol) const;
  /// Refuses data that is all warm-up, and warns of symbols whose newest bar is no basis for an
  /// order.
  void check_newest_bars() const;

  /// One for each seed, before any row.
  [[nodiscard]] std::vector<Adviser> advisers() const;
  /// Without prices, its bars stand still.
  [[nodiscard]] Tape tape_of(RowBlock block) const;
  [[nodiscard]] std::vector<RowBlock> blocks_of(int symbol, Range rows) const;
  /// Takes an adviser through the rows that its signal at `row` remembers. It does not trade.
  void read_up_to(int symbol, std::int64_t row, Adviser& adviser) const;
  /// A signal starts afresh at a symbol's first row, and again after the warm-up.
  [[nodiscard]] bool signal_begins(int symbol, std::int64_t row) const;

  StoredModel model;
  TrainSettings trained;
  Dataset data;
  int threads;
  std::optional<int> benchmark;
  Terms terms;

 private:
  [[nodiscard]] std::int64_t last_time(int symbol) const;

  std::int64_t newest_time_ = 0;
};

/// The weights that rebalances of one account give: at every time, or at the newest alone.
struct TargetWeights {
  /// It refers to the deployment.
  TargetWeights(const Deployment& deployment, bool newest_only);

  Venue venue;
  CrossSections sections;
  Rebalancer rebalancer;
};

/// Writes the orders that take the user's holdings to the models' targets, as CSV.
void write_live_orders(const Deployment& deployment, const PredictSettings& settings,
                       std::ostream& out);

}  // namespace lockstep
