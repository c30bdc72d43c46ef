#include <fmt/format.h>
#include <set>

#include "lockstep/app/backtest.hpp"
#include "lockstep/app/commands.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

/// As the fold traded, but for what is given.
BacktestSettings settings_over(const TrainSettings& trained, const SettingValues& given) {
  BacktestSettings settings{.bars_per_year = trained.split.bars_per_year, .market = trained.market};
  assign_all(setting_table(settings), given);
  check_portfolio_suits(trained.algorithm(), settings.market.portfolio);
  if (trained.market.portfolio.kind().sets_weights() &&
      !settings.market.portfolio.kind().sets_weights())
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
  const Clock clock = settings.market.portfolio.kind().clock;
  std::vector<Window> windows;
  if (settings.window == "test") {
    if (!settings.from.empty() || !settings.to.empty())
      throw InputError("--window test leaves no room for --from and --to");
    SplitSettings split = split_settings(trained, data);
    split.bars_per_year = settings.bars_per_year;
    std::ranges::transform(split_dataset(World(), data, split, {.clock = clock}),
                           std::back_inserter(windows), &Split::test);
  } else {
    windows.push_back(window_of(data, Backtest::period_of(settings, data), settings.bars_per_year,
                                data.warmup(), clock));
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

std::vector<Decisions> decide_all(const MarketData& market_data, std::span<const Snapshot> models,
                                  int threads) {
  std::vector<Decisions> members(models.size());
  const bool by_model = models.size() > market_data.parts.size();
  parallel_items(by_model ? threads : 1, std::ssize(models), [&](std::int64_t i) {
    members[i] = decide(market_data, models[i], by_model ? 1 : threads);
  });
  return members;
}

}  // namespace

std::string backtest_run(const RunFolder& run, const SettingValues& given) {
  const StoredModel model = run.model();
  TrainSettings newest = model.settings_in(model.folds.back());
  if (!newest.trades())
    throw InputError(run.root().string() +
                     ": this model learnt a plain table, and does not trade; `predict` applies it");
  BacktestSettings settings = settings_over(newest, given);
  Backtest::check_output(settings);
  Dataset data = model.open(settings.data, settings.bars, settings.formats);
  const int threads = available_threads();
  LeakCheck leaks = leaks_in(data, model, settings, threads);
  Backtest::prepare(settings, data, threads);
  const Algorithm& algorithm = newest.algorithm();
  warn(unused_in_backtest(settings, given, algorithm.output, data));
  Backtest backtest(settings.output, data,
                    {newest.learn.seed, settings.market.portfolio.kind().sets_weights(),
                     algorithm.gives_predictions(), true},
                    std::move(leaks), threads);
  const std::size_t last = model.folds.size() - 1;
  for (std::size_t i = 0; const Window& window : windows_to_trade(data, settings, newest)) {
    // Each test has its own fold's models, and any other window the newest.
    const StoredModel::Fold& fold =
        model.folds[settings.window == "test" ? std::min(i++, last) : last];
    const TrainSettings trained = model.settings_in(fold);
    TradingSettings variant{settings_over(trained, given).market, trained.learn.label,
                            trained.signal};
    std::tie(variant.market.tables, variant.market.bars_per_year) =
        std::tie(settings.market.tables, settings.bars_per_year);
    if (settings.horizon > 0) variant.label.horizon = settings.horizon;
    const Dataset own = model.select(data, fold);
    check_clock(own, variant.market.portfolio.kind().clock);
    const MarketData market_data(own, window, variant.market);
    backtest.add({market_data, decide_all(market_data, fold.members, threads),
                  variant.label.horizon, model.seen_in(data, fold)});
  }
  std::tie(newest.market, newest.data) = std::tie(settings.market, data.name());
  return backtest.finish(stored_values(newest), settings.json);
}

}  // namespace lockstep
