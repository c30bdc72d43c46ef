#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sstream>

#include "lockstep/app/commands.hpp"
#include "lockstep/app/fold_relay.hpp"
#include "lockstep/app/study_results.hpp"
#include "lockstep/app/surrogate_job.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/report/memory_text.hpp"
#include "lockstep/report/progress.hpp"
#include "lockstep/report/summary_text.hpp"
#include "lockstep/store/run_lock.hpp"
#include "lockstep/study/earlier_release.hpp"

namespace lockstep {
namespace {

/// The root's view of one job: it shows the progress, and gathers and writes the results.
class Job final : public StudyListener {
 public:
  Job(const World& world, const Study& study, const Stopwatch& age, LeakCheck leaks)
      : world_(world),
        study_(study),
        settings_(study.plan().settings()),
        age_(age),
        results_(study, std::move(leaks)) {
    if (settings_.progress != "none") introduce();
    progress_ = std::make_unique<Progress>(settings_.progress, study.coordinator().progress());
  }

  void on_progress(const StudyProgress& progress, const std::string& lines) override {
    training_seconds_ = since_start_.seconds();
    const bool shows_lines = progress.members == 1 && settings_.progress != "none";
    progress_->report(progress,
                      read_logged_iterations(std::istringstream(shows_lines ? lines : "")));
  }

  void on_model(const Member& member, const Snapshot& model) override {
    results_.add_model(member.fold, member.seed, model);
  }

  void on_fold(const FoldOutcome& outcome, FoldTask task, const ReadModel& read_model) override {
    const Stopwatch scoring;
    results_.add_fold(outcome, std::move(task), read_model);
    scoring_seconds_ += scoring.seconds();
  }

  void on_dealt_fold(const FoldOutcome& outcome, const ReceiveScores& receive) override {
    const Stopwatch scoring;
    results_.add_fold(outcome, [&] {
      const Stopwatch waiting;
      Snapshot part = receive();
      scoring_seconds_ -= waiting.seconds();
      return part;
    });
    scoring_seconds_ += scoring.seconds();
  }

  Summary finish() {
    progress_.reset();
    const Stopwatch scoring;
    Summary summary = results_.write();
    scoring_seconds_ += scoring.seconds();
    job_ = summarise();
    if (study_.data().is_out_of_date()) {
      tell_warning(
          fmt::format("{} has changed since the run began; the results are of the data as it "
                      "was then",
                      settings_.data));
    }
    return summary;
  }

  /// Writes the page and the summary. `figures` go beside those of the job.
  void publish(Summary summary, const Metrics& figures) const {
    results_.write_page(summary);
    Metrics& all = summary.job.emplace(job_).figures;
    all.emplace_back("seconds", age_.seconds());
    add_metrics(all, figures);
    const RunFolder folder(settings_.out);
    folder.write_summary(summary.json());
    study_.coordinator().mark_reported();
    if (results_.is_complete()) folder.remove_superseded();
  }

 private:
  void introduce() const {
    const Backend& backend = study_.backend();
    const StudyPlan& plan = study_.plan();
    std::string sharing =
        study_.deals_members() ? ", each with whole models" : " over " + backend.collective->name();
    if (study_.deals_members() && study_.team_size() > 1)
      sharing = fmt::format(", in {} teams over {}", study_.teams(), backend.collective->name());
    tell_note(fmt::format(
        "{} on {}: {}; {} kernels{}", settings_.algo,
        world_.size() == 1 ? "1 rank" : fmt::format("{} ranks{}", world_.size(), sharing),
        backend.device->name(), study_.sample().path,
        backend.why_no_gpu.empty() ? "" : " (no GPU: " + backend.why_no_gpu + ")"));
    const Split& split = study_.splits()[0];
    tell_note(fmt::format("{}: {} bars for training, {} for validation, {} for the test{}",
                          study_.data().name(), split.training.bars(), split.validation.bars(),
                          split.test.bars(), plan.folds() > 1 ? ", in the first fold" : ""));
    if (!study_.sample().remark.empty()) tell_note(study_.sample().remark);
    if (plan.size() > 1)
      tell_note(fmt::format("{} models, up to {} at once on a rank", plan.size(),
                            study_.capacity().at_once()));
    std::int64_t done = 0;
    bool goes_on = false;
    for (const Dealer::Record& record : study_.coordinator().records()) {
      done += record.result.iteration;
      goes_on = goes_on || !(record.result.is_finished || record.result.has_diverged());
    }
    if (done > 0 && goes_on) tell_note(fmt::format("resuming after iteration {}", done));
  }

