#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/data/normalisation.hpp"
#include "lockstep/learn/env_runner.hpp"
#include "lockstep/learn/lane_state.hpp"
#include "lockstep/learn/learner.hpp"
#include "lockstep/nn/feature_table.hpp"

namespace lockstep {

/// A rank's lanes of the training market, on its device: the rows that they can reach, and their
/// environments.
class TrainingMarket {
 public:
  explicit TrainingMarket(const LearnerInputs& inputs);

  /// This rank's, among the run's.
  [[nodiscard]] Range lanes() const { return lanes_.own; }
  [[nodiscard]] const LaneShare& lane_share() const { return lanes_; }
  /// How often time limits and the rollout's end can cut one environment's rollout.
  [[nodiscard]] int most_cuts() const {
    return divide_up(settings_.steps - 1, plan_.shortest_episode()) + 1;
  }
  [[nodiscard]] const Normalisation& normalisation() const { return normalisation_; }
  [[nodiscard]] const FeatureTable& features() const { return features_; }
  [[nodiscard]] const RolloutContext& context() const { return context_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  void set_schedule(const Schedule& schedule) { schedule_.upload({&schedule, 1}); }

  /// The true results of a rollout, and apart from them its shaping terms, for each step. The tally
  /// has been summed over ranks.
  [[nodiscard]] Metrics play_metrics(const Tally& tally) const;

  void save(Snapshot& saved) const;
  void restore(const Snapshot& saved);

 private:
  void load(const LearnerInputs& inputs);
  void begin_episodes();

  const Backend& backend_;
  AgentSettings settings_;
  LaneShare lanes_;
  EpisodePlan plan_;
  Normalisation normalisation_;
  std::uint64_t digest_ = 0;
  FeatureTable features_;
  ReadOnly<Move<float>> moves_;
  Buffer<Stretch> stretches_;
  Buffer<Environment> environments_;
  Buffer<RecentActions> recent_actions_;
  Buffer<Trace> traces_;
  Buffer<Schedule> schedule_;
  RolloutContext context_;
};

}  // namespace lockstep
