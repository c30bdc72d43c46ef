#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/learn/replay_buffer.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

TEST(Replay, NStepsStopAtEpisodeEndsAndAtTheNewestStep) {
  const auto step = [](int position, float reward, Ending ending = Ending::kNone) {
    return ReplayEntry{
        .state = {position}, .ending = ending, .next_equity = reward, .reward = reward};
  };
  // The second environment's ring. Eleven steps were played, so the newest is at time 2.
  std::vector<ReplayEntry> entries(8);
  entries.insert(entries.end(), {step(71, 64), step(72, 128), step(73, 256), step(10, 1),
                                 step(11, 2, Ending::kTimeLimit), step(40, 4),
                                 step(41, 8, Ending::kRuined), step(70, 32)});
  const Schedule schedule{.iteration = 10};
  const Replay replay{entries, {}, 8, 1, &schedule};
  const auto joined = [&](int time, int n) {
    const NStepSample sample = replay.n_step_sample(8 + time, n, 0.5F);
    EXPECT_EQ(sample.state.position, entries[8 + time].state.position);
    return std::tuple(sample.reward, sample.discount, sample.next.position, sample.next.equity);
  };
  EXPECT_EQ(joined(7, 3), std::tuple(32 + 32 + 32, 0.125, 73, 128));  // Round the ring.
  EXPECT_EQ(joined(7, 1), std::tuple(32, 0.5, 71, 32));
  EXPECT_EQ(joined(3, 3), std::tuple(1 + 1, 0.25, 12, 2));  // A time limit bootstraps.
  EXPECT_EQ(joined(5, 3), std::tuple(4 + 4, 0, 42, 8));     // Ruin does not.
  EXPECT_EQ(joined(1, 3), std::tuple(128 + 128, 0.25, 74, 256));
  EXPECT_EQ(joined(2, 3), std::tuple(256, 0.5, 74, 256));
}

/// Two lanes of 3 rings of 101 slots, of which 60 are filled.
class ReplaySampling : public OnEachPath {
 protected:
  static constexpr int kLaneSlots = 303;
  static constexpr int kDraws = 100'000;

  static bool is_filled(int slot) { return slot % 101 < 60; }
  static float error_of(int slot) {
    return static_cast<float>(slot % 7 - 2) * (slot < kLaneSlots ? 1.F : 9.F);
  }

  static void expect_draws_by(double exponent) {
    PlayingField field(open_path(), {},
                       {.agent = {.lanes = 2, .envs = 6, .steps = 20},
                        .dqn = {.replay = 2 * kLaneSlots,
                                .batch = 400,
                                .updates = kDraws / 200,
                                .priority = exponent}});
    field.market.set_schedule({.iteration = 2, .correction = 0.5});
    ReplayBuffer replay(field.backend, field.settings, field.market);
    std::vector<float> errors(2UL * kLaneSlots);
    std::vector<double> chances(errors.size());
    for (int slot = 0; slot < 2 * kLaneSlots; ++slot) {
      errors[slot] = error_of(slot);
      chances[slot] = is_filled(slot) ? std::pow(std::abs(error_of(slot)) + 0.01, exponent) : 0;
    }
    for (const auto lane :
         {std::span(chances).first(kLaneSlots), std::span(chances).last(kLaneSlots)}) {
      const double total = std::accumulate(lane.begin(), lane.end(), 0.0);
      for (double& chance : lane) chance /= total;
    }
    Device& device = *field.backend.device;
    device.copy(std::as_writable_bytes(replay.on_device().errors),
                std::as_bytes(std::span(errors)));
    replay.draw();
    std::vector<NStepSample> samples(2UL * kDraws);
    device.copy(std::as_writable_bytes(std::span(samples)),
                std::as_bytes(std::span(replay.batch(0).data(), samples.size())));

    std::vector<int> counts(errors.size());
    for (int i = 0; i < 2 * kDraws; ++i) {
      const NStepSample& sample = samples[i];
      ASSERT_EQ(sample.slot / kLaneSlots, i / 200 % 2);
      ASSERT_TRUE(is_filled(sample.slot));
      ASSERT_NEAR(sample.weight * std::sqrt(180 * chances[sample.slot]), 1, 1e-3);
      ++counts[sample.slot];
    }
    double chi_squared = 0;
    for (int slot = 0; slot < 2 * kLaneSlots; ++slot) {
      if (is_filled(slot))
        chi_squared +=
            std::pow(counts[slot] - kDraws * chances[slot], 2) / (kDraws * chances[slot]);
    }
    EXPECT_LT(chi_squared, 446.4);  // Passed once in 1,000 with 358 degrees of freedom.
  }
};
LOCKSTEP_ON_PATHS(ReplaySampling, "cpu", "general");

TEST_P(ReplaySampling, IsUniformOverTheFilledSlots) { expect_draws_by(0); }
TEST_P(ReplaySampling, FollowsThePriorities) { expect_draws_by(0.6); }

}  // namespace
}  // namespace lockstep
