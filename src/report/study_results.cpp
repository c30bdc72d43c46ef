#include "lockstep/report/study_results.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/report/verdict.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kPermutationRows = 1 << 14;
/// An agent goes through its sample once for each feature.
constexpr std::int64_t kPermutationSteps = 1 << 19;

Json table_json(const Answers& answers) {
  Json scores = to_json(answers.scores());
  scores["rows"] = answers.labels.size();
  return scores;
}

Json validation_json(const TrialChoice::Trial& trial) {
  return trial.score ? to_json(trial.score->metrics) : Json();
}

std::optional<std::int64_t> first_decision_of(const Venue& venue) {
  std::optional<std::int64_t> first;
  for (const SymbolRows& part : venue.parts) {
    const std::int64_t own = venue.times(part, {part.rows.begin, part.rows.begin + 1})[0];
    first = std::min(first.value_or(own), own);
  }
  return first;
}

}  // namespace

StudyResults::StudyResults(const Study& study, LeakCheck leaks)
    : study_(study),
      plan_(study.plan()),
      settings_(plan_.settings()),
      data_(study.data()),
      threads_(study.backend().device->threads()),
      folder_(settings_.out),
      leaks_(std::move(leaks)),
      model_(StoredModel::of(settings_, data_)) {
  if (settings_.learn.boosting.label != "column") return;
  table_splits_ =
      settings_.trades()
          ? split_dataset(World(), data_, split_settings(settings_, data_), {.trades = false})
          : study.splits();
}

Json StudyResults::describe(const FoldOutcome& outcome) const {
  const Split& split = study_.splits()[outcome.fold];
  const int ways = plan_.way_count();
  Json fold{{"fold", outcome.fold + 1},
            {"trial", outcome.chosen + 1},
            {"settings", plan_.swept_values(outcome.chosen, outcome.way)},
            {"training_period", period_json(split.training.period, data_)},
            {"test_period", period_json(split.test.period, data_)},
            {"validation", validation_json(outcome.trials[outcome.chosen * ways + outcome.way])}};
  if (settings_.refit) fold["refit_period"] = period_json(split.before_test.period, data_);
  for (int i = 0; i < std::ssize(outcome.trials) && outcome.trials.size() > 1; ++i) {
    const TrialChoice::Trial& trial = outcome.trials[i];
    fold["trials"].push_back({{"settings", plan_.swept_values(i / ways, i % ways)},
                              {"validation", validation_json(trial)}});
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
    const bool is_stored = !kept.decisions.empty();
    if (is_stored && algorithm.is_agent) return;
    const Snapshot model = kept.read_model();
    if (settings_.trades() && !is_stored)
      kept.decisions = decide(venue, model, by_seed ? 1 : threads_, stop_if_signalled);
    if (!algorithm.is_agent) forests[seed] = model;
    if (!is_stored) add_model(outcome.fold, static_cast<int>(seed), model);
  });
  return forests;
}

void StudyResults::trade(FoldOutcome& outcome, const Venue& venue, Horizon horizon, Json& fold) {
  if (!ledger_files_) {
    const LedgerFiles::Contents contents{settings_.learn.seed, venue.has_one_account(),
                                         !find_algorithm(settings_.algo).is_agent};
    ledger_files_ = std::make_unique<LedgerFiles>(folder_.root(), data_, contents, threads_);
  }
  std::vector<Decisions> members;
  for (FoldOutcome::Kept& kept : outcome.kept) members.push_back(std::move(kept.decisions));
  Comparison alone;
  const bool is_whole = plan_.folds() == 1;
  ledger_.add_fold({venue, members, horizon, {}, is_whole ? nullptr : &alone}, ledger_files_.get(),
                   threads_, stop_if_signalled);
  fold.update(score_pair(
      is_whole ? ledger_.whole : alone, venue.window.bars_per_year,
      venue.market.portfolio.kind == "long-short" ? Benchmark::kCash : Benchmark::kHolding,
      threads_));
  if (ledger_.information) fold["test"].update(score_information(ledger_.folds.back().information));
}

void StudyResults::answer(const Dataset& data, std::span<const Snapshot> models, const Window& test,
                          Json& fold) {
  answers_.resize(models.size() > 1 ? models.size() + 1 : 1);
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    stop_if_signalled();
    const Answers answers = answer_table(
        data, test, i == 0 ? Forest::mean_of(models) : Forest::from(models[i - 1]), threads_);
    answers_[i].append(answers);
    if (i == 0) fold["test"].update(table_json(answers));
  }
}

