#pragma once

#include "lockstep/eval/deployment.hpp"
#include "lockstep/eval/prediction_columns.hpp"

namespace lockstep {

/// The columns of `predict --explain`: each feature's contribution to a row's signal, and the base.
/// They sum to the signal, as the mean over the seeds. Where `is_traded` is false, they sum to the
/// prediction instead, and for a classifier to each class's log odds.
std::unique_ptr<PredictionColumns> explanation_columns(const Deployment& deployment, bool is_traded,
                                                       bool only_last);

/// Each feature's contribution to the signal of one of a symbol's rows, as the mean over the seeds.
/// Smoothing reaches back until its weights come to 99%.
std::vector<double> explain_signal(const Dataset& data, int symbol, std::int64_t row,
                                   std::span<const Snapshot> seeds);

}  // namespace lockstep
