#include "lockstep/study/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/device/trace.hpp"
#include "lockstep/eval/table_scores.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/store/tensorboard.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {
namespace {

bool reads_symbol_files(const MarketSettings& market) {
  const SymbolTables& tables = *market.tables;
  return !tables.costs.empty() || !tables.groups.empty() || !tables.bounds.empty() ||
         !tables.benchmark_weights.empty();
}

}  // namespace

Training::Training(const Backend& backend, const StudyPlan& plan, const MemberSpec& spec,
                   std::shared_ptr<const FoldData> fold)
    : backend_(backend),
      world_(backend.world),
      data_(fold->data),
      plan_(plan),
      spec_(spec),
      settings_(spec.settings(plan)),
      fold_(std::move(fold)) {
  learner_ = settings_.algorithm().make({backend, data_, fold_->training, settings_.market,
                                         settings_.learn, fold_->validation, fold_->bars},
                                        fold_->prepared);
  if (settings_.learn.label.is_column() && world_.is_root() && spec.member.seed == 0)
    check_table(data_, fold_->test, *load_predictor(learner_->model()));
  state_ = {.settings = stored_values(settings_),
            .study_settings = stored_values(plan.settings()),
            .path = learner_->path(),
            .data_digests = fold_->digests,
            .schedule_length = spec.schedule_length};
}

void Training::check(const RunState& stored) const {
  const std::string run = plan_.folder_of(spec_.member).root().string();
  for (std::size_t i = 0; const char* window : {"training", "validation", "test"}) {
    // A surrogate comes of the real bars, which the study has checked.
    if (spec_.member.surrogate == 0 && stored.data_digests.at(i) != state_.data_digests.at(i)) {
      throw InputError(fmt::format(
          "--resume cannot change the data: the {} rows of {} are not those that {} began with{}",
          window, data_.name(), run,
          reads_symbol_files(settings_.market)
              ? ", or the --costs, --groups, --bounds or --benchmark-weights are not"
              : ""));
    }
    ++i;
  }
  // A GPU's two paths give the same bits.
  if ((stored.path == "cpu") != (state_.path == "cpu")) {
    throw InputError(
        fmt::format("--resume cannot change --device: {} ran on the {} kernels, not the {} ones",
                    run, stored.path, state_.path));
  }
}

void Training::resume(const Checkpoint& checkpoint) {
  check(checkpoint.state);
  RunState stored = checkpoint.state;
  stored.path = std::move(state_.path);
  stored.settings = std::move(state_.settings);
  stored.study_settings = std::move(state_.study_settings);
  state_ = std::move(stored);
  checkpointed_ = state_.iteration;
  if (checkpoint.learner.empty()) return;
  learner_->restore(checkpoint.learner);
  iterations_done_ = state_.iteration;
  has_saved_learner_ = true;
}

void Training::set_limits(int last, int most_pending) {
  spec_.last = last;
  most_pending_ = most_pending;
  since_checkpoint_ = {};
}

bool Training::wants_iteration() const {
  if (!divergence_.empty()) return false;
  return iterations_done_ < state_.iteration ||
         (iterations_done_ < spec_.last && !state_.is_finished());
}

void Training::begin_iteration() {
  learner_->begin_iteration(
      iterations_done_,
      std::min(static_cast<double>(iterations_done_) / state_.schedule_length, 1.0));
}

void Training::end_iteration() {
  Metrics metrics;
  try {
    metrics = learner_->end_iteration();
  } catch (const Diverged& error) {
    // In a study, which rank had the member is no part of its result.
    divergence_ = error.cause() + std::string(plan_.size() > 1 ? "" : error.where());
    return;
  }
  const int iteration = ++iterations_done_;
  if (iteration <= state_.iteration) return;
  Step& step = steps_.emplace_back(Step{std::move(metrics), learner_->has_converged()});
  const bool is_due = iteration % settings_.validate_every == 0 ||
                      iteration == state_.schedule_length || step.has_converged;
  if (is_due && fold_->validation.bars() > 0) step.validation = validate();
  if (settings_.checkpoint_every > 0 ? iteration % settings_.checkpoint_every == 0 : is_overdue_) {
    step.saved = learner_->save();
    step.model = learner_->model();
    since_checkpoint_ = {};
  }
}

