#pragma once

#include <string>

#include <map>
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// A forest in XGBoost's JSON, with the notes as its attributes. `feature_names` may be empty.
std::string xgboost_model(const Forest& forest, const std::map<std::string, std::string>& notes,
                          const std::vector<std::string>& feature_names);

}  // namespace lockstep
