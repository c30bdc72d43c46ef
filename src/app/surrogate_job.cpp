#include "lockstep/app/surrogate_job.hpp"

#include <fmt/format.h>

#include "lockstep/core/events.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/report/progress.hpp"
#include "lockstep/study/surrogate_register.hpp"

namespace lockstep {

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
  std::optional<Progress> progress;
  std::optional<SurrogateRegister> root;
  if (world_.is_root())
    root.emplace(study.plan(), stored_, real_.coordinator().manifest().schedule_length,
                 study.teams());
  study.run_surrogates(root ? &*root : nullptr, [&] {
    if (!root) return;
    if (settings_.progress != "none")
      tell_note(fmt::format("surrogates {} to {}: {} models, up to {} at once on a rank",
                            waiting_.begin, waiting_.end - 1, study.plan().size(),
                            study.capacity().at_once()));
    root->tell([&shown = progress.emplace(settings_.progress, root->progress())](
                   const StudyProgress& now) { shown.report(now); });
  });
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
