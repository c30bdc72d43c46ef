#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/learn/env_runner.hpp"
#include "lockstep/learn/episode_data.hpp"
#include "lockstep/learn/lane_state.hpp"

namespace lockstep {

/// A rank's lanes of the training market, on its device: one agent's environments, over the rows
/// that its fold shares.
class TrainingMarket {
 public:
  TrainingMarket(const LearnerInputs& inputs, const SharedData& data);

  /// This rank's lanes, among the run's.
  [[nodiscard]] Range lanes() const { return lanes_.own; }
  [[nodiscard]] const LaneShare& lane_share() const { return lanes_; }
  /// How often time limits and the rollout's end can cut one environment's rollout.
  [[nodiscard]] int most_cuts() const {
    return divide_up(settings_.steps - 1, data_->plan().shortest_episode()) + 1;
  }
  [[nodiscard]] const Normalisation& normalisation() const { return data_->normalisation(); }
  [[nodiscard]] const FeatureTable& features() const { return data_->features(); }
  [[nodiscard]] const RolloutContext& context() const { return context_; }

  void set_schedule(const Schedule& schedule) { schedule_.send(schedule); }

  /// The true results of a rollout, and apart from them its shaping terms, for each step. The tally
  /// has been summed over ranks.
  [[nodiscard]] Metrics play_metrics(const Tally& tally) const;

  void save(Snapshot& saved) const;
  void restore(const Snapshot& saved);

 private:
  void begin_episodes();

  const Backend& backend_;
  AgentSettings settings_;
  LaneShare lanes_;
  std::shared_ptr<const EpisodeData> data_;
  Buffer<Environment> environments_;
  Buffer<RecentActions> recent_actions_;
  Buffer<Trace> traces_;
  Buffer<Schedule> schedule_;
  RolloutContext context_;
};

}  // namespace lockstep
