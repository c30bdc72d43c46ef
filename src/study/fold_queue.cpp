#include "lockstep/study/fold_queue.hpp"

namespace lockstep {
namespace {

// These bound the root's memory. Under --max-host-memory, one part of one fold may wait.
constexpr int kMostFoldsOut = 16;
constexpr std::size_t kMostBytesOfAFold = std::size_t{32} << 20;

bool has_host_limit(const StudyPlan& plan) {
  return plan.settings().backend.max_host_memory.count > 0;
}

}  // namespace

FoldQueue::FoldQueue(const StudyPlan& plan)
    : plan_(plan),
      most_out_(has_host_limit(plan) ? 1 : kMostFoldsOut),
      most_bytes_(has_host_limit(plan) ? 0 : kMostBytesOfAFold) {}

void FoldQueue::keep(const Member& member, Decisions decisions) {
  decisions_[plan_.index_of(member)] = std::move(decisions);
}

FoldTask FoldQueue::deal(FoldOutcome outcome) {
  FoldTask task{outcome.choice};
  for (FoldOutcome::Kept& kept : outcome.kept) {
    if (auto decided = decisions_.extract(plan_.index_of(kept.member)))
      kept.take(std::move(decided.mapped()));
    task.decisions.push_back(std::exchange(kept.decisions, {}));
  }
  out_[dealt_++] = {std::move(outcome)};
  return task;
}

bool FoldQueue::offer(int fold, const Snapshot& part) {
  Fold& own = out_.at(fold);
  if (!own.parts.empty() && own.bytes + part.bytes() > most_bytes_) return false;
  own.bytes += own.parts.emplace_back(part).bytes();
  return true;
}

Snapshot FoldQueue::take_part(int fold) {
  Fold& own = out_.at(fold);
  Snapshot part = std::move(own.parts.front());
  own.parts.pop_front();
  own.bytes -= part.bytes();
  return part;
}

}  // namespace lockstep
