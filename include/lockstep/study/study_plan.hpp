#pragma once

#include <string>
#include <vector>

#include "lockstep/config/settings.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// The models that a command trains, in the manifest's order: in each fold, each seed of each
/// trial, and then each seed's refit. A plain run has one. A sweep's trials that differ only in how
/// they trade share a model, which validation tries in each of those *variants*.
///
/// Surrogates have a plan of their own, which repeats all that for each. A *stage* is one fold of
/// one market, and stages count from 0 in the plan's order.
class StudyPlan {
 public:
  explicit StudyPlan(TrainSettings settings);
  /// Takes what only the data tells, and reads the files that are about its symbols. The data gets
  /// the labels of a --label-expression.
  void bind(Dataset& data, int threads, std::vector<std::string>& warnings);
  /// Sets the number of folds, which under --retrain-every only the data tells.
  void set_folds(int folds);
  /// This plan on these surrogates in place of the real bars, for at most `stop_after` iterations.
  [[nodiscard]] StudyPlan on_surrogates(Range surrogates, int stop_after) const;

  [[nodiscard]] const TrainSettings& settings() const { return settings_; }
  [[nodiscard]] int folds() const { return folds_; }
  /// The range of the members' `surrogate` numbers, where 0 is the real bars.
  [[nodiscard]] Range markets() const { return markets_; }
  [[nodiscard]] bool has_surrogates() const { return markets_.begin > 0; }
  [[nodiscard]] int stages() const { return folds_ * static_cast<int>(markets_.size()); }
  [[nodiscard]] int stage_of(const Member& member) const {
    return static_cast<int>(member.surrogate - markets_.begin) * folds_ + member.fold;
  }
  [[nodiscard]] int seeds() const { return settings_.seeds; }
  [[nodiscard]] int per_fold() const {
    return (trial_count() + (settings_.refit ? 1 : 0)) * seeds();
  }
  [[nodiscard]] int per_market() const { return folds_ * per_fold(); }
  [[nodiscard]] int size() const { return stages() * per_fold(); }
  [[nodiscard]] bool is_study() const {
    return size() > 1 || settings_.split.walks_forward() || has_surrogates();
  }
  /// The features that any trial learns from.
  [[nodiscard]] Dataset with_used_features(const Dataset& data) const;
  /// The --label-expression, if any trial learns it.
  [[nodiscard]] const std::string& label_expression() const { return label_expression_; }
  /// The swept hyperparameters of each trial.
  [[nodiscard]] const std::vector<SettingValues>& trials() const { return trials_; }
  [[nodiscard]] int trial_count() const { return static_cast<int>(trials_.size()); }
  [[nodiscard]] const std::vector<SettingValues>& variants() const { return variants_; }
  [[nodiscard]] int variant_count() const { return static_cast<int>(variants_.size()); }
  /// The swept values of a trial and of a variant together.
  [[nodiscard]] SettingValues swept_values(int trial, int variant) const;

  /// The member with this index in the manifest. A refit's trial is `Member::kUnchosen`.
  [[nodiscard]] Member member(int index) const;
  [[nodiscard]] int index_of(const Member& member) const;
  [[nodiscard]] MemberFolder folder_of(const Member& member) const;
  [[nodiscard]] TrainSettings settings_for(const Member& member, int variant = 0) const;
  /// The most iterations that a member trains for.
  [[nodiscard]] int iterations_of(const Member& member) const;
  [[nodiscard]] MinimumBars minimum() const;

  /// Trials with the same number learn from the same prepared data.
  [[nodiscard]] int data_of(int trial) const { return data_kinds_.at(trial); }
  /// Trials with the same number can share their kernel launches.
  [[nodiscard]] int shape_of(int trial) const { return shapes_.at(trial); }

 private:
  void add_sweep(const std::string& key, const std::vector<std::string>& values);
  [[nodiscard]] bool is_variant(const std::string& name) const;
  void check_features(Dataset& data, int threads);
  /// The settings of each way in which the study trades.
  [[nodiscard]] std::vector<MarketSettings> ways_to_trade() const;
  void check_surrogates(const Dataset& data) const;
  void choose_horizons(const Dataset& data);
  void sort_trials();

  TrainSettings settings_;
  int folds_ = 1;
  Range markets_{0, 1};
  std::string label_expression_;
  std::vector<SettingValues> trials_{{}};
  std::vector<SettingValues> variants_{{}};
  std::vector<int> horizons_;    ///< Each trial's default horizon in bars, once the data is known.
  std::vector<int> iterations_;  ///< By trial, as are `data_kinds_` and `shapes_`.
  std::vector<int> data_kinds_;
  std::vector<int> shapes_;
};

}  // namespace lockstep
