#include <fmt/format.h>
#include <map>

#include "lockstep/app/backtest.hpp"
#include "lockstep/app/commands.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {
namespace {

/// A weight past this is more likely a percentage, or a score.
constexpr double kLargestWeight = 100;
constexpr double kUsualLeverage = 5;

/// The signals that make one window.
struct SignalFold {
  int number = 0;  ///< As the file's rows have it.
  /// From the first signal's time to the last's.
  Range times{kAllTimes.end, kAllTimes.begin};
  std::vector<std::int64_t> first_rows = {};  ///< By symbol.
};

std::string source_of(const BacktestSettings& settings) {
  return settings.signals.empty() ? "--signal" : settings.signals;
}

/// Where it reads outside columns, the signal is tested too, and goes by the name "signal".
LeakCheck leaks_in_signal(const DataExpression& expression, std::span<const double> values,
                          const std::string& trust, const Dataset& data, int threads) {
  const bool trusts_all = trust == "signal";
  LeakCheck check;
  if (const std::vector<int> used = expression.stored_features(); !used.empty())
    check = check_for_leaks(data.with_features(used),
                            std::array{trusts_all ? std::string("all") : trust}, threads);
  if (!expression.reads_outside()) return check;
  if (trusts_all) check.trusted.push_back(trust);
  for (const Leak& leak : find_leak(data, "signal", values, threads))
    check.leaks.emplace_back(leak).is_trusted = trusts_all;
  return check;
}

SignalFile signals_of(const BacktestSettings& settings, const Dataset& data, LeakCheck& leaks,
                      int threads) {
  const PortfolioKind& kind = settings.market.portfolio.kind();
  const double most = kind.signals == SignalUse::kWeight ? kLargestWeight
                      : kind.signals == SignalUse::kRank ? HUGE_VAL
                                                         : 1;
  if (settings.signal.empty()) {
    Warnings warnings;
    SignalFile file = read_signals(settings.signals, data, settings.formats, most, warnings);
    warn(warnings);
    return file;
  }
  const DataExpression expression(data, {"--signal", settings.signal}, Program::Future::kRefused);
  expression.check_clock(kind.clock);
  SignalFile file{expression.values<double>(threads)};
  for (const auto& [name, rows] : data.symbols()) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      if (!(std::abs(file.signals[row]) > most)) continue;
      throw InputError(fmt::format(
          "--signal is {:.6g} for {} at {}, which is past {}; under --portfolio separate it is the "
          "target exposure, as Sign(x) "
          "or Greater(Less(x, 1), -1) gives, and under weights a share of equity, but top and "
          "long-short rank any",
          file.signals[row], quote(name), format_time(data.times({row, row + 1})[0]), most));
    }
  }
  if (std::ranges::all_of(file.signals, [](double signal) { return std::isnan(signal); }))
    throw InputError(
        "--signal: no bar has a value, or as many bars before it as the expression reads");
  leaks = leaks_in_signal(expression, file.signals, settings.trust_features, data, threads);
  return file;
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
  throw InputError(fmt::format("{}: there is no bar after {} to trade in", source_of(settings),
                               format_time(fold.times.begin)));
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

/// Of signals that give no order, or an unlikely one.
std::vector<std::string> warnings_on(const SignalFile& file, const BacktestSettings& settings,
                                     const Dataset& data) {
  const MarketSettings& market = settings.market;
  const bool are_sizes = market.portfolio.kind().signals != SignalUse::kRank;
  std::map<std::string, std::int64_t> counts;
  for (const auto& [name, rows] : data.symbols()) {
    const SharedArray<std::byte> eligible = data.eligible(rows);
    const bool is_benchmark =
        !market.benchmark.empty() &&
        data.symbol_index().find(name) == data.symbol_index().find(market.benchmark);
    const bool can_short = flat_move(name, market).can_short || market.long_only;
    for (std::int64_t row = rows.begin; row < rows.end && are_sizes; ++row) {
      const double signal = file.signals[row];
      if (signal == 0 || std::isnan(signal)) continue;
      if (is_benchmark) ++counts["are of the --benchmark, which is not traded"];
      if (!eligible.empty() && eligible[row - rows.begin] == std::byte{0})
        ++counts["lie outside the universe, and count as 0"];
      if (signal < 0 && !can_short)
        ++counts["would be short of a symbol that is not shortable, and count as 0"];
      if (std::abs(signal) > kUsualLeverage)
        ++counts[fmt::format("are past {}; a weight of 1 is all the equity", kUsualLeverage)];
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [warning, count] : counts)
    warnings.push_back(
        fmt::format("{}: {} of its signals {}", source_of(settings), count, warning));
  return warnings;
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
  if (!settings.bars.paths.empty())
    throw InputError(
        "--bars needs a run, whose recipe makes their features; import them, and give --data");
  if (settings.data.empty()) throw InputError("--data is required");
  Backtest::check_output(settings);
  Dataset data(settings.data, Missing::kAllowed);
  if (!data.has_time())
    throw InputError(data.name() +
                     ": signals are matched to bars by their times, and there is no /time");
  const int threads = available_threads();
  Backtest::prepare(settings, data, threads);
  warn(unused_in_backtest(settings, given, Output::kPredictions, data));
  const PortfolioSettings& portfolio = settings.market.portfolio;
  LeakCheck leaks;
  SignalFile file = signals_of(settings, data, leaks, threads);
  warn(warnings_on(file, settings, data));
  const std::vector<SignalFold> folds = find_folds(file, data, Backtest::period_of(settings, data));
  if (folds.empty())
    throw InputError(source_of(settings) + ": it has no signals between --from and --to");
  std::vector<MarketData> markets;
  for (const SignalFold& fold : folds) {
    markets.emplace_back(data, window_for(fold, !file.folds.empty(), settings, data),
                         settings.market);
    if (markets.size() == 1) continue;
    if (const std::int64_t first = markets.back().result_times().front();
        first <= markets.end()[-2].result_times().back())
      throw InputError(
          fmt::format("{}: two of its folds overlap at {}, and one account cannot trade both",
                      settings.signals, format_time(first)));
  }
  Backtest backtest(settings.output, data, {.has_weights = portfolio.kind().sets_weights()},
                    std::move(leaks), threads);
  const int horizon = settings.horizon > 0
                          ? settings.horizon
                          : default_horizon(portfolio, PanelSize::of(data, settings.bars_per_year));
  for (std::size_t i = 0; i < folds.size(); ++i) {
    const Decisions decisions = decisions_in(markets[i], file, folds[i].number);
    if (i + 1 == folds.size()) file = {};
    backtest.add({markets[i], {&decisions, 1}, horizon});
  }
  return backtest.finish(values_of(settings), settings.json);
}

}  // namespace lockstep
