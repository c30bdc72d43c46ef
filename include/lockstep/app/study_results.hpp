#pragma once

#include <memory>
#include <mutex>

#include "lockstep/eval/importance.hpp"
#include "lockstep/eval/table_scores.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/store/archive.hpp"
#include "lockstep/store/summary.hpp"
#include "lockstep/study/study.hpp"

namespace lockstep {

/// Collects a study's results, on the root. Each fold is scored on its test as it ends, and its
/// models and its ledger go straight to files that appear when all is whole.
class StudyResults {
 public:
  StudyResults(const Study& study, LeakCheck leaks);

  /// Adds one member's model to the model file. Any thread may call it.
  void add_model(int fold, int seed, const Snapshot& model);
  void add_fold(FoldOutcome outcome);
  /// Writes all files but the summary and the page, and returns the summary. That has no scores
  /// unless every fold is in.
  Summary write();
  /// Writes report.html. It may be called any number of times, after `write`.
  void write_page(const Summary& summary) const;
  [[nodiscard]] bool is_complete() const { return std::ssize(model_.folds) == plan_.folds(); }

 private:
  [[nodiscard]] FoldSummary describe(const FoldOutcome& outcome) const;
  [[nodiscard]] Snapshot read_model(const FoldOutcome::Kept& kept) const;
  std::vector<Snapshot> store_and_decide(FoldOutcome& outcome, const MarketData& market_data);
  void trade(FoldOutcome& outcome, const MarketData& market_data, std::span<const Snapshot> models,
             int horizon, FoldSummary& fold);
  void permute(const FoldOutcome& outcome, const MarketData& market_data,
               const TrainSettings& chosen, const Predictor* predictor);
  void answer(const Dataset& data, std::span<const Snapshot> models, const Window& test,
              FoldSummary& fold);
  void note_terms(const TrainSettings& chosen, const SettingValues& chosen_values);
  void add_scores(Summary& summary) const;
  void merge_metrics() const;
  [[nodiscard]] std::vector<std::vector<LoggedIteration>> learning_curves() const;

  const Study& study_;
  const StudyPlan& plan_;
  const TrainSettings& settings_;
  const Dataset& data_;
  int threads_;
  RunFolder folder_;
  LeakCheck leaks_;

  std::vector<FoldSummary> folds_;
  StoredModel model_;  ///< The stored model, without its members.
  std::mutex model_mutex_;
  std::unique_ptr<ArchiveWriter> model_file_;
  Window whole_test_;
  Ledger ledger_;
  Importance importance_;
  std::unique_ptr<LedgerFiles> ledger_files_;
  std::vector<Answers> answers_;  ///< The ensemble's answers, and then each seed's.
  /// The splits under --label column. Unlike a traded test, these begin with no bar of the window
  /// before.
  std::vector<Split> table_splits_;
  // The rest describes the latest fold.
  MarketSummary market_;
  std::optional<SettingsInEffect> in_effect_;
  std::vector<std::vector<LoggedIteration>> curves_;
};

}  // namespace lockstep
