#include "lockstep/report/study_results.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

Json table_json(const Answers& answers) {
  Json scores = to_json(answers.scores());
  scores["rows"] = answers.labels.size();
  return scores;
}

Json validation_json(const TrialChoice::Trial& trial) {
  return trial.score ? to_json(trial.score->metrics) : Json();
}

}  // namespace

StudyResults::StudyResults(const Study& study)
    : study_(study),
      plan_(study.plan()),
      settings_(plan_.settings()),
      data_(study.data()),
      threads_(study.backend().device->threads()),
      folder_(settings_.out),
      model_{stored_values(settings_), data_.feature_count(), data_.feature_names(),
             data_.has_time(), usual_bar_length(data_)} {}

Json StudyResults::describe(const FoldOutcome& outcome) const {
  const Split& split = study_.splits()[outcome.fold];
  Json fold{{"fold", outcome.fold + 1},
            {"trial", outcome.chosen + 1},
            {"settings", plan_.trials()[outcome.chosen]},
            {"training_period", period_json(split.training.period, data_)},
            {"test_period", period_json(split.test.period, data_)},
            {"validation", validation_json(outcome.trials[outcome.chosen])}};
  if (settings_.refit) fold["refit_period"] = period_json(split.before_test.period, data_);
  for (std::size_t i = 0; i < outcome.trials.size() && outcome.trials.size() > 1; ++i) {
    const TrialChoice::Trial& trial = outcome.trials[i];
    fold["trials"].push_back(
        {{"settings", plan_.trials()[i]}, {"validation", validation_json(trial)}});
    if (!trial.divergence.empty()) fold["trials"].back()["diverged"] = trial.divergence;
  }
  return fold;
}

void StudyResults::add_model(int fold, int seed, const Snapshot& model) {
  const std::scoped_lock lock(model_mutex_);
  if (!model_file_)
    model_file_ = std::make_unique<ArchiveWriter>(folder_.root() / RunFolder::kModel);
  model_file_->add(StoredModel::arrays_of(fold, seed, model));
}

/// Returns the models of trees, which are small. An agent's is dropped as soon as it is stored.
std::vector<Snapshot> StudyResults::store_and_decide(FoldOutcome& outcome, const Venue& venue) {
  const Algorithm& algorithm = find_algorithm(settings_.algo);
  std::vector<Snapshot> forests(algorithm.is_agent ? 0 : outcome.kept.size());
  const bool by_seed = outcome.kept.size() > venue.parts.size();
  parallel_items(by_seed ? threads_ : 1, std::ssize(outcome.kept), [&](std::int64_t seed) {
    stop_if_signalled();
    FoldOutcome::Kept& kept = outcome.kept[seed];
    const bool is_stored = !kept.orders.empty();
    if (is_stored && algorithm.is_agent) return;
    const Snapshot model = kept.read_model();
    if (settings_.trades() && kept.orders.empty())
      kept.orders = decide(venue, interruptible(algorithm.strategy(model, venue.market)),
                           by_seed ? 1 : threads_);
    if (!algorithm.is_agent) forests[seed] = model;
    if (!is_stored) add_model(outcome.fold, static_cast<int>(seed), model);
  });
  return forests;
}

void StudyResults::trade(FoldOutcome& outcome, const Venue& venue, Json& fold) {
  if (!ledger_files_)
    ledger_files_ =
        std::make_unique<LedgerFiles>(folder_.root(), data_, settings_.learn.seed, false, threads_);
  std::vector<std::vector<OrderCode>> orders;
  for (FoldOutcome::Kept& kept : outcome.kept) orders.push_back(std::move(kept.orders));
  Comparison alone;
  const bool is_whole = plan_.folds() == 1;
  ledger_.add_fold(
      {venue, orders, {}, is_whole ? nullptr : &alone},
      [&](const LedgerBlock& block) {
        stop_if_signalled();
        ledger_files_->add(block);
      },
      threads_);
  fold.update(score_pair(is_whole ? ledger_.whole : alone, venue.window.bars_per_year, threads_));
}

void StudyResults::answer(std::span<const Snapshot> models, const Window& test, Json& fold) {
  answers_.resize(models.size() > 1 ? models.size() + 1 : 1);
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    stop_if_signalled();
    const Answers answers = answer_table(
        data_, test, i == 0 ? Forest::mean_of(models) : Forest::from(models[i - 1]), threads_);
    answers_[i].append(answers);
    if (i == 0) fold["test"] = table_json(answers);
  }
}

void StudyResults::add_fold(FoldOutcome outcome) {
  const Split& split = study_.splits()[outcome.fold];
  const Venue venue(data_, split.test, settings_.market);
  forests_ = store_and_decide(outcome, venue);
  Json fold = describe(outcome);
  if (split.test.bars() > 0)
    settings_.trades() ? trade(outcome, venue, fold) : answer(forests_, split.test, fold);
  folds_.push_back(std::move(fold));
  model_.folds.push_back(
      {{split.training.period.begin,
        (split.validation.bars() > 0 ? split.validation : split.training).period.end}});
}

