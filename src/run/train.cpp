#include "lockstep/run/train.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/learn/table_scores.hpp"
#include "lockstep/run/algorithms.hpp"
#include "lockstep/run/progress.hpp"
#include "lockstep/run/summary.hpp"

namespace lockstep {
namespace {

/// The checkpoint to go on from, if any. It refuses a folder that it would be wrong to write in.
std::optional<Checkpoint> find_start(const World& world, const SettingValues& given) {
  TrainSettings asked;
  assign_all(setting_table(asked), given);
  const RunFolder folder(asked.out);
  std::string latest;
  if (world.is_root() && !asked.out.empty() && !folder.is_vacant()) {
    if (!folder.holds_run()) throw InputError(asked.out + ": it exists, and is not a run");
    if (!asked.resume && !asked.overwrite) {
      throw InputError(asked.out + ": a run is already there; pass --resume or --overwrite");
    }
    if (asked.resume) latest = folder.latest_checkpoint().value_or("");
  }
  world.broadcast(latest);
  return latest.empty() ? std::nullopt : std::optional(read_checkpoint(world, latest));
}

void add_period(Json& scores, const Dataset& data, const Window& window) {
  if (!data.has_time()) return;
  std::vector<std::int64_t> ends;
  for (const Range rows : window.rows) {
    if (rows.empty()) continue;
    ends.push_back(data.times({rows.begin, rows.begin + 1})[0]);
    ends.push_back(data.times({rows.end - 1, rows.end})[0]);
  }
  scores["first_time"] = format_time(std::ranges::min(ends));
  scores["last_time"] = format_time(std::ranges::max(ends));
}

/// One job's part of a run. All input is read and checked before the folder is touched.
class Training {
 public:
  Training(const World& world, TrainSettings settings)
      : world_(world),
        settings_(std::move(settings)),
        folder_(settings_.out),
        algorithm_(find_algorithm(settings_.algo)),
        data_(settings_.data, algorithm_.missing),
        split_(split_dataset(world, data_, settings_.split)),
        backend_(open_backend(world, settings_.backend)) {
    if (settings_.trades()) {
      if (!data_.has_time() && !settings_.split.bars_per_year) {
        throw InputError(data_.name() + ": there is no /time, so --bars-per-year is required");
      }
      if (split_.validation.bars() == 0)
        throw InputError("--validation-fraction must be above 0 to choose a trading model");
      state_.data_digest +=
          validation_.emplace(backend_, data_, split_.validation, settings_.market).digest();
      state_.data_digest += test_.emplace(backend_, data_, split_.test, settings_.market).digest();
    }
    learner_ = algorithm_.make({backend_, data_, split_.training, settings_.market, settings_.learn,
                                split_.validation, validation_ ? &*validation_ : nullptr});
    if (!settings_.trades() && world.is_root()) check_table(data_, split_.test, learner_->model());
    world.barrier();
    state_.path = learner_->path();
    state_.data_digest += learner_->data_digest();
    state_.schedule_length = settings_.iterations;
  }

  void restore(const Checkpoint& checkpoint) {
    const RunState& stored = checkpoint.state;
    if (stored.data_digest != state_.data_digest) {
      throw InputError(fmt::format("--resume cannot change the data: {} is not what {} began with",
                                   data_.name(), settings_.out));
    }
    if (stored.path != state_.path) {
      throw InputError(fmt::format(
          "--resume cannot change --device or --kernels: {} ran on the {} kernels, not the {} ones",
          settings_.out, stored.path, state_.path));
    }
    state_ = stored;
    learner_->restore(checkpoint.learner);
  }

  Json run() {
    const int last = settings_.stop_after > 0 ? std::min(settings_.stop_after, settings_.iterations)
                                              : settings_.iterations;
    state_.settings = stored_values(settings_);
    if (world_.is_root()) {
      folder_.rewind_to(state_);
      announce();
    }
    iterate_until(last);
    const Snapshot model = learner_->finish(state_.model_to_score());
    const Json summary = summarise(model);
    if (world_.is_root()) {
      folder_.write_model({state_.settings, data_.feature_count(), data_.feature_names(), {model}});
      folder_.write_summary(summary);
    }
    return summary;
  }

 private:
  void announce() const {
    if (settings_.progress == "none") return;
    const std::string ranks = world_.size() == 1 ? "1 rank"
                                                 : fmt::format("{} ranks over {}", world_.size(),
                                                               backend_.collective->name());
    fmt::print(stderr, "{} on {}: {}; {} kernels{}\n", settings_.algo, ranks,
               backend_.device->name(), state_.path,
               backend_.why_no_gpu.empty() ? "" : " (no GPU: " + backend_.why_no_gpu + ")");
    fmt::print(stderr, "{}: {} bars for training, {} for validation, {} for the test\n",
               data_.name(), split_.training.bars(), split_.validation.bars(), split_.test.bars());
    if (!learner_->remark().empty()) fmt::print(stderr, "{}\n", learner_->remark());
    if (state_.iteration > 0) fmt::print(stderr, "resuming after iteration {}\n", state_.iteration);
  }

