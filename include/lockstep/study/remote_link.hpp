// The two ends of the link between the root and another rank.
#pragma once

#include <future>
#include <latch>

#include "lockstep/cluster/mailbox.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {

/// The link of another rank than the root.
class RemoteLink final : public Link {
 public:
  explicit RemoteLink(Mailbox& mailbox) : mailbox_(mailbox) {}

  Assignment take() override;
  bool post(std::vector<MemberReport> reports) override;
  void stop(Stop cause) override;
  /// Scores folds until the root has no more. It needs a thread of its own, and may outlast
  /// `leave`.
  void score_folds(const ScoreForRoot& score);
  /// Says that this rank trains no more. It returns once the root has ended the study.
  void leave();

 private:
  /// Sends a request that the root may hold, and waits. A signal that comes meanwhile is passed on.
  Snapshot ask_and_wait(const Snapshot& request);

  void score_fold(FoldTask task, const ScoreForRoot& score);

  Mailbox& mailbox_;
};

/// Threads on the root that pass the calls of the other ranks' links on to its own. It holds a
/// request for a member or a fold that may yet come, scores that have no room yet, and each `leave`
/// for as long as it lives.
class LinkServer {
 public:
  /// So many `scorers` take their folds from `folds`, which is null where there are none.
  LinkServer(const Mailbox& mailbox, int ranks, Link& link, Coordinator* folds, int scorers);
  LinkServer(const LinkServer&) = delete;
  LinkServer& operator=(const LinkServer&) = delete;
  /// Waits for the ranks that have not left, or that still score.
  ~LinkServer();

  /// Waits until all the other ranks have left.
  void wait();

 private:
  /// Answers a request, or returns false where it is to be held.
  bool answer(const Mailbox::Request& request);
  void serve();
  void post(const Mailbox::Request& request);
  void send_model(const Mailbox::Request& request);

  const Mailbox& mailbox_;
  Link& link_;
  Coordinator* folds_;
  int scorers_;  ///< The ranks that have not ended their scoring.
  std::latch staying_;
  std::atomic<bool> has_ended_ = false;
  /// Threads that post reports and send models, which are large and may have to wait for the disk.
  WriterPool posts_;
  std::future<void> thread_;
};

}  // namespace lockstep