void StudyResults::add_scores(Json& summary) const {
  summary["validation"] = folds_.back().at("validation");
  summary["closes_only"] = settings_.trades() && data_.prices() == Prices::kCloses;
  if (ledger_files_) summary.update(score_ledger(ledger_, data_, settings_.learn.seed, threads_));
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    if (i == 0) summary["test"] = table_json(answers_[0]);
    if (i > 0)
      summary["by_seed"].push_back(
          {{"seed", settings_.learn.seed + i - 1}, {"test", table_json(answers_[i])}});
  }
  if (summary.contains("by_seed")) summary["seed_spread"] = spread_over(summary["by_seed"]);
  summary["by_fold"] = folds_;
  if (forests_.empty()) return;
  summary["importance"] = summarise_importance(Forest::mean_of(forests_), model_.feature_names);
  for (const Snapshot& member : forests_) {
    if (settings_.trades()) summary["thresholds"].push_back(SignalRule::of(member).threshold);
  }
}

/// Every member's lines, each with its fold, trial and seed in front.
void StudyResults::merge_metrics() const {
  const std::filesystem::path path = folder_.root() / MemberFolder::kMetrics;
  PendingText merged(path);
  std::int64_t lost = 0;
  for (const Dealer::Record& record : study_.coordinator().records()) {
    if (!record.result.has_begun()) continue;
    const Member& member = record.member;
    const std::string front =
        fmt::format(R"({{"fold":{},"trial":{},"seed":{},{})", member.fold + 1, member.trial + 1,
                    settings_.learn.seed + member.seed, member.is_refit ? R"("refit":true,)" : "");
    std::ifstream own(plan_.folder_of(member).root() / MemberFolder::kMetrics);
    std::string line;
    int left = record.result.iteration;
    for (; left > 0 && std::getline(own, line); --left) {
      if (line.starts_with('{') && line.ends_with('}'))
        merged.stream() << front << std::string_view(line).substr(1) << '\n';
    }
    lost += left;
  }
  if (lost > 0 && study_.coordinator().progress().steps == 0 && exists(path)) return;
  if (lost > 0)
    fmt::print(stderr, "warning: {} lacks {} lines, which its members' own files have lost\n",
               path.string(), lost);
  merged.commit();
}

std::vector<std::vector<Json>> StudyResults::learning_curves() const {
  std::vector<Member> members;
  for (const auto& [member, iterations, result, is_out, must_be_seen] :
       study_.coordinator().records()) {
    const bool is_chosen = !is_complete() || folds_.at(member.fold).at("trial") == member.trial + 1;
    if (is_chosen && !member.is_refit && result.iteration > 0 && members.size() < kMostCurves)
      members.push_back(member);
  }
  std::vector<std::vector<Json>> curves(members.size());
  parallel_items(threads_, std::ssize(members),
                 [&](std::int64_t i) { curves[i] = plan_.folder_of(members[i]).metrics(); });
  std::erase(curves, std::vector<Json>());
  return curves;
}

Json StudyResults::write() {
  Json summary = summarise_members(plan_, study_.coordinator().records(), is_complete());
  const bool has_ledger = is_complete() && ledger_files_;
  // Files reach the disk while the scores are worked out.
  std::future<void> merging = std::async(std::launch::async, [&] {
    if (plan_.is_study()) merge_metrics();
    if (!is_complete()) return;
    model_file_->add(model_.arrays_without_members());
    model_file_->commit();
  });
  std::future<void> committing = std::async(std::launch::async, [&] {
    if (has_ledger) ledger_files_->commit();
  });
  if (is_complete()) add_scores(summary);
  const std::vector<std::vector<Json>> curves = learning_curves();
  merging.get();
  committing.get();
  // What an earlier job left must not pass for this one's.
  using Run = RunFolder;
  if (!is_complete()) {
    if (exists(folder_.root() / Run::kModel))
      folder_.set_aside({Run::kSummary, Run::kReport, Run::kModel, Run::kEquity, Run::kTrades,
                         Run::kEquityBySymbol});
  } else if (!has_ledger) {
    folder_.set_aside({Run::kEquity, Run::kTrades, Run::kEquityBySymbol});
  } else if (data_.symbols().size() == 1) {
    folder_.set_aside({Run::kEquityBySymbol});
  }
  write_report(folder_.root() / Run::kReport, {summary, model_.settings, curves,
                                               has_ledger ? &ledger_ : nullptr, data_.has_time()});
  return summary;
}

}  // namespace lockstep
