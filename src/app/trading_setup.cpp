#include "lockstep/app/trading_setup.hpp"

#include <fmt/format.h>
#include <map>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/features/rescaling.hpp"
#include "lockstep/import/import.hpp"
#include "lockstep/market/tape.hpp"
#include "lockstep/portfolio/limits.hpp"

namespace lockstep {
namespace {

/// A weight past this is more likely a percentage, or a score.
constexpr double kLargestWeight = 100;
constexpr double kUsualLeverage = 5;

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

/// Of signals that give no order, or an unlikely one.
std::vector<std::string> warnings_on(const SignalFile& file, const std::string& source,
                                     const MarketSettings& market, const Dataset& data) {
  const bool are_sizes = market.portfolio.kind().takes_sizes();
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
    warnings.push_back(fmt::format("{}: {} of its signals {}", source, count, warning));
  return warnings;
}

SignalFile work_out(const SignalSource& source, const Dataset& data, Clock clock, double most,
                    LeakCheck& leaks) {
  const int threads = available_threads();
  const DataExpression expression(data, {"--signal", source.expression}, Program::Future::kRefused);
  expression.check_clock(clock);
  const bool sees_level = expression.sees_price_level(threads);
  if (sees_level && source.trust != "signal")
    throw InputError(
        fmt::format("--signal changes with the level of adjusted prices, which holds later splits "
                    "and dividends; {}",
                    kLevelRemedy));
  SignalFile file{expression.values<double>(threads)};
  for (const auto& [name, rows] : data.symbols()) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      if (!(std::abs(file.signals[row]) > most)) continue;
      throw InputError(fmt::format(
          "--signal is {:.6g} for {} at {}, which is past {}; under --portfolio separate it is the "
          "target exposure, as Sign(x) or Greater(Less(x, 1), -1) gives, under weights a share of "
          "equity, and with --signals-are returns a fraction, but top, long-short and optimise "
          "take any score",
          file.signals[row], quote(name), format_time(data.times({row, row + 1})[0]), most));
    }
  }
  if (std::ranges::all_of(file.signals, [](double signal) { return std::isnan(signal); }))
    throw InputError(
        "--signal: no bar has a value, or as many bars before it as the expression reads");
  leaks = leaks_in_signal(expression, file.signals, source.trust, data, threads);
  if (sees_level && !expression.reads_outside()) leaks.trusted.push_back(source.trust);
  return file;
}

}  // namespace

void assign_over_run(const SettingTable& table, MarketSettings& market,
                     const TrainSettings& trained, const SettingValues& given) {
  market = trained.market;
  assign_all(table, given);
  check_portfolio_suits(trained.algorithm(), market.portfolio);
  if (trained.market.portfolio.kind().sets_weights() && !market.portfolio.kind().sets_weights())
    throw InputError(
        "--portfolio separate needs a threshold that validation chose, and this run was trained "
        "for one account, which has none");
  SymbolTables tables = *trained.market.tables;
  if (given.contains("costs")) tables.costs.clear();
  if (given.contains("groups")) tables.groups.clear();
  if (given.contains("cash-rate")) tables.cash_rates.clear();
  if (given.contains("bounds")) tables.bounds.clear();
  if (given.contains("benchmark-weights")) tables.benchmark_weights.clear();
  market.portfolio.optimiser.signals_are = OptimiserSettings().signals_are;
  market.tables = std::make_shared<SymbolTables>(std::move(tables));
}

void read_market_files(MarketSettings& market, const Dataset& data, const FormatSettings& formats) {
  Warnings warnings;
  market.tables =
      std::make_shared<SymbolTables>(add_symbol_files(*market.tables,
                                                      {market.costs,
                                                       market.cash_rate,
                                                       {market.portfolio.groups},
                                                       market.portfolio.optimiser.bounds,
                                                       market.portfolio.benchmark_weights},
                                                      data, formats, warnings));
  warn(warnings);
  check_limits(market, data);
}

Dataset SignalSource::open_data(const std::string& path, const BarFiles& bars,
                                const FormatSettings& formats) {
  if (!bars.paths.empty())
    throw InputError(
        "--bars needs a run, whose recipe makes their features; import them, and give --data");
  if (path.empty()) throw InputError("--data is required");
  Dataset data = open_dataset(path, Missing::kAllowed, bars.reading, formats);
  if (!data.has_time())
    throw InputError(data.name() +
                     ": signals are matched to bars by their times, and there is no /time");
  return data;
}

SignalFile SignalSource::read(const Dataset& data, const MarketSettings& market,
                              const FormatSettings& formats, LeakCheck& leaks) const {
  const PortfolioKind& kind = market.portfolio.kind();
  const double most =
      kind.signals == SignalUse::kWeight ? kLargestWeight
      : kind.takes_sizes() || (kind.optimises() && market.portfolio.optimiser.takes_returns())
          ? 1
          : HUGE_VAL;
  Warnings warnings;
  SignalFile signals =
      expression.empty()
          ? read_signals(file, data, {formats, matching, most, kind.signals == SignalUse::kWeight},
                         warnings)
          : work_out(*this, data, kind.clock, most, leaks);
  smooth(signals.signals, data);
  if (const std::vector<int> columns = neutral_columns(market.portfolio, data); !columns.empty()) {
    const LeakCheck own = check_for_leaks(data.with_features(columns),
                                          std::array{std::string(), trust}, available_threads());
    leaks.leaks.insert(leaks.leaks.end(), own.leaks.begin(), own.leaks.end());
  }
  if (signals.has_leak) {
    leaks.leaks.push_back(
        {.feature = "signal",
         .evidence = "its file's column leak says so of a feature of the run that made it",
         .is_trusted = trust == "signal"});
    if (trust == "signal") leaks.trusted.push_back(trust);
  }
  warn(warnings);
  warn(warnings_on(signals, name(), market, data));
  return signals;
}

void SignalSource::smooth(std::span<double> signals, const Dataset& data) const {
  if (!smoothing) return;
  for (const auto& [name, rows] : data.symbols())
    smooth_signals(signals.subspan(rows.begin, rows.size()), *smoothing);
}

std::vector<Snapshot> with_smoothing(std::vector<Snapshot> members, const TrainSettings& trained,
                                     std::optional<double> smoothing) {
  if (!smoothing || !trained.algorithm().gives_predictions() || !trained.trades()) return members;
  for (Snapshot& member : members) {
    SignalRule rule = SignalRule::of(member);
    rule.smoothing = *smoothing;
    rule.add_to(member);
  }
  return members;
}

void warn_of_leak(const std::string& sentence) {
  if (!sentence.empty())
    warn(std::array{"the run has the doubt leak, so its model cannot be trusted. " + sentence});
}

}  // namespace lockstep
