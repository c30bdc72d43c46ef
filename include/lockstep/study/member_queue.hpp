#pragma once

#include <future>
#include <memory>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/study/study_plan.hpp"
#include "lockstep/study/training.hpp"

namespace lockstep {

/// Hands out a plan's members in order, each with its data on the device. Where there is room, a
/// second thread loads the next while this one trains.
class MemberQueue {
 public:
  struct Loaded {
    std::shared_ptr<const Holdout> test;  ///< Of its fold; null for a plain table.
    std::unique_ptr<Training> training;
  };

  MemberQueue(const Backend& backend, const Dataset& data, const StudyPlan& plan,
              const TrainSettings& settings);

  /// Collective. The member before it must be gone, to make room.
  Loaded next();
  /// Collective: any one member, on this thread.
  [[nodiscard]] Loaded load(int index);

  [[nodiscard]] const std::vector<Split>& splits() const { return splits_; }
  /// For which the training has stood still, for want of data.
  [[nodiscard]] double waiting_seconds() const { return waiting_seconds_; }

 private:
  void prefetch();

  Stopwatch age_;
  const Backend& backend_;
  const Dataset& data_;
  const StudyPlan& plan_;
  const TrainSettings& settings_;
  std::vector<Split> splits_;
  double waiting_seconds_;
  int next_ = 0;
  int fold_ = -1;
  std::shared_ptr<const Holdout> test_;
  std::uint64_t test_digest_ = 0;
  std::future<Loaded> coming_;
};

}  // namespace lockstep
