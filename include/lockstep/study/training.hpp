#pragma once

#include <deque>
#include <future>
#include <optional>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/study/fold_cache.hpp"
#include "lockstep/study/link.hpp"

namespace lockstep {

/// Seconds between checkpoints, unless --checkpoint-every is given.
inline constexpr double kCheckpointSeconds = 10;

/// One member in training, for every learner: it iterates, validates, logs and checkpoints. It
/// touches no file, but makes reports for the root. Where ranks share it, they make the same calls.
class Training {
 public:
  Training(const Backend& backend, const StudyPlan& plan, const MemberSpec& spec,
           std::shared_ptr<const FoldData> fold);

  /// Refuses a checkpoint of other data or other kernels.
  void check(const RunState& stored) const;
  /// Resumes training from a checkpoint.
  void resume(const Checkpoint& checkpoint);
  /// Sets the last iteration to train, and how many validations may run beside the training.
  void set_limits(int last, int most_pending);

  [[nodiscard]] bool wants_iteration() const;
  void begin_iteration();
  /// Ends the iteration. Call it once the device has been given the learner's recordable work.
  void end_iteration();
  /// Logs the iterations whose validation is in. Returns whether `stop` holds on any rank.
  bool log_what_is_ready(bool stop);
  /// Logs the rest, and checkpoints. Unless it is `hurried`, a model that is finished is scored.
  void close(bool hurried, int threads);

  /// Takes the reports made so far. Only the root's are complete.
  [[nodiscard]] std::vector<MemberReport> take_reports() { return std::exchange(reports_, {}); }
  [[nodiscard]] bool has_checkpoint_to_report() const;
  [[nodiscard]] Learner& learner() const { return *learner_; }

 private:
  /// An agent's trading on validation. With several ranks, only this one's part is there.
  struct Trading {
    Holdout::Results own;
    std::optional<ValidationScore> score;
  };
  /// A score on its way. It may be worked out beside the training.
  struct PendingValidation {
    std::function<Snapshot()> model;
    std::optional<ValidationScore> loss;  ///< Set for a forecaster.
    std::future<Trading> trading;
  };
  /// An iteration that is done, and waits for its validation before it is logged.
  struct Step {
    Metrics metrics;
    bool has_converged = false;
    std::optional<PendingValidation> validation;
    Snapshot model;                 ///< The model, where this step makes a checkpoint.
    std::optional<Snapshot> saved;  ///< The learner's state, where this step makes a checkpoint.

    [[nodiscard]] bool is_ready() const;
  };

  [[nodiscard]] PendingValidation validate() const;
  [[nodiscard]] ValidationScore await(PendingValidation& validation) const;
  void log_oldest();
  void checkpoint(Snapshot model, Snapshot saved);
  void score(MemberResult& result, int threads) const;
  void decide_test(const MemberResult& result, MemberReport& report, int threads) const;
  MemberReport& open_report();

  const Backend& backend_;
  const World& world_;
  const Dataset& data_;
  const StudyPlan& plan_;
  MemberSpec spec_;
  TrainSettings settings_;
  std::shared_ptr<const FoldData> fold_;
  std::unique_ptr<Learner> learner_;
  int most_pending_ = 1;
  /// The iterations that the learner has done. They lag `state_` while it repeats those of a
  /// checkpoint without a learner's state.
  int iterations_done_ = 0;
  RunState state_;  ///< As of the last step that is logged.
  std::deque<Step> steps_;
  std::vector<MemberReport> reports_;
  std::string divergence_;
  int checkpointed_ = 0;
  bool has_saved_learner_ = false;
  /// Gives the new best model, which is not fetched until a checkpoint needs it.
  std::function<Snapshot()> newly_chosen_;
  Stopwatch since_checkpoint_;
  bool is_overdue_ = false;  ///< The clock of some rank says that a checkpoint is due.
};

}  // namespace lockstep
