// What passes between the ranks that train members, and the root, which deals them out and writes
// every file.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "lockstep/store/manifest.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// What to do with one member.
struct MemberSpec {
  Member member;
  int iterations = 0;  ///< The iterations after which the member is finished.
  int last = 0;  ///< The iteration at which --stop-after stops the member, if that is earlier.
  /// The iterations that schedules run over, unless the checkpoint has its own.
  int schedule_length = 0;
  /// For a refit: what validation chose for the member that it repeats.
  SettingValues choices = {};

  [[nodiscard]] TrainSettings settings(const StudyPlan& plan) const;
};

/// Members to train together.
struct Assignment {
  struct Outlook {
    /// Where no members are dealt now: results that are still out may bring some.
    bool may_get_more = false;
    int oldest_stage = 0;  ///< No member of an earlier stage waits.
    Member next;  ///< The first waiting member that needs other data than these, if `has_next`.
    bool has_next = false;
  };

  /// In place of members: all of one surrogate's, which the team then deals out itself.
  struct Surrogate {
    int number = 0;      ///< The surrogate's number, from 1.
    int stop_after = 0;  ///< What --stop-after leaves of its iterations, if that is not all.
    int schedule_length = 0;
    int share = 0;  ///< A team's fair share of the surrogates that were left.
  };

  std::vector<MemberSpec> members;
  /// Each member's checkpoint; empty for one that begins. For a surrogate, these are the
  /// checkpoints that exist, each with its member's name as `member`.
  std::vector<Snapshot> checkpoints;
  Outlook outlook;
  Surrogate surrogate;

  [[nodiscard]] Snapshot pack() const;
  static Assignment unpack(const Snapshot& message);
};

/// What a member has done since its last report.
struct MemberReport {
  Member member;
  int iteration = 0;       ///< The last iteration logged, which is also that of the checkpoint.
  std::int64_t steps = 0;  ///< Training steps in the iterations of this report.
  std::string lines;       ///< New lines for metrics.jsonl.
  std::string events;      ///< The records of `lines` for TensorBoard.
  Snapshot checkpoint;
  /// The checkpoint's whole file, in place of `checkpoint`. HDF5 serves one thread at a time, so
  /// other ranks make their own.
  std::string checkpoint_file;
  std::optional<MemberResult> result;  ///< Set in the member's last report.
  // Where the member is sure to be tested: its model, and its decisions on the test, without a
  // rule.
  Snapshot model;
  Decisions decisions;
  /// The score of a whole surrogate, in a report that has nothing else but `member.surrogate`. It
  /// has no fingerprint where --stop-after has cut it short.
  std::optional<SurrogateScores::Score> score;

  /// Puts the report's checkpoint, if it has one, into the member's folder.
  void write_checkpoint(const MemberFolder& folder) const;
};

/// The root, as a rank that trains sees it. Several threads may call it at once.
class Link {
 public:
  enum class Stop { kSignal, kFailure };

  virtual ~Link() = default;
  virtual Assignment take() = 0;
  /// Sends reports to the root, and waits while the root is behind with its writing. Returns
  /// whether the study is to stop.
  virtual bool post(std::vector<MemberReport> reports) = 0;
  /// Has every member stop at a checkpoint.
  virtual void stop(Stop cause) = 0;
};

/// The root's own link. Its calls do not throw: an error stops the study, and comes out of `close`.
class RootLink : public Link {
 public:
  void stop(Stop cause) final;
  /// Waits for the root's work, once no rank trains any more. It throws for an error there, or a
  /// signal.
  virtual void close() = 0;

 protected:
  /// Does the work, unless an error has come before. The first error is kept for `close`.
  void guarded(const std::function<void()>& work);
  /// Whether the study is to stop, by now.
  bool heed_signals();

  /// Guards `changed_`, `stop_`, `error_`, and what a subclass knows of the study.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Stop> stop_;
  std::exception_ptr error_;
};

}  // namespace lockstep
