#include "lockstep/cluster/stall_detector.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lockstep {
namespace {

/// Libraries' idle threads use less of a core than this.
constexpr double kLeastWork = 0.02;
/// NCCL may take this many times --timeout to start.
constexpr double kStartUpAllowance = 10;

}  // namespace

StallDetector::StallDetector(std::vector<std::string> hosts) {
  for (std::string& host : hosts) ranks_.push_back({std::move(host)});
}

void StallDetector::hear(int rank, const Waiting::State& pulse, double now) {
  Rank& known = ranks_.at(rank);
  // NCCL's own threads spin for as long as the GPU waits for a peer.
  const bool works =
      pulse.kind < Waiting::kGpu && pulse.working_seconds - known.pulse.working_seconds >
                                        kLeastWork * std::max(now - known.heard, 0.1);
  if (works || pulse.ended != known.pulse.ended) last_progress_ = now;
  known.pulse = pulse;
  known.heard = now;
  if (std::ranges::all_of(ranks_,
                          [](const Rank& one) { return one.pulse.kind == Waiting::kNothing; }))
    last_progress_ = now;
}

void StallDetector::forgive(double now) {
  last_progress_ = now;
  for (Rank& rank : ranks_) rank.heard = now;
}

std::optional<std::string> StallDetector::silence(int rank, double now, double timeout) const {
  if (now - ranks_.at(rank).heard <= timeout) return std::nullopt;
  return fmt::format(
      "rank {} on {} has not answered for {:g} s (--timeout): it is dead or frozen, or its link is "
      "down",
      rank, ranks_[rank].host, timeout);
}

std::optional<std::string> StallDetector::standstill(double now, double timeout) const {
  const auto starting =
      std::ranges::find(ranks_, Waiting::kStartUp, [](const Rank& one) { return one.pulse.kind; });
  if (now - last_progress_ <= timeout * (starting != ranks_.end() ? kStartUpAllowance : 1))
    return std::nullopt;
  // A rank that has fallen silent is the likelier cause, and is about to be named.
  if (std::ranges::any_of(ranks_, [&](const Rank& rank) { return now - rank.heard > timeout / 2; }))
    return std::nullopt;
  if (starting != ranks_.end())
    return fmt::format(
        "rank {} on {} has waited for NCCL to start for {:g} times {:g} s (--timeout)",
        starting - ranks_.begin(), starting->host, kStartUpAllowance, timeout);
  for (const auto& [kind, cause] :
       {std::pair(Waiting::kNothing,
                  "is stuck, perhaps on its file system: others have waited for it"),
        std::pair(Waiting::kGpu, "has waited for its GPU or for NCCL"),
        std::pair(Waiting::kRanks, "has waited for an MPI collective")}) {
    const auto rank =
        std::ranges::find(ranks_, kind, [](const Rank& one) { return one.pulse.kind; });
    if (rank != ranks_.end())
      return fmt::format("rank {} on {} {} for {:g} s (--timeout)", rank - ranks_.begin(),
                         rank->host, cause, timeout);
  }
  return std::nullopt;
}

}  // namespace lockstep
