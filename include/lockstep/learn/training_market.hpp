#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/data/normalisation.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/learn/player.hpp"
#include "lockstep/nn/feature_table.hpp"

namespace lockstep {

/// A rank's lanes of the training market, on its device: the rows that they can reach, and their
/// environments.
class TrainingMarket {
 public:
  explicit TrainingMarket(const Assignment& assignment);

  /// This rank's, among the run's.
  [[nodiscard]] Range lanes() const { return lanes_; }
  [[nodiscard]] int shortest_episode() const { return plan_.shortest_episode(); }
  [[nodiscard]] const Normalisation& normalisation() const { return normalisation_; }
  [[nodiscard]] const FeatureTable& features() const { return features_; }
  [[nodiscard]] const Playground& playground() const { return playground_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  void set_clock(const Clock& clock) { clock_.upload({&clock, 1}); }

  /// The true results of the rollout in a tally that has been summed over ranks.
  [[nodiscard]] Metrics play_metrics(const Tally& tally) const;

  void save(Snapshot& saved) const;
  void restore(const Snapshot& saved);

 private:
  void load(const Assignment& assignment);
  void begin_episodes();

  const Backend& backend_;
  AgentSettings settings_;
  Range lanes_;
  EpisodePlan plan_;
  Normalisation normalisation_;
  std::uint64_t digest_ = 0;
  FeatureTable features_;
  Buffer<Move<float>> moves_;
  Buffer<Stretch> stretches_;
  Buffer<Environment> environments_;
  Buffer<Clock> clock_;
  Playground playground_;
};

}  // namespace lockstep