  void iterate_until(int last) {
    Progress progress(world_.is_root() ? settings_.progress : "none", {state_.iteration, last},
                      learner_->steps_per_iteration());
    while (state_.iteration < last && !state_.is_finished()) {
      const Stopwatch stopwatch;
      const double done = static_cast<double>(state_.iteration) / state_.schedule_length;
      const Metrics metrics = learner_->iterate(state_.iteration, std::min(done, 1.0));
      iteration_seconds_.push_back(stopwatch.seconds());
      const int iteration = ++state_.iteration;

      std::optional<Verdict> validation;
      const bool is_due =
          iteration % settings_.validate_every == 0 || iteration == state_.schedule_length;
      if (is_due && split_.validation.bars() > 0) validation = validate();
      if (world_.is_root()) log(metrics, validation);
      progress.report(iteration, metrics, validation);
      if (iteration % settings_.checkpoint_every == 0 || iteration == last || state_.is_finished())
        checkpoint();
    }
  }

  Verdict validate() {
    Verdict verdict = learner_->validate();
    if (state_.chosen.empty() || verdict.score > state_.chosen_score) {
      state_.chosen = learner_->model();
      state_.chosen_iteration = state_.iteration;
      state_.chosen_score = verdict.score;
    }
    return verdict;
  }

  /// Times stay out of the file, so that it too is the same at any rank count.
  void log(const Metrics& metrics, const std::optional<Verdict>& validation) {
    Json line{{"iteration", state_.iteration},
              {"steps", state_.iteration * learner_->steps_per_iteration()}};
    line.update(to_json(metrics));
    if (validation) line["validation"] = to_json(validation->metrics);
    state_.metrics_bytes = folder_.append_metrics(line);
  }

  void checkpoint() {
    state_.latest = learner_->model();
    const Checkpoint checkpoint{state_, learner_->save()};
    if (world_.is_root()) folder_.add_checkpoint(checkpoint);
    world_.barrier();
  }

  Json summarise(const Snapshot& model) {
    Json summary = summarise_state(state_);
    if (settings_.algo == "gbdt")
      summary["importance"] = summarise_importance(Forest::from(model), data_.feature_names());
    if (validation_ && test_) {
      const Strategy strategy = algorithm_.strategy(model, settings_.market);
      summary["validation"] = to_json(validation_->score(strategy));
      if (split_.test.bars() > 0) {
        summary["test"] = to_json(test_->score(strategy));
        add_period(summary["test"], data_, split_.test);
        summary["buy_and_hold"] = to_json(test_->score_buy_and_hold());
        if (const auto reference = test_->score_reference(data_))
          summary["reference"] = to_json(*reference);
      }
      summary["closes_only"] = data_.prices() == Prices::kCloses;
    } else {
      for (const auto& [name, window] :
           {std::pair("validation", split_.validation), std::pair("test", split_.test)}) {
        if (window.bars() == 0) continue;
        summary[name] = to_json(score_table(backend_, data_, window, {&model, 1}));
        summary[name]["rows"] = window.bars();
      }
    }
    summary["job"] = summarise_job();
    return summary;
  }

  Json summarise_job() {
    Json job{{"ranks", world_.size()},
             {"device", backend_.device->name()},
             {"peak_device_bytes", backend_.device->peak_bytes()},
             {"seconds", stopwatch_.seconds()},
             {"learning_seconds",
              std::accumulate(iteration_seconds_.begin(), iteration_seconds_.end(), 0.0)}};
    job.update(to_json(learner_->timings()));
    if (iteration_seconds_.empty()) return job;
    std::ranges::sort(iteration_seconds_);
    const double median = iteration_seconds_[iteration_seconds_.size() / 2];
    job["steps_per_second"] = static_cast<double>(learner_->steps_per_iteration()) / median;
    return job;
  }

  Stopwatch stopwatch_;
  const World& world_;
  TrainSettings settings_;
  RunFolder folder_;
  const Algorithm& algorithm_;
  Dataset data_;
  Split split_;
  Backend backend_;
  std::optional<Holdout> validation_;
  std::optional<Holdout> test_;
  std::unique_ptr<Learner> learner_;
  RunState state_;
  std::vector<double> iteration_seconds_;
};

}  // namespace

Json train(const World& world, const SettingValues& given) {
  const std::optional<Checkpoint> start = find_start(world, given);
  const TrainSettings settings =
      resolve_settings(start ? start->state.settings : SettingValues(), given);
  Training training(world, settings);
  for (const std::string& name : unused_settings(settings, given)) {
    if (world.is_root()) fmt::print(stderr, "note: {} has no use for --{}\n", settings.algo, name);
  }
  if (start) training.restore(*start);
  return training.run();
}

}  // namespace lockstep
