#include "lockstep/study/training.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/table_scores.hpp"

namespace lockstep {
namespace {

/// Unless --checkpoint-every is given.
constexpr double kCheckpointSeconds = 10;

bool is_ready(const std::optional<PendingValidation>& hearing) {
  return !hearing || !hearing->trading.valid() ||
         hearing->trading.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

}  // namespace

Training::Training(MemberSpec course) : course_(std::move(course)), world_(course_.backend.world) {
  const TrainSettings& settings = course_.settings;
  if (settings.trades())
    validation_.emplace(course_.backend, course_.data, course_.split.validation, settings.market);
  make_learner();
  if (!settings.trades() && world_.is_root())
    check_table(course_.data, course_.split.test, learner_->model());
  world_.barrier();
  state_ = {.settings = stored_values(settings),
            .study_settings = course_.study_settings,
            .path = learner_->path(),
            .data_digests = {learner_->data_digest(), validation_ ? validation_->digest() : 0,
                             course_.test_digest},
            .schedule_length = settings.iterations};
}

/// Where an agent does not fit on some rank's GPU, all try again with the bars on the host.
void Training::make_learner() {
  const Algorithm& algorithm = find_algorithm(course_.settings.algo);
  LearnerInputs inputs{course_.backend,
                       course_.data,
                       course_.split.training,
                       course_.settings.market,
                       course_.settings.learn,
                       course_.split.validation,
                       validation_ ? &*validation_ : nullptr};
  if (algorithm.is_agent && course_.backend.device->is_gpu()) {
    try {
      learner_ = algorithm.make(inputs);
    } catch (const OutOfRoom&) {
      learner_ = nullptr;
    }
    if (world_.sum(learner_ ? 0 : 1) == 0) return;
    learner_ = nullptr;
    inputs.bars = Residence::kHost;
  }
  learner_ = algorithm.make(inputs);
}

void Training::resume() {
  const std::optional<Checkpoint> checkpoint =
      read_checkpoint(world_, course_.folder.checkpoints());
  if (!checkpoint) return;
  RunState stored = checkpoint->state;
  const std::string run = course_.folder.root().string();
  for (std::size_t i = 0; const char* window : {"training", "validation", "test"}) {
    if (stored.data_digests.at(i) != state_.data_digests.at(i)) {
      throw InputError(fmt::format(
          "--resume cannot change the data: the {} rows of {} are not those that {} began with",
          window, course_.data.name(), run));
    }
    ++i;
  }
  if (stored.path != state_.path) {
    throw InputError(fmt::format(
        "--resume cannot change --device or --kernels: {} ran on the {} kernels, not the {} ones",
        run, stored.path, state_.path));
  }
  stored.settings = state_.settings;
  stored.study_settings = state_.study_settings;
  state_ = std::move(stored);
  checkpointed_ = state_.iteration;
  learner_->restore(checkpoint->learner);
}

void Training::run(int last, const std::string& title, Timings& effort) {
  last = std::min(last, course_.settings.iterations);
  if (world_.is_root()) course_.folder.rewind_to(state_);
  Progress progress(world_.is_root() ? course_.settings.progress : "none", title,
                    {state_.iteration, last}, learner_->steps_per_iteration());
  since_checkpoint_ = {};
  bool must_stop = false;
  while (iterations_done() < last && !state_.is_finished() && !must_stop) {
    const Stopwatch turn;
    iterate(effort);
    must_stop = log_what_is_ready(progress);
    effort.add_rate(static_cast<double>(learner_->steps_per_iteration()) / turn.seconds());
  }
  while (!steps_.empty()) log_oldest(progress);
  if (checkpointed_ < state_.iteration) write_checkpoint(learner_->model(), learner_->save());
  if (must_stop && !state_.is_finished()) {
    await_checkpoint();
    throw Interrupted(
        fmt::format("stopped by a signal, at a checkpoint of iteration {}; --resume goes on",
                    state_.iteration));
  }
}

void Training::iterate(Timings& effort) {
  const TrainSettings& settings = course_.settings;
  course_.backend.collective->take_traffic();
  const Stopwatch stopwatch;
  const double done = static_cast<double>(iterations_done()) / state_.schedule_length;
  Step& step = steps_.emplace_back(Step{learner_->iterate(iterations_done(), std::min(done, 1.0))});
  effort.learning_seconds += stopwatch.seconds();
  if (effort.iterations == 0) effort.traffic = course_.backend.collective->take_traffic();
  const int iteration = iterations_done();
  const bool is_due =
      iteration % settings.validate_every == 0 || iteration == state_.schedule_length;
  if (is_due && course_.split.validation.bars() > 0) step.hearing = learner_->validate();
  if (settings.checkpoint_every > 0 ? iteration % settings.checkpoint_every == 0 : is_overdue_) {
    step.saved = learner_->save();
    step.model = learner_->model();
    since_checkpoint_ = {};
  }
}

// The ranks log a step together. When they do changes no result.
bool Training::log_what_is_ready(Progress& progress) {
  while (true) {
    // Each hearing takes a thread, and each waiting checkpoint its memory.
    const bool is_crowded =
        std::ranges::count_if(steps_, [](const Step& step) { return step.hearing.has_value(); }) >
            course_.backend.device->threads() ||
        std::ranges::count_if(steps_, [](const Step& step) { return step.saved.has_value(); }) > 1;
    std::array<std::int64_t, 4> votes{is_stop_requested() ? 1 : 0,
                                      is_ready(steps_.front().hearing) ? 0 : 1, is_crowded ? 1 : 0,
                                      since_checkpoint_.seconds() > kCheckpointSeconds ? 1 : 0};
    world_.sum(votes);
    const auto [stop, not_ready, crowded, overdue] = votes;
    is_overdue_ = overdue > 0;
    if (not_ready > 0 && crowded == 0) return stop > 0;
    log_oldest(progress);
    if (steps_.empty()) return stop > 0;
  }
}

void Training::log_oldest(Progress& progress) {
  Step step = std::move(steps_.front());
  steps_.pop_front();
  ++state_.iteration;
  // Times stay out of the line, so that it too is the same at any rank count.
  Json line{{"iteration", state_.iteration},
            {"steps", state_.iteration * learner_->steps_per_iteration()}};
  line.update(to_json(step.metrics));
  std::optional<ValidationScore> verdict;
  if (step.hearing) {
    verdict = step.hearing->verdict();
    line["validation"] = to_json(verdict->metrics);
    if (state_.chosen_iteration == 0 || verdict->score > state_.chosen_verdict.score) {
      std::tie(newly_chosen_, state_.chosen_iteration, state_.chosen_verdict) =
          std::tie(step.hearing->model, state_.iteration, *verdict);
    }
  }
  if (world_.is_root()) state_.metrics_bytes = course_.folder.append_metrics(line);
  progress.report(state_.iteration, step.metrics, verdict);
  if (step.saved) write_checkpoint(std::move(step.model), std::move(*step.saved));
}

void Training::write_checkpoint(Snapshot model, Snapshot saved) {
  state_.latest = std::move(model);
  if (newly_chosen_) state_.chosen = std::exchange(newly_chosen_, nullptr)();
  checkpointed_ = state_.iteration;
  world_.require_agreement(fmt::format("their parameters at iteration {}", state_.iteration),
                           state_.fingerprint(), kFailed);
  await_checkpoint();
  if (!world_.is_root()) return;
  writer_ = std::async(std::launch::async, [folder = course_.folder,
                                            checkpoint = Checkpoint{state_, std::move(saved)}] {
    folder.add_checkpoint(checkpoint);
  });
}

void Training::await_checkpoint() {
  if (writer_.valid()) writer_.get();
  world_.barrier();
}

Trained Training::finish() const {
  Trained trained{state_.model_to_score()};
  trained.verdict = learner_->finish(trained.model);
  if (!trained.verdict && course_.split.validation.bars() > 0) {
    trained.verdict =
        state_.chosen.empty() ? learner_->validate().verdict() : state_.chosen_verdict;
  }
  return trained;
}

}  // namespace lockstep
