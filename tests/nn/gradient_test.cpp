#include <gmock/gmock.h>

#include "support/paths.hpp"
#include "support/ppo_problem.hpp"

namespace lockstep::ppo_problem {
namespace {

using FusedGradient = OnEachPath;
LOCKSTEP_ON_PATHS(FusedGradient, "fused");

// Each of the widths, full and padded. The batches take short blocks, pairs of lanes, a block for
// each network, two partials to a lane, and two waves.
TEST_P(FusedGradient, GivesTheGeneralKernelsBits) {
  for (const auto& [features, hidden] : {std::pair{51, 64},
                                         {7, 20},
                                         {51, 128},
                                         {7, 65},
                                         {57, 64},
                                         {120, 128},
                                         {158, 128},
                                         {184, 90},
                                         {51, 256},
                                         {64, 256},
                                         {120, 200}}) {
    for (const Batch batch : {Batch{3, 41}, Batch{70, 100}, Batch{5, 300}, Batch{140, 256}}) {
      const Problem problem({features, hidden, 2, batch});
      const Range lanes{0, batch.lanes};
      const std::vector<std::int64_t> general =
          Trainer(open_path(), problem, {.kernels = "general"}).gradient(lanes);
      ASSERT_THAT(general, testing::Contains(testing::Ne(0)));
      Trainer fused(open_path(), problem);
      EXPECT_EQ(fused.networks.path(), "fused");
      EXPECT_TRUE(fused.gradient(lanes) == general)
          << features << " features, " << hidden << " wide, " << batch.lanes << " lanes of "
          << batch.rows;
    }
  }
}

TEST_P(FusedGradient, GivesThoseBitsInALongWave) {
  const Problem problem({51, 128, 2, {2, 17'000}});
  EXPECT_TRUE(Trainer(open_path(), problem).gradient() ==
              Trainer(open_path(), problem, {.kernels = "general"}).gradient());
}

using Gradient = OnEachPath;
LOCKSTEP_ON_EACH_PATH(Gradient);

TEST_P(Gradient, LanesAddUpToTheSameBitsInAnyGrouping) {
  const int lanes = on_gpu() ? 170 : 5;  // More than one wave.
  Trainer trainer(open_path(), Problem({51, 128, 2, {lanes, 140}}), network_settings());
  std::vector<std::int64_t> whole = trainer.gradient({0, lanes});
  ASSERT_THAT(whole, testing::Contains(testing::Ne(0)));
  for (int part = 0; part < 3; ++part) {
    std::ranges::transform(whole, trainer.gradient(shard(lanes, 3, part)), whole.begin(),
                           std::minus());
  }
  EXPECT_EQ(std::ranges::count(whole, 0), whole.size());
}

}  // namespace
}  // namespace lockstep::ppo_problem
