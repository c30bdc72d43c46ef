#include "lockstep/learn/averaged_network.hpp"

namespace lockstep {
namespace {

NetworkSettings on_kernels(NetworkSettings settings, const std::string& kernels) {
  settings.kernels = kernels;
  return settings;
}

}  // namespace

AveragedNetwork::AveragedNetwork(const Backend& backend, const FeatureTable& table, Batch batch,
                                 const NetworkSettings& settings, const std::string& kernels,
                                 std::uint64_t seed)
    : learning(backend, {{table.columns(), 0, settings.hidden, settings.depth, 1}}, table, batch,
               on_kernels(settings, kernels)),
      average(backend, learning.shapes(), table, {}, on_kernels(settings, kernels)),
      learning_rate_(settings.learning_rate),
      schedule_(*backend.device, 1) {
  learning.set_parameters(initial_parameters(learning.shapes(), seed, 0));
  average.set_parameters(learning.parameters());
}

// At first the average is the plain mean of the iterations so far.
void AveragedNetwork::begin_iteration(int iteration, double averaging) {
  schedule_.send(MlpSchedule{iteration, static_cast<float>(learning_rate_),
                             static_cast<float>(std::max(1 - averaging, 1.0 / (iteration + 1)))});
}

Snapshot AveragedNetwork::save() const {
  Snapshot saved = learning.save();
  saved.put("averaged", average.parameters());
  return saved;
}

void AveragedNetwork::restore(const Snapshot& saved) {
  learning.restore(saved);
  average.set_parameters(saved.get<float>("averaged"));
}

}  // namespace lockstep
