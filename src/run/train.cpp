#include "lockstep/run/train.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/run/algorithms.hpp"
#include "lockstep/run/progress.hpp"
#include "lockstep/run/summary.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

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
        data_(settings_.data),
        split_(split_dataset(world, data_, settings_.split)),
        backend_(open_backend(world, settings_.backend)),
        learner_(find_algorithm(settings_.algo)
                     .make({backend_, data_, split_.training, settings_.market, settings_.learn})),
        validation_(backend_, data_, split_.validation, settings_.market),
        test_(backend_, data_, split_.test, settings_.market) {
    state_.path = learner_->path();
    state_.data_digest = learner_->data_digest() + validation_.digest() + test_.digest();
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
    const Json summary = summarise();
    if (world_.is_root()) folder_.write_summary(summary);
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
    if (state_.iteration > 0) fmt::print(stderr, "resuming after iteration {}\n", state_.iteration);
  }

  void iterate_until(int last) {
    Progress progress(world_.is_root() ? settings_.progress : "none", {state_.iteration, last},
                      learner_->steps_per_iteration());
    while (state_.iteration < last) {
      const Clock::time_point start = Clock::now();
      const double done = static_cast<double>(state_.iteration) / state_.schedule_length;
      const Metrics metrics = learner_->iterate(state_.iteration, std::min(done, 1.0));
      iteration_seconds_.push_back(seconds_since(start));
      const int iteration = ++state_.iteration;

      std::optional<Measures> validation;
      if (iteration % settings_.validate_every == 0 || iteration == state_.schedule_length) {
        validation = validate();
      }
      if (world_.is_root()) log(metrics, validation);
      progress.report(iteration, metrics.at(0).second, validation);
      if (iteration % settings_.checkpoint_every == 0 || iteration == last) checkpoint();
    }
  }

  Measures validate() {
    Snapshot model = learner_->model();
    const Measures measures = validation_.score(learner_->strategy(model));
    if (state_.chosen.empty() || measures.log_return > state_.chosen_score) {
      state_.chosen = std::move(model);
      state_.chosen_iteration = state_.iteration;
      state_.chosen_score = measures.log_return;
    }
    return measures;
  }

  /// Times stay out of the file, so that it too is the same at any rank count.
  void log(const Metrics& metrics, const std::optional<Measures>& validation) {
    Json line{{"iteration", state_.iteration},
              {"steps", state_.iteration * learner_->steps_per_iteration()}};
    for (const auto& [name, value] : metrics) line[name] = value;
    if (validation) line["validation"] = to_json(*validation);
    state_.metrics_bytes = folder_.append_metrics(line);
  }

  void checkpoint() {
    state_.latest = learner_->model();
    const Checkpoint checkpoint{state_, learner_->save()};
    if (world_.is_root()) folder_.add_checkpoint(checkpoint);
    world_.barrier();
  }

  Json summarise() {
    Json summary = summarise_state(state_);
    const Strategy strategy = learner_->strategy(state_.model_to_score());
    summary["validation"] = to_json(validation_.score(strategy));
    if (split_.test.bars() > 0) {
      summary["test"] = to_json(test_.score(strategy));
      add_period(summary["test"], data_, split_.test);
      summary["buy_and_hold"] = to_json(test_.score_buy_and_hold());
      if (const auto reference = test_.score_reference(data_))
        summary["reference"] = to_json(*reference);
    }
    summary["closes_only"] = data_.prices() == Prices::kCloses;
    summary["job"] = summarise_job();
    return summary;
  }

  Json summarise_job() {
    Json job{{"ranks", world_.size()},
             {"device", backend_.device->name()},
             {"peak_device_bytes", backend_.device->peak_bytes()},
             {"seconds", seconds_since(start_)}};
    if (iteration_seconds_.empty()) return job;
    std::ranges::sort(iteration_seconds_);
    const double median = iteration_seconds_[iteration_seconds_.size() / 2];
    job["steps_per_second"] = static_cast<double>(learner_->steps_per_iteration()) / median;
    return job;
  }

  Clock::time_point start_ = Clock::now();
  const World& world_;
  TrainSettings settings_;
  RunFolder folder_;
  Dataset data_;
  Split split_;
  Backend backend_;
  std::unique_ptr<Learner> learner_;
  Holdout validation_;
  Holdout test_;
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
