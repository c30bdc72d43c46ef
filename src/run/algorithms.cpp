#include "lockstep/run/algorithms.hpp"

#include <algorithm>

#include "lockstep/core/error.hpp"

namespace lockstep {

const std::vector<Algorithm>& algorithms() {
  // docs/learners.md has the measurements behind the defaults.
  static const std::vector<Algorithm> all{
      {"ppo", make_ppo, {}},
      {"dqn", make_dqn, {{"weight-decay", "5"}}},
  };
  return all;
}

std::vector<std::string> algorithm_names() {
  std::vector<std::string> names;
  std::ranges::transform(algorithms(), std::back_inserter(names), &Algorithm::name);
  return names;
}

const Algorithm& find_algorithm(const std::string& name) {
  const auto found = std::ranges::find(algorithms(), name, &Algorithm::name);
  if (found == algorithms().end()) throw InputError("--algo is required");
  return *found;
}

}  // namespace lockstep
