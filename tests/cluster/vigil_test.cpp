#include "lockstep/cluster/vigil.hpp"

#include <gmock/gmock.h>

namespace lockstep {
namespace {

using testing::HasSubstr;
using testing::Optional;

/// Rank 0 waits as `first` does for 100 s, and rank 1 does as `second` says for each second.
std::optional<std::string> verdict(Waiting::Kind first,
                                   const std::function<Waiting::State(int)>& second) {
  Vigil vigil({"a", "b"});
  for (int now = 1; now <= 100; ++now) {
    vigil.hear(0, {first, 5, 0}, now);
    vigil.hear(1, second(now), now);
  }
  return vigil.standstill(100, 60);
}

TEST(Vigil, AWaitLastsWhileSomeRankGetsOn) {
  EXPECT_EQ(verdict(Waiting::kRanks,
                    [](int now) { return Waiting::State{Waiting::kNothing, 5, 0.5 * now}; }),
            std::nullopt);
  EXPECT_EQ(verdict(Waiting::kRanks, [](int now) { return Waiting::State{Waiting::kGpu, now, 0}; }),
            std::nullopt);
  EXPECT_EQ(verdict(Waiting::kNothing, [](int) { return Waiting::State{}; }), std::nullopt);
}

TEST(Vigil, AStandstillNamesTheRankThatHoldsUpTheOthers) {
  EXPECT_THAT(verdict(Waiting::kGpu,
                      [](int now) { return Waiting::State{Waiting::kNothing, 5, 1e-3 * now}; }),
              Optional(HasSubstr("rank 1 on b is stuck")));
  EXPECT_THAT(
      verdict(Waiting::kRanks, [](int now) { return Waiting::State{Waiting::kGpu, 5, 1.0 * now}; }),
      Optional(HasSubstr("rank 1 on b has waited for its GPU")));
}

TEST(Vigil, SilenceCountsFromTheLastPulseOrFromASuspension) {
  Vigil vigil({"a", "b"});
  vigil.hear(1, {}, 10);
  EXPECT_EQ(vigil.silence(1, 70, 60), std::nullopt);
  EXPECT_THAT(vigil.silence(1, 71, 60),
              Optional(HasSubstr("rank 1 on b has not answered for 60 s")));
  vigil.forgive(500);
  EXPECT_EQ(vigil.silence(1, 501, 60), std::nullopt);
}

}  // namespace
}  // namespace lockstep