Training::PendingValidation Training::validate() const {
  PendingValidation pending{learner_->keep_model(), learner_->validation_loss()};
  // A CPU's cores are busy with the training.
  const std::launch when = backend_.device->is_gpu() ? std::launch::async : std::launch::deferred;
  if (fold_->book)
    pending.trading = std::async(when, [this, &book = *fold_->book, model = pending.model] {
      return Trading{.score = book.score(model(), backend_.device->threads())};
    });
  if (!fold_->holdout) return pending;
  const auto trade = [this, &holdout = *fold_->holdout, model = pending.model] {
    Trading trading{holdout.trade(greedy_strategy(model(), settings_.market.spread),
                                  backend_.device->threads())};
    if (world_.size() == 1) trading.score = score_of(holdout.score(std::move(trading.own)));
    return trading;
  };
  pending.trading = std::async(when, trade);
  return pending;
}

ValidationScore Training::await(PendingValidation& validation) const {
  if (fold_->book) return validation.trading.get().score.value_or(ValidationScore());
  if (!fold_->holdout) return validation.loss.value_or(ValidationScore());
  Trading trading = validation.trading.get();
  return trading.score ? *trading.score : score_of(fold_->holdout->score(std::move(trading.own)));
}

bool Training::Step::is_ready() const {
  if (!validation) return true;
  const std::future<Trading>& trading = validation->trading;
  return !trading.valid() ||
         trading.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

// The ranks log a step together. When they do changes no result.
bool Training::log_what_is_ready(bool stop) {
  do {
    const bool is_ready = steps_.empty() || steps_.front().is_ready();
    // Each validation takes a thread, and each waiting checkpoint its memory.
    const bool is_crowded =
        std::ranges::count_if(
            steps_, [](const Step& step) { return step.validation.has_value(); }) > most_pending_ ||
        std::ranges::count_if(steps_, [](const Step& step) { return step.saved.has_value(); }) > 1;
    std::array<std::int64_t, 4> votes{stop ? 1 : 0, is_ready ? 0 : 1, is_crowded ? 1 : 0,
                                      since_checkpoint_.seconds() > kCheckpointSeconds ? 1 : 0};
    world_.sum(votes);
    const auto [stops, not_ready, crowded, overdue] = votes;
    stop = stops > 0;
    is_overdue_ = overdue > 0;
    if (steps_.empty() || (not_ready > 0 && crowded == 0)) break;
    log_oldest();
  } while (!steps_.empty());
  return stop;
}

bool Training::has_checkpoint_to_report() const {
  return !reports_.empty() && !reports_.front().checkpoint.empty();
}

/// The report to add lines to. A checkpoint ends a report, and the next lines open a new one.
MemberReport& Training::open_report() {
  if (reports_.empty() ||
      (!reports_.back().checkpoint.empty() && reports_.back().iteration < state_.iteration))
    reports_.push_back({spec_.member});
  reports_.back().iteration = state_.iteration;
  return reports_.back();
}

void Training::log_oldest() {
  Step step = std::move(steps_.front());
  steps_.pop_front();
  ++state_.iteration;
  state_.has_converged = step.has_converged;
  // Times stay out of the line, so that it too is the same at any rank count.
  Json line{{"iteration", state_.iteration},
            {"steps", state_.iteration * learner_->steps_per_iteration()}};
  for (const auto& [name, value] : step.metrics) line[name] = value;
  if (step.validation) {
    const ValidationScore score = await(*step.validation);
    line["validation"] = to_json(score.metrics);
    if (learner_->keeps_best()) state_.best = {};
    if (state_.best.add(state_.iteration, score.score, settings_.early_stopping.window))
      std::tie(newly_chosen_, state_.chosen_score) = std::tie(step.validation->model, score);
  }
  MemberReport& report = open_report();
  report.steps += learner_->steps_per_iteration();
  if (spec_.member.surrogate == 0) {
    report.lines += json_text(line, -1) + '\n';
    report.events += metrics_event(line);
  }
  if (step.saved) checkpoint(std::move(step.model), std::move(*step.saved));
}

void Training::checkpoint(Snapshot model, Snapshot saved) {
  state_.latest_hash = model.hash(0);
  state_.latest = std::move(model);
  if (newly_chosen_) state_.chosen = std::exchange(newly_chosen_, nullptr)();
  checkpointed_ = state_.iteration;
  has_saved_learner_ = !saved.empty();
  world_.require_agreement(fmt::format("their parameters at iteration {}", state_.iteration),
                           state_.fingerprint(), kFailed);
  open_report().checkpoint = Checkpoint{state_, std::move(saved)}.arrays();
}

void Training::close(bool hurried, int threads) {
  const TraceRange range("close member");
  while (!steps_.empty()) log_oldest();
  if (!divergence_.empty()) {
    open_report().result = {.iteration = state_.iteration,
                            .fingerprint = fmt::format("diverged after {}", state_.iteration),
                            .path = state_.path,
                            .divergence = divergence_};
    return;
  }
  if (checkpointed_ < state_.iteration) {
    // A study's replays would take longer to write than to make again.
    const bool is_quick = plan_.size() > 1 && state_.is_finished() && !has_saved_learner_ &&
                          settings_.checkpoint_every == 0;
    checkpoint(learner_->model(), is_quick ? Snapshot() : learner_->save());
  }
  MemberResult result = MemberResult::of(state_);
  if (!hurried && (result.is_finished || !plan_.is_study())) score(result, threads);
  MemberReport& report = open_report();
  if (result.is_scored && world_.is_root()) decide_test(result, report, threads);
  report.result = std::move(result);
}

void Training::score(MemberResult& result, int threads) const {
  const TraceRange range("validate");
  result.is_scored = true;
  result.validated.resize(plan_.variant_count());
  std::optional<ValidationScore> own;
  if (fold_->validation.bars() > 0) {
    PendingValidation latest = state_.chosen.empty() ? validate() : PendingValidation();
    own = state_.chosen.empty() ? await(latest) : state_.chosen_score;
  }
  for (Validated& variant : result.validated) variant.score = own;
  if (!settings_.trades() || !settings_.algorithm().gives_predictions() || spec_.member.is_refit ||
      !world_.is_root())
    return;
  if (fold_->book) {
    result.validated[0].rule = fold_->book->rule_for(
        state_.model_to_score(), own.value_or(ValidationScore()).score, threads);
    return;
  }
  const PortfolioSettings& portfolio = settings_.market.portfolio;
  // Nobody reads a surrogate's scores, unless they choose something.
  if (spec_.member.surrogate > 0 && plan_.trial_count() * plan_.variant_count() == 1 &&
      !portfolio.needs_validation()) {
    result.validated[0].rule = SignalRule{settings_.signal.smoothing.value_or(0)};
    return;
  }
  std::vector<TradingSettings> variants;
  for (int variant = 0; variant < plan_.variant_count(); ++variant)
    variants.push_back(plan_.settings_for(spec_.member, variant).trading());
  result.validated =
      validate_predictions(data_, fold_->validation, *load_predictor(state_.model_to_score()),
                           own.value_or(ValidationScore()), variants, threads);
}

// A model that is sure to be tested decides here, so that this work too is spread over the ranks.
void Training::decide_test(const MemberResult& result, MemberReport& report, int threads) const {
  const TraceRange range("predict test");
  // Only the root knows the rule of a refit, and which variant is chosen.
  const bool is_sure = plan_.settings().refit
                           ? spec_.member.is_refit && !settings_.algorithm().gives_predictions()
                           : plan_.trial_count() * plan_.variant_count() == 1;
  if (!is_sure || !settings_.trades() || plan_.size() == 1) return;
  Snapshot model = state_.model_to_score();
  if (const std::optional<SignalRule>& rule = result.validated[0].rule) rule->add_to(model);
  try {
    report.decisions = decide(MarketData(data_, fold_->test, plan_.settings().market), model,
                              threads, stop_if_signalled);
  } catch (const Interrupted&) {
    return;
  }
  report.model = std::move(model);
}

}  // namespace lockstep
