#pragma once

#include <deque>
#include <map>

#include "lockstep/study/dealer.hpp"

namespace lockstep {

/// Holds a study's folds on the root, from their members' decisions until their scores are
/// recorded. Folds are dealt in order, so the one that the root waits for always has a scorer. One
/// thread at a time may use it.
class FoldQueue {
 public:
  explicit FoldQueue(const StudyPlan& plan);

  /// Keeps a member's decisions on its test until its fold is dealt.
  void keep(const Member& member, Decisions decisions);
  [[nodiscard]] int next_to_deal() const { return dealt_; }
  /// Whether few enough folds are out for another to be dealt.
  [[nodiscard]] bool has_room() const { return std::ssize(out_) < most_out_; }
  /// Deals the next fold, whose outcome this is.
  FoldTask deal(FoldOutcome outcome);

  // The methods below are for a fold that is out.
  [[nodiscard]] const FoldOutcome& outcome_of(int fold) const { return out_.at(fold).outcome; }
  /// Adds a part of the fold's scores, or returns false while too many bytes of them wait.
  bool offer(int fold, const Snapshot& part);
  [[nodiscard]] bool has_part(int fold) const { return !out_.at(fold).parts.empty(); }
  Snapshot take_part(int fold);
  void close(int fold) { out_.erase(fold); }

 private:
  struct Fold {
    FoldOutcome outcome;
    std::deque<Snapshot> parts = {};
    std::size_t bytes = 0;
  };

  const StudyPlan& plan_;
  int most_out_;
  std::size_t most_bytes_;
  std::map<int, Decisions> decisions_;  ///< By the member's index.
  int dealt_ = 0;
  std::map<int, Fold> out_;
};

}  // namespace lockstep
