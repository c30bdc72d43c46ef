#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "lockstep/study/fold_queue.hpp"
#include "lockstep/study/writer_pool.hpp"

namespace lockstep {

struct StudyProgress {
  /// Iterations that are done. A member that has stopped early counts in full.
  std::int64_t done = 0;
  std::int64_t all = 0;
  std::int64_t steps = 0;  ///< Training steps taken in this job.
  int members_ended = 0;
  int members = 0;
};

/// Hears of a study on the root, from the coordinator's threads.
class StudyListener {
 public:
  virtual ~StudyListener() = default;
  /// Reports progress, one call at a time. `lines` are the new ones of metrics.jsonl.
  virtual void on_progress(const StudyProgress& progress, const std::string& lines) = 0;
  /// Gives the model of each member that is tested, from any thread, and perhaps more than once.
  virtual void on_model(const Member& member, const Snapshot& model) = 0;
  // Each fold that has ended comes through one of these two, in order, while later ones train.
  /// Gives a fold that the root is to score.
  virtual void on_fold(const FoldOutcome& outcome, FoldTask task, const ReadModel& read_model) = 0;
  /// Gives a fold that another rank scores.
  virtual void on_dealt_fold(const FoldOutcome& outcome, const ReceiveScores& receive) = 0;
};

/// Throws Interrupted if this rank has been signalled. For long work that needs no checkpoint.
void stop_if_signalled();

/// Where a member stands by its checkpoint, if it is to train for so many iterations.
MemberResult result_in(const Snapshot& checkpoint, int iterations);

/// Where a member stands on disk, if it is to train for so many iterations. Its checkpoint is read
/// whole, and left in `arrays`.
MemberResult survey_member(const MemberFolder& folder, int iterations, Snapshot& arrays);

/// The root's part in a study: it deals the members out, writes what comes back, and has each fold
/// scored as soon as it can be.
class Coordinator final : public RootLink {
 public:
  /// Surveys a run that `resumes`, refuses one that cannot go on, and changes no file.
  Coordinator(const StudyPlan& plan, Manifest manifest, bool resumes, bool has_data_hash,
              int threads);

  /// A member to try first, with its checkpoint, if any member has one.
  [[nodiscard]] Assignment probe() const;
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] int waiting() const { return dealer_.waiting(); }
  [[nodiscard]] const std::vector<Dealer::Record>& records() const { return dealer_.records(); }
  [[nodiscard]] StudyProgress progress() const { return progress_; }

  /// Begins to write. `takers` threads, over all ranks, each train up to `most` members together.
  /// With `deals_folds`, other ranks score the folds.
  void open(StudyListener& listener, int takers, int most, bool deals_folds);

  Assignment take() override;
  bool post(std::vector<MemberReport> reports) override;
  void close() override;

  // For the ranks that score folds. None of these waits for the study, or throws.
  /// The next fold to score. None while there is none yet, and one without seeds if none will come.
  std::optional<FoldTask> deal_fold();
  /// One seed's model, of a fold that has been dealt. It is empty once the study has failed.
  Snapshot model_for(int fold, int seed);
  /// Takes a part of a fold's scores, and returns whether to stop. None if it has no room yet.
  std::optional<bool> offer_scores(int fold, const Snapshot& part);

  /// Ends the threads. It must be called after `open`, whether or not `close` was.
  void abandon();
  /// Marks the manifest as reported. Call it once the summary is written.
  void mark_reported();
  [[nodiscard]] double writing_seconds() const { return writers_.seconds(); }

 private:
  void write_manifest();
  void count(const MemberReport& report);
  void write(MemberReport& report);

  Snapshot read_model(int fold, int seed);
  Snapshot await_scores(int fold);
  void record_folds(bool deals_folds);
  void join_threads();

  const StudyPlan& plan_;
  RunFolder folder_;
  Manifest manifest_;
  bool resumes_;
  /// A lone model's checkpoint, kept from the survey since it may be large.
  Snapshot lone_checkpoint_;

  Dealer dealer_;
  std::vector<int> counted_;  ///< By member: its part in the progress.
  StudyProgress progress_;
  FoldQueue folds_{plan_};
  bool is_closing_ = false;
  StudyListener* listener_ = nullptr;

  WriterPool writers_;
  std::thread recorder_;
};

}  // namespace lockstep
