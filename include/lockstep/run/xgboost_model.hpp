#pragma once

#include <span>
#include <string>

#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// XGBoost's JSON for the mean of the forests' margins.
std::string xgboost_model(std::span<const Forest> forests);

}  // namespace lockstep
