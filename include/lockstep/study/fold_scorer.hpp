#pragma once

#include "lockstep/eval/accounting.hpp"
#include "lockstep/eval/importance.hpp"
#include "lockstep/eval/table_scores.hpp"
#include "lockstep/study/fold_task.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// A fold's test, with the features and the terms that validation chose.
struct FoldMarket {
  FoldMarket(const StudyPlan& plan, const Dataset& all, std::span<const Split> splits,
             FoldChoice chosen);
  FoldMarket(const FoldMarket&) = delete;
  FoldMarket& operator=(const FoldMarket&) = delete;

  /// Whether any account trades it.
  [[nodiscard]] bool is_traded() const { return settings.trades() && test.window.bars() > 0; }

  FoldChoice choice;
  TrainSettings settings;
  Dataset data;
  MarketData test;
};

/// What a fold's models show, beside their accounts.
struct FoldFindings {
  std::vector<Importance::Stretch> importance;
  std::vector<double> gains;      ///< Each feature's share of the trees' gain. Empty without trees.
  std::vector<SignalRule> rules;  ///< By seed, where predictions are traded.
  Metrics table;                  ///< The ensemble's scores against a column of labels.
  /// In the last fold: those scores over all folds, and then each seed's if there are several.
  std::vector<Metrics> whole_table;
};

/// Does all of a fold's scoring that grows with its seeds. It touches no file of the run, so any
/// rank can.
class FoldScorer {
 public:
  FoldScorer(const StudyPlan& plan, const Dataset& data, std::span<const Split> splits,
             int threads);

  /// Whether one scorer must get all the folds in order, as under one account. Otherwise it may get
  /// any.
  static bool needs_all_folds(const StudyPlan& plan);

  /// Reads the model of each seed that has no decisions, and calls `record` if the fold is traded.
  FoldFindings score(const FoldMarket& market, std::vector<Decisions> members,
                     const ReadModel& read_model, const FoldTrader::Record& record);

 private:
  std::vector<Snapshot> read_and_decide(const FoldMarket& market, std::span<Decisions> members,
                                        const ReadModel& read_model) const;
  void answer(const FoldMarket& market, std::span<const Snapshot> models, FoldFindings& findings);
  [[nodiscard]] Importance permute(const FoldMarket& market, const Predictor* predictor,
                                   const ReadModel& read_model) const;

  const StudyPlan& plan_;
  const TrainSettings& settings_;
  int threads_;
  Window whole_test_;
  FoldTrader trader_;
  /// The splits under --label column. Unlike a traded test, these begin with no bar of the window
  /// before.
  std::vector<Split> table_splits_;
  std::vector<Answers> answers_;  ///< The ensemble's answers, and then each seed's.
};

}  // namespace lockstep
