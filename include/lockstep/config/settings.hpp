#pragma once

#include <string>

#include "lockstep/cluster/doctor.hpp"
#include "lockstep/config/setting.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/import/settings.hpp"
#include "lockstep/learn/settings.hpp"
#include "lockstep/market/rules.hpp"
#include "lockstep/market/synth.hpp"

namespace lockstep {

struct TrainSettings {
  std::string algo;
  std::string data;
  std::string out;
  int iterations = 100;
  int validate_every = 5;
  int checkpoint_every = 0;
  int early_stopping_rounds = 0;
  int stop_after = 0;
  int seeds = 1;
  std::string sweep;
  std::string test_from;
  bool refit = false;
  int at_once = 0;
  std::string distribute = "auto";
  bool prefetch = true;
  bool dry_run = false;
  bool resume = false;
  bool overwrite = false;
  std::string progress = "auto";
  BackendSettings backend;
  SplitSettings split;
  MarketSettings market;
  LearnSettings learn;

  /// False for trees on a plain table.
  [[nodiscard]] bool trades() const { return learn.boosting.label != "column"; }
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
};

struct PredictSettings {
  std::string data;
  std::string output;
  bool last = false;
  std::optional<double> position;
  bool scores = false;
};

/// With the groups of all learners.
SettingTable setting_table(TrainSettings& settings);
SettingTable setting_table(SynthSettings& settings);
SettingTable setting_table(ImportSettings& settings);
SettingTable setting_table(BacktestSettings& settings);
SettingTable setting_table(PredictSettings& settings);
SettingTable setting_table(DoctorSettings& settings);
Setting output_setting(std::string& path, const char* help);
Setting json_setting(bool& json);
Setting format_setting(std::string& format);

/// The defaults, with `stored` over them and `given` over that. Where there are stored values, as
/// in a resume, a given one that would change the result is refused.
TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given);

/// Where `walk-forward` has other defaults than `train`.
SettingValues walk_forward_defaults();

/// A sentence for each of `given` that has no effect: it is for another learner, or another setting
/// takes its place.
std::vector<std::string> unused_settings(TrainSettings settings, const SettingValues& given);

/// The time that a flag names, or without /time the row. None for an empty text.
std::optional<std::int64_t> time_named(const char* flag, const std::string& text,
                                       const Dataset& data);

/// With --test-from read as a time of this data set.
SplitSettings split_settings(const TrainSettings& settings, const Dataset& data);

/// The settings of a run, from what it stored.
TrainSettings settings_of(const SettingValues& stored);

/// All that a run stores.
SettingValues stored_values(TrainSettings settings);

}  // namespace lockstep
