#include "lockstep/app/surrogate_job.hpp"

#include <fmt/format.h>

#include "lockstep/core/hash.hpp"
#include "lockstep/report/progress.hpp"

namespace lockstep {
namespace {

/// Trades each surrogate's folds as the real ones were traded, and keeps its Sharpe ratio.
class SurrogateScorer final : public StudyListener {
 public:
  SurrogateScorer(Study& study, SurrogateScores& stored)
      : study_(study),
        plan_(study.plan()),
        threads_(study.backend().device->threads()),
        stored_(stored),
        progress_(plan_.settings().progress, study.coordinator().progress()) {}

  void on_progress(const StudyProgress& progress, const std::string& /*lines*/) override {
    progress_.report(progress);
  }
  void on_model(const Member& /*member*/, const Snapshot& /*model*/) override {}

  void on_fold(FoldOutcome outcome) override {
    for (const MemberResult& result : outcome.results) {
      iterations_ += result.iteration;
      hash_ = hash_bytes(std::as_bytes(std::span(result.fingerprint)), hash_);
    }
    trade(outcome);
    if (outcome.fold + 1 < plan_.folds()) return;
    stored_.scores.push_back({ledger_.whole.own.result(ledger_.bars_per_year()).sharpe,
                              std::exchange(iterations_, 0),
                              fmt::format("{:016x}", std::exchange(hash_, 0))});
    RunFolder(plan_.settings().out).write_surrogate_scores(stored_);
    ledger_ = {};
    market_.reset();
  }

 private:
  void trade(FoldOutcome& outcome) {
    const auto is_undecided = [](const FoldOutcome::Kept& kept) { return kept.decisions.empty(); };
    const TrainSettings chosen =
        plan_.settings_for({outcome.fold, outcome.chosen}, outcome.variant);
    if (std::ranges::any_of(outcome.kept, is_undecided) ||
        !chosen.market.portfolio.optimiser.neutral_features().empty())
      market_ = study_.markets().get(outcome.surrogate, threads_);
    if (!market_) market_ = study_.markets().get_prices(outcome.surrogate, threads_);
    const Dataset data = chosen.features.apply(*market_);
    const MarketData market_data(data, study_.splits()[outcome.fold].test, chosen.market);
    std::vector<Decisions> members;
    for (FoldOutcome::Kept& kept : outcome.kept)
      members.push_back(is_undecided(kept)
                            ? decide(market_data, kept.read_model(), threads_, stop_if_signalled)
                            : std::move(kept.decisions));
    ledger_.add_fold(
        {.market_data = market_data, .whole = whole_test_, .members = members, .is_brief = true},
        nullptr, nullptr, threads_, stop_if_signalled);
  }

  Study& study_;
  const StudyPlan& plan_;
  int threads_;
  SurrogateScores& stored_;
  Progress progress_;
  Window whole_test_ = whole_test(study_.splits());
  // Of the surrogate that is being scored.
  std::shared_ptr<const Dataset> market_;
  Ledger ledger_;
  std::int64_t iterations_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace

SurrogateJob::SurrogateJob(const World& world, Study& real, const TrainingSummary& trained)
    : world_(world), real_(real), settings_(real.plan().settings()) {
  if (settings_.surrogates == 0) return;
  // The first surrogate to train, or 0 for none, and the iterations that --stop-after leaves.
  std::array<std::int64_t, 2> shared{};
  if (world.is_root() && trained.is_finished) {
    const RunFolder folder(settings_.out);
    stored_ = folder.surrogate_scores(
        fmt::format("{} of {} iterations", trained.fingerprint, settings_.iterations));
    stored_.scores.resize(std::min<std::size_t>(stored_.scores.size(), settings_.surrogates));
    folder.write_surrogate_scores(stored_);
    std::int64_t left = settings_.stop_after - trained.iteration;
    for (const SurrogateScores::Score& score : stored_.scores) left -= score.iterations;
    if (settings_.stop_after == 0 || left > 0)
      shared = {std::ssize(stored_.scores) + 1, std::max<std::int64_t>(left, 0)};
  }
  world.sum(shared);
  if (shared[0] > 0) waiting_ = {shared[0], settings_.surrogates + 1};
  stop_after_ = static_cast<int>(shared[1]);
}

void SurrogateJob::run() {
  Study study(real_, waiting_, stop_after_);
  study.prepare();
  std::optional<SurrogateScorer> scorer;
  if (world_.is_root() && settings_.progress != "none")
    fmt::print(stderr, "surrogates {} to {}: {} models, up to {} at once on a rank\n",
               waiting_.begin, waiting_.end - 1, study.plan().size(), study.capacity().at_once());
  study.run(world_.is_root() ? &scorer.emplace(study, stored_) : nullptr);
}

void SurrogateJob::add_to(Summary& summary) const {
  Evaluation& evaluation = summary.evaluation;
  if (settings_.surrogates == 0 || !evaluation.verdict || !summary.training) return;
  std::vector<double> sharpes;
  std::uint64_t hash = 0;
  for (const SurrogateScores::Score& score : stored_.scores) {
    sharpes.push_back(score.sharpe);
    hash = hash_bytes(std::as_bytes(std::span(score.fingerprint)), hash);
  }
  Luck& luck = evaluation.luck.emplace(evaluation.judged.own.sharpe, std::move(sharpes),
                                       settings_.surrogates);
  luck.fingerprint = fmt::format("{:016x}", hash);
  summary.training->is_finished = luck.p_value.has_value();
  evaluation.verdict = verdict_on(evaluation.judged, evaluation.doubts, luck);
}

}  // namespace lockstep
