#pragma once

#include "lockstep/learn/learner.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// By [row][output], for any number of rows.
std::vector<float> predict_rows(const Dataset& data, Range rows, const Forest& forest, int threads);

/// Predictions beside what they should have been.
struct Answers {
  Loss loss = Loss::kSquaredError;
  std::vector<float> predictions;
  std::vector<float> labels;
  std::vector<float> weights;  ///< Empty where all are 1.

  void append(const Answers& later);
  /// RMSE; or log loss and accuracy, and with two classes AUC.
  [[nodiscard]] Metrics scores() const;
};

/// Of the rows that have a label, and are in the universe.
Answers answer_table(const Dataset& data, const Window& window, const Forest& forest, int threads);

/// Throws as scoring this window would, for its labels, weights and categories.
void check_table(const Dataset& data, const Window& window, const Snapshot& model);

}  // namespace lockstep
