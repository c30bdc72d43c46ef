#pragma once

#include <nlohmann/json.hpp>

#include "lockstep/eval/ledger.hpp"
#include "lockstep/learn/table_scores.hpp"
#include "lockstep/study/study_plan.hpp"
#include "lockstep/study/training.hpp"

namespace lockstep {

/// What a command's members come to, gathered as each one ends. Methods that take a member or a
/// fold are collective; the results are complete on the root.
class StudyResults {
 public:
  StudyResults(const Backend& backend, const Dataset& data, const StudyPlan& plan,
               const TrainSettings& settings);

  void add_member(const StudyPlan::Member& member, const Training& training, Trained trained);
  /// Chooses among the fold's trials on validation, and only then scores on the test.
  void close_fold(const Split& split, const Holdout* test);

  [[nodiscard]] Json summary() const;
  /// All but the summary, and nothing unless every fold is closed.
  void write(const RunFolder& folder, const Json& summary) const;

 private:
  [[nodiscard]] bool is_complete() const { return std::ssize(model_.folds) == plan_.folds(); }
  [[nodiscard]] Json summarise_progress() const;
  void score_fold(const Split& split, const Holdout* test, Json& fold);

  const Backend& backend_;
  const Dataset& data_;
  const StudyPlan& plan_;
  const TrainSettings& settings_;
  Json first_member_;
  std::vector<std::string> fingerprints_;
  std::int64_t iterations_ = 0;
  std::vector<Json> metrics_;
  std::vector<Trained> in_fold_;  ///< By [trial][seed].
  Json folds_ = Json::array();
  StoredModel model_;
  Ledger ledger_;
  std::vector<Answers> answers_;  ///< Of the ensemble, and then by seed.
};

}  // namespace lockstep
