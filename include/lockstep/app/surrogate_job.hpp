#pragma once

#include "lockstep/store/summary.hpp"
#include "lockstep/study/study.hpp"

namespace lockstep {

/// The part of a job that follows the real study: it does that study again on each surrogate that
/// has no score yet.
class SurrogateJob {
 public:
  /// `trained` is the real study's summary of training, on the root.
  SurrogateJob(const World& world, Study& real, const TrainingSummary& trained);

  /// Whether any surrogate is left to train, within --stop-after. All ranks get the same answer.
  [[nodiscard]] bool has_work() const { return !waiting_.empty(); }
  /// Trains and scores the surrogates that wait. All ranks must call it.
  void run();
  /// On the root: puts what is known so far into the real study's summary, and its verdict.
  void add_to(Summary& summary) const;

 private:
  const World& world_;
  Study& real_;
  const TrainSettings& settings_;
  SurrogateScores stored_;
  Range waiting_;
  int stop_after_ = 0;
};

}  // namespace lockstep
