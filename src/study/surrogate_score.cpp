#include "lockstep/study/surrogate_score.hpp"

#include <fmt/format.h>
#include "lockstep/core/hash.hpp"
#include "lockstep/study/coordinator.hpp"
#include "lockstep/study/fold_scorer.hpp"

namespace lockstep {

void SurrogateScorer::add_fold(const Dataset& market, FoldOutcome& outcome,
                               const ReadModel& read_model) {
  for (const MemberResult& result : outcome.results) {
    iterations_ += result.iteration;
    hash_ = hash_bytes(std::as_bytes(std::span(result.fingerprint)), hash_);
  }
  const FoldMarket fold(plan_, market, splits_, outcome.choice);
  std::vector<Decisions> members;
  for (FoldOutcome::Kept& kept : outcome.kept)
    members.push_back(kept.decisions.empty()
                          ? decide(fold.test, read_model(kept), threads_, stop_if_signalled)
                          : std::move(kept.decisions));
  ledger_.add_fold(
      {.market_data = fold.test, .whole = whole_test_, .members = members, .is_brief = true},
      nullptr, threads_, stop_if_signalled);
}

SurrogateScores::Score SurrogateScorer::score() const {
  return {ledger_.whole.own.result(ledger_.bars_per_year()).sharpe, iterations_,
          fmt::format("{:016x}", hash_)};
}

}  // namespace lockstep
