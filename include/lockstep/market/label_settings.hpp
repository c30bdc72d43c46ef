#pragma once

#include <string>

namespace lockstep {

/// What a user says that a forecaster is to predict.
struct LabelSettings {
  std::string kind;  ///< return, barrier, rank, excess, expression or column.
  int horizon = 1;   ///< The forecast horizon in bars; 0 until the data has told the default.
  std::string expression = {};
  int stored_reach = 0;  ///< The bars ahead that the data set's own labels have seen.

  /// The labels are the user's /labels, so a model is judged by its loss on them.
  [[nodiscard]] bool is_column() const { return kind == "column"; }
  /// The labels are the data set's own, or have been worked out for it from an expression.
  [[nodiscard]] bool is_stored() const { return is_column() || kind == "expression"; }
  /// Whether the label is cross-sectional: it compares a symbol with the others of its time.
  [[nodiscard]] bool is_relative() const { return kind == "rank" || kind == "excess"; }
};

}  // namespace lockstep
