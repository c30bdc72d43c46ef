#include "lockstep/report/train.hpp"

#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/report/study_results.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/store/run_lock.hpp"
#include "lockstep/study/agreement.hpp"
#include "lockstep/study/member_queue.hpp"

namespace lockstep {
namespace {

/// Empty where there is no checkpoint to go on from.
SettingValues stored_settings(const World& world, const RunFolder& folder) {
  const std::vector<RunFolder> members = folder.members();
  return read_study_settings(world, (members.empty() ? folder : members[0]).checkpoints());
}

Dataset open_data(const World& world, const TrainSettings& settings) {
  Dataset data(settings.data, find_algorithm(settings.algo).missing());
  check_ranks_agree(world, settings, data);
  if (settings.trades()) check_year_is_known(data, settings.split.bars_per_year);
  return data;
}

/// One job's part of a run or a study.
class Job {
 public:
  Job(const World& world, TrainSettings settings, bool resumes)
      : world_(world),
        settings_(std::move(settings)),
        resumes_(resumes),
        folder_(settings_.out),
        plan_(settings_),
        data_(open_data(world, settings_)),
        backend_(open_backend(world, settings_.backend)),
        queue_(backend_, data_, plan_, settings_),
        results_(backend_, data_, plan_, settings_) {}

  /// Of the last fold, which is the largest, and of the trial that takes the most.
  Json estimate_memory() {
    Json most;
    for (int index = plan_.size() - plan_.per_fold(); index < plan_.size();
         index += settings_.seeds) {
      const MemberQueue::Loaded loaded = queue_.load(index);
      const Json own = summarise_memory(*backend_.device, loaded.training->learner().remark());
      if (most.is_null() || own.at("device_bytes") > most.at("device_bytes")) most = own;
    }
    return most;
  }

  Json run(RunLock& claim) {
    std::int64_t left =
        settings_.stop_after > 0 ? settings_.stop_after : std::numeric_limits<std::int64_t>::max();
    for (int index = 0; index < plan_.size() && left > 0; ++index) {
      const MemberQueue::Loaded loaded = queue_.next();
      Training& training = *loaded.training;
      if (resumes_) training.resume();
      if (index == 0 && world_.is_root()) begin(claim, training);
      const StudyPlan::Member member = plan_.member(index);
      results_.add_member(member, training, train_member(training, member, left));
      left -= training.state().iteration;
      const bool is_scored = !plan_.is_study() || training.state().is_finished();
      if (is_scored && (index + 1) % plan_.per_fold() == 0)
        results_.close_fold(queue_.splits()[member.fold], loaded.test.get());
      const Stopwatch waiting;
      training.await_checkpoint();
      effort_.loop_seconds += waiting.seconds();
    }
    if (!world_.is_root()) return {};
    Json summary = results_.summary();
    results_.write(folder_, summary);
    summary["job"] = summarise_job();
    folder_.write_summary(summary);
    return summary;
  }

 private:
  void begin(RunLock& claim, const Training& first) {
    claim.confirm();
    if (!resumes_) folder_.forget_training();
    folder_.begin(stored_values(settings_));
    timings_ = first.learner().timings();
    if (settings_.progress == "none") return;
    const std::string ranks = world_.size() == 1 ? "1 rank"
                                                 : fmt::format("{} ranks over {}", world_.size(),
                                                               backend_.collective->name());
    fmt::print(stderr, "{} on {}: {}; {} kernels{}\n", settings_.algo, ranks,
               backend_.device->name(), first.state().path,
               backend_.why_no_gpu.empty() ? "" : " (no GPU: " + backend_.why_no_gpu + ")");
    const Split& split = queue_.splits()[0];
    fmt::print(stderr, "{}: {} bars for training, {} for validation, {} for the test{}\n",
               data_.name(), split.training.bars(), split.validation.bars(), split.test.bars(),
               plan_.folds() > 1 ? ", in the first fold" : "");
    if (!first.learner().remark().empty()) fmt::print(stderr, "{}\n", first.learner().remark());
  }

  Trained train_member(Training& training, const StudyPlan::Member& member, std::int64_t most) {
    const RunState& state = training.state();
    if (plan_.is_study() && world_.is_root()) training.folder().begin(state.settings);
    if (world_.is_root() && state.iteration > 0 && !state.is_finished() &&
        settings_.progress != "none") {
      fmt::print(stderr, "{}resuming after iteration {}\n", plan_.title(member), state.iteration);
    }
    const Stopwatch loop;
    training.run(static_cast<int>(std::min<std::int64_t>(most, std::numeric_limits<int>::max())),
                 plan_.title(member), effort_);
    Trained trained = training.finish();
    effort_.loop_seconds += loop.seconds();
    driver_bytes_ = std::max(driver_bytes_, backend_.device->driver_bytes());
    return trained;
  }

  Json summarise_job() {
    Json job{{"ranks", world_.size()},
             {"device", backend_.device->name()},
             {"peak_device_bytes", backend_.device->usage().peak_bytes},
             {"driver_bytes", driver_bytes_},
             {"seconds", stopwatch_.seconds()},
             {"learning_seconds", effort_.learning_seconds},
             {"validation_and_checkpoint_seconds", effort_.loop_seconds - effort_.learning_seconds},
             {"data_wait_seconds", queue_.waiting_seconds()}};
    job.update(to_json(timings_));
    std::vector<double>& rates = effort_.rates;
    std::ranges::sort(rates);
    if (!rates.empty()) job["steps_per_second"] = rates[rates.size() / 2];
    for (const auto& [bytes, count] : effort_.traffic)
      job["all_reduces"].push_back({{"bytes", bytes}, {"count", count}});
    return job;
  }

  Stopwatch stopwatch_;
  const World& world_;
  TrainSettings settings_;
  bool resumes_;
  RunFolder folder_;
  StudyPlan plan_;
  Dataset data_;
  Backend backend_;
  MemberQueue queue_;
  StudyResults results_;
  Metrics timings_;
  Timings effort_;
  std::size_t driver_bytes_ = 0;
};

}  // namespace

Json train(const World& world, const SettingValues& given, const SettingValues& defaults) {
  TrainSettings asked;
  assign_all(setting_table(asked), given);
  World::set_timeout(asked.backend.timeout);
  world.require_agreement("--resume and --dry-run",
                          fmt::format("{}, {}", asked.resume, asked.dry_run));
  RunLock claim(world, asked);
  const SettingValues stored = asked.resume && !asked.out.empty()
                                   ? stored_settings(world, RunFolder(asked.out))
                                   : SettingValues();
  SettingValues values = given;
  if (stored.empty()) values.insert(defaults.begin(), defaults.end());
  const TrainSettings settings = resolve_settings(stored, values);
  if (!defaults.empty() && settings.split.folds == 0)
    throw InputError(
        "walk-forward needs --folds of 1 or more; `train` resumes a run without folds");
  Job job(world, settings, !stored.empty());
  for (const std::string& name : unused_settings(settings, given)) {
    if (world.is_root()) fmt::print(stderr, "note: {} has no use for --{}\n", settings.algo, name);
  }
  return settings.dry_run ? job.estimate_memory() : job.run(claim);
}

}  // namespace lockstep
