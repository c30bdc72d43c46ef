#pragma once

#include <optional>

#include "lockstep/study/coordinator.hpp"
#include "lockstep/study/worker.hpp"

namespace lockstep {

/// One job's part of a study, on every rank. A lone model is a study of one. Its methods are
/// collective.
class Study {
 public:
  /// Opens the data and the device. `stored` is the manifest of a resumed run, on the root.
  Study(const World& world, TrainSettings settings, std::optional<Manifest> stored);
  /// Repeats the finished study `real` on some surrogates, for at most `stop_after` iterations.
  /// `real` gives up its worker.
  Study(Study& real, Range surrogates, int stop_after);

  /// For a dry run: the trial that takes the most, on the last fold, which is the largest.
  Worker::Sample largest_member();
  /// On the root, before `prepare`: the stored members are set aside, and all are trained again.
  void start_again() { starts_again_ = true; }
  /// Surveys the run's folder and tries one member. It refuses what cannot go on, and changes no
  /// file.
  void prepare();
  /// Trains, and has each fold scored. The listener is the root's. Where teams take whole members,
  /// the first ranks of the others `score` the folds for it.
  void run(StudyListener* listener, const ScoreForRoot& score);
  /// Trains surrogates, in place of `prepare` and `run`. `root` is the root's register of them.
  void run_surrogates(RootLink* root, const std::function<void()>& on_start);

  [[nodiscard]] const StudyPlan& plan() const { return plan_; }
  [[nodiscard]] const Dataset& data() const { return data_; }

  [[nodiscard]] const std::vector<Split>& splits() const { return splits_; }
  [[nodiscard]] const Backend& backend() const { return backend_; }
  /// Whether several teams take whole members. Otherwise all ranks share each member.
  [[nodiscard]] bool deals_members() const { return team_.size() < world_.size(); }
  [[nodiscard]] int team_size() const { return team_.size(); }
  [[nodiscard]] int teams() const { return teams_; }
  /// The ranks that score folds for the root, in `run`. With none, it scores them itself.
  [[nodiscard]] int scorers() const { return scorers_; }
  [[nodiscard]] const Worker& worker() const { return *worker_; }
  [[nodiscard]] const Worker::Sample& sample() const { return sample_; }
  [[nodiscard]] const Capacity& capacity() const { return capacity_; }
  /// Exists only on the root, after `prepare`.
  [[nodiscard]] Coordinator& coordinator() const { return *coordinator_; }

 private:
  Backend open_beside_loading();
  void make_worker();
  Manifest make_manifest();
  void probe_others(const Member& probed);
  Worker::Sample probe_largest();
  /// Runs work that uses the team's collectives, so that an error on one rank reaches the others.
  void in_team(const std::function<void()>& work) const;
  void plan_for(int members);
  [[nodiscard]] bool scores_for_root() const;
  /// `score` is null unless this rank scores folds for the root.
  void train(RootLink* root, const ScoreForRoot* score);
  void work_for(Link* root);

  const World& world_;
  StudyPlan plan_;
  std::optional<Manifest> stored_;
  bool starts_again_ = false;
  Dataset data_;
  Markets markets_{data_, plan_};
  std::vector<Split> splits_;
  World team_;  ///< The ranks that share a member.
  int teams_ = static_cast<int>(world_.sum(team_.is_root() ? 1 : 0));
  Backend backend_;
  HostNeeds needs_;
  std::unique_ptr<Worker> worker_;
  std::unique_ptr<Coordinator> coordinator_;
  Worker::Sample sample_;
  Capacity capacity_;
  int scorers_ = 0;
};

}  // namespace lockstep
