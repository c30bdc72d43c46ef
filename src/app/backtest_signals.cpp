#include <fmt/format.h>
#include <map>

#include "lockstep/app/backtest.hpp"
#include "lockstep/app/commands.hpp"
#include "lockstep/app/summarise.hpp"
#include "lockstep/app/trading_setup.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/market/surrogate.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {
namespace {

/// The signals that make one window.
struct SignalFold {
  int number = 0;  ///< As the file's rows have it.
  /// From the first signal's time to the last's.
  Range times{kAllTimes.end, kAllTimes.begin};
  std::vector<std::int64_t> first_rows = {};  ///< By symbol.
};

SignalSource source_of(const BacktestSettings& settings) {
  return {settings.signals, settings.signal, settings.trust_features, settings.smoothing,
          settings.signal_file};
}

/// Those with signals in the period, in the order of time.
std::vector<SignalFold> find_folds(const SignalFile& file, const Dataset& data, Range period) {
  std::map<int, SignalFold> found;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const Range rows = data.symbols()[symbol].rows;
    const SharedArray<std::int64_t> times = data.aligned_times({symbol, rows});
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t time = times[row - rows.begin];
      if (std::isnan(file.signals[row]) || !period.contains(time)) continue;
      const int number = file.folds.empty() ? 0 : file.folds[row];
      SignalFold& fold = found.try_emplace(number, SignalFold{number}).first->second;
      fold.first_rows.resize(data.symbols().size(), kMaxRows);
      fold.first_rows[symbol] = std::min(fold.first_rows[symbol], row);
      fold.times = {std::min(fold.times.begin, time), std::max(fold.times.end, time)};
    }
  }
  std::vector<SignalFold> folds;
  for (auto& [number, fold] : found) folds.push_back(std::move(fold));
  std::ranges::sort(folds, {}, [](const SignalFold& fold) { return fold.times.end; });
  return folds;
}

/// Without folds it runs to the end of the period. A fold ends with the time after its last signal,
/// and a symbol joins it with its first, as in the run that made it.
Window window_for(const SignalFold& fold, bool has_folds, const BacktestSettings& settings,
                  const Dataset& data) {
  Range period{fold.times.begin, Backtest::period_of(settings, data).end};
  if (has_folds) {
    const SharedArray<std::int64_t> times = distinct_times(data);
    if (const auto next = std::ranges::upper_bound(times, fold.times.end); next != times.end())
      period.end = std::min(period.end, *next + 1);
  }
  const Clock clock = settings.market.portfolio.kind().clock;
  Window window = window_of(data, period, settings.bars_per_year, 0, clock);
  set_benchmark_apart(window, data, settings.market.benchmark, true);
  for (std::size_t symbol = 0; symbol < window.rows.size() && has_folds; ++symbol) {
    Range& rows = window.rows[symbol];
    rows.begin = std::max(rows.begin, fold.first_rows[symbol]);
    if (rows.size() < (clock == Clock::kShared ? 1 : 2)) rows = {};
  }
  if (std::ranges::max(window.rows, {}, &Range::size).size() > 1) return window;
  throw InputError(fmt::format("{}: there is no bar after {} to trade in",
                               source_of(settings).name(), format_time(fold.times.begin)));
}

Decisions decisions_in(const MarketData& market_data, const SignalFile& file, int fold) {
  std::vector<double> signals;
  signals.reserve(market_data.starts.back());
  for (const SymbolRows& part : market_data.parts) {
    for (std::int64_t row = part.rows.begin; row < part.rows.end; ++row)
      signals.push_back(file.folds.empty() || file.folds[row] == fold ? file.signals[row] : NAN);
  }
  return {{}, std::move(signals), SignalRule::as_exposure()};
}

/// The windows in which some signals are traded.
struct SignalPlan {
  std::vector<int> folds;  ///< As the file numbers them.
  std::vector<Window> windows;
  Window whole;
  std::optional<Range> seen;
};

