#pragma once

#include <string>

#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// In XGBoost's JSON.
std::string xgboost_model(const Forest& forest);

}  // namespace lockstep
