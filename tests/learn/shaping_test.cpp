#include <gmock/gmock.h>

#include <map>

#include "lockstep/learn/curiosity.hpp"
#include "lockstep/learn/ppo_rollout.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

double entropy_of(std::span<const int> actions) {
  std::map<int, double> shares;
  for (const int action : actions) shares[action] += 1.0 / static_cast<double>(actions.size());
  double entropy = 0;
  for (const auto& [action, share] : shares) entropy -= share * std::log(share) / std::log(16);
  return entropy;
}

TEST(RecentActions, WorkedExamples) {
  RecentActions recent;
  for (const int action : {0, 0, 44, 44}) recent.add(action);
  EXPECT_FLOAT_EQ(recent.entropy(), 0.25);  // One bit of four.
  for (int action = 0; action < 16; ++action) recent.add(action);
  EXPECT_FLOAT_EQ(recent.entropy(), 1);
  for (int i = 0; i < 16; ++i) recent.add(3);
  EXPECT_EQ(recent.entropy(), 0);
}

class ShapingTerms : public OnEachPath {
 protected:
  static constexpr int kEnvironments = 34;
  static constexpr int kSteps = 40;
  static constexpr int kEpisode = 25;

  static PlayingField field_with(const ShapingSettings& shaping) {
    return {open_path(),
            {.episode_length = kEpisode},
            {.agent = {.lanes = 2, .envs = kEnvironments, .steps = kSteps},
             .network = network_settings(),
             .shaping = shaping}};
  }

  /// A rollout of random actions.
  static std::vector<Transition> play(const PlayingField& field, const TallyBuffer& tally) {
    Networks actor(field.backend, {{PlayingField::kFeatures, kAccountInputs, 16, 1, kActions}},
                   field.market.features(), {}, {});
    const Buffer<Transition> buffer(*field.backend.device, std::size_t{kSteps + 3} * kEnvironments);
    actor.forward_steps(
        0, kEnvironments, kSteps,
        Collect{field.market.context(), {buffer.span(), kEnvironments}, tally.on_device()});
    return buffer.download();
  }
};
LOCKSTEP_ON_PATHS(ShapingTerms, "cpu", "general");

TEST_P(ShapingTerms, AreAddedToTheRewardAndTalliedApart) {
  const PlayingField field = field_with({.barrier = 0.5, .diversity = 0.25});
  TallyBuffer tally(field.backend, kPpoSlots);
  const std::vector<Transition> rows = play(field, tally);
  std::map<std::string, double> expected;
  for (int environment = 0; environment < kEnvironments; ++environment) {
    Account<double> account;
    std::vector<int> actions;
    for (int step = 0; step < kSteps; ++step) {
      if (step == kEpisode)
        std::tie(account, actions) = std::pair(Account<double>(), std::vector<int>());
      const Transition& row = rows[step * kEnvironments + environment];
      actions.push_back(row.action);
      const Outcome<double> outcome = field.trade(row.state.position, row.action, account);
      const double diversity =
          0.25 * entropy_of(std::span(actions).last(std::min(actions.size(), 16UL)));
      ASSERT_NEAR(row.reward,
                  field.market.context().reward_scale * std::log(outcome.growth) +
                      0.5 * outcome.touch + diversity,
                  1e-4);
      expected["reward"] += std::log(outcome.growth);
      expected["barrier_bonus"] += 0.5 * outcome.touch;
      expected["diversity_bonus"] += diversity;
    }
  }
  tally.send();
  const Metrics metrics = field.market.play_metrics(tally.take());
  const std::map<std::string, double> logged(metrics.begin(), metrics.end());
  for (const auto& [name, sum] : expected) {
    EXPECT_NE(sum, 0) << name;
    EXPECT_NEAR(logged.at(name), sum / kEnvironments / kSteps, 1e-6) << name;
  }
}

TEST_P(ShapingTerms, CuriosityIsTheErrorOfAModelThatLearns) {
  PlayingField field = field_with({.curiosity = 2});
  TallyBuffer tally(field.backend, kPpoSlots);
  const std::vector<Transition> rows = play(field, tally);
  Curiosity curiosity(field.inputs, field.market);
  std::vector<Trace> traces(std::size_t{kSteps} * kEnvironments);
  const auto mean_bonus = [&](int iteration) {
    field.market.set_schedule({iteration});
    curiosity.reward_and_learn(tally.on_device());
    field.backend.device->copy(std::as_writable_bytes(std::span(traces)),
                               std::as_bytes(field.market.context().shaping.traces));
    tally.send();
    return tally.take().mean(kCuriosityBonus, kEnvironments);
  };
  // A fresh model predicts 0. The sketch has 51 unit variances over 4, and the account adds little.
  const double first = mean_bonus(0);
  EXPECT_NEAR(first, 2 * (51.0 / 4 + 0.3) / 16, 0.3);
  double sum = 0;
  for (int i = 0; i < std::ssize(traces); ++i) {
    const Observation next = rows[rows[i].next_row * kEnvironments + i % kEnvironments].state;
    ASSERT_EQ(std::tie(traces[i].action, traces[i].next.position, traces[i].next.equity),
              std::tie(rows[i].action, next.position, next.equity));
    sum += traces[i].bonus;
  }
  EXPECT_NEAR(sum / static_cast<double>(traces.size()), first, 1e-5);
  for (int iteration = 1; iteration < 20; ++iteration) mean_bonus(iteration);
  EXPECT_LT(mean_bonus(20), first / 2);
}

}  // namespace
}  // namespace lockstep
