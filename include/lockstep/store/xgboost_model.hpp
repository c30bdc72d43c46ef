#pragma once

#include <string>

#include <map>
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// In XGBoost's JSON. The notes are its attributes, and there may be no names.
std::string xgboost_model(const Forest& forest, const std::map<std::string, std::string>& notes,
                          const std::vector<std::string>& feature_names);

}  // namespace lockstep
