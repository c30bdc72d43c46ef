#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/learn/learner.hpp"
#include "lockstep/run/setting.hpp"

namespace lockstep {

struct Algorithm {
  std::string name;
  std::unique_ptr<Learner> (*make)(const Assignment&);
  SettingValues defaults;  ///< Where they differ from those of the fields.
};

const std::vector<Algorithm>& algorithms();
std::vector<std::string> algorithm_names();
const Algorithm& find_algorithm(const std::string& name);

}  // namespace lockstep
