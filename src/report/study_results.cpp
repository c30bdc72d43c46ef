#include "lockstep/report/study_results.hpp"

#include "lockstep/config/algorithms.hpp"
#include "lockstep/learn/tree_policy.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

/// The mean over a trial's seeds.
ValidationScore mean_verdict(std::span<const Trained> seeds) {
  ValidationScore mean;
  const auto count = static_cast<double>(seeds.size());
  for (const Trained& seed : seeds) {
    if (!seed.verdict) continue;
    mean.score += seed.verdict->score / count;
    mean.metrics.resize(seed.verdict->metrics.size());
    for (std::size_t i = 0; const auto& [name, value] : seed.verdict->metrics) {
      mean.metrics[i] = {name, mean.metrics[i].second + value / count};
      ++i;
    }
  }
  return mean;
}

Json table_json(const Answers& answers) {
  Json scores = to_json(answers.scores());
  scores["rows"] = answers.labels.size();
  return scores;
}

}  // namespace

StudyResults::StudyResults(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                           const TrainSettings& settings)
    : backend_(backend),
      data_(data),
      plan_(plan),
      settings_(settings),
      model_{stored_values(settings), data.feature_count(), data.feature_names(), data.has_time(),
             usual_bar_length(data)} {}

void StudyResults::add_member(const StudyPlan::Member& member, const Training& training,
                              Trained trained) {
  if (fingerprints_.empty()) first_member_ = summarise_state(training.state());
  fingerprints_.push_back(training.state().fingerprint());
  iterations_ += training.state().iteration;
  in_fold_.push_back(std::move(trained));
  if (!backend_.world.is_root()) return;
  for (const Json& own : training.folder().metrics()) {
    Json& line = metrics_.emplace_back(Json{{"fold", member.fold + 1},
                                            {"trial", member.trial + 1},
                                            {"seed", settings_.learn.seed + member.seed}});
    line.update(own);
  }
}

void StudyResults::close_fold(const Split& split, const Holdout* test) {
  const auto seeds_of = [&](std::size_t trial) {
    return std::span(in_fold_).subspan(trial * settings_.seeds, settings_.seeds);
  };
  std::vector<ValidationScore> verdicts;
  for (std::size_t trial = 0; trial < plan_.trials().size(); ++trial)
    verdicts.push_back(mean_verdict(seeds_of(trial)));
  const std::size_t chosen =
      std::ranges::max_element(verdicts, {}, &ValidationScore::score) - verdicts.begin();
  StoredModel::Fold& kept = model_.folds.emplace_back();
  kept.seen = {split.training.period.begin,
               (split.validation.bars() > 0 ? split.validation : split.training).period.end};
  for (Trained& seed : seeds_of(chosen)) kept.members.push_back(std::move(seed.model));
  in_fold_.clear();

  Json fold{
      {"fold", model_.folds.size()},
      {"trial", chosen + 1},
      {"settings", plan_.trials()[chosen]},
      {"training_period", period_json(split.training.period, data_)},
      {"test_period", period_json(split.test.period, data_)},
      {"validation", split.validation.bars() > 0 ? to_json(verdicts[chosen].metrics) : Json()}};
  for (std::size_t trial = 0; trial < verdicts.size() && verdicts.size() > 1; ++trial) {
    fold["trials"].push_back(
        {{"settings", plan_.trials()[trial]}, {"validation", to_json(verdicts[trial].metrics)}});
  }
  if (split.test.bars() > 0) score_fold(split, test, fold);
  folds_.push_back(std::move(fold));
}

void StudyResults::score_fold(const Split& split, const Holdout* test, Json& fold) {
  const std::vector<Snapshot>& models = model_.folds.back().members;
  if (test != nullptr) {
    const Ledger ledger =
        audit(*test, data_, strategies_of(settings_.algo, models, settings_.market));
    if (!backend_.world.is_root()) return;
    ledger_.append(ledger);
    fold.update(score_pair(ledger.whole[kModel].results, ledger.whole[kBuyAndHold].results,
                           ledger.bars_per_year()));
    return;
  }
  answers_.resize(models.size() > 1 ? models.size() + 1 : 1);
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    const Answers answers =
        answer_table(backend_, data_, split.test,
                     i == 0 ? Forest::mean_of(models) : Forest::from(models[i - 1]));
    answers_[i].append(answers);
    if (i == 0 && backend_.world.is_root()) fold["test"] = table_json(answers);
  }
}

Json StudyResults::summarise_progress() const {
  Json summary = first_member_;
  if (plan_.is_study())
    summary.update(summarise_study(settings_, fingerprints_, iterations_, is_complete()));
  return summary;
}

Json StudyResults::summary() const {
  Json summary = summarise_progress();
  if (!is_complete()) return summary;
  summary["validation"] = folds_.back().at("validation");
  summary["closes_only"] = settings_.trades() && data_.prices() == Prices::kCloses;
  if (!ledger_.folds.empty()) summary.update(score_ledger(ledger_, data_, settings_.learn.seed));
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    if (i == 0) summary["test"] = table_json(answers_[0]);
    if (i > 0)
      summary["by_seed"].push_back(
          {{"seed", settings_.learn.seed + i - 1}, {"test", table_json(answers_[i])}});
  }
  if (summary.contains("by_seed")) summary["seed_spread"] = spread_over(summary["by_seed"]);
  summary["by_fold"] = folds_;
  if (!find_algorithm(settings_.algo).is_agent) {
    summary["importance"] =
        summarise_importance(Forest::mean_of(model_.folds.back().members), model_.feature_names);
    for (const Snapshot& member : model_.folds.back().members) {
      if (settings_.trades()) summary["thresholds"].push_back(SignalRule::of(member).threshold);
    }
  }
  return summary;
}

void StudyResults::write(const RunFolder& folder, const Json& summary) const {
  if (plan_.is_study()) folder.write_metrics(metrics_);
  if (is_complete()) folder.write_model(model_);
  const bool has_ledger = is_complete() && !ledger_.folds.empty();
  if (has_ledger) write_ledger(folder.root(), ledger_, data_, {.first_seed = settings_.learn.seed});
  write_report(
      folder.root() / RunFolder::kReport,
      {summary, model_.settings, metrics_, has_ledger ? &ledger_ : nullptr, data_.has_time()});
}

}  // namespace lockstep
