#include "lockstep/study/surrogate_dealer.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/study/coordinator.hpp"
#include "lockstep/study/surrogate_score.hpp"
#include "lockstep/study/training.hpp"

namespace lockstep {
namespace {

/// The most seconds between asking the root whether to stop.
constexpr double kAskSeconds = 0.2;

}  // namespace

SurrogateDealer::Surrogate::Surrogate(const StudyPlan& all, const Assignment& assignment)
    : number(assignment.surrogate.number),
      plan(all.on_surrogates({number, number + 1}, assignment.surrogate.stop_after)),
      members([&] {
        std::map<std::string, Remains> stored;
        for (const Snapshot& checkpoint : assignment.checkpoints)
          stored[checkpoint.text("member")] = {{.checkpoint = checkpoint}, true};
        return stored;
      }()),
      dealer(plan, assignment.surrogate.schedule_length, false,
             [this](const Member& member, int iterations) {
               const auto stored = members.find(member.name());
               return stored != members.end()
                          ? result_in(stored->second.latest.checkpoint, iterations)
                          : MemberResult();
             }) {}

SurrogateDealer::SurrogateDealer(Link& root, const StudyPlan& plan, Markets& markets,
                                 std::span<const Split> splits, const Capacity& capacity)
    : root_(root), plan_(plan), markets_(markets), splits_(splits), capacity_(capacity) {}

void SurrogateDealer::deal(Surrogate& surrogate, Assignment& assignment, std::size_t size) {
  surrogate.dealer.deal_into(assignment.members, size);
  for (const MemberSpec& spec :
       std::span(assignment.members).subspan(assignment.checkpoints.size()))
    assignment.checkpoints.push_back(surrogate.members[spec.member.name()].latest.checkpoint);
}

bool SurrogateDealer::fetch(std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  const Assignment assignment = root_.take();
  lock.lock();
  if (assignment.surrogate.number == 0) {
    root_has_more_ = assignment.outlook.may_get_more;
    return false;
  }
  share_ = assignment.surrogate.share;
  markets_.keep(open_.emplace_back(plan_, assignment).number);
  if (open_.back().dealer.waiting() > 0) return true;
  // An earlier job has taken it as far as --stop-after allows.
  Surrogates ended;
  ended.splice(ended.end(), open_, std::prev(open_.end()));
  stops_ = root_.post(score(ended)) || stops_;
  return false;
}

// A slot keeps to a surrogate of its own while there are enough, since then it waits for no other's
// data. Under --stop-after the root may hold a call, so only a slot with nothing to do makes one.
Assignment SurrogateDealer::take() {
  const std::size_t size = capacity_.group;
  Assignment assignment;
  std::unique_lock lock(mutex_);
  if (stops_) return assignment;
  for (Surrogate& own : open_) {
    if (own.dealer.in_training() == 0) deal(own, assignment, size);
  }
  while (assignment.members.size() < size && root_has_more_ && open_.size() < share_ &&
         open_.size() < static_cast<std::size_t>(capacity_.at_once()) &&
         plan_.settings().stop_after == 0 && fetch(lock))
    deal(open_.back(), assignment, size);
  for (Surrogate& own : open_) deal(own, assignment, size);
  if (assignment.members.empty() && root_has_more_ && fetch(lock))
    deal(open_.back(), assignment, size);
  assignment.outlook.may_get_more = root_has_more_ || !open_.empty();
  return assignment;
}

void SurrogateDealer::add_unsaved(Surrogate& surrogate, std::vector<MemberReport>& reports) {
  for (auto& [name, remains] : surrogate.members) {
    if (!remains.latest.checkpoint.empty() && !std::exchange(remains.is_saved, true))
      reports.push_back(remains.latest);
  }
}

MemberReport SurrogateDealer::score(Surrogate& surrogate, int threads) const {
  const TraceRange range("score surrogate");
  MemberReport report{{.surrogate = surrogate.number}};
  SurrogateScorer scorer(surrogate.plan, splits_, threads);
  for (int fold = 0; fold < plan_.folds(); ++fold) {
    FoldOutcome outcome = surrogate.dealer.outcome_of(fold);
    for (FoldOutcome::Kept& kept : outcome.kept)
      kept.take(surrogate.members.at(kept.member.name()).decisions);
    scorer.add_fold(
        *markets_.get(surrogate.number, threads), outcome, [&](const FoldOutcome::Kept& kept) {
          return kept.model_in(surrogate.members.at(kept.member.name()).latest.checkpoint);
        });
  }
  report.score = scorer.score();
  return report;
}

/// The reports to the root for the surrogates in which no member trains or waits any more.
std::vector<MemberReport> SurrogateDealer::score(Surrogates& ended) {
  std::vector<Surrogate*> all;
  for (Surrogate& own : ended) all.push_back(&own);
  std::vector<MemberReport> lines(all.size());
  const int together = std::clamp(static_cast<int>(all.size()), 1, capacity_.threads_each);
  parallel_items(together, std::ssize(all), [&](std::int64_t i) {
    Surrogate& own = *all[i];
    bool is_whole = true;
    for (int fold = 0; fold < plan_.folds(); ++fold)
      is_whole = is_whole && own.dealer.can_score(fold);
    lines[i] = {.member = {.surrogate = own.number},
                .score = SurrogateScores::Score{.iterations = own.plan.settings().stop_after}};
    try {
      if (is_whole) lines[i] = score(own, capacity_.threads_each / together);
    } catch (const Interrupted&) {
      stop(Stop::kSignal);
    }
    markets_.release(own.number);
  });
  std::vector<MemberReport> reports;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (lines[i].score.value_or(SurrogateScores::Score()).fingerprint.empty())
      add_unsaved(*all[i], reports);
    reports.push_back(std::move(lines[i]));
  }
  return reports;
}

bool SurrogateDealer::post(std::vector<MemberReport> reports) {
  std::vector<MemberReport> onward;
  Surrogates ended;
  std::unique_lock lock(mutex_);
  for (MemberReport& report : reports) {
    const auto own = std::ranges::find(open_, report.member.surrogate, &Surrogate::number);
    Remains& remains = own->members[report.member.name()];
    if (!report.checkpoint.empty())
      remains = {{.member = report.member,
                  .iteration = report.iteration,
                  .checkpoint = std::move(report.checkpoint)}};
    remains.decisions = std::move(report.decisions);
    if (report.result) own->dealer.take_back(report.member, std::move(*report.result));
    if (own->dealer.in_training() + own->dealer.waiting() == 0) {
      ended.splice(ended.end(), open_, own);
    } else if (own->age.seconds() > kCheckpointSeconds || plan_.settings().checkpoint_every > 0) {
      add_unsaved(*own, onward);
    }
  }
  if (onward.empty() && ended.empty() && since_asked_.seconds() < kAskSeconds) return stops_;
  since_asked_ = {};
  // Under the lock, so that no surrogate's line passes its checkpoints.
  if (!onward.empty()) stops_ = root_.post(std::move(onward)) || stops_;
  lock.unlock();
  const bool stops = root_.post(score(ended));
  lock.lock();
  return stops_ = stops_ || stops;
}

void SurrogateDealer::stop(Stop cause) {
  root_.stop(cause);
  const std::scoped_lock lock(mutex_);
  stops_ = true;
}

void SurrogateDealer::close() {
  std::vector<MemberReport> reports;
  for (Surrogate& own : open_) add_unsaved(own, reports);
  if (!reports.empty()) root_.post(std::move(reports));
}

}  // namespace lockstep
