#pragma once

#include <deque>
#include <future>

#include "lockstep/config/settings.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/study/progress.hpp"
#include "lockstep/study/timings.hpp"

namespace lockstep {

/// What a model is to learn from, and where it is kept.
struct MemberSpec {
  const Backend& backend;
  const Dataset& data;
  const Split& split;
  TrainSettings settings;
  SettingValues study_settings;
  std::uint64_t test_digest = 0;
  RunFolder folder;
};

struct Trained {
  Snapshot model;
  std::optional<ValidationScore> verdict;  ///< None without validation.
};

/// The one training loop, for every learner. All methods are collective.
class Training {
 public:
  /// Reads and checks the data, and touches no file. A second thread may call it.
  explicit Training(MemberSpec course);

  /// Goes on from the folder's checkpoint, if it has one that fits.
  void resume();
  /// Until it is finished, or has done `last` iterations. On a signal it checkpoints and throws.
  void run(int last, const std::string& title, Timings& effort);
  /// The last checkpoint is written beside whatever follows `run`. This waits for it.
  void await_checkpoint();
  /// The model that validation chose, ready for use.
  [[nodiscard]] Trained finish() const;

  [[nodiscard]] const RunState& state() const { return state_; }
  [[nodiscard]] const Learner& learner() const { return *learner_; }
  [[nodiscard]] const RunFolder& folder() const { return course_.folder; }

 private:
  /// An iteration that is done, and waits for its validation before it is logged.
  struct Step {
    Metrics metrics;
    std::optional<PendingValidation> hearing;
    Snapshot model;                 ///< With a checkpoint.
    std::optional<Snapshot> saved;  ///< With a checkpoint.
  };

  void make_learner();
  [[nodiscard]] int iterations_done() const {
    return state_.iteration + static_cast<int>(steps_.size());
  }
  void iterate(Timings& effort);
  /// Returns whether any rank has been told to stop.
  bool log_what_is_ready(Progress& progress);
  void log_oldest(Progress& progress);
  /// Another thread writes it, while the training goes on.
  void write_checkpoint(Snapshot model, Snapshot saved);

  MemberSpec course_;
  const World& world_;
  std::optional<Holdout> validation_;
  std::unique_ptr<Learner> learner_;
  RunState state_;  ///< As of the last step that is logged.
  std::deque<Step> steps_;
  std::future<void> writer_;
  int checkpointed_ = 0;
  std::function<Snapshot()> newly_chosen_;  ///< Until a checkpoint needs it.
  Stopwatch since_checkpoint_;
  bool is_overdue_ = false;  ///< On some rank, by the clock.
};

}  // namespace lockstep
