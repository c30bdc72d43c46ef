#include <fmt/format.h>

#include <set>

#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/report/backtest.hpp"
#include "lockstep/report/deploy.hpp"

namespace lockstep {
namespace {

/// As the fold traded, but for what is given.
BacktestSettings settings_over(const TrainSettings& trained, const SettingValues& given) {
  BacktestSettings settings{.bars_per_year = trained.split.bars_per_year, .market = trained.market};
  assign_all(setting_table(settings), given);
  check_portfolio_suits(trained.algo, settings.market.portfolio.kind);
  if (trained.market.portfolio.has_one_account() && !settings.market.portfolio.has_one_account())
    throw InputError(
        "--portfolio separate needs a threshold that validation chose, and this run was trained "
        "for one account, which has none");
  // A file that is named again is read again.
  SymbolTables tables = *trained.market.tables;
  if (given.contains("costs")) tables.costs.clear();
  if (given.contains("groups")) tables.groups.clear();
  settings.market.tables = std::make_shared<SymbolTables>(std::move(tables));
  return settings;
}

std::vector<Window> windows_to_trade(const Dataset& data, const BacktestSettings& settings,
                                     const TrainSettings& trained) {
  const bool has_one_account = settings.market.portfolio.has_one_account();
  std::vector<Window> windows;
  if (settings.window == "test") {
    if (!settings.from.empty() || !settings.to.empty())
      throw InputError("--window test leaves no room for --from and --to");
    SplitSettings split = split_settings(trained, data);
    split.bars_per_year = settings.bars_per_year;
    std::ranges::transform(
        split_dataset(World(), data, split, {.has_one_account = has_one_account}),
        std::back_inserter(windows), &Split::test);
  } else {
    windows.push_back(window_of(data, Backtest::period_of(settings, data), settings.bars_per_year,
                                data.warmup(), has_one_account));
  }
  for (Window& window : windows) set_benchmark_apart(window, data, settings.market.benchmark, true);
  if (std::ranges::max(windows[0].rows, {}, &Range::size).size() > 1) return windows;
  throw InputError(
      fmt::format("{}: too few bars: after a warm-up of {} a symbol, that window has none to trade",
                  data.name(), data.warmup()));
}

LeakCheck leaks_in(const Dataset& data, const StoredModel& model, const BacktestSettings& settings,
                   int threads) {
  std::set<int> columns;
  for (const StoredModel::Fold& fold :
       std::span(model.folds).last(settings.window == "test" ? model.folds.size() : 1)) {
    const Dataset own = model.select(data, fold);
    for (int i = 0; i < own.feature_count(); ++i) columns.insert(own.column_of(i));
  }
  return check_for_leaks(
      data.with_features({columns.begin(), columns.end()}),
      std::array{settings.trust_features, settings_of(model.settings).trust_features,
                 Recipe::from(model.recipe).trusted},
      threads);
}

std::vector<Decisions> decide_all(const Venue& venue, std::span<const Snapshot> models,
                                  int threads) {
  std::vector<Decisions> members(models.size());
  const bool by_model = models.size() > venue.parts.size();
  parallel_items(by_model ? threads : 1, std::ssize(models), [&](std::int64_t i) {
    members[i] = decide(venue, models[i], by_model ? 1 : threads);
  });
  return members;
}

}  // namespace

Json backtest_run(const RunFolder& run, const SettingValues& given) {
  const StoredModel model = run.model();
  TrainSettings newest = model.settings_in(model.folds.back());
  if (!newest.trades())
    throw InputError(
        run.root().string() +
        ": these trees learnt a plain table, and do not trade; `predict` applies them");
  BacktestSettings settings = settings_over(newest, given);
  Backtest::check_output(settings);
  Dataset data = model.open(settings.data, settings.bars, settings.formats);
  const int threads = available_threads();
  LeakCheck leaks = leaks_in(data, model, settings, threads);
  Backtest::prepare(settings, data, threads);
  const bool is_agent = find_algorithm(newest.algo).is_agent;
  warn(unused_in_backtest(settings, given, is_agent, data));
  Backtest backtest(
      settings.output, data,
      {newest.learn.seed, settings.market.portfolio.has_one_account(), !is_agent, true},
      std::move(leaks), threads);
  const std::size_t last = model.folds.size() - 1;
  for (std::size_t i = 0; const Window& window : windows_to_trade(data, settings, newest)) {
    // Each test has its own fold's models, and any other window the newest.
    const StoredModel::Fold& fold =
        model.folds[settings.window == "test" ? std::min(i++, last) : last];
    const TrainSettings trained = model.settings_in(fold);
    TradingSettings way{settings_over(trained, given).market, trained.learn.boosting};
    std::tie(way.market.tables, way.market.bars_per_year) =
        std::tie(settings.market.tables, settings.bars_per_year);
    if (settings.horizon > 0) way.boosting.horizon = settings.horizon;
    const Dataset own = model.select(data, fold);
    if (!way.market.portfolio.has_one_account()) check_separate_accounts(own);
    const Venue venue(own, window, way.market);
    backtest.add({venue, decide_all(venue, fold.members, threads), way.horizon(),
                  model.seen_in(data, fold)});
  }
  std::tie(newest.market, newest.data) = std::tie(settings.market, data.name());
  return backtest.finish(stored_values(newest));
}

}  // namespace lockstep
