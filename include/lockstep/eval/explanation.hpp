#pragma once

#include "lockstep/eval/deployment.hpp"
#include "lockstep/eval/prediction_columns.hpp"

namespace lockstep {

/// The columns of `predict --explain`: each feature's contribution to a row's signal, and the base.
/// They sum to the signal, as the mean over the seeds. Where `is_traded` is false, they sum to the
/// prediction instead, and for a classifier to each class's log odds.
std::unique_ptr<PredictionColumns> explanation_columns(const Deployment& deployment, bool is_traded,
                                                       bool only_last);

}  // namespace lockstep
