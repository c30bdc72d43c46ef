#pragma once

#include "lockstep/eval/ledger.hpp"
#include "lockstep/study/dealer.hpp"

namespace lockstep {

/// Trades one surrogate's folds as the real ones were traded, for its Sharpe ratio.
class SurrogateScorer {
 public:
  /// Reads the model of a member that came without its decisions.
  using ReadModel = std::function<Snapshot(const FoldOutcome::Kept&)>;

  SurrogateScorer(const StudyPlan& plan, std::span<const Split> splits, int threads)
      : plan_(plan), splits_(splits), whole_test_(whole_test(splits)), threads_(threads) {}

  /// Trades the next fold, and takes the outcome's decisions. Folds must come in order.
  void add_fold(const Dataset& market, FoldOutcome& outcome, const ReadModel& read_model);
  [[nodiscard]] SurrogateScores::Score score() const;

 private:
  const StudyPlan& plan_;
  std::span<const Split> splits_;
  Window whole_test_;
  int threads_;
  Ledger ledger_;
  std::int64_t iterations_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace lockstep
