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
    Range seen;  ///< The period of its training and validation.
    /// What its sweep chose, and the horizon that its labels had.
    SettingValues settings;
    /// The first time of its test, or else the end of `seen`.
    std::int64_t first_decision = 0;
    std::vector<Snapshot> members;  ///< By seed.
  };

  SettingValues settings;
  int features = 0;
  std::vector<std::string> feature_names;  ///< Empty where the data set had none.
  bool has_time = false;
  double bar_length = 0;  ///< In nanoseconds; 0 where it is not known.
  SymbolTables tables;
  std::vector<Fold> folds;
  std::string recipe = {};  ///< As its data set had it, or empty.
  /// Where it had a universe: the spans of time in which each symbol was eligible.
  std::map<std::string, std::vector<Range>> universe = {};
  SymbolTables::Groups groups = {};  ///< Of its data set, for features within groups.
  Prices prices = Prices::kNone;     ///< The kind of bars that it learnt from, where that is known.
  std::string leak = {};             ///< The run's doubt of that name, as a sentence, or empty.

  /// With no folds yet.
  static StoredModel of(const TrainSettings& settings, const Dataset& data);

  /// Those that a fold's models trade by.
  [[nodiscard]] TrainSettings settings_in(const Fold& fold) const;

  /// The arrays of its file: one member's, and those of all the rest. A writer need not hold the
  /// members at once.
  static Snapshot arrays_of(std::size_t fold, std::size_t member, const Snapshot& model);
  [[nodiscard]] Snapshot arrays_without_members() const;
  static StoredModel read(const std::filesystem::path& path);

  /// Those that a fold's models take. Empty where they take all, and those have no names.
  [[nodiscard]] std::vector<std::string> features_of(const Fold& fold) const;

  /// A data set, or else bars with the features of its recipe. Data that has no universe gets the
  /// run's.
  [[nodiscard]] Dataset open(const std::string& path, const BarFiles& bars,
                             const FormatSettings& formats) const;
  /// A sentence for each way in which a data set was made otherwise than the model's.
  [[nodiscard]] std::vector<std::string> differences_from(const Dataset& data) const;
  /// The time from which the last fold's rebalances count.
  [[nodiscard]] std::int64_t first_rebalance() const;
  /// The features that a fold's models take. It refuses a data set that has others.
  [[nodiscard]] Dataset select(const Dataset& data, const Fold& fold) const;
  /// The times of that data set that a fold's models may have seen.
  [[nodiscard]] Range seen_in(const Dataset& data, const Fold& fold) const;
};

}  // namespace lockstep
