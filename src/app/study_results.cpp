#include "lockstep/app/study_results.hpp"

#include <fmt/format.h>
#include <fstream>
#include <future>

#include "lockstep/app/fold_relay.hpp"
#include "lockstep/app/summarise.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/report/report.hpp"

namespace lockstep {
namespace {

Metrics validation_of(const TrialChoice::Trial& trial) {
  return trial.score.value_or(ValidationScore()).metrics;
}

std::optional<std::int64_t> first_decision_of(const MarketData& market_data) {
  std::optional<std::int64_t> first;
  for (const SymbolRows& part : market_data.parts) {
    const std::int64_t own = market_data.times(part, {part.rows.begin, part.rows.begin + 1})[0];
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
      model_(StoredModel::of(settings_, data_)),
      is_stored_(std::size_t{1} * plan_.folds() * plan_.seeds()) {
  model_.leak = doubt_of_leaks(leaks_.leaks).value_or(Doubt()).sentence;
}

FoldSummary StudyResults::describe(const FoldOutcome& outcome) const {
  const auto [number, chosen, variant] = outcome.choice;
  const Split& split = study_.splits()[number];
  const int variants = plan_.variant_count();
  FoldSummary fold{number + 1, chosen + 1, plan_.swept_values(chosen, variant),
                   Period::of(split.training.period, data_), Period::of(split.test.period, data_)};
  fold.validation = validation_of(outcome.trials[chosen * variants + variant]);
  if (settings_.refit) fold.refit_period = Period::of(split.before_test.period, data_);
  for (int i = 0; i < std::ssize(outcome.trials) && outcome.trials.size() > 1; ++i) {
    const TrialChoice::Trial& trial = outcome.trials[i];
    fold.trials.push_back(
        {plan_.swept_values(i / variants, i % variants), validation_of(trial), trial.divergence});
  }
  return fold;
}

void StudyResults::add_model(int fold, int seed, const Snapshot& model) {
  const std::scoped_lock lock(model_mutex_);
  const std::size_t index = std::size_t{1} * fold * plan_.seeds() + seed;
  if (is_stored_[index]) return;
  is_stored_[index] = true;
  if (!model_file_)
    model_file_ = std::make_unique<ArchiveWriter>(folder_.root() / RunFolder::kModel);
  model_file_->add(StoredModel::arrays_of(fold, seed, model));
}

void StudyResults::record_accounts(const FoldTest& test, FoldResults& results, FoldSummary& fold) {
  const MarketData& market_data = test.market_data;
  if (!ledger_files_) {
    const LedgerFiles::Contents contents{settings_.learn.seed,
                                         market_data.settings.portfolio.kind().sets_weights(),
                                         settings_.algorithm().gives_predictions(),
                                         false,
                                         !settings_.market.cash_rate.empty(),
                                         !model_.leak.empty()};
    ledger_files_ = std::make_unique<LedgerFiles>(folder_.root(), data_, contents, threads_);
  }
  Comparison alone;
  const bool is_whole = plan_.folds() == 1;
  ledger_.record_fold(test, results, is_whole ? nullptr : &alone, ledger_files_.get(), threads_,
                      stop_if_signalled);
  fold.result = AccountScores(is_whole ? ledger_.whole : alone, market_data.window.bars_per_year,
                              market_data.settings.portfolio.kind().sets_weights(), threads_)
                    .result();
  if (ledger_.information)
    add_metrics(fold.result.test, metrics_of(ledger_.folds.back().information));
}

void StudyResults::note_terms(const TrainSettings& chosen, const SettingValues& chosen_values) {
  market_ = MarketSummary::of(chosen.market, &data_);
  in_effect_.emplace(settings_in_effect(chosen.market, &chosen, 0, data_))
      .values.insert(chosen_values.begin(), chosen_values.end());
}

void StudyResults::record_findings(const FoldOutcome& outcome, const FoldMarket& market,
                                   FoldFindings findings, FoldSummary fold) {
  const Split& split = study_.splits()[market.choice.fold];
  const TrainSettings& chosen = market.settings;
  add_metrics(fold.result.test, findings.table);
  whole_table_ = std::move(findings.whole_table);
  std::ranges::move(findings.importance, std::back_inserter(importance_.stretches));

  StoredModel::Fold& stored = model_.folds.emplace_back();
  stored.seen = {split.training.period.begin,
                 (split.validation.bars() > 0 ? split.validation : split.training).period.end};
  stored.settings = fold.settings;
  stored.first_decision = first_decision_of(market.test).value_or(stored.seen.end);
  if (settings_.algorithm().gives_predictions() && !settings_.algorithm().learns_book)
    stored.settings["horizon"] = std::to_string(chosen.learn.label.horizon);
  if (!findings.gains.empty()) fold.models.gains = summarise_gains(findings.gains, market.data);
  if (!chosen.market.portfolio.kind().sets_weights()) fold.models.rules = findings.rules;
  if (chosen.market.portfolio.kind().has_limits()) fold.models.calibrations = findings.rules;
  for (int seed = 0; seed < plan_.seeds(); ++seed) {
    const SettingValues& choices =
        outcome.results.at(market.choice.trial * plan_.seeds() + seed).choices;
    if (!choices.empty()) fold.models.choices.push_back(choices);
  }
  if (market.data.feature_count() < data_.feature_count())
    fold.models.features = market.data.feature_names();
  if (chosen.learn.label.is_stored()) fold.models.label_reach = market.data.label_reach();
  folds_.push_back(std::move(fold));
  if (settings_.trades()) note_terms(chosen, stored.settings);
}

void StudyResults::add_fold(const FoldOutcome& outcome, FoldTask task,
                            const ReadModel& read_model) {
  const FoldMarket market(plan_, data_, study_.splits(), outcome.choice);
  FoldSummary fold = describe(outcome);
  FoldFindings findings = scorer_.score(
      market, std::move(task.decisions), read_model,
      [&](const FoldTest& test, FoldResults& results) { record_accounts(test, results, fold); });
  record_findings(outcome, market, std::move(findings), std::move(fold));
}

void StudyResults::add_fold(const FoldOutcome& outcome, const ReceiveScores& receive) {
  const TraceRange range("record fold");
  const FoldMarket market(plan_, data_, study_.splits(), outcome.choice);
  FoldSummary fold = describe(outcome);
  FoldFindings findings = receive_fold(
      market, whole_test(study_.splits()), receive,
      [&](const FoldTest& test, FoldResults& results) { record_accounts(test, results, fold); },
      [this](std::string_view rows) { ledger_files_->add_trade_rows(rows); });
  record_findings(outcome, market, std::move(findings), std::move(fold));
}

void StudyResults::add_scores(Summary& summary) const {
  summary.market = market_;
  summary.in_effect = in_effect_;
  summary.is_scored = true;
  summary.closes_only = settings_.trades() && data_.prices() == Prices::kCloses;
  summary.validation = folds_.back().validation;
  Evaluation& evaluation = summary.evaluation =
      ledger_files_ ? Evaluation::of(ledger_, data_, leaks_, settings_.learn.seed, threads_)
                    : Evaluation{.leaks = leaks_};
  if (!whole_table_.empty()) add_metrics(evaluation.result.test, whole_table_[0]);
  for (std::int64_t seed = 0; seed + 1 < std::ssize(whole_table_); ++seed) {
    if (seed == std::ssize(evaluation.by_seed))
      evaluation.by_seed.push_back({settings_.learn.seed + seed});
    add_metrics(evaluation.by_seed[seed].test, whole_table_[seed + 1]);
  }
  if (ledger_.portfolio && !settings_.learn.label.is_column())
    summary.chosen_by = settings_.signal.choose_by == "rank-ic" ? "rank_ic" : "log_return";
  for (const auto& [column, value, error] : importance_.estimates())
    summary.permutation_importance.push_back({column, data_.feature_name(column), value, error});
  summary.by_fold = folds_;
  summary.models = folds_.back().models;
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
    tell_warning(fmt::format("{} lacks {} lines, which its members' own files have lost",
                             path.string(), lost));
  merged.commit();
}

std::vector<std::vector<LoggedIteration>> StudyResults::learning_curves() const {
  std::vector<Member> members;
  for (const auto& [member, iterations, result, is_dealt, must_be_seen] :
       study_.coordinator().records()) {
    const bool is_chosen = !is_complete() || folds_.at(member.fold).trial == member.trial + 1;
    if (is_chosen && !member.is_refit && result.iteration > 0 && members.size() < kMostCurves)
      members.push_back(member);
  }
  std::vector<std::vector<LoggedIteration>> curves(members.size());
  parallel_items(threads_, std::ssize(members),
                 [&](std::int64_t i) { curves[i] = plan_.folder_of(members[i]).metrics(); });
  std::erase_if(curves, [](const auto& curve) { return curve.empty(); });
  return curves;
}

Summary StudyResults::write() {
  const TraceRange range("write results");
  Summary summary = summarise_members(plan_, study_.coordinator().records(), is_complete());
  const bool has_ledger = is_complete() && ledger_files_;
  // Files reach the disk while the scores are worked out.
  std::future<void> merging = std::async(std::launch::async, [&] {
    if (plan_.is_study()) merge_metrics();
    if (!is_complete()) return;
    model_file_->add(model_.arrays_without_members());
    model_file_->commit();
  });
  auto committing = std::async(std::launch::async, [&] {
    if (!has_ledger) return LedgerFiles::found_in(folder_.root());
    ledger_files_->finish();
    return ledger_files_->commit();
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

void StudyResults::write_page(const Summary& summary) const {
  write_text_file(
      folder_.root() / RunFolder::kReport,
      report_page({summary, model_.settings, curves_,
                   is_complete() && ledger_files_ ? &ledger_ : nullptr, data_.has_time()}));
}

}  // namespace lockstep