  [[nodiscard]] JobSummary summarise() const {
    const Device& device = *study_.backend().device;
    Timings timings = study_.worker().timings();
    Metrics figures{
        {"ranks", world_.size()},
        {"team_size", study_.team_size()},
        {"scoring_ranks", study_.scorers()},
        {"at_once", study_.capacity().at_once()},
        {"peak_device_bytes", device.usage().peak_bytes},
        {"driver_bytes", study_.worker().driver_bytes()},

        {"start_up_seconds", start_up_seconds_},
        {"training_seconds", training_seconds_},
        {"learning_seconds", timings.learning_seconds},
        {"validation_and_checkpoint_seconds", timings.loop_seconds - timings.learning_seconds},
        {"data_wait_seconds", timings.waiting_seconds},
        {"writing_seconds", study_.coordinator().writing_seconds()},
        {"scoring_seconds", scoring_seconds_}};
    add_metrics(figures, study_.sample().timings);
    std::vector<double>& rates = timings.rates;
    std::ranges::sort(rates);
    const auto steps = static_cast<double>(study_.coordinator().progress().steps);
    if (steps > 0)
      figures.emplace_back("steps_per_second", study_.plan().size() > 1 || rates.empty()
                                                   ? steps / training_seconds_
                                                   : rates[rates.size() / 2]);
    return {device.name(), study_.deals_members() ? "members" : "lanes", figures, timings.traffic};
  }

