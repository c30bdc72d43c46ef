#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/config/settings.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// What a run leaves for use. The last fold's models are the newest, and the ones to deploy.
struct StoredModel {
  struct Fold {
    Range seen;  ///< The in-sample period: the fold's training and validation.
    /// The hyperparameters that the fold's sweep chose, and the horizon of its labels.
    SettingValues settings;
    /// The first time of the fold's test, or else the end of `seen`.
    std::int64_t first_decision = 0;
    std::vector<Snapshot> members;  ///< The fold's ensemble, by seed.
  };

  SettingValues settings;
  int features = 0;
  std::vector<std::string> feature_names;  ///< Empty where the data set had none.
  bool has_time = false;
  double bar_length = 0;  ///< A bar's length in nanoseconds; 0 where it is not known.
  SymbolTables tables;
  std::vector<Fold> folds;
  std::string recipe = {};  ///< The recipe of the data set's features, or empty.
  /// The spans of time in which each symbol was eligible, where the data set had a universe.
  std::map<std::string, std::vector<Range>> universe = {};
  /// The data set's groups (sectors), for features within groups.
  SymbolTables::Groups groups = {};
  /// The kind of bars that the model learnt from, where that is known.
  Prices prices = Prices::kNone;
  std::string leak = {};  ///< The run's doubt `leak`, of look-ahead bias, as a sentence, or empty.

  /// A stored model for these settings and this data, with no folds yet.
  static StoredModel of(const TrainSettings& settings, const Dataset& data);

  /// The settings that a fold's models trade by.
  [[nodiscard]] TrainSettings settings_in(const Fold& fold) const;

  /// One member's arrays in model.h5. `arrays_without_members` gives the rest, so a writer need not
  /// hold all the members at once.
  static Snapshot arrays_of(std::size_t fold, std::size_t member, const Snapshot& model);
  [[nodiscard]] Snapshot arrays_without_members() const;
  static StoredModel read(const std::filesystem::path& path);

  /// The names of the features that a fold's models take. Empty where they take all, and those have
  /// no names.
  [[nodiscard]] std::vector<std::string> features_of(const Fold& fold) const;

  /// Opens a data set, or else files of bars with the features of the model's recipe. Data that has
  /// no universe gets the run's.
  [[nodiscard]] Dataset open(const std::string& path, const BarFiles& bars,
                             const FormatSettings& formats) const;
  /// A sentence for each way in which a data set was made otherwise than the model's.
  [[nodiscard]] std::vector<std::string> differences_from(const Dataset& data) const;
  /// The time from which the last fold's rebalances count.
  [[nodiscard]] std::int64_t first_rebalance() const;
  /// The features that a fold's models take. It refuses a data set that has others.
  [[nodiscard]] Dataset select(const Dataset& data, const Fold& fold) const;
  /// The times of `data` that may be in-sample for a fold's models.
  [[nodiscard]] Range seen_in(const Dataset& data, const Fold& fold) const;
};

}  // namespace lockstep
