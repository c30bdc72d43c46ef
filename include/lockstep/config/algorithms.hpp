#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/config/settings.hpp"
#include "lockstep/learn/learner.hpp"

namespace lockstep {

struct Algorithm {
  std::string name;
  SharedData (*prepare)(const LearnerInputs&);
  std::unique_ptr<Learner> (*make)(const LearnerInputs&, const SharedData&);
  /// Where they differ from those of the fields, for a run that begins with these values.
  SettingValues (*defaults)(const SettingValues& values);
  bool is_agent = true;

  [[nodiscard]] Missing missing() const { return is_agent ? Missing::kRefused : Missing::kAllowed; }
};

const std::vector<Algorithm>& algorithms();
std::vector<std::string> algorithm_names();
const Algorithm& find_algorithm(const std::string& name);

}  // namespace lockstep
