#include "lockstep/store/summary.hpp"

#include <fmt/format.h>
#include "json_fields.hpp"
#include "lockstep/import/cash_rates.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {
namespace {

constexpr std::array kScenarioKeys{
    std::pair(kZeroCosts, "zero_costs"), std::pair(kDoubleCosts, "double_costs"),
    std::pair(kOneBarLate, "one_bar_late"), std::pair(kMarketOrders, "market_orders"),
    std::pair(kReference, "reference")};

Json calendar_json(std::span<const Evaluation::CalendarReturn> periods) {
  Json list = Json::array();
  for (const auto& [year, month, own, held] : periods) {
    list.push_back(month > 0 ? Json{{"month", fmt::format("{}-{:02}", year, month)}}
                             : Json{{"year", year}});
    list.back().update({{"return", own}, {"buy_and_hold", held}});
  }
  return list;
}

void write_book(const BookSummary& book, Json& json) {
  json["holdings"] = Json::array();
  for (const BookSummary::Holding& holding : book.holdings) {
    Json drivers = Json::array();
    for (const auto& [feature, value] : holding.drivers)
      drivers.push_back({{"feature", feature}, {"contribution", value}});
    json["holdings"].push_back({{"time", book.time},
                                {"symbol", holding.symbol},
                                {"group", holding.group},
                                {"weight", holding.weight},
                                {"signal", holding.signal},
                                {"drivers", drivers}});
  }
  for (const auto& [name, mean_long, mean_short, newest] : book.groups)
    json["group_exposures"].push_back(
        {{"group", name}, {"long", mean_long}, {"short", mean_short}, {"newest_net", newest}});
}

/// Adds the breakdowns of a test, which only its page shows.
void write_breakdowns(const Evaluation& all, bool has_weights, Json& json) {
  for (std::size_t i = 0; i < all.rank_ic_by_horizon.size(); ++i)
    json["ic_by_horizon"].push_back(
        {{"horizon", Information::kHorizons.at(i)}, {"rank_ic", all.rank_ic_by_horizon[i]}});
  if (!all.quantile_returns.empty()) json["quantile_returns"] = all.quantile_returns;
  json.update({{"by_year", calendar_json(all.by_year)}, {"by_month", calendar_json(all.by_month)}});
  if (has_weights) write_book(all.book, json);
  if (has_weights) json["contributions"] = Json::array();
  for (const auto& [symbol, sums] : all.contributions)
    json["contributions"].push_back({{"symbol", symbol},
                                     {"contribution", sums.returns},
                                     {"trades", sums.fills},
                                     {"bars_held", sums.bars_held}});
  for (const auto& [symbol, result] : all.by_symbol)
    json["by_symbol"].push_back({{"symbol", symbol},
                                 {"test", to_json(result.test)},
                                 {"buy_and_hold", to_json(result.buy_and_hold)}});
  if (all.orders.empty()) return;
  json["orders"] = {{"by_action", std::vector(all.orders.begin(), all.orders.end() - 1)},
                    {"none", all.orders.back()}};
}

Json job_json(const JobSummary& job) {
  Json json{{"device", job.device}, {"distribute", job.distribute}};
  json.update(to_json(job.figures));
  for (const auto& [bytes, count] : job.all_reduces)
    json["all_reduces"].push_back({{"bytes", bytes}, {"count", count}});
  return json;
}

}  // namespace

// These are static, and not in the unnamed namespace, so that their arguments' namespace finds
// them.

static void bind_fields(JsonFields& fields, Period& period) {
  fields.if_set("first_time", period.first_time);
  fields.if_set("last_time", period.last_time);
}

static void bind_fields(JsonFields& fields, FeatureScore& gain) {
  fields.always("column", gain.column);
  fields.always("name", gain.name);
  fields.always("gain", gain.value);
}

static void bind_fields(JsonFields& fields, SignalRule& calibrated) {
  if (fields.reads())
    calibrated = {.smoothing = fields.source().at("smoothing"),
                  .calibration = calibration_from(fields.source())};
  if (!fields.reads()) fields.written() = calibration_json(calibrated);
}

