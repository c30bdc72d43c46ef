#pragma once

#include <span>
#include <string>
#include <vector>

#include "lockstep/features/program.hpp"
#include "lockstep/import/join.hpp"

namespace lockstep {

/// The features, label and joined files of one import. Their mistakes show before any bar is read.
class FeaturePlan {
 public:
  explicit FeaturePlan(const ImportSettings& settings);

  /// The columns that expressions want of the bars themselves. A vwap is always among them, last.
  [[nodiscard]] std::vector<KeptColumn> own_columns() const;
  /// The columns of --extra, less the joined ones, which have become features.
  [[nodiscard]] const std::string& own_extras() const { return own_extras_; }
  /// Refuses an expression's $NAME that is not among `titles`, nor joined, nor a feature.
  void check_titles(std::span<const std::string> titles) const;
  [[nodiscard]] std::int64_t warmup() const { return program_.warmup(); }

  /// Joins the files, and completes the market's recipe. Returns lines for the import's account.
  std::string finish(Market& market, std::vector<std::string>& warnings) const;

 private:
  void open_joins(const ImportSettings& settings);
  void read_lags(std::span<const std::string> lags);
  void define_features(const ImportSettings& settings);
  [[nodiscard]] bool is_joined(const std::string& column) const;

  Program program_;
  Recipe recipe_;  ///< The recipe, with only the lags that the user gave.
  std::vector<JoinedFile> joins_;
  std::string own_extras_;
  bool is_a_models_;
};

}  // namespace lockstep
