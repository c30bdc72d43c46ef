// A fold's scores on their way from the rank that works them out to the root. Their parts are the
// mean of the signals, each block of the accounts, their totals, and the findings.
#pragma once

#include "lockstep/report/trade_rows.hpp"
#include "lockstep/study/fold_scorer.hpp"
#include "lockstep/study/study.hpp"

namespace lockstep {

/// Scores folds on another rank than the root, and sends their parts.
class FoldSender {
 public:
  explicit FoldSender(const Study& study);

  void score(FoldTask task, const ReadModel& read_model, const SendScores& send);

 private:
  [[nodiscard]] Snapshot pack_block(AccountsBlock block, int fold) const;

  const Study& study_;
  int threads_;
  FoldScorer scorer_;
  TradeRows trade_rows_;
};

/// Does on the root what `FoldScorer::score` does, from the parts that a `FoldSender` sends. The
/// blocks have no deals: `on_trades` gets their rows of trades.csv.
FoldFindings receive_fold(const FoldMarket& market, const Window& whole_test,
                          const ReceiveScores& receive, const FoldTrader::Record& record,
                          const std::function<void(std::string_view)>& on_trades);

}  // namespace lockstep
