// What passes between the ranks that train members, and the root, which deals them out and writes
// every file.
#pragma once

#include <future>
#include <latch>
#include <optional>
#include <vector>

#include <condition_variable>
#include <mutex>
#include "lockstep/cluster/mailbox.hpp"
#include "lockstep/store/manifest.hpp"
#include "lockstep/study/study_plan.hpp"
#include "lockstep/study/writer_pool.hpp"

namespace lockstep {

/// What to do with one member.
struct MemberSpec {
  Member member;
  int iterations = 0;          ///< After which it is finished.
  int last = 0;                ///< Where --stop-after stops it, if that is earlier.
  int schedule_length = 0;     ///< Unless its checkpoint has one.
  SettingValues choices = {};  ///< A refit's: what validation chose for the member that it repeats.

  [[nodiscard]] TrainSettings settings(const StudyPlan& plan) const;
};

/// Members to train together.
struct Assignment {
  struct Outlook {
    bool may_get_more = false;  ///< With no members now: results that are still out may bring some.
    int oldest_stage = 0;       ///< No member of an earlier stage waits.
    Member next;                ///< The first that waits for other data than these have,
    bool has_next = false;      ///< if there is one.
  };

  /// In place of members: all of one surrogate's, which the team then deals out itself.
  struct Surrogate {
    int number = 0;      ///< From 1.
    int stop_after = 0;  ///< What --stop-after leaves of its iterations, if that is not all.
    int schedule_length = 0;
    int share = 0;  ///< A team's fair share of those that were left.
  };

  std::vector<MemberSpec> members;
  /// By member; empty for one that begins. A surrogate's are those that exist, each with its
  /// member's name as `member`.
  std::vector<Snapshot> checkpoints;
  Outlook outlook;
  Surrogate surrogate;

  [[nodiscard]] Snapshot pack() const;
  static Assignment unpack(const Snapshot& message);
};

/// What a member has done since its last report.
struct MemberReport {
  Member member;
  int iteration = 0;       ///< That it has logged, and that the checkpoint is of.
  std::int64_t steps = 0;  ///< In the iterations of this report.
  std::string lines;       ///< For metrics.jsonl.
  std::string events;      ///< The same for TensorBoard.
  Snapshot checkpoint;
  /// In its place: its whole file. HDF5 serves one thread at a time, so other ranks make their own.
  std::string checkpoint_file;
  std::optional<MemberResult> result;  ///< In its last report.
  // Where it is sure to be tested: its model, and its decisions on the test, without a rule.
  Snapshot model;
  Decisions decisions;
  /// In place of all that but `member.surrogate`: what came of a whole surrogate. It has no
  /// fingerprint where --stop-after has cut it short.
  std::optional<SurrogateScores::Score> score;

  /// Puts its checkpoint, if it has one, into the member's folder.
  void write_checkpoint(const MemberFolder& folder) const;
};

/// The root, as a rank that trains sees it. Several threads may call it at once.
class Link {
 public:
  enum class Stop { kSignal, kFailure };

  virtual ~Link() = default;
  virtual Assignment take() = 0;
  /// It waits while the root is behind with its writing. Returns whether the study is to stop.
  virtual bool post(std::vector<MemberReport> reports) = 0;
  /// Has every member stop at a checkpoint.
  virtual void stop(Stop cause) = 0;
};

/// The root's own link. Its calls do not throw: an error stops the study, and comes out of `close`.
class RootLink : public Link {
 public:
  void stop(Stop cause) final;
  /// Once no rank trains any more: waits for the root's work. It throws for an error there, or a
  /// signal.
  virtual void close() = 0;

 protected:
  /// Does the work, unless an error has come before. It keeps the first.
  void guarded(const std::function<void()>& work);
  /// Whether the study is to stop, by now.
  bool heed_signals();

  std::mutex mutex_;  ///< Of the next three, and of what a subclass knows of the study.
  std::condition_variable changed_;
  std::optional<Stop> stop_;
  std::exception_ptr error_;
};

/// The link of another rank than the root.
class RemoteLink final : public Link {
 public:
  explicit RemoteLink(Mailbox& mailbox) : mailbox_(mailbox) {}

  Assignment take() override;
  bool post(std::vector<MemberReport> reports) override;
  void stop(Stop cause) override;
  /// The last call. It returns once the root has ended the study.
  void leave();

 private:
  /// For a call that the root may hold. A signal that comes meanwhile is passed on.
  Snapshot ask_and_wait(const Snapshot& request);

  Mailbox& mailbox_;
};

/// Threads on the root that pass the calls of the other ranks' links on to its own. Where a
/// member may yet come, it holds a `take`, and it holds each `leave` for as long as it lives.
class LinkServer {
 public:
  LinkServer(const Mailbox& mailbox, int ranks, Link& link);
  LinkServer(const LinkServer&) = delete;
  LinkServer& operator=(const LinkServer&) = delete;
  /// It waits for those that have not left.
  ~LinkServer();

  /// Until all the other ranks have left.
  void wait();

 private:
  /// False where it is to be held.
  bool answer(const Mailbox::Request& request);
  void serve();
  void post(const Mailbox::Request& request);

  const Mailbox& mailbox_;
  Link& link_;
  std::latch staying_;
  std::atomic<bool> has_ended_ = false;
  WriterPool posts_;  ///< Reports are large, and may have to wait for the disk.
  std::future<void> thread_;
};

}  // namespace lockstep
