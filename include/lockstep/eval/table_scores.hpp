#pragma once

#include "lockstep/core/metrics.hpp"
#include "lockstep/model/rows.hpp"

namespace lockstep {

/// Predictions beside what they should have been.
struct Answers {
  Loss loss = Loss::kSquaredError;
  std::vector<float> predictions;
  std::vector<float> labels;
  std::vector<float> weights;  ///< The sample weights. Empty where all are 1.

  void append(const Answers& later);
  /// RMSE; or log loss and accuracy, and with two classes AUC.
  [[nodiscard]] Metrics scores() const;
};

/// A model's answers for the window's rows that have a label and are in the universe.
Answers answer_table(const Dataset& data, const Window& window, const Predictor& model,
                     int threads);

/// Throws as scoring this window would, for its labels, weights and categories.
void check_table(const Dataset& data, const Window& window, const Predictor& model);

}  // namespace lockstep
