#include <fmt/format.h>
#include <set>

#include "lockstep/app/backtest.hpp"
#include "lockstep/app/commands.hpp"
#include "lockstep/app/summarise.hpp"
#include "lockstep/app/trading_setup.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

/// As the fold traded, but for what is given.
BacktestSettings settings_over(const TrainSettings& trained, const SettingValues& given) {
  BacktestSettings settings{.bars_per_year = trained.split.bars_per_year};
  assign_over_run(setting_table(settings), settings.market, trained, given);
  return settings;
}

/// Some bars, and the fold whose models trade them.
struct FoldWindow {
  const StoredModel::Fold* fold;
  Window window;
};

bool has_bars_to_trade(const Window& window) {
  return std::ranges::max(window.rows, {}, &Range::size).size() > 1;
}

/// Where each fold's test begins in this data set, and last kAllTimes.end. It follows the bars that
/// the fold has seen, and the purge.
std::vector<std::int64_t> test_starts(const Dataset& data, const StoredModel& model,
                                      const SplitSettings& split) {
  const std::int64_t purged = std::int64_t{split.purge} * (split.validation_fraction > 0 ? 1 : 2);
  const SharedArray<std::int64_t> times =
      data.has_time() ? distinct_times(data) : SharedArray<std::int64_t>();
  std::vector<std::int64_t> starts;
  for (const StoredModel::Fold& fold : model.folds) {
    const std::int64_t seen = std::ranges::lower_bound(times, fold.seen.end) - times.begin();
    if (!data.has_time()) {
      starts.push_back(fold.seen.end + purged);
    } else if (seen == 0) {
      starts.push_back(std::max(fold.seen.end, fold.first_decision + 1));
    } else {
      starts.push_back(seen + purged < std::ssize(times) ? times[seen + purged] : kAllTimes.end);
    }
  }
  starts.push_back(kAllTimes.end);
  return starts;
}

/// Each fold's models trade the bars of their own test, and the last fold's all later ones too.
std::vector<FoldWindow> walk_forward(const Dataset& data, const StoredModel& model,
                                     const BacktestSettings& settings, const SplitSettings& split) {
  const Range asked = Backtest::period_of(settings, data);
  const std::vector<std::int64_t> starts = test_starts(data, model, split);
  std::vector<FoldWindow> windows;
  for (std::size_t i = 0; i < model.folds.size(); ++i) {
    const Range period{std::max(starts[i], asked.begin), std::min(starts[i + 1], asked.end)};
    if (period.begin >= period.end) continue;
    Window window = window_of(data, period, settings.bars_per_year, data.warmup(),
                              settings.market.portfolio.kind().clock, asked.begin < starts[i]);
    if (has_bars_to_trade(window)) windows.push_back({&model.folds[i], std::move(window)});
  }
  return windows;
}

std::vector<FoldWindow> windows_to_trade(const Dataset& data, const StoredModel& model,
                                         const BacktestSettings& settings,
                                         const TrainSettings& trained) {
  const Clock clock = settings.market.portfolio.kind().clock;
  std::vector<FoldWindow> windows;
  if (settings.window == "test") {
    if (!settings.from.empty() || !settings.to.empty())
      throw InputError("--window test leaves no room for --from and --to");
    SplitSettings split = split_settings(trained, data);
    split.bars_per_year = settings.bars_per_year;
    for (const Split& own : split_dataset(World(), data, split, {.clock = clock}))
      windows.push_back({&model.folds[std::min(windows.size(), model.folds.size() - 1)], own.test});
  } else if (trained.split.walks_forward() && data.has_time() == model.has_time) {
    windows = walk_forward(data, model, settings, trained.split);
  }
  if (windows.empty())
    windows.push_back(
        {&model.folds.back(), window_of(data, Backtest::period_of(settings, data),
                                        settings.bars_per_year, data.warmup(), clock)});
  for (FoldWindow& one : windows)
    set_benchmark_apart(one.window, data, settings.market.benchmark, true);
  if (has_bars_to_trade(windows[0].window)) return windows;
  throw InputError(
      fmt::format("{}: too few bars: after a warm-up of {} a symbol, that window has none to trade",
                  data.name(), data.warmup()));
}

LeakCheck leaks_in(const Dataset& data, const StoredModel& model, const BacktestSettings& settings,
                   int threads) {
  const std::vector<int> neutral = neutral_columns(settings.market.portfolio, data);
  std::set<int> columns(neutral.begin(), neutral.end());
  for (const StoredModel::Fold& fold : model.folds) {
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
  if (settings.surrogates > 0)
    throw InputError(
        "--surrogates of a run must train it again on each, as `train --resume --surrogates N` "
        "does; here they are for --signals and --signal");
  Backtest::check_output(settings);
  Dataset data = model.open(settings.data, settings.bars, settings.formats);
  warn(model.differences_from(data));
  const int threads = available_threads();
  LeakCheck leaks = leaks_in(data, model, settings, threads);
  Backtest::prepare(settings, data, threads);
  const Algorithm& algorithm = newest.algorithm();
  warn(unused_in_backtest(settings, given, algorithm.output, data));
  Backtest backtest(settings.output, data,
                    {.first_seed = newest.learn.seed,
                     .has_predictions = algorithm.gives_predictions(),
                     .marks_seen = true},
                    std::move(leaks), threads);
  const std::vector<FoldWindow> windows = windows_to_trade(data, model, settings, newest);
  Window whole;
  for (const FoldWindow& one : windows) whole.extend(one.window);
  for (const auto& [fold, window] : windows) {
    const TrainSettings trained = model.settings_in(*fold);
    TradingSettings variant{settings_over(trained, given).market, trained.learn.label,
                            trained.signal};
    std::tie(variant.market.tables, variant.market.bars_per_year) =
        std::tie(settings.market.tables, settings.bars_per_year);
    if (settings.horizon > 0) variant.label.horizon = settings.horizon;
    const Dataset own = model.select(data, *fold);
    check_clock(own, variant.market.portfolio.kind().clock);
    const MarketData market_data(own, window, variant.market);
    const std::vector<Snapshot> models = with_smoothing(fold->members, trained, settings.smoothing);
    backtest.add({market_data, whole, decide_all(market_data, models, threads),
                  variant.label.horizon, model.seen_in(data, *fold), false, models});
  }
  if (settings.smoothing) newest.signal.smoothing = settings.smoothing;
  std::tie(newest.market, newest.data) = std::tie(settings.market, data.name());
  const int horizon = settings.horizon > 0 ? settings.horizon : newest.learn.label.horizon;
  return backtest.finish(
      stored_values(newest),
      settings_in_effect(newest.market, &newest, algorithm.gives_predictions() ? horizon : 0, data),
      {}, settings.json);
}

}  // namespace lockstep
