#pragma once

#include <string>

#include <functional>
#include "lockstep/cluster/doctor.hpp"
#include "lockstep/config/setting.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/eval/validation.hpp"
#include "lockstep/features/sets.hpp"
#include "lockstep/import/settings.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/early_stopping.hpp"
#include "lockstep/learn/settings.hpp"
#include "lockstep/market/settings.hpp"
#include "lockstep/market/synth.hpp"
#include "lockstep/portfolio/signal_rule.hpp"

namespace lockstep {

struct TrainSettings {
  std::string algo;
  std::string data;
  std::string out;
  int iterations = 100;
  int validate_every = 5;
  int checkpoint_every = 0;
  EarlyStoppingSettings early_stopping;
  int stop_after = 0;
  int seeds = 1;
  std::string sweep;
  std::string test_from;
  bool refit = false;
  int surrogates = 0;
  std::string trust_features;
  int at_once = 0;
  std::string distribute = "auto";
  int team_size = 0;
  bool prefetch = true;
  bool dry_run = false;
  bool resume = false;
  bool overwrite = false;
  std::string progress = "auto";
  BackendSettings backend;
  SplitSettings split;
  MarketSettings market;
  LearnSettings learn;
  SignalSettings signal;
  FeatureChoice features;
  std::optional<int> permutation_rows;
  FormatSettings formats;

  [[nodiscard]] const Algorithm& algorithm() const { return find_algorithm(algo); }
  [[nodiscard]] Demands demands() const { return algorithm().demands(learn); }
  [[nodiscard]] TradingSettings trading() const { return {market, learn.label, signal}; }
  /// False for a forecaster on a plain table.
  [[nodiscard]] bool trades() const { return !learn.label.is_column() || !signal.no_trading; }
};

/// Files of bars in place of a data set. A run's recipe makes their features.
struct BarFiles {
  std::vector<std::string> paths;
  /// How to read the files. The formats come from the command's own settings.
  ImportSettings reading;
};

struct BacktestSettings {
  std::string data;
  std::string output;
  std::string window = "all";
  std::string from;
  std::string to;
  bool json = false;
  std::optional<double> bars_per_year;
  MarketSettings market;
  std::string signals = {};
  int horizon = 0;
  FormatSettings formats = {};
  std::string signal = {};
  BarFiles bars = {};
  std::string trust_features = {};
  int surrogates = 0;
  std::optional<double> smoothing = {};
  SignalFileSettings signal_file = {};
};

struct CompareSettings {
  std::string output;
  bool json = false;
  std::optional<int> trials;
};

struct PredictSettings {
  std::string data;
  std::string output;
  bool last = false;
  std::optional<double> position;
  bool scores = false;
  bool explain = false;
  std::string holdings;
  std::optional<double> cash;
  std::optional<double> lot;
  FormatSettings formats;
  BarFiles bars;
  std::string signals;
  std::string signal;
  std::string trust_features;
  SignalFileSettings signal_file;
  bool allow_missing_bars = false;
  std::optional<double> smoothing;
  MarketSettings market;

  [[nodiscard]] bool places_orders() const { return cash || !holdings.empty(); }
};

struct ExportSettings {
  std::string output;
  std::string format = "auto";
  bool named_features = false;
};

/// What the defaults depend on in a data set.
struct DataTraits {
  bool has_prices = true;
  bool has_time = true;
  bool has_label_expression = false;

  static DataTraits of(const Dataset& data);
};

/// Looks at the data set that has this path.
using ReadTraits = std::function<DataTraits(const std::string& path)>;

/// The table of `train`, which has the groups of all learners.
SettingTable setting_table(TrainSettings& settings);
SettingTable setting_table(SynthSettings& settings);
SettingTable setting_table(ImportSettings& settings);
SettingTable setting_table(BacktestSettings& settings);
SettingTable setting_table(PredictSettings& settings);
SettingTable setting_table(CompareSettings& settings);
SettingTable setting_table(ExportSettings& settings);
SettingTable setting_table(DoctorSettings& settings);
Setting output_setting(std::string& path, const char* help);
Setting json_setting(bool& json);
Setting format_setting(std::string& format);

/// The defaults, with `stored` over them and `given` over that. Where there are stored values, as
/// in a resume, a given one that would change the result is refused.
TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given,
                               const ReadTraits& read_traits);

/// The defaults that differ from the fields' own, for a learner with these settings on such data.
SettingValues learner_defaults(const Algorithm& algorithm, const SettingValues& given,
                               const DataTraits& data);

/// Refuses a kind of portfolio that a learner's models cannot trade.
void check_portfolio_suits(const Algorithm& algorithm, const PortfolioSettings& portfolio);

/// The defaults in which `walk-forward` differs from `train`.
SettingValues walk_forward_defaults();

/// The values of each key of a --sweep, in its order.
std::vector<std::pair<std::string, std::vector<std::string>>> parse_sweeps(
    const std::string& sweeps);

/// The setting that takes this one's place, or null.
const char* replacement_of(const TrainSettings& settings, const std::string& name);

/// The time that a flag names, or without /time the row. None for an empty text.
std::optional<std::int64_t> time_named(const char* flag, const std::string& text,
                                       const Dataset& data);

/// The settings of the split, with --test-from read as a time of this data set.
SplitSettings split_settings(const TrainSettings& settings, const Dataset& data);

/// The settings of a run, from what it stored.
TrainSettings settings_of(const SettingValues& stored);

/// All the settings that a run stores, as text.
SettingValues stored_values(TrainSettings settings);

}  // namespace lockstep