void StudyResults::permute(const FoldOutcome& outcome, const Venue& venue,
                           const TrainSettings& chosen, std::span<const Snapshot> forests) {
  const std::int64_t usual =
      forests.empty() ? std::min(kPermutationRows, kPermutationSteps / venue.data.feature_count())
                      : kPermutationRows;
  const auto rows =
      divide_up<std::int64_t>(settings_.permutation_rows.value_or(usual), plan_.folds());
  if (rows == 0 || venue.window.bars() == 0) return;
  if (forests.empty()) {
    importance_.add_agents(
        venue, plan_.seeds(), [&](int seed) { return outcome.kept[seed].read_model(); }, rows,
        threads_);
    return;
  }
  // A traded test begins with a bar of the window before.
  Window test = table_splits_.empty() ? venue.window : table_splits_[outcome.fold].test;
  for (Range& own : test.rows) own.begin += table_splits_.empty() && !own.empty() ? 1 : 0;
  importance_.add_trees(venue.data, test, Forest::mean_of(forests),
                        {chosen.market, chosen.learn.boosting}, rows, threads_);
}

void StudyResults::add_fold(FoldOutcome outcome) {
  const Split& split = study_.splits()[outcome.fold];
  const TrainSettings chosen = plan_.settings_for({outcome.fold, outcome.chosen}, outcome.way);
  const Dataset data = chosen.features.apply(data_);
  const Venue venue(data, split.test, chosen.market);
  const std::vector<Snapshot> forests = store_and_decide(outcome, venue);
  Json fold = describe(outcome);
  if (split.test.bars() > 0 && settings_.trades())
    trade(outcome, venue, TradingSettings{chosen.market, chosen.learn.boosting}.horizon(), fold);
  if (split.test.bars() > 0 && !table_splits_.empty())
    answer(data, forests, table_splits_[outcome.fold].test, fold);
  permute(outcome, venue, chosen, forests);
  StoredModel::Fold& stored = model_.folds.emplace_back();
  stored.seen = {split.training.period.begin,
                 (split.validation.bars() > 0 ? split.validation : split.training).period.end};
  stored.settings = plan_.swept_values(outcome.chosen, outcome.way);
  stored.first_decision = first_decision_of(venue).value_or(stored.seen.end);
  latest_ = Json::object();
  if (!forests.empty()) {
    stored.settings["horizon"] = std::to_string(chosen.learn.boosting.horizon);
    latest_["importance"] = summarise_importance(Forest::mean_of(forests), data);
    if (settings_.trades() && !venue.has_one_account()) latest_.update(thresholds_json(forests));
  }
  if (data.feature_count() < data_.feature_count()) latest_["features"] = data.feature_names();
  if (chosen.learn.boosting.is_stored() && data.label_reach() > 0)
    latest_["label_reach"] = data.label_reach();
  fold.update(latest_);
  folds_.push_back(std::move(fold));
  if (settings_.trades()) latest_.update(summarise_market(chosen.market));
}

void StudyResults::add_scores(Json& summary) const {
  summary["validation"] = folds_.back().at("validation");
  summary["closes_only"] = settings_.trades() && data_.prices() == Prices::kCloses;
  summary.update(ledger_files_
                     ? score_ledger(ledger_, data_, leaks_, settings_.learn.seed, threads_)
                     : summarise_leaks(leaks_));
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    Json& scored = i == 0 ? summary : summary["by_seed"][i - 1];
    if (i > 0) scored["seed"] = settings_.learn.seed + i - 1;
    scored["test"].update(table_json(answers_[i]));
  }
  if (summary.contains("by_seed")) summary["seed_spread"] = spread_over(summary["by_seed"]);
  if (ledger_.portfolio && table_splits_.empty())
    summary["chosen_by"] =
        settings_.learn.boosting.choose_by == "rank-ic" ? "rank_ic" : "log_return";
  for (const auto& [column, value, error] : importance_.estimates()) {
    summary["permutation_importance"].push_back({{"column", column},
                                                 {"name", data_.feature_name(column)},
                                                 {"importance", value},
                                                 {"standard_error", error}});
  }
  summary["by_fold"] = folds_;
  summary.update(latest_);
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
  auto committing = std::async(std::launch::async, [&] {
    return has_ledger ? ledger_files_->commit() : LedgerFiles::found_in(folder_.root());
  });
  if (is_complete()) add_scores(summary);
  curves_ = learning_curves();
  merging.get();
  // What an earlier job left must not pass for this one's.
  std::vector<const char*> stale = committing.get();
  using Run = RunFolder;
  if (!is_complete()) stale.insert(stale.begin(), {Run::kSummary, Run::kReport, Run::kModel});
  if (is_complete() || exists(folder_.root() / Run::kModel)) folder_.set_aside(stale);
  return summary;
}

void StudyResults::write_page(const Json& summary) const {
  write_report(folder_.root() / RunFolder::kReport,
               {summary, model_.settings, curves_,
                is_complete() && ledger_files_ ? &ledger_ : nullptr, data_.has_time()});
}

}  // namespace lockstep