SignalPlan plan_for(const SignalFile& file, const BacktestSettings& settings, const Dataset& data) {
  SignalPlan plan;
  for (const SignalFold& fold : find_folds(file, data, Backtest::period_of(settings, data))) {
    const Window window = window_for(fold, !file.folds.empty(), settings, data);
    if (!plan.windows.empty() && fold.times.begin + 1 < plan.whole.period.end)
      throw InputError(
          fmt::format("{}: two of its folds overlap at {}, and one account cannot trade both",
                      settings.signals, format_time(fold.times.begin)));
    plan.folds.push_back(fold.number);
    plan.whole.extend(plan.windows.emplace_back(window));
  }
  if (plan.folds.empty())
    throw InputError(source_of(settings).name() + ": it has no signals between --from and --to");
  // A symbol may be held in later folds that have no signal for it.
  const Window all = window_of(data, plan.whole.period, settings.bars_per_year, 0, Clock::kShared);
  for (std::size_t symbol = 0; symbol < all.rows.size(); ++symbol) {
    if (Range& rows = plan.whole.rows[symbol]; !rows.empty()) rows.end = all.rows[symbol].end;
  }
  if (!file.trained) return plan;
  // The result of the last signal that was trained on comes with the next bar.
  const SharedArray<std::int64_t> times = distinct_times(data);
  const auto next = std::ranges::lower_bound(times, file.trained->end);
  plan.seen = {file.trained->begin, next != times.end() ? *next + 1 : file.trained->end};
  return plan;
}

/// The Sharpe ratio of the same signals on one surrogate. An expression is worked out again.
double surrogate_sharpe(int surrogate, const SignalFile& real, const SignalPlan& plan,
                        const BacktestSettings& settings, const Dataset& data, int threads) {
  Dataset mirrored =
      mirror_prices(data, 1, surrogate, settings.market.portfolio.kind().clock, threads);
  SignalFile own;
  const bool has_neutral_features = !neutral_columns(settings.market.portfolio, data).empty();
  if (has_neutral_features) remake_features(mirrored, "", threads);
  if (!settings.signal.empty()) {
    const DataExpression expression(mirrored, {"--signal", settings.signal},
                                    Program::Future::kRefused);
    if (!expression.stored_features().empty() && !has_neutral_features)
      remake_features(mirrored, "", threads);
    own.signals = expression.values<double>(threads);
    source_of(settings).smooth(own.signals, data);
  }
  Ledger ledger;
  for (std::size_t i = 0; i < plan.folds.size(); ++i) {
    const MarketData market_data(mirrored, plan.windows[i], settings.market);
    const Decisions decisions =
        decisions_in(market_data, settings.signal.empty() ? real : own, plan.folds[i]);
    ledger.add_fold({.market_data = market_data,
                     .whole = plan.whole,
                     .members = {&decisions, 1},
                     .seen = plan.seen,
                     .is_brief = true},
                    nullptr, threads);
  }
  return ledger.whole.own.result(ledger.bars_per_year()).sharpe;
}

SettingValues values_of(BacktestSettings settings) {
  SettingValues values{{"algo", "signals"}};
  for (const SettingGroup& group : setting_table(settings)) {
    for (const Setting& setting : group.settings) values[setting.name] = setting.text();
  }
  return values;
}

}  // namespace

std::string backtest_signals(const SettingValues& given) {
  BacktestSettings settings;
  assign_all(setting_table(settings), given);
  Backtest::check_output(settings);
  Dataset data = SignalSource::open_data(settings.data, settings.bars, settings.formats);
  const int threads = available_threads();
  Backtest::prepare(settings, data, threads);
  warn(unused_in_backtest(settings, given, Output::kPredictions, data));
  const MarketSettings& market = settings.market;
  LeakCheck leaks;
  SignalFile file = source_of(settings).read(data, market, settings.formats, leaks);
  const SignalPlan plan = plan_for(file, settings, data);
  const int horizon =
      settings.horizon > 0
          ? settings.horizon
          : default_horizon(market.portfolio, PanelSize::of(data, settings.bars_per_year));
  SettingsInEffect in_effect = settings_in_effect(market, nullptr, horizon, data);
  in_effect.contents["signals"] =
      settings.signals.empty()
          ? ""
          : contents_text(hash_bytes(std::as_bytes(std::span(file.signals)),
                                     hash_bytes(std::as_bytes(std::span(file.folds)), 0)));
  std::vector<double> sharpes;
  for (int surrogate = 1; surrogate <= settings.surrogates; ++surrogate)
    sharpes.push_back(surrogate_sharpe(surrogate, file, plan, settings, data, threads));
  Backtest backtest(settings.output, data, {.marks_seen = plan.seen.has_value()}, std::move(leaks),
                    threads);
  for (std::size_t i = 0; i < plan.folds.size(); ++i) {
    const MarketData market_data(data, plan.windows[i], market);
    const Decisions decisions = decisions_in(market_data, file, plan.folds[i]);
    if (i + 1 == plan.folds.size()) file = {};
    backtest.add({market_data, plan.whole, {&decisions, 1}, horizon, plan.seen});
  }
  return backtest.finish(values_of(settings), std::move(in_effect), std::move(sharpes),
                         settings.json);
}

}  // namespace lockstep
