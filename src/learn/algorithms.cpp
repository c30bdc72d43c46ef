#include "lockstep/learn/algorithms.hpp"

#include <algorithm>

#include "lockstep/core/error.hpp"

namespace lockstep {

// Each is defined in the learner's own file.
Algorithm ppo_algorithm();
Algorithm dqn_algorithm();
Algorithm gbdt_algorithm();
Algorithm ridge_algorithm();
Algorithm mlp_algorithm();
Algorithm allocator_algorithm();
Algorithm blend_algorithm(std::span<const Algorithm> parts);

const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> all = [] {
    const std::array forecasters{gbdt_algorithm(), ridge_algorithm(), mlp_algorithm()};
    std::vector rows{ppo_algorithm(), dqn_algorithm()};
    rows.insert(rows.end(), forecasters.begin(), forecasters.end());
    rows.push_back(blend_algorithm(forecasters));
    rows.push_back(allocator_algorithm());
    return rows;
  }();
  return all;
}

const Algorithm& find_algorithm(const std::string& name) {
  const auto found = std::ranges::find(algorithms(), name, &Algorithm::name);
  if (found == algorithms().end()) throw InputError("--algo is required");
  return *found;
}

std::vector<std::string> algorithm_names(std::optional<Output> output) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms()) {
    if (output.value_or(algorithm.output) == algorithm.output) names.push_back(algorithm.name);
  }
  return names;
}

std::vector<std::string> forecaster_names() {
  std::vector<std::string> names = algorithm_names(Output::kPredictions);
  std::erase_if(names, [](const std::string& name) { return find_algorithm(name).learns_book; });
  return names;
}

}  // namespace lockstep
