#pragma once

#include <memory>
#include <mutex>

#include "lockstep/report/ledger_files.hpp"
#include "lockstep/store/archive.hpp"
#include "lockstep/store/summary.hpp"
#include "lockstep/study/fold_scorer.hpp"
#include "lockstep/study/study.hpp"

namespace lockstep {

/// Collects a study's results, on the root. Each fold is recorded as it is scored, and its
/// models and its ledger go straight to files that appear when all is whole.
class StudyResults {
 public:
  StudyResults(const Study& study, LeakCheck leaks);

  /// Adds one member's model to the model file, unless it is there. Any thread may call it.
  void add_model(int fold, int seed, const Snapshot& model);
  /// Scores a fold here, and records it.
  void add_fold(const FoldOutcome& outcome, FoldTask task, const ReadModel& read_model);
  /// Records a fold that another rank scores.
  void add_fold(const FoldOutcome& outcome, const ReceiveScores& receive);
  /// Writes all files but the summary and the page, and returns the summary. That has no scores
  /// unless every fold is in.
  Summary write();
  /// Writes report.html. It may be called any number of times, after `write`.
  void write_page(const Summary& summary) const;
  [[nodiscard]] bool is_complete() const { return std::ssize(model_.folds) == plan_.folds(); }

 private:
  [[nodiscard]] FoldSummary describe(const FoldOutcome& outcome) const;
  void record_accounts(const FoldTest& test, FoldResults& results, FoldSummary& fold);
  void record_findings(const FoldOutcome& outcome, const FoldMarket& market, FoldFindings findings,
                       FoldSummary fold);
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
  StoredModel model_;       ///< The stored model, without its members.
  std::mutex model_mutex_;  ///< Guards the next two.
  std::unique_ptr<ArchiveWriter> model_file_;
  std::vector<bool> is_stored_;                                 ///< By fold, and then by seed.
  FoldScorer scorer_{plan_, data_, study_.splits(), threads_};  ///< Idle where other ranks score.
  Ledger ledger_;
  Importance importance_;
  std::unique_ptr<LedgerFiles> ledger_files_;
  // The rest describes the latest fold.
  std::vector<Metrics> whole_table_;
  MarketSummary market_;
  std::optional<SettingsInEffect> in_effect_;
  std::vector<std::vector<LoggedIteration>> curves_;
};

}  // namespace lockstep
