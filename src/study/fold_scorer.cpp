#include "lockstep/study/fold_scorer.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kPermutationRows = 1 << 14;
/// Any model but trees goes through its sample once for each feature.
constexpr std::int64_t kPermutationSteps = 1 << 19;

Metrics table_metrics(const Answers& answers) {
  Metrics scores = answers.scores();
  scores.emplace_back("rows", answers.labels.size());
  return scores;
}

}  // namespace

FoldMarket::FoldMarket(const StudyPlan& plan, const Dataset& all, std::span<const Split> splits,
                       FoldChoice chosen)
    : choice(chosen),
      settings(plan.settings_for({choice.fold, choice.trial}, choice.variant)),
      data(settings.features.apply(all)),
      test(data, splits[choice.fold].test, settings.market) {}

FoldScorer::FoldScorer(const StudyPlan& plan, const Dataset& data, std::span<const Split> splits,
                       int threads)
    : plan_(plan), settings_(plan.settings()), threads_(threads), whole_test_(whole_test(splits)) {
  if (!settings_.learn.label.is_column()) return;
  table_splits_ = settings_.trades() ? split_dataset(World(), data, split_settings(settings_, data),
                                                     {.trades = false})
                                     : std::vector(splits.begin(), splits.end());
}

// A score such as the AUC is of all the folds' answers together.
bool FoldScorer::needs_all_folds(const StudyPlan& plan) {
  return plan.settings().learn.label.is_column() ||
         accounting_of(plan.settings_for({}).market).spans_folds;
}

/// Returns the models if they give predictions, which are scored further. Any other is dropped as
/// soon as it has decided.
std::vector<Snapshot> FoldScorer::read_and_decide(const FoldMarket& market,
                                                  std::span<Decisions> members,
                                                  const ReadModel& read_model) const {
  std::vector<Snapshot> models(settings_.algorithm().gives_predictions() ? members.size() : 0);
  const bool by_seed = members.size() > market.test.parts.size();
  parallel_items(by_seed ? threads_ : 1, std::ssize(members), [&](std::int64_t seed) {
    stop_if_signalled();
    const bool has_decided = !members[seed].empty();
    if (has_decided && models.empty()) return;
    const Snapshot model = read_model(static_cast<int>(seed));
    if (settings_.trades() && !has_decided)
      members[seed] = decide(market.test, model, by_seed ? 1 : threads_, stop_if_signalled);
    if (!models.empty()) models[seed] = model;
  });
  return models;
}

void FoldScorer::answer(const FoldMarket& market, std::span<const Snapshot> models,
                        FoldFindings& findings) {
  answers_.resize(models.size() > 1 ? models.size() + 1 : 1);
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    stop_if_signalled();
    const Answers answers =
        answer_table(market.data, table_splits_[market.choice.fold].test,
                     *load_predictor(i == 0 ? models : models.subspan(i - 1, 1)), threads_);
    answers_[i].append(answers);
    if (i == 0) findings.table = table_metrics(answers);
  }
}

Importance FoldScorer::permute(const FoldMarket& market, const Predictor* predictor,
                               const ReadModel& read_model) const {
  const std::int64_t usual =
      predictor == nullptr || predictor->forest() == nullptr
          ? std::min(kPermutationRows, kPermutationSteps / market.data.feature_count())
          : kPermutationRows;
  const auto rows =
      divide_up<std::int64_t>(settings_.permutation_rows.value_or(usual), plan_.folds());
  Importance importance;
  if (rows == 0 || settings_.algorithm().learns_book || market.test.window.bars() == 0)
    return importance;
  if (predictor == nullptr) {
    importance.add_orders(market.test, plan_.seeds(), read_model, rows, threads_,
                          stop_if_signalled);
    return importance;
  }
  // A traded test begins with a bar of the window before.
  Window test = table_splits_.empty() ? market.test.window : table_splits_[market.choice.fold].test;
  for (Range& own : test.rows) own.begin += table_splits_.empty() && !own.empty() ? 1 : 0;
  importance.add_predictions(market.data, test, *predictor, market.settings.trading(), rows,
                             threads_, stop_if_signalled);
  return importance;
}

FoldFindings FoldScorer::score(const FoldMarket& market, std::vector<Decisions> members,
                               const ReadModel& read_model, const FoldTrader::Record& record) {
  const TraceRange range("score fold");
  const std::vector<Snapshot> models = read_and_decide(market, members, read_model);
  if (market.is_traded()) {
    const FoldTest test{.market_data = market.test,
                        .whole = whole_test_,
                        .members = members,
                        .horizon = market.settings.learn.label.horizon,
                        .models = models};
    trader_.trade(test, threads_, record);
  }
  const SharedPredictor predictor = models.empty() ? nullptr : load_predictor(models);
  FoldFindings findings;
  if (market.test.window.bars() > 0 && !table_splits_.empty()) answer(market, models, findings);
  if (market.choice.fold + 1 == plan_.folds())
    std::ranges::transform(answers_, std::back_inserter(findings.whole_table), table_metrics);
  findings.importance = permute(market, predictor.get(), read_model).stretches;
  if (predictor && predictor->forest() != nullptr)
    findings.gains = predictor->forest()->importance();
  if (settings_.trades()) findings.rules = SignalRule::of_each(models);
  return findings;
}

}  // namespace lockstep
