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
    /// The first time of its test, or else the end of `seen`. Rebalances count from there.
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

  /// Those that a fold's models trade by.
  [[nodiscard]] TrainSettings settings_in(const Fold& fold) const;

  /// The arrays of its file: one member's, and those of all the rest. A writer need not hold the
  /// members at once.
  static Snapshot arrays_of(std::size_t fold, std::size_t member, const Snapshot& model);
  [[nodiscard]] Snapshot arrays_without_members() const;
  static StoredModel read(const std::filesystem::path& path);

  /// Refuses a data set with other features, and warns of one with other bars.
  [[nodiscard]] Dataset open(const std::string& path) const;
  /// The times of that data set that a fold's models may have seen.
  [[nodiscard]] Range seen_in(const Dataset& data, const Fold& fold) const;
};

}  // namespace lockstep
