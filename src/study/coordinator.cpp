#include "lockstep/study/coordinator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/trace.hpp"

namespace lockstep {
namespace {

/// Writers wait for the disk more than they work.
constexpr int kFewestWriters = 2;
constexpr int kMostWriters = 16;
// Checkpoints that may wait for each writer. A study's come in bursts.
constexpr int kHeldAlone = 2;
constexpr int kHeldInStudy = 8;
constexpr std::chrono::milliseconds kHeedSignalsEvery{100};

}  // namespace

void stop_if_signalled() {
  if (is_stop_requested())
    throw Interrupted("stopped by a signal, with every checkpoint in place; --resume goes on");
}

MemberResult result_in(const Snapshot& checkpoint, int iterations) {
  if (checkpoint.empty()) return {};
  RunState state = Checkpoint::from(checkpoint).state;
  state.settings["iterations"] = std::to_string(iterations);
  return MemberResult::of(state);
}

MemberResult survey_member(const MemberFolder& folder, int iterations, Snapshot& arrays) {
  const std::optional<MemberResult> stored = folder.result();
  if (stored && stored->has_diverged() && stored->iteration < iterations) return *stored;
  arrays = read_last_checkpoint(folder.checkpoints());
  if (arrays.empty()) return {};
  const MemberResult found = result_in(arrays, iterations);
  const bool still_holds = stored && found.is_finished &&
                           stored->fingerprint == found.fingerprint &&
                           stored->iteration == found.iteration;
  return still_holds ? *stored : found;
}

Coordinator::Coordinator(const StudyPlan& plan, Manifest manifest, bool resumes, bool has_data_hash,
                         int threads)
    : plan_(plan),
      folder_(plan.settings().out),
      manifest_(std::move(manifest)),
      resumes_(resumes),
      dealer_(plan, manifest_.schedule_length, !has_data_hash,
              [this](const Member& member, int iterations) {
                if (!resumes_) return MemberResult();
                // Refits are surveyed in the midst of the training, which heeds signals itself.
                if (!member.is_refit) stop_if_signalled();
                Snapshot arrays;
                return survey_member(plan_.folder_of(member), iterations,
                                     plan_.is_study() ? arrays : lone_checkpoint_);
              }),
      writers_(plan.size() > 1 ? std::clamp(threads, kFewestWriters, kMostWriters) : 1,
               plan.size() > 1 ? kHeldInStudy : kHeldAlone) {
  progress_.members = plan.size();
  for (const Dealer::Record& record : records()) {
    const int full = plan.iterations_of(plan.member(plan.index_of(record.member)));
    progress_.all += full;
    progress_.done +=
        counted_.emplace_back(record.result.has_ended() ? full : record.result.iteration);
    progress_.members_ended += record.result.has_ended() ? 1 : 0;
  }
  if (const int most = plan.settings().stop_after; most > 0)
    progress_.all = std::min<std::int64_t>(progress_.all, most);
}

void Coordinator::abandon() {
  stop(Stop::kFailure);
  join_threads();
}

Assignment Coordinator::probe() const {
  const auto begun = std::ranges::find_if(records(), [](const Dealer::Record& record) {
    return record.result.iteration > 0 && !record.result.has_diverged();
  });
  const Dealer::Record& record = begun != records().end() ? *begun : records().front();
  Snapshot arrays = lone_checkpoint_;
  if (begun != records().end() && arrays.empty())
    arrays =
        read_archive(plan_.folder_of(record.member).checkpoint(record.result.iteration), "state");
  return {{{record.member, record.iterations, 0, manifest_.schedule_length}}, {arrays}};
}

void Coordinator::write_manifest() {
  folder_.write_manifest(manifest_);
  folder_.lone_member().write_configuration(manifest_.settings, Sync::kYes);
}

void Coordinator::open(StudyListener& listener, int takers, int most, bool deals_folds) {
  listener_ = &listener;
  dealer_.set_takers(takers, most);
  lone_checkpoint_ = {};
  folder_.lone_member().tidy();
  if (!resumes_) folder_.set_training_aside();
  const auto is_finished = [](const Dealer::Record& record) {
    return record.result.is_finished || record.result.has_diverged();
  };
  manifest_.is_reported = manifest_.is_reported && std::ranges::all_of(records(), is_finished);
  // Until the data has been checked, its hash must not be taken for the run's.
  if (!dealer_.is_checking()) write_manifest();
  recorder_ = std::thread([this, deals_folds] { guarded([&] { record_folds(deals_folds); }); });
}

Assignment Coordinator::take() {
  Assignment ready;
  guarded([&] {
    stop_if_signalled();
    std::unique_lock lock(mutex_);
    Assignment assignment = stop_ ? Assignment() : dealer_.deal();
    std::vector<int> reached;
    for (const MemberSpec& spec : assignment.members)
      reached.push_back(records()[plan_.index_of(spec.member)].result.iteration);
    const bool only_checks = dealer_.is_checking();
    lock.unlock();
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const MemberSpec& spec = assignment.members[i];
      const MemberFolder folder = plan_.folder_of(spec.member);
      // The probe has a lone model's already.
      const bool reads = reached[i] > 0 && plan_.is_study();
      assignment.checkpoints.push_back(reads ? read_archive(folder.checkpoint(reached[i]))
                                             : Snapshot());
      if (only_checks) continue;
      writers_.add(plan_.index_of(spec.member), 0, [this, spec, folder, iteration = reached[i]] {
        guarded([&] {
          if (plan_.is_study()) {
            folder.tidy();
            folder.write_configuration(stored_values(spec.settings(plan_)), Sync::kNo);
          }
          folder.rewind_to(iteration);
        });
      });
    }
    ready = std::move(assignment);
  });
  return ready;
}

