// The summary of a run or a backtest.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>
#include "lockstep/config/json.hpp"
#include "lockstep/eval/evaluation.hpp"

namespace lockstep {

/// A feature's share of the trees' gain, or its permutation importance.
struct FeatureScore {
  int column = 0;
  std::string name;
  double value = 0;
  double standard_error = NAN;
};

/// What a summary says of the models that one fold tested.
struct ModelSummary {
  /// The features that trees split on, the largest gain first. None for other models.
  std::optional<std::vector<FeatureScore>> gains;
  std::vector<SignalRule> rules;         ///< By seed, where predictions trade separate accounts.
  std::vector<SignalRule> calibrations;  ///< By seed, under the optimiser.
  /// By seed: the settings that were left open, as validation chose them. Empty where there are
  /// none.
  std::vector<SettingValues> choices;
  /// The models' features. Empty where they take all of the data set's.
  std::vector<std::string> features;
  std::int64_t label_reach = 0;  ///< The bars ahead that stored labels have seen.
};

struct FoldSummary {
  struct Trial {
    SettingValues settings;
    Metrics validation;
    std::string divergence;
  };

  int fold = 0;   ///< The fold's number, from 1.
  int trial = 0;  ///< The chosen trial's number, from 1.
  SettingValues settings;
  Period training_period;
  Period test_period;
  std::optional<Period> refit_period;
  Metrics validation;
  std::vector<Trial> trials;  ///< Every trial's result. Empty where there is only one trial.
  TestResult result;
  ModelSummary models;
};

/// The terms that a test was traded on.
struct MarketSummary {
  /// Summarises a market's settings. Where `data` is null, a `fill` of auto stays auto.
  static MarketSummary of(const MarketSettings& market, const Dataset* data);

  Metrics costs;  ///< The transaction costs' settings. Empty where nothing was traded.
  std::optional<PortfolioSettings> portfolio;
  std::string benchmark;
  std::string fill;
  std::string cash_rate;  ///< The rate as it was given, or "file".
  bool margined = false;
  bool no_same_day_sale = false;
};

/// What `compare` needs to tell whether two runs' settings come to the same.
struct SettingsInEffect {
  /// The values that took effect for settings that were left open, or swept.
  SettingValues values;
  std::vector<std::string> idle;  ///< The settings that had no effect.
  SettingValues
      contents;  ///< A hash of what each file held, by its setting. It is empty for no file.
};

/// How far the members of a run have come.
struct TrainingSummary {
  struct Divergence {
    int fold = 0;
    int trial = 0;
    std::int64_t seed = 0;
    SettingValues settings;
    int iteration = 0;
    std::string cause;
  };

  std::string version;
  /// The iterations that are done; in a study, the sum over its members.
  std::int64_t iteration = 0;
  std::int64_t iterations = 0;
  bool is_finished = false;
  std::string fingerprint;
  std::string kernels;
  std::optional<int> chosen_iteration;  ///< The iteration that validation chose, for a lone model.
  // The counts of folds, trials and seeds are 0 for a lone model that is traded in one way.
  int folds = 0;
  int trials = 0;
  int seeds = 0;
  std::optional<bool> refit;  ///< Whether the chosen trials were refitted. None for a lone model.
  std::vector<Divergence> diverged;
};

/// What the latest job took. No result depends on it.
struct JobSummary {
  std::string device;
  std::string distribute;
  Metrics figures;
  /// The number of all-reduces in an iteration, by their size in bytes.
  std::map<std::size_t, std::int64_t> all_reduces;
};

/// summary.json or backtest.json. docs/formats.md has their keys.
struct Summary {
  std::string algo;
  std::optional<TrainingSummary> training;  ///< None for a backtest.
  MarketSummary market;
  bool is_scored = false;  ///< False while folds are missing; all that follows is then empty.
  bool closes_only = false;
  Metrics validation;
  Evaluation evaluation;
  std::string chosen_by;  ///< The figure that chose among the trials of one account.
  std::vector<FeatureScore> permutation_importance;
  std::vector<FoldSummary> by_fold;
  ModelSummary models;     ///< The last fold's models.
  SettingValues settings;  ///< The settings, in a backtest's summary only.
  std::optional<SettingsInEffect> in_effect;
  std::optional<JobSummary> job;

  [[nodiscard]] int folds() const { return training ? std::max(training->folds, 1) : 1; }
  [[nodiscard]] int trials() const { return training ? std::max(training->trials, 1) : 1; }
  [[nodiscard]] int seeds() const { return training ? std::max(training->seeds, 1) : 1; }

  [[nodiscard]] Json json() const;
  /// Reads what the terminal shows and `compare` needs, from a summary of any release.
  static Summary from(const Json& json);
};

}  // namespace lockstep
