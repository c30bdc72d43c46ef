#include "lockstep/learn/dqn_tasks.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/learn/tally_buffer.hpp"
#include "lockstep/nn/networks.hpp"
#include "support/paths.hpp"
#include "support/playing_field.hpp"

namespace lockstep {
namespace {

constexpr int kEnvironments = 40;
constexpr int kSteps = 21;
constexpr int kEpisode = 10;
constexpr int kRing = 30;
constexpr float kGamma = 0.9F;
constexpr float kHuber = 0.8F;
const std::vector<Shape> kShapes{
    {PlayingField::kFeatures, kAccountInputs, 128, 2, kDuelingOutputs}};

/// An online and a target network with unrelated parameters, in a market.
struct Pair {
  Pair(Backend backend, const NetworkSettings& settings)
      : field(std::move(backend), {.episode_length = kEpisode},
              {.agent = {.lanes = 2, .envs = kEnvironments, .steps = kSteps}}),
        online(field.backend, kShapes, field.market.features(), {2, 150}, settings),
        target(field.backend, kShapes, field.market.features(), {}, settings) {
    online.set_parameters(online_parameters);
    target.set_parameters(target_parameters);
  }

  /// As the dueling paper writes them.
  [[nodiscard]] std::vector<double> q_values(const std::vector<double>& parameters,
                                             const Observation& state) const {
    std::vector<double> q = reference_outputs(kShapes[0], parameters, field.input_of(state));
    const double value = q.back();
    q.pop_back();
    const double mean = std::accumulate(q.begin(), q.end(), 0.0) / kActions;
    for (double& advantage : q) advantage += value - mean;
    return q;
  }

  /// How far `value` is from the target network's value of an action that the online network ranks
  /// first, or within `tolerance` of first.
  [[nodiscard]] double double_q_error(const Observation& state, double value,
                                      double tolerance) const {
    const std::vector<double> ranks = q_values(widened(online_parameters), state);
    const std::vector<double> values = q_values(widened(target_parameters), state);
    double error = 1e9;
    for (int action = 0; action < kActions; ++action) {
      if (ranks[action] >= std::ranges::max(ranks) - tolerance)
        error = std::min(error, std::abs(values[action] - value));
    }
    return error;
  }

  std::vector<NStepSample> random_samples(int count) {
    const auto state = [&] {
      return Observation{dice.below(300), 1 + dice.normal_float() / 4, dice.normal_float()};
    };
    std::vector<NStepSample> samples(count);
    for (int i = 0; i < count; ++i) {
      samples[i] = {state(),
                    0.7F,
                    state(),
                    count - 1 - i,
                    dice.below(kActions),
                    dice.normal_float(),
                    std::exp(dice.normal_float() / 2)};
    }
    return samples;
  }

  /// Each sample's reward serves as its target.
  std::vector<double> gradient(const std::vector<NStepSample>& samples) {
    std::vector<float> rewards(samples.size());
    std::ranges::transform(samples, rewards.begin(), &NStepSample::reward);
    const Buffer on_device(device(), samples);
    const Buffer targets(device(), rewards);
    const Buffer<float> buffer(device(), samples.size());
    const int rows = static_cast<int>(samples.size()) / 2;
    online.gradient({2, rows}, DqnObjective{field.market.context(), on_device.span(),
                                            targets.span(), buffer.span(), rows, kHuber});
    errors = buffer.download();
    return gradient_values(online.gradient_sums());
  }

  /// The second rollout of a run, which goes round the rings.
  std::vector<ReplayEntry> explore(float epsilon) {
    field.market.set_schedule({.iteration = 1, .exploration = epsilon});
    const RolloutContext& context = field.market.context();
    const Buffer<ReplayEntry> entries(device(), std::size_t{kEnvironments} * kRing);
    const Buffer<float> buffer(device(), entries.size());
    const TallyBuffer tally(field.backend, kDqnSlots);
    const Replay replay{entries.span(), buffer.span(), kRing, kSteps, context.schedule};
    online.forward_steps(0, kEnvironments, kSteps + field.market.most_cuts(),
                         Explore{context, replay, kGamma, tally.on_device()}, target);
    errors = buffer.download();
    return entries.download();
  }

  [[nodiscard]] Device& device() const { return *field.backend.device; }

