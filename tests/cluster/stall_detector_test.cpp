#include "lockstep/cluster/stall_detector.hpp"

#include <gmock/gmock.h>

namespace lockstep {
namespace {

using testing::HasSubstr;
using testing::Optional;

/// Rank 0 waits as `first` does for 100 s, and rank 1 does as `second` says for each second.
std::optional<std::string> verdict(Waiting::Kind first,
                                   const std::function<Waiting::State(int)>& second) {
  StallDetector detector({"a", "b"});
  for (int now = 1; now <= 100; ++now) {
    detector.hear(0, {first, 5, 0}, now);
    detector.hear(1, second(now), now);
  }
  return detector.standstill(100, 60);
}

TEST(StallDetector, AWaitLastsWhileSomeRankGetsOn) {
  EXPECT_EQ(verdict(Waiting::kRanks,
                    [](int now) { return Waiting::State{Waiting::kNothing, 5, 0.5 * now}; }),
            std::nullopt);
  EXPECT_EQ(verdict(Waiting::kRanks, [](int now) { return Waiting::State{Waiting::kGpu, now, 0}; }),
            std::nullopt);
  EXPECT_EQ(verdict(Waiting::kNothing, [](int) { return Waiting::State{}; }), std::nullopt);
}

TEST(StallDetector, AStandstillNamesTheRankThatHoldsUpTheOthers) {
  EXPECT_THAT(verdict(Waiting::kGpu,
                      [](int now) { return Waiting::State{Waiting::kNothing, 5, 1e-3 * now}; }),
              Optional(HasSubstr("rank 1 on b is stuck")));
  EXPECT_THAT(
      verdict(Waiting::kRanks, [](int now) { return Waiting::State{Waiting::kGpu, 5, 1.0 * now}; }),
      Optional(HasSubstr("rank 1 on b has waited for its GPU")));
}

TEST(StallDetector, NcclHasTenTimesAsLongToStart) {
  StallDetector detector({"a", "b"});
  for (int now = 1; now <= 700; ++now) {
    detector.hear(0, {Waiting::kRanks, 5, 0}, now);
    detector.hear(1, {Waiting::kStartUp, 5, 1.0 * now}, now);
    ASSERT_EQ(detector.standstill(now, 60).has_value(), now > 601);
  }
  EXPECT_THAT(detector.standstill(700, 60),
              Optional(HasSubstr("rank 1 on b has waited for NCCL to start")));
}

TEST(StallDetector, SilenceCountsFromTheLastPulseOrFromASuspension) {
  StallDetector detector({"a", "b"});
  detector.hear(1, {}, 10);
  EXPECT_EQ(detector.silence(1, 70, 60), std::nullopt);
  EXPECT_THAT(detector.silence(1, 71, 60),
              Optional(HasSubstr("rank 1 on b has not answered for 60 s")));
  detector.forgive(500);
  EXPECT_EQ(detector.silence(1, 501, 60), std::nullopt);
}

TEST(Waiting, ARankThatScoresAFoldHoldsTheJobUpUnlessItWaitsForTheRoot) {
  const Waiting has_left(Waiting::kTask);
  EXPECT_EQ(Waiting::state().kind, Waiting::kRanks);
  const Waiting scores(Waiting::kAwaited);
  EXPECT_EQ(Waiting::state().kind, Waiting::kNothing);
  const Waiting sends(Waiting::kRanks);
  EXPECT_EQ(Waiting::state().kind, Waiting::kRanks);
}

}  // namespace
}  // namespace lockstep
