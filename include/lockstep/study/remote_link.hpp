// The two ends of the link between the root and another rank.
#pragma once

#include <deque>
#include <future>
#include <latch>
#include <map>

#include "lockstep/cluster/mailbox.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {

/// The link of another rank than the root.
class RemoteLink final : public Link {
 public:
  explicit RemoteLink(Mailbox& mailbox) : mailbox_(mailbox) {}
  RemoteLink(const RemoteLink&) = delete;
  RemoteLink& operator=(const RemoteLink&) = delete;
  /// Waits until no rank scores any more. `leave` must have been called.
  ~RemoteLink() override;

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

  /// Waits for the next fold to score. It has no seeds if none will come.
  FoldTask take_fold();
  void score_fold(FoldTask task, const ScoreForRoot& score);

  Mailbox& mailbox_;
};

/// Threads on the root that pass the calls of the other ranks' links on to its own. It holds a
/// request for a member or a fold that may yet come, scores that have no room yet, and each `leave`
/// for as long as it lives.
class LinkServer {
 public:
  /// Ranks that score take their folds from `folds`, which may be null where none does.
  LinkServer(const Mailbox& mailbox, int ranks, Link& link, Coordinator* folds);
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
  /// By rank: the decisions of its fold that it has not fetched yet.
  std::map<int, std::deque<Decisions>> unsent_;
  int connected_;  ///< The other ranks whose `RemoteLink` is still in use.
  std::latch staying_;
  std::atomic<bool> has_ended_ = false;
  /// Threads that post reports and send models, which are large and may have to wait for the disk.
  WriterPool posts_;
  std::future<void> thread_;
};

}  // namespace lockstep