static void bind_fields(JsonFields& fields, ModelSummary& models) {
  fields.if_set("importance", models.gains);
  if (fields.reads()) models.rules = thresholds_from(fields.source());
  if (!fields.reads()) fields.written().update(thresholds_json(models.rules));
  fields.if_set("calibrations", models.calibrations);
  fields.if_set("choices", models.choices);
  fields.if_set("features", models.features);
  fields.if_set("label_reach", models.label_reach);
}

static void bind_fields(JsonFields& fields, FoldSummary::Trial& trial) {
  fields.always("settings", trial.settings);
  fields.always("validation", trial.validation);
  fields.if_set("diverged", trial.divergence);
}

static void bind_fields(JsonFields& fields, FoldSummary& fold) {
  fields.always("fold", fold.fold);
  fields.always("trial", fold.trial);
  fields.always("settings", fold.settings);
  fields.always("training_period", fold.training_period);
  fields.always("test_period", fold.test_period);
  fields.always("validation", fold.validation);
  fields.if_set("refit_period", fold.refit_period);
  fields.if_set("trials", fold.trials);
  fields.if_set("test", fold.result.test);
  fields.if_set("buy_and_hold", fold.result.buy_and_hold);
  bind_fields(fields, fold.models);
}

static void bind_fields(JsonFields& fields, MarketSummary& market) {
  fields.always("costs", market.costs);
  if (fields.reads()) {
    if (has(fields.source(), "portfolio"))
      market.portfolio = portfolio_from(fields.source().at("portfolio"));
  } else if (market.portfolio) {
    fields.written().update(
        {{"portfolio", portfolio_json(*market.portfolio)}, {"benchmark", nullptr}});
  }
  fields.if_set("benchmark", market.benchmark);
  fields.if_set("fill", market.fill);
  fields.if_set("cash_rate", market.cash_rate);
  fields.if_set("margined", market.margined);
  fields.if_set("no_same_day_sale", market.no_same_day_sale);
}

static void bind_fields(JsonFields& fields, TrainingSummary::Divergence& member) {
  fields.always("fold", member.fold);
  fields.always("trial", member.trial);
  fields.always("seed", member.seed);
  fields.always("settings", member.settings);
  fields.always("iteration", member.iteration);
  fields.always("cause", member.cause);
}

static void bind_fields(JsonFields& fields, TrainingSummary& training) {
  fields.always("lockstep_version", training.version);
  fields.always("iteration", training.iteration);
  fields.always("iterations", training.iterations);
  fields.always("finished", training.is_finished);
  fields.always("fingerprint", training.fingerprint);
  fields.always("kernels", training.kernels);
  fields.always("chosen_iteration", training.chosen_iteration);
  fields.if_set("folds", training.folds);
  fields.if_set("trials", training.trials);
  fields.if_set("seeds", training.seeds);
  fields.if_set("refit", training.refit);
  fields.if_set("diverged", training.diverged);
}

static void bind_fields(JsonFields& fields, Leak& leak) {
  leak.correlation = leak.rounded_correlation();
  fields.always("feature", leak.feature);
  fields.always("horizon", leak.horizon);
  fields.always("correlation", leak.correlation);
  fields.always("evidence", leak.evidence);
  fields.always("trusted", leak.is_trusted);
}

static void bind_fields(JsonFields& fields, Doubt& doubt) {
  fields.always("name", doubt.name);
  fields.always("figure", doubt.figure);
  fields.always("sentence", doubt.sentence);
}

static void bind_fields(JsonFields& fields, Luck& luck) {
  fields.always("surrogates", luck.surrogates);
  fields.always("as_good", luck.as_good);
  fields.always("p_value", luck.p_value);
  fields.always("sharpes", luck.sharpes);
  fields.always("fingerprint", luck.fingerprint);
}

static void bind_fields(JsonFields& fields, Verdict& verdict) {
  std::string against = verdict.against == Benchmark::kCash ? "cash" : "buy_and_hold";
  fields.always("skill", verdict.skill);
  fields.always("beats_luck", verdict.beats_luck);
  fields.always("beats_holding", verdict.beats_holding);
  fields.always("against", against);
  fields.always("sentence", verdict.sentence);
  verdict.against = against == "cash" ? Benchmark::kCash : Benchmark::kHolding;
}

static void bind_fields(JsonFields& fields, Evaluation::Seed& seed) {
  fields.always("seed", seed.seed);
  fields.always("test", seed.test);
}

