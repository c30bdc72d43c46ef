#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "lockstep/study/fold_task.hpp"
#include "lockstep/study/link.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// How one fold's trials did on validation.
struct TrialChoice {
  struct Trial {
    std::optional<ValidationScore> score;  ///< The mean score over the trial's seeds.
    std::string divergence;  ///< Why the first seed to diverge did so. Such a trial is not chosen.
  };

  std::vector<Trial> trials;  ///< An entry for each trial in each of its variants.
  std::optional<int> chosen;  ///< The chosen trial's number in the plan. None where all diverged.
  int variant = 0;
};

/// A fold whose members have all ended.
struct FoldOutcome {
  /// One seed of the chosen trial, or its refit.
  struct Kept {
    Member member;
    int iteration = 0;  ///< The iteration of the member's last checkpoint.
    std::optional<SignalRule> rule;
    /// The member's decisions on the test, where its rank has made them.
    Decisions decisions;

    /// The model to trade, from the member's last checkpoint.
    [[nodiscard]] Snapshot model_in(const Snapshot& checkpoint) const;
    /// Sets the decisions, which come without their rule.
    void take(Decisions made);
  };

  FoldChoice choice;
  std::vector<TrialChoice::Trial> trials;  ///< An entry for each trial in each of its variants.
  std::vector<Kept> kept;
  /// The results of all the fold's members, in the manifest's order.
  std::vector<MemberResult> results = {};
};

/// Knows where each member stands, and which to train next. It touches no file, and one thread at a
/// time may use it.
class Dealer {
 public:
  struct Record {
    Member member;
    int iterations = 0;  ///< The most iterations that the member trains for.
    MemberResult result;
    bool is_dealt =
        false;  ///< True from when this member is queued for a rank until its result is back.
    /// The member is dealt once, if only to check its checkpoint against the data.
    bool must_be_seen = false;
  };
  /// Where a member stands on disk, if it is to train for so many iterations.
  using Survey = std::function<MemberResult(const Member& member, int iterations)>;

  /// With `checks_first`, nothing trains until every checkpoint has been seen to fit the data.
  Dealer(const StudyPlan& plan, int schedule_length, bool checks_first, Survey survey);

  /// `takers` threads, over all ranks, each train up to `most` members together.
  void set_takers(int takers, int most);
  /// Deals the next group of members to train, without their checkpoints.
  Assignment deal();
  /// Adds waiting members of the group's shape to `group`, until it has `size`.
  void deal_into(std::vector<MemberSpec>& group, std::size_t size);
  /// Records a member's result. Call it once the member's files are written.
  void take_back(const Member& member, MemberResult result);

  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  [[nodiscard]] std::span<const Record> records_of(int stage) const;
  [[nodiscard]] bool is_checking() const { return unchecked_ > 0; }
  [[nodiscard]] int waiting() const { return static_cast<int>(queue_.size()); }
  /// The number of members that ranks have, and have not given back.
  [[nodiscard]] int in_training() const { return out_ - waiting(); }
  /// What validation chose in a stage. None until all its trials have ended.
  [[nodiscard]] std::optional<TrialChoice> choice(int stage) const;
  /// Whether every member that the stage's test needs has ended.
  [[nodiscard]] bool can_score(int stage) const;
  /// The outcome, without decisions, of a stage for which `can_score` holds. It throws where
  /// nothing is left that has not diverged.
  [[nodiscard]] FoldOutcome outcome_of(int stage) const;

 private:
  [[nodiscard]] bool have_ended(std::span<const Record> records) const;
  void choose_refits(int stage);
  void fill_queue();
  [[nodiscard]] Assignment::Outlook look_past(std::span<const MemberSpec> dealt) const;

  const StudyPlan& plan_;
  int schedule_length_;
  Survey survey_;
  std::vector<Record> records_;
  std::deque<MemberSpec> queue_;
  int out_ = 0;
  int unchecked_ = 0;
  int takers_ = 1;
  int most_ = 1;
  int groups_left_ = 0;  ///< The number of groups that the queue is still to be dealt in.
};

}  // namespace lockstep
