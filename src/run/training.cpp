#include "lockstep/run/training.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/table_scores.hpp"
#include "lockstep/run/algorithms.hpp"
#include "lockstep/run/summary.hpp"

namespace lockstep {
namespace {

bool is_ready(const std::optional<Hearing>& hearing) {
  return !hearing || !hearing->trading.valid() ||
         hearing->trading.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

}  // namespace

Training::Training(Course course) : course_(std::move(course)), world_(course_.backend.world) {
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
  Assignment assignment{course_.backend,
                        course_.data,
                        course_.split.training,
                        course_.settings.market,
                        course_.settings.learn,
                        course_.split.validation,
                        validation_ ? &*validation_ : nullptr};
  if (algorithm.is_agent && course_.backend.device->is_gpu()) {
    try {
      learner_ = algorithm.make(assignment);
    } catch (const OutOfRoom&) {
      learner_ = nullptr;
    }
    if (world_.sum(learner_ ? 0 : 1) == 0) return;
    learner_ = nullptr;
    assignment.bars = Residence::kHost;
  }
  learner_ = algorithm.make(assignment);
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

void Training::run(int last, const std::string& title) {
  last = std::min(last, course_.settings.iterations);
  if (world_.is_root()) course_.folder.rewind_to(state_);
  Progress progress(world_.is_root() ? course_.settings.progress : "none", title,
                    {state_.iteration, last}, learner_->steps_per_iteration());
  bool must_stop = false;
  while (iterations_done() < last && !state_.is_finished() && !must_stop) {
    iterate();
    must_stop = settle_what_is_ready(progress);
  }
  while (!steps_.empty()) settle_oldest(progress);
  if (checkpointed_ < state_.iteration) write_checkpoint(learner_->model(), learner_->save());
  await_writer();
  world_.barrier();
  if (must_stop && !state_.is_finished()) {
    throw Interrupted(
        fmt::format("stopped by a signal, at a checkpoint of iteration {}; --resume goes on",
                    state_.iteration));
  }
}

void Training::iterate() {
  const TrainSettings& settings = course_.settings;
  const Stopwatch stopwatch;
  const double done = static_cast<double>(iterations_done()) / state_.schedule_length;
  Step& step = steps_.emplace_back(Step{learner_->iterate(iterations_done(), std::min(done, 1.0))});
  iteration_seconds_.push_back(stopwatch.seconds());
  const int iteration = iterations_done();
  const bool is_due =
      iteration % settings.validate_every == 0 || iteration == state_.schedule_length;
  if (is_due && course_.split.validation.bars() > 0) step.hearing = learner_->validate();
  if (iteration % settings.checkpoint_every == 0) step.saved = learner_->save();
  if (step.hearing || step.saved) step.model = learner_->model();
}

// The ranks settle a step together. When they do changes no result.
bool Training::settle_what_is_ready(Progress& progress) {
  while (true) {
    // Each hearing takes a thread, and each waiting checkpoint its memory.
    const bool is_crowded =
        std::ranges::count_if(steps_, [](const Step& step) { return step.hearing.has_value(); }) >
            course_.backend.device->threads() ||
        std::ranges::count_if(steps_, [](const Step& step) { return step.saved.has_value(); }) > 1;
    std::array<std::int64_t, 3> votes{is_stop_requested() ? 1 : 0,
                                      is_ready(steps_.front().hearing) ? 0 : 1, is_crowded ? 1 : 0};
    world_.sum(votes);
    if (votes[1] > 0 && votes[2] == 0) return votes[0] > 0;
    settle_oldest(progress);
    if (steps_.empty()) return votes[0] > 0;
  }
}

void Training::settle_oldest(Progress& progress) {
  Step step = std::move(steps_.front());
  steps_.pop_front();
  ++state_.iteration;
  // Times stay out of the line, so that it too is the same at any rank count.
  Json line{{"iteration", state_.iteration},
            {"steps", state_.iteration * learner_->steps_per_iteration()}};
  line.update(to_json(step.metrics));
  std::optional<Verdict> verdict;
  if (step.hearing) {
    verdict = step.hearing->verdict();
    line["validation"] = to_json(verdict->metrics);
    if (state_.chosen.empty() || verdict->score > state_.chosen_verdict.score) {
      std::tie(state_.chosen, state_.chosen_iteration, state_.chosen_verdict) =
          std::tie(step.model, state_.iteration, *verdict);
    }
  }
  if (world_.is_root()) state_.metrics_bytes = course_.folder.append_metrics(line);
  progress.report(state_.iteration, step.metrics, verdict);
  if (step.saved) write_checkpoint(std::move(step.model), std::move(*step.saved));
}

void Training::write_checkpoint(Snapshot model, Snapshot saved) {
  state_.latest = std::move(model);
  checkpointed_ = state_.iteration;
  world_.require_agreement(fmt::format("their parameters at iteration {}", state_.iteration),
                           state_.fingerprint(), kFailed);
  await_writer();
  if (!world_.is_root()) return;
  writer_ = std::async(std::launch::async, [folder = course_.folder,
                                            checkpoint = Checkpoint{state_, std::move(saved)}] {
    folder.add_checkpoint(checkpoint);
  });
}

void Training::await_writer() {
  if (writer_.valid()) writer_.get();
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
