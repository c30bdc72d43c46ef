#pragma once

#include "lockstep/learn/mlp_tasks.hpp"
#include "lockstep/nn/networks.hpp"

namespace lockstep {

/// A network of one output that learns at a constant rate, and a moving average of it. The average
/// is the model, since it sheds the noise of the latest batches.
class AveragedNetwork {
 public:
  /// `kernels` is the value of --kernels.
  AveragedNetwork(const Backend& backend, const FeatureTable& table, Batch batch,
                  const NetworkSettings& settings, const std::string& kernels, std::uint64_t seed);

  /// Sets the schedule. The average keeps the share `averaging` of itself.
  void begin_iteration(int iteration, double averaging);
  /// Moves the average towards the learning network, to end an iteration. It can be recorded.
  void update_average() { average.follow(learning, &schedule()->average_share); }
  /// The iteration's schedule, in device memory.
  [[nodiscard]] const MlpSchedule* schedule() const { return schedule_.data(); }

  [[nodiscard]] Snapshot save() const;
  void restore(const Snapshot& saved);

  Networks learning;
  Networks average;

 private:
  double learning_rate_;
  Buffer<MlpSchedule> schedule_;
};

}  // namespace lockstep
