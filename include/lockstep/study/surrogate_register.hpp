#pragma once

#include <map>
#include "lockstep/study/coordinator.hpp"

namespace lockstep {

/// The root's part in a study's surrogates: it hands them out whole, and keeps the one line that
/// comes back for each. It hears of their members only where one is slow, and sends checkpoints.
class SurrogateRegister final : public RootLink {
 public:
  using OnProgress = std::function<void(const StudyProgress&)>;

  /// `plan` covers the surrogates that follow the `stored` ones, and their scores are added to
  /// `stored`. `teams` teams will take them.
  SurrogateRegister(const StudyPlan& plan, SurrogateScores& stored, int schedule_length, int teams);

  [[nodiscard]] StudyProgress progress() const { return progress_; }
  /// Sets the callback for progress, before any surrogate is taken. One thread at a time calls it.
  void tell(OnProgress on_progress) { on_progress_ = std::move(on_progress); }

  Assignment take() override;
  bool post(std::vector<MemberReport> reports) override;
  void close() override;

 private:
  [[nodiscard]] Assignment deal();
  void write(const MemberReport& report);
  void take_back(int surrogate, const SurrogateScores::Score& score);

  const StudyPlan& plan_;
  RunFolder folder_;
  SurrogateScores& stored_;
  int schedule_length_;
  int teams_;
  std::int64_t length_ = 0;  ///< The most iterations of a surrogate.
  /// The folders of members that an earlier job began, by surrogate.
  std::multimap<int, MemberFolder> begun_;
  Range waiting_;
  int out_ = 0;
  std::int64_t spent_ = 0;  ///< Iterations spent. A surrogate that is out counts in full.
  /// Scores that wait until those of all earlier surrogates are in.
  std::map<int, SurrogateScores::Score> early_;
  StudyProgress progress_;
  OnProgress on_progress_;
  WriterPool writer_{1, 2};
};

}  // namespace lockstep
