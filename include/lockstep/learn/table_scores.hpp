#pragma once

#include "lockstep/learn/learner.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// By [row][output], for any number of rows.
std::vector<float> predict_rows(const Dataset& data, Range rows, const Forest& forest, int threads);

/// RMSE; or log loss and accuracy, and with two classes AUC. `weights` may be empty.
Metrics table_scores(Loss loss, std::span<const float> predictions, std::span<const float> labels,
                     std::span<const float> weights);

/// Those scores of the forests' mean prediction on a window. It is collective, and complete on the
/// root.
Metrics score_table(const Backend& backend, const Dataset& data, const Window& window,
                    std::span<const Snapshot> models);

/// Throws as scoring this window would, for its labels, weights and categories.
void check_table(const Dataset& data, const Window& window, const Snapshot& model);

}  // namespace lockstep
