#include "lockstep/learn/ppo_rollout.hpp"

#include <gmock/gmock.h>

#include "lockstep/device/for_each.hpp"
#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/nn/networks.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

class PpoRollout : public OnEachPath {
 protected:
  static constexpr int kEnvironments = 70;
  static constexpr int kSteps = 23;
  static constexpr int kEpisode = 10;
  static constexpr int kRows = kSteps + 4;

  /// Plays one rollout, and has the critic appraise it.
  void play(const std::vector<float>& parameters) {
    const Backend& backend = field->backend;
    const TrainingMarket& market = field->market;
    Networks networks(backend, shapes, market.features(), {1, 1}, network_settings());
    networks.set_parameters(parameters);
    const Buffer<Transition> buffer(*backend.device, std::size_t{kRows} * kEnvironments);
    const TallyBuffer tally(backend, kPpoSlots);
    const Rollout rollout{buffer.span(), kEnvironments};
    networks.forward_steps(kActor, kEnvironments, kSteps,
                           Collect{market.context(), rollout, tally.on_device()});
    networks.forward_steps(kCritic, kRows * kEnvironments, 1,
                           ComputeValues{{}, market.context(), rollout});
    transitions = buffer.download();
  }

  void SetUp() override {
    OnEachPath::SetUp();
    if (!IsSkipped() && !HasFailure()) open_field();
  }

  void open_field() {
    field = std::make_unique<PlayingField>(
        open_path(), rules,
        LearnSettings{.agent = {.lanes = 2, .envs = kEnvironments, .steps = kSteps}});
  }

  [[nodiscard]] const Transition& at(int row, int environment) const {
    return transitions[row * kEnvironments + environment];
  }

  /// Plays a rollout, and repeats each of its steps in double precision.
  void expect_scoring_agrees();

  MarketSettings rules{.barrier_exits = true, .holding_limit = 4, .episode_length = kEpisode};
  const std::vector<Shape> shapes{{51, kAccountInputs, 128, 2, kActions},
                                  {51, kAccountInputs, 128, 2, 1}};
  Dice dice{3};
  std::vector<Transition> transitions;
  std::unique_ptr<PlayingField> field;
};
LOCKSTEP_ON_EACH_PATH(PpoRollout);

void PpoRollout::expect_scoring_agrees() {
  play(random_parameters(shapes, dice));
  for (int environment = 0; environment < kEnvironments; ++environment) {
    Account<double> account;
    for (int step = 0; step < kSteps; ++step) {
      if (step % kEpisode == 0) account = {};
      const Transition& row = at(step, environment);
      ASSERT_NEAR(row.state.equity, account.equity, 1e-5);
      const Outcome<double> outcome = field->trade(row.state.position, row.action, account);
      ASSERT_NEAR(row.reward / field->market.context().reward_scale, std::log(outcome.growth),
                  2e-6);
      const bool ends = (step + 1) % kEpisode == 0 || step + 1 == kSteps;
      ASSERT_EQ(row.next_row, ends ? kSteps + step / kEpisode : step + 1);
      const Observation& next = at(row.next_row, environment).state;
      ASSERT_EQ(next.position, row.state.position + 1);
      ASSERT_NEAR(next.exposure, account.exposure, 1e-5);
    }
  }
}

TEST_P(PpoRollout, RewardsAndNextStatesAreThoseOfTheScoringSimulator) { expect_scoring_agrees(); }

// The rates are high enough to show in an hour.
TEST_P(PpoRollout, AgreesWithScoringOnLimitsSameDaySalesAndInterest) {
  rules.price_limit = 0.012;
  rules.no_same_day_sale = true;
  rules.sell_fee = 0.003;
  rules.margin_rate = 10;
  rules.tables = std::make_shared<SymbolTables>(SymbolTables{.cash_rates = {{0, 2.0}}});
  for (const char* fill : kFillNames) {
    rules.fill = fill;
    rules.margined = rules.fill == "close";
    open_field();
    expect_scoring_agrees();
  }
}

TEST_P(PpoRollout, ProbabilitiesAndValuesAgreeWithFloat64) {
  const std::vector<float> parameters = random_parameters(shapes, dice);
  play(parameters);
  const std::vector<double> wide = widened(parameters);
  const double tolerance = on_gpu() ? 0.05 : 1e-4;
  for (int index = 0; index < kSteps * kEnvironments; index += 13) {
    const Transition& row = transitions[index];
    const std::vector<double> logits =
        reference_outputs(shapes[0], wide, field->input_of(row.state));
    double total = 0;
    for (const double logit : logits) total += std::exp(logit);
    EXPECT_NEAR(row.log_probability, logits[row.action] - std::log(total), tolerance);
    const auto critic = std::span(wide).subspan(shapes[0].parameter_count());
    EXPECT_NEAR(row.value, reference_outputs(shapes[1], critic, field->input_of(row.state))[0],
                tolerance);
  }
}

TEST_P(PpoRollout, ActionsAreDrawnWithTheirProbabilities) {
  // With no weights, the last biases are the logits. Action a has weight a % 4, of 66 in all.
  std::vector<float> parameters(parameter_offsets(shapes).back());
  for (int action = 0; action < kActions; ++action) {
    parameters[shapes[0].parameter_count() - kActions + action] =
        std::log(static_cast<float>(action % 4) + 1e-20F);
  }
  play(parameters);
  std::vector<int> counts(kActions);
  for (int index = 0; index < kSteps * kEnvironments; ++index)
    ++counts.at(transitions[index].action);
  double chi_squared = 0;
  for (int action = 0; action < kActions; ++action) {
    const double expected = kSteps * kEnvironments * (action % 4) / 66.0;
    if (expected > 0) chi_squared += std::pow(counts[action] - expected, 2) / expected;
    EXPECT_EQ(counts[action] > 0, expected > 0) << action;
  }
  EXPECT_LT(chi_squared, 62.5);  // Passed once in 1,000 with 32 degrees of freedom.
}

TEST_P(PpoRollout, AdvantagesBootstrapAtTimeLimitsAndNotAtRuin) {
  const auto row = [](int next_row, float reward, float value) {
    return Transition{
        .next_row = static_cast<std::int16_t>(next_row), .reward = reward, .value = value};
  };
  // Ruin after step 1, a time limit after step 3, and the rollout's end after step 4.
  const Backend backend = open_path();
  const Buffer buffer(*backend.device,
                      std::vector{row(1, 1, 2), row(Transition::kTerminal, -8, 4), row(3, 0, 1),
                                  row(5, 2, 2), row(6, 1, 3), row(0, 0, 8), row(0, 0, 10)});
  TallyBuffer tally(backend, kPpoSlots);
  const Buffer<AdvantageScale> scale(*backend.device, 1);
  for_each(*backend.device, 1,
           EstimateAdvantages{{buffer.span(), 1}, 5, 0.5F, 0.5F, tally.on_device()});
  for_each(*backend.device, 1, ScaleAdvantages{tally.on_device(), 1, scale.data()});
  // The errors are 1 + 2 - 2, -8 - 4, 0 + 1 - 1, 2 + 4 - 2 and 1 + 5 - 3; each carries a quarter
  // back.
  const std::vector<float> expected{-2, -12, 1, 4, 3};
  for (int step = 0; step < 5; ++step) EXPECT_EQ(buffer.download()[step].advantage, expected[step]);
  EXPECT_NEAR(scale.download()[0].mean, -1.2, 1e-6);
  EXPECT_NEAR(scale.download()[0].scale, 1 / std::sqrt(34.8 - 1.44), 1e-6);
}

}  // namespace
}  // namespace lockstep