  const World& world_;
  const Study& study_;
  const TrainSettings& settings_;
  const Stopwatch& age_;
  StudyResults results_;
  JobSummary job_;
  std::unique_ptr<Progress> progress_;
  double start_up_seconds_ = age_.seconds();
  Stopwatch since_start_;
  double training_seconds_ = 0;
  double scoring_seconds_ = 0;
};

/// Gives every rank the root's stored settings, which are empty where nothing is stored.
SettingValues share_settings(const World& world, const std::optional<Manifest>& stored) {
  std::string text = json_text(stored ? stored->settings : SettingValues(), -1);
  world.broadcast(text);
  return Json::parse(text);
}

/// A resume takes no training back, so all members and surrogates get as many iterations as some
/// have had.
void keep_iterations_done(const World& world, const TrainSettings& stored,
                          TrainSettings& settings) {
  if (settings.iterations >= stored.iterations) return;
  const auto furthest = static_cast<int>(
      world.sum(world.is_root() ? RunFolder(settings.out).furthest_iteration() : 0));
  if (furthest <= settings.iterations) return;
  const int kept =
      stored.surrogates > 0 ? stored.iterations : std::min(furthest, stored.iterations);
  if (world.is_root())
    warn(std::array{
        fmt::format("--iterations {} has no effect, as the run has trained for {}; it keeps {}",
                    settings.iterations, furthest, kept)});
  settings.iterations = kept;
}

/// Warns of what will keep the verdict from a claim of skill.
LeakCheck check_study(const Study& study) {
  const TrainSettings& settings = study.plan().settings();
  LeakCheck leaks =
      check_for_leaks(study.plan().with_used_features(study.data()),
                      std::array{settings.trust_features}, study.backend().device->threads());
  warn(leaks.warnings());
  if (settings.surrogates > 0 && settings.surrogates < kFewestSurrogates)
    warn(
        std::array{fmt::format("fewer than {} surrogates can never reach a p-value of {}, so no "
                               "skill will be claimed; --resume may raise --surrogates",
                               kFewestSurrogates, kSignificance)});
  return leaks;
}

/// Trains the real study. The job is the root's.
void run_study(Study& study, Job* job) {
  std::optional<FoldSender> sender;
  study.run(job, [&](FoldTask task, const ReadModel& read_model, const SendScores& send) {
    (sender ? *sender : sender.emplace(study)).score(std::move(task), read_model, send);
  });
}

/// The real study's results are written before its surrogates train, and again after. The job and
/// the summary are the root's.
Summary conclude(const World& world, Study& study, Job* job) {
  Summary summary = job != nullptr ? job->finish() : Summary();
  SurrogateJob surrogates(world, study, summary.training.value_or(TrainingSummary()));
  const auto publish = [&](const Metrics& figures) {
    if (job == nullptr) return;
    surrogates.add_to(summary);
    job->publish(summary, figures);
  };
  publish({});
  if (!surrogates.has_work()) return summary;
  const Stopwatch training;
  surrogates.run();
  publish({{"surrogate_seconds", training.seconds()}});
  return summary;
}

/// For a run under an earlier release's rules. Returns its summary if it has nothing more to train.
std::optional<Summary> keep_or_start_again(Study& study, const SettingValues& stored) {
  const TrainSettings& settings = study.plan().settings();
  check_same_bars(study.plan(), study.data(), study.splits(), study.backend().device->threads());
  const auto deciding_results = [](const TrainSettings& all) {
    SettingValues values = stored_values(all);
    for (const char* name : {"data", "costs", "groups", "cash-rate", "bounds", "benchmark-weights",
                             "device", "kernels", "checkpoint-every"})
      values.erase(name);
    return values;
  };
  Summary summary = Summary::from(RunFolder(settings.out).summary().value_or(Json::object()));
  if (summary.training && summary.training->is_finished &&
      deciding_results(settings) == deciding_results(settings_of(stored))) {
    warn(std::array{fmt::format(
        "{} is finished, under the labels and trading rules of Lockstep {}, so its results stay as "
        "they "
        "are; `backtest --window test` trades it by today's rules, and --overwrite trains it again",
        settings.out, summary.training->version)});
    return summary;
  }
  warn(std::array{
      fmt::format("{} began under an earlier release's labels and trading rules, which "
                  "CHANGELOG.md describes, so its "
                  "models are trained again; the old ones wait in superseded/ until then",
                  settings.out)});
  study.start_again();
  return std::nullopt;
}

}  // namespace

std::string train(const World& world, const SettingValues& given, const Names& chose,
                  const SettingValues& defaults) {
  const Stopwatch age;
  TrainSettings asked;
  assign_all(setting_table(asked), given);
  World::set_timeout(asked.backend.timeout);
  world.require_agreement("--resume and --dry-run",
                          fmt::format("{}, {}", asked.resume, asked.dry_run));
  RunLock lock(world, asked);
  std::optional<Manifest> manifest;
  if (world.is_root() && asked.resume && !asked.out.empty())
    manifest = RunFolder(asked.out).recover_manifest();
  const SettingValues stored = share_settings(world, manifest);
  SettingValues values = given;
  if (stored.empty()) values.insert(defaults.begin(), defaults.end());
  if (stored.empty() && chose.contains("purge") && !chose.contains("purge-without-folds"))
    values["purge-without-folds"] = "true";
  TrainSettings settings = resolve_settings(
      stored, values, [](const std::string& path) { return DataTraits::of(Dataset(path)); });
  if (!stored.empty()) keep_iterations_done(world, settings_of(stored), settings);
  if (!defaults.empty() && !settings.split.walks_forward())
    throw InputError(
        "walk-forward needs --folds of 1 or more; `train` resumes a run without folds");
  check_learner_has(settings, chose);
  Study study(world, settings, std::move(manifest));
  if (world.is_root()) warn(unused_in_training(study.plan().settings(), chose, study.data()));
  if (settings.dry_run) return memory_text(*study.backend().device, study.largest_member());
  const bool is_older = world.is_root() && !stored.empty() && has_older_rules(stored, settings);
  const std::optional<Summary> kept = is_older ? keep_or_start_again(study, stored) : std::nullopt;
  if (world.sum(kept ? 1 : 0) > 0) return summary_text(kept.value_or(Summary()));
  study.prepare();
  std::optional<Job> job;
  if (world.is_root()) {
    LeakCheck leaks = check_study(study);
    lock.confirm();
    job.emplace(world, study, age, std::move(leaks));
  }
  run_study(study, job ? &*job : nullptr);
  const Summary summary = conclude(world, study, job ? &*job : nullptr);
  return fmt::format("{}Report: {}\n", summary_text(summary),
                     (std::filesystem::path(settings.out) / RunFolder::kReport).string());
}

}  // namespace lockstep