  PlayingField field;
  Networks online;
  Networks target;
  Dice dice{5};
  std::vector<float> online_parameters = random_parameters(kShapes, dice);
  std::vector<float> target_parameters = random_parameters(kShapes, dice);
  std::vector<float> errors;
};

int slot_of(int environment, int step) { return environment * kRing + (kSteps + step) % kRing; }

class DqnTasks : public OnEachPath {
 protected:
  static double tolerance() { return on_gpu() ? 0.06 : 1e-4; }
};
LOCKSTEP_ON_EACH_PATH(DqnTasks);

TEST_P(DqnTasks, CollectsStepsOfTheScoringSimulatorWithNextStatesOfTheSameEpisode) {
  Pair pair(open_path(), network_settings());
  const std::vector<ReplayEntry> entries = pair.explore(0.5);
  for (int environment = 0; environment < kEnvironments; ++environment) {
    Account<double> account;
    for (int step = 0; step < kSteps; ++step) {
      if (step % kEpisode == 0) account = {};
      const ReplayEntry& memory = entries[slot_of(environment, step)];
      ASSERT_NEAR(memory.state.equity, account.equity, 1e-5);
      const double growth = pair.field.trade(memory.state.position, memory.action, account).growth;
      ASSERT_NEAR(memory.reward / pair.field.market.context().reward_scale, std::log(growth), 2e-6);
      ASSERT_NEAR(memory.next_equity, account.equity, 1e-5);
      ASSERT_NEAR(memory.next_exposure, account.exposure, 1e-5);
      ASSERT_EQ(memory.ending, (step + 1) % kEpisode == 0 ? Ending::kTimeLimit : Ending::kNone);
    }
  }
}

TEST_P(DqnTasks, TheCollectorGivesTargetsAndErrors) {
  Pair pair(open_path(), network_settings());
  const std::vector<ReplayEntry> entries = pair.explore(0.5);
  for (const int environment : {0, 17, kEnvironments - 1}) {
    for (int step = 0; step < kSteps; ++step) {
      const ReplayEntry& memory = entries[slot_of(environment, step)];
      EXPECT_LT(
          pair.double_q_error(memory.next(), (memory.target - memory.reward) / kGamma, tolerance()),
          tolerance());
      const double q = pair.q_values(widened(pair.online_parameters), memory.state)[memory.action];
      EXPECT_NEAR(pair.errors[slot_of(environment, step)], memory.target - q, tolerance());
    }
  }
}

TEST_P(DqnTasks, EpsilonIsTheShareOfRandomActions) {
  Pair pair(open_path(), network_settings());
  std::vector<float> prefers_seven(kShapes[0].parameter_count());
  prefers_seven[prefers_seven.size() - kDuelingOutputs + 7] = 1;
  prefers_seven.back() = 5;  // The state's value is no action.
  pair.online.set_parameters(prefers_seven);
  const std::vector<ReplayEntry> entries = pair.explore(0.3F);
  std::vector<int> counts(kActions);
  for (int i = 0; i < kEnvironments * kSteps; ++i)
    ++counts.at(entries[slot_of(i / kSteps, i % kSteps)].action);
  EXPECT_NEAR(counts[7], 840 * (0.7 + 0.3 / 45), 3 * 13.2);
  EXPECT_LE(std::ranges::count(counts, 0), 1);
}

TEST_P(DqnTasks, TargetsAreThoseOfDoubleQLearning) {
  Pair pair(open_path(), network_settings());
  const std::vector<NStepSample> samples = pair.random_samples(45);
  const Buffer on_device(pair.device(), samples);
  const Buffer<float> buffer(pair.device(), samples.size());
  pair.online.forward_steps(
      0, 45, 1, Bootstrap{{}, pair.field.market.context(), on_device.span(), buffer.span()},
      pair.target);
  const std::vector<float> targets = buffer.download();
  for (int i = 0; i < 45; ++i) {
    EXPECT_LT(
        pair.double_q_error(samples[i].next, (targets[i] - samples[i].reward) / 0.7, tolerance()),
        tolerance());
  }
}

TEST_P(DqnTasks, TheTargetNetworkMovesByItsShare) {
  Pair pair(open_path(), network_settings());
  const Buffer shares(pair.device(), std::vector{0.F, 0.25F, 1.F});
  pair.target.follow(pair.online, shares.data());
  EXPECT_EQ(pair.target.parameters(), pair.target_parameters);
  pair.target.follow(pair.online, shares.data() + 1);
  EXPECT_NEAR(pair.target.parameters()[9],
              0.75 * pair.target_parameters[9] + 0.25 * pair.online_parameters[9], 1e-6);
  pair.target.follow(pair.online, shares.data() + 2);
  EXPECT_EQ(pair.target.parameters(), pair.online_parameters);
  pair.target_parameters = pair.online_parameters;
  const ReplayEntry memory = pair.explore(0)[slot_of(0, 0)];
  EXPECT_LT(
      pair.double_q_error(memory.next(), (memory.target - memory.reward) / kGamma, tolerance()),
      tolerance());
}

TEST(DqnGradient, AgreesWithFiniteDifferences) {
  Pair pair(open_cpu(), {});
  const std::vector<NStepSample> samples = pair.random_samples(24);
  const std::vector<double> at = widened(pair.online_parameters);
  const auto error_of = [&](const std::vector<double>& parameters, const NStepSample& sample) {
    return sample.reward - pair.q_values(parameters, sample.state)[sample.action];
  };
  const auto loss = [&](const std::vector<double>& parameters) {
    double total = 0;
    for (const NStepSample& sample : samples) {
      const double size = std::abs(error_of(parameters, sample));
      total += sample.weight * (size < kHuber ? size * size / 2 : kHuber * (size - kHuber / 2));
    }
    return total;
  };
  EXPECT_LT(finite_difference_error(kShapes, at, pair.gradient(samples), loss), 1e-4);
  for (const NStepSample& sample : samples)
    EXPECT_NEAR(pair.errors[sample.slot], error_of(at, sample), 1e-4);
}

class DqnOnGpu : public OnEachPath {};
LOCKSTEP_ON_PATHS(DqnOnGpu, "general", "fused");

TEST_P(DqnOnGpu, TheGradientAgreesWithTheCpu) {
  Pair gpu(open_path(), network_settings());
  Pair cpu(open_cpu(), {});
  avoid_kinks(kShapes, cpu.online_parameters);
  gpu.online.set_parameters(cpu.online_parameters);
  cpu.online.set_parameters(cpu.online_parameters);
  for (const int rows : {37, 150}) {
    const std::vector<NStepSample> samples = cpu.random_samples(2 * rows);
    EXPECT_LT(worst_layer_error(kShapes, gpu.gradient(samples), cpu.gradient(samples)), 0.015);
    EXPECT_THAT(gpu.errors, testing::Pointwise(testing::FloatNear(0.06F), cpu.errors));
  }
}

}  // namespace
}  // namespace lockstep