bool Coordinator::post(std::vector<MemberReport> reports) {
  for (MemberReport& report : reports) {
    guarded([&] { count(report); });
    const int index = plan_.index_of(report.member);
    const std::size_t bytes = report.checkpoint.bytes() + report.checkpoint_file.size();
    writers_.add(index, bytes,
                 [this, own = std::move(report)]() mutable { guarded([&] { write(own); }); });
  }
  return heed_signals();
}

void Coordinator::count(const MemberReport& report) {
  const int index = plan_.index_of(report.member);
  const std::scoped_lock lock(mutex_);
  const bool ends =
      report.result && report.result->has_ended() && !records()[index].result.has_ended();
  const bool counts_in_full = ends && plan_.is_study() && plan_.settings().stop_after == 0;
  const int now = counts_in_full ? plan_.iterations_of(plan_.member(index)) : report.iteration;
  progress_.done += now - std::exchange(counted_[index], now);
  progress_.steps += report.steps;
  progress_.members_ended += ends ? 1 : 0;
  listener_->on_progress(progress_, report.lines);
}

void Coordinator::write(MemberReport& report) {
  const TraceRange range("write member");
  const MemberFolder folder = plan_.folder_of(report.member);
  if (!report.lines.empty()) folder.append_metrics(report.lines, report.events);
  report.write_checkpoint(folder);
  if (!report.result) return;
  std::unique_lock lock(mutex_);
  // The dealer stays checking until this member is back. Until then the run may be refused, and
  // must not change.
  const bool was_checking = dealer_.is_checking();
  lock.unlock();
  if (plan_.is_study() && report.result->has_ended() && !was_checking)
    folder.write_result(*report.result);
  if (!report.decisions.empty()) listener_->on_model(report.member, report.model);
  lock.lock();
  if (!report.decisions.empty()) folds_.keep(report.member, std::move(report.decisions));
  dealer_.take_back(report.member, std::move(*report.result));
  if (was_checking && !dealer_.is_checking()) write_manifest();
  changed_.notify_all();
}

std::optional<FoldTask> Coordinator::deal_fold() {
  std::optional<FoldTask> task = FoldTask();
  guarded([&] {
    const std::scoped_lock lock(mutex_);
    const int fold = folds_.next_to_deal();
    if (stop_ || fold == plan_.folds() || (is_closing_ && !dealer_.can_score(fold))) return;
    task = dealer_.can_score(fold) && folds_.has_room()
               ? std::optional(folds_.deal(dealer_.outcome_of(fold)))
               : std::nullopt;
    if (task) changed_.notify_all();
  });
  return task;
}

Snapshot Coordinator::read_model(int fold, int seed) {
  std::unique_lock lock(mutex_);
  const FoldOutcome::Kept kept = folds_.outcome_of(fold).kept.at(seed);
  lock.unlock();
  Snapshot model =
      kept.model_in(read_archive(plan_.folder_of(kept.member).checkpoint(kept.iteration)));
  listener_->on_model(kept.member, model);
  return model;
}

Snapshot Coordinator::model_for(int fold, int seed) {
  Snapshot model;
  guarded([&] { model = read_model(fold, seed); });
  return model;
}

std::optional<bool> Coordinator::offer_scores(int fold, const Snapshot& part) {
  const std::scoped_lock lock(mutex_);
  if (stop_) return true;
  if (!folds_.offer(fold, part)) return std::nullopt;
  changed_.notify_all();
  return false;
}

Snapshot Coordinator::await_scores(int fold) {
  const Waiting waiting(Waiting::kRanks);
  std::unique_lock lock(mutex_);
  while (
      !changed_.wait_for(lock, kHeedSignalsEvery, [&] { return stop_ || folds_.has_part(fold); }))
    stop_if_signalled();
  if (stop_) throw Interrupted("the study has stopped");
  return folds_.take_part(fold);
}

void Coordinator::record_folds(bool deals_folds) {
  for (int fold = 0; fold < plan_.folds(); ++fold) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      if (!dealer_.can_score(fold)) return stop_ || is_closing_;
      return stop_ || !deals_folds || fold < folds_.next_to_deal();
    });
    if (stop_ || !dealer_.can_score(fold)) return;
    FoldTask task = deals_folds ? FoldTask() : folds_.deal(dealer_.outcome_of(fold));
    const FoldOutcome& outcome = folds_.outcome_of(fold);
    lock.unlock();
    if (deals_folds) {
      listener_->on_dealt_fold(outcome, [&] { return await_scores(fold); });
    } else {
      listener_->on_fold(outcome, std::move(task),
                         [&](int seed) { return read_model(fold, seed); });
    }
    lock.lock();
    folds_.close(fold);
  }
}

void Coordinator::join_threads() {
  writers_.drain();
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (recorder_.joinable()) recorder_.join();
}

void Coordinator::close() {
  join_threads();
  if (error_) std::rethrow_exception(error_);
  if (stop_ != Stop::kSignal) return;
  std::int64_t iterations = 0;
  for (const Dealer::Record& record : records()) iterations += record.result.iteration;
  throw Interrupted(fmt::format(
      "stopped by a signal, at a checkpoint of iteration {}; --resume goes on", iterations));
}

void Coordinator::mark_reported() {
  if (!std::exchange(manifest_.is_reported, true)) folder_.write_manifest(manifest_);
}

}  // namespace lockstep
