#pragma once

#include "lockstep/learn/replay_sampling.hpp"
#include "lockstep/learn/training_market.hpp"

namespace lockstep {

/// The bytes of one transition, in the replay and in a checkpoint.
inline constexpr std::size_t kReplayBytes = sizeof(ReplayEntry) + sizeof(float);
/// On its way to or from a checkpoint, the replay is in the root's memory this many times over.
inline constexpr std::size_t kReplayCopies = 3;

/// Owns a rank's lanes of the replay, and the batches that an iteration draws from them.
class ReplayBuffer {
 public:
  /// Refuses a replay that is too small or does not fit.
  ReplayBuffer(const Backend& backend, const LearnSettings& settings, const TrainingMarket& market);

  [[nodiscard]] const Replay& on_device() const { return draw_.tree.replay; }

  /// Draws all the batches of an iteration, by the priorities as they now stand.
  void draw();
  [[nodiscard]] std::span<const NStepSample> batch(int update) const;

  void save(Snapshot& saved) const;
  void restore(const Snapshot& saved);

 private:
  Device& device_;
  LaneShare lanes_;
  Buffer<ReplayEntry> entries_;
  Buffer<float> errors_;
  Buffer<PriorityTree::Group> groups_;
  Buffer<NStepSample> samples_;
  DrawSamples draw_;
};

}  // namespace lockstep
