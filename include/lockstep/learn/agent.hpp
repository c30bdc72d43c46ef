#pragma once

#include <optional>

#include "lockstep/device/for_each.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/curiosity.hpp"
#include "lockstep/learn/tally_buffer.hpp"

namespace lockstep {

/// An agent's demands. `shape` names the settings of its own that decide its kernels.
Demands agent_demands(const LearnSettings& settings, const std::string& shape);
/// The memory of an agent that keeps no replay.
MemoryNeeds agent_memory(const LearnSettings& settings, const Workload& work);

/// What PPO and DQN have in common: a market to play in, networks of which the first ranks the
/// actions, and shaping.
class Agent : public Learner {
 public:
  [[nodiscard]] std::string path() const final { return networks_.path(); }
  [[nodiscard]] std::int64_t steps_per_iteration() const final {
    return std::int64_t{settings_.agent.envs} * settings_.agent.steps;
  }
  [[nodiscard]] std::string remark() const final {
    return streams_bars_ ? "the bars stream from pinned host memory" : "";
  }
  [[nodiscard]] int members_that_fill() const final { return members_that_fill_; }
  [[nodiscard]] Device::Work recordable_work() final;
  [[nodiscard]] std::function<Snapshot()> keep_model() const final;
  [[nodiscard]] Snapshot save() const override;
  void restore(const Snapshot& saved) override;

 protected:
  /// Makes a network for each of `outputs`. `batch_rows` is the most that a lane gives a batch.
  Agent(const LearnerInputs& inputs, const SharedData& data, const std::vector<int>& outputs,
        int batch_rows, int tally_slots);

  [[nodiscard]] const RolloutContext& context() const { return market_.context(); }
  [[nodiscard]] Batch batch_of(int rows) const {
    return {static_cast<int>(market_.lanes().size()), rows};
  }
  [[nodiscard]] Schedule schedule_at(int iteration, double progress) const;

  /// Adds curiosity's bonuses, if any, to the rewards. Call it after a rollout is collected.
  template <class Rewards>
  void add_curiosity(const Rewards& rewards) {
    if (!curiosity_) return;
    curiosity_->reward_and_learn(tally_.on_device());
    for_each(device_, context().count() * context().steps,
             AddBonus<Rewards>{context().shaping.traces, context().count(), rewards});
  }

  /// Gives the device the work of one iteration. `tally_.take()` waits for that.
  virtual void enqueue_iteration() = 0;

  Device& device_;
  LearnSettings settings_;
  TrainingMarket market_;
  Networks networks_;
  TallyBuffer tally_;

 private:
  int members_that_fill_;
  bool streams_bars_;
  std::optional<Curiosity> curiosity_;
};

}  // namespace lockstep
