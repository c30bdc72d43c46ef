#pragma once

#include <filesystem>
#include <memory>

#include "lockstep/config/settings.hpp"
#include "lockstep/eval/ledger.hpp"
#include "lockstep/features/leaks.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/store/summary.hpp"

namespace lockstep {

/// Trades some windows, one after another, and writes what -o asks for.
class Backtest {
 public:
  /// Refuses an output folder that it must not write in. Call it before any long work.
  static void check_output(const BacktestSettings& settings);
  /// The period from --from to --to.
  static Range period_of(const BacktestSettings& settings, const Dataset& data);
  /// Checks the market against the data, and reads its files and the prices that it needs.
  static void prepare(BacktestSettings& settings, Dataset& data, int threads);

  /// `contents` says what the ledger's files hold, and is completed from the market's settings.
  Backtest(std::filesystem::path output, const Dataset& data, LedgerFiles::Contents contents,
           LeakCheck leaks, int threads)
      : output_(std::move(output)),
        data_(data),
        contents_(contents),
        leaks_(std::move(leaks)),
        threads_(threads) {}

  void add(const FoldTest& test);
  /// Returns the summary, as text or as JSON. The report shows `settings`, which have "algo" and
  /// "data". `surrogates` are the surrogates' Sharpe ratios.
  std::string finish(const SettingValues& settings, SettingsInEffect in_effect,
                     std::vector<double> surrogates, bool as_json);

 private:
  void publish(const std::string& json, const std::string& page);

  std::filesystem::path output_;
  const Dataset& data_;
  LedgerFiles::Contents contents_;
  LeakCheck leaks_;
  int threads_;
  Ledger ledger_;
  std::unique_ptr<LedgerFiles> files_;

  std::optional<Range> first_seen_;
};

}  // namespace lockstep
