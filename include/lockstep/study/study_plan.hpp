#pragma once

#include <string>
#include <vector>

#include "lockstep/config/settings.hpp"
#include "lockstep/data/split.hpp"

namespace lockstep {

/// The models that a command trains: each seed of each trial of each fold. A plain run has one.
class StudyPlan {
 public:
  struct Member {
    int fold = 0;
    int trial = 0;
    int seed = 0;  ///< Counted from the first.
  };

  explicit StudyPlan(TrainSettings settings);

  [[nodiscard]] int folds() const { return std::max(settings_.split.folds, 1); }
  [[nodiscard]] int per_fold() const { return static_cast<int>(trials_.size()) * settings_.seeds; }
  [[nodiscard]] int size() const { return folds() * per_fold(); }
  [[nodiscard]] bool is_study() const { return size() > 1 || settings_.split.folds > 0; }
  /// The swept values of each.
  [[nodiscard]] const std::vector<SettingValues>& trials() const { return trials_; }

  [[nodiscard]] Member member(int index) const;
  [[nodiscard]] TrainSettings settings_for(const Member& member) const;
  /// As "fold 2/5 seed 1/3  ", or empty.
  [[nodiscard]] std::string title(const Member& member) const;
  [[nodiscard]] MinimumBars minimum() const;
  [[nodiscard]] std::int64_t iterations() const;

 private:
  void add_sweep(const std::string& sweep);

  TrainSettings settings_;
  std::vector<SettingValues> trials_{{}};
};

}  // namespace lockstep
