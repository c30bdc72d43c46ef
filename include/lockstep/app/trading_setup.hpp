// What `backtest` and `predict` both begin with: a market's settings and files, and a user's
// signals.
#pragma once

#include <string>
#include "lockstep/config/settings.hpp"
#include "lockstep/features/leaks.hpp"
#include "lockstep/import/signal_files.hpp"
#include "lockstep/import/symbol_files.hpp"

namespace lockstep {

/// Assigns what is given to the settings of `backtest` or `predict`, whose market is a run's. A
/// file that is named again is read again.
void assign_over_run(const SettingTable& table, MarketSettings& market,
                     const TrainSettings& trained, const SettingValues& given);

/// Reads the files that the market's settings name and its tables lack, and refuses limits that
/// cannot be met.
void read_market_files(MarketSettings& market, const Dataset& data, const FormatSettings& formats);

/// A file of signals, or else an expression, in place of a run.
struct SignalSource {
  std::string file;
  std::string expression;
  std::string trust;  ///< The value of --trust-features.
  std::optional<double> smoothing;
  SignalFileSettings matching;

  [[nodiscard]] std::string name() const { return file.empty() ? "--signal" : file; }
  /// Opens the data set that the signals are for.
  [[nodiscard]] static Dataset open_data(const std::string& path, const BarFiles& bars,
                                         const FormatSettings& formats);
  /// Reads or works out the signals, and warns of those that give no order, or an unlikely one. An
  /// expression's leaks go to `leaks`.
  [[nodiscard]] SignalFile read(const Dataset& data, const MarketSettings& market,
                                const FormatSettings& formats, LeakCheck& leaks) const;
  /// Applies --smoothing to signals that are by row of the data set.
  void smooth(std::span<double> signals, const Dataset& data) const;
};

/// A fold's models, with any --smoothing that is given in place of their own.
std::vector<Snapshot> with_smoothing(std::vector<Snapshot> members, const TrainSettings& trained,
                                     std::optional<double> smoothing);

/// Repeats a run's doubt `leak`, of look-ahead bias, if it has one, as a warning.
void warn_of_leak(const std::string& sentence);

}  // namespace lockstep