static void bind_fields(JsonFields& fields, Evaluation& all) {
  fields.if_set("buy_and_hold", all.result.buy_and_hold);
  for (const auto& [scenario, key] : kScenarioKeys) fields.if_set(key, all.scenarios.at(scenario));
  fields.if_set("attribution", all.attribution);
  fields.if_set("unseen", all.unseen);
  fields.if_set("trained_on", all.trained_on);
  fields.always("leaks", all.leaks.leaks);
  fields.always("trusted_features", all.leaks.trusted);
  fields.if_set("verdict", all.verdict);
  if (all.verdict) fields.always("doubts", all.doubts);
  fields.if_set("luck", all.luck);
  fields.if_set("by_seed", all.by_seed);
}

static void bind_fields(JsonFields& fields, SettingsInEffect& settings) {
  fields.always("values", settings.values);
  fields.always("idle", settings.idle);
  fields.always("contents", settings.contents);
}

static void bind_fields(JsonFields& fields, Summary& summary) {
  fields.always("algo", summary.algo);
  if (summary.training) bind_fields(fields, *summary.training);
  bind_fields(fields, summary.market);
  if (summary.training) fields.always("validation", summary.validation);
  fields.always("test", summary.evaluation.result.test);
  if (!summary.is_scored) return;
  fields.always("closes_only", summary.closes_only);
  bind_fields(fields, summary.evaluation);
  fields.if_set("chosen_by", summary.chosen_by);
  fields.if_set("by_fold", summary.by_fold);
  bind_fields(fields, summary.models);
  fields.if_set("settings", summary.settings);
  fields.if_set("in_effect", summary.in_effect);
}

MarketSummary MarketSummary::of(const MarketSettings& market, const Dataset* data) {
  Metrics costs{{"fee", market.fee},
                {"maker_fee", market.fee_of_maker()},
                {"spread", market.spread},
                {"impact", market.impact},
                {"borrow_rate", market.borrow_rate},
                {"stop_slippage", market.stop_slippage},
                {"delisting_loss", market.delisting_loss},
                {"symbols_with_own_costs", market.tables->costs.size()},
                {"sell_fee", market.sell_fee},
                {"margin_rate", market.margin_rate}};
  if (market.price_limit) costs.emplace_back("price_limit", *market.price_limit);
  if (market.capital)
    add_metrics(costs,
                {{"capital", *market.capital}, {"max_participation", market.max_participation}});
  return {costs,
          market.portfolio,
          market.benchmark,
          data != nullptr ? kFillNames.at(static_cast<int>(market.fill_in(*data))) : market.fill,
          fixed_cash_rate(market.cash_rate) || market.cash_rate.empty() ? market.cash_rate : "file",
          market.margined,
          market.no_same_day_sale};
}

Json Summary::json() const {
  JsonFields fields;
  Json& json = fields.written();
  if (training) json["format_version"] = kRunVersion;
  Summary bound = *this;
  bind_fields(fields, bound);
  if (const Period& period = evaluation.period; !period.empty())
    json["test"].update({{"first_time", period.first_time}, {"last_time", period.last_time}});
  if (evaluation.verdict) {
    Json& names = json["verdict"]["doubts"] = Json::array();
    for (const Doubt& doubt : evaluation.doubts) names.push_back(doubt.name);
    write_breakdowns(evaluation, market.portfolio && market.portfolio->kind().sets_weights(), json);
  }
  for (const auto& [name, spread] : evaluation.seed_spread()) {
    if (training) json["seed_spread"][name] = to_json(spread);
  }
  for (const auto& [column, name, value, error] : permutation_importance)
    json["permutation_importance"].push_back(
        {{"column", column}, {"name", name}, {"importance", value}, {"standard_error", error}});
  if (job) json["job"] = job_json(*job);
  return json;
}

Summary Summary::from(const Json& json) {
  Summary summary{.is_scored = has(json, "closes_only")};
  if (has(json, "fingerprint")) summary.training.emplace();
  JsonFields fields(&json);
  bind_fields(fields, summary);
  fields.always("test", summary.evaluation.period);
  // Before format 3, a summary has no "fill", and closes alone filled so.
  if (summary.closes_only && summary.market.fill.empty()) summary.market.fill = "deciding-close";
  return summary;
}

}  // namespace lockstep
