#include "lockstep/learn/ppo_objective.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/nn/networks.hpp"
#include "support/paths.hpp"
#include "support/reference_network.hpp"

namespace lockstep {
namespace {

constexpr int kBars = 97;
constexpr float kSpread = 0.25;
constexpr float kExploration = 0.3F;
constexpr float kValueWeight = 0.7F;
constexpr AdvantageScale kAdvantages{0.1F, 1.5F};

struct Case {
  int features;
  int hidden;
  int depth;
  Batch batch;
  float clip = 0.2F;
};

/// One minibatch that covers a random rollout, with one environment in each lane.
struct Problem {
  explicit Problem(const Case& chosen)
      : shape(chosen),
        shapes{{shape.features, kAccountInputs, shape.hidden, shape.depth, kActions},
               {shape.features, kAccountInputs, shape.hidden, shape.depth, 1}},
        parameters(random_parameters(shapes, dice)),
        features(random_floats(std::size_t{kBars} * shape.features, dice)),
        transitions(std::size_t{1} * shape.batch.lanes * shape.batch.rows) {
    for (Transition& row : transitions) {
      row = {.state = {dice.below(kBars), 1 + dice.normal_float() / 4, dice.normal_float()},
             .action = static_cast<std::int16_t>(dice.below(kActions)),
             .log_probability = -4 + dice.normal_float() / 2,
             .value = dice.normal_float(),
             .advantage = dice.normal_float()};
    }
  }

  /// The loss as the papers write it.
  [[nodiscard]] double loss(const std::vector<double>& at) const {
    double total = 0;
    for (const Transition& row : transitions) {
      std::vector<double> input = widened(std::span(features).subspan(
          std::size_t{1} * row.state.position * shape.features, shape.features));
      input.insert(input.end(), {row.state.equity - 1, row.state.exposure, kSpread});
      const std::vector<double> logits = reference_outputs(shapes[0], at, input);
      double normaliser = 0;
      for (const double logit : logits) normaliser += std::exp(logit);
      for (const double logit : logits) {
        const double probability = std::exp(logit) / normaliser;
        total += kExploration * probability * std::log(probability);
      }
      const double ratio = std::exp(logits[row.action] - row.log_probability) / normaliser;
      const double advantage = (row.advantage - kAdvantages.mean) * kAdvantages.scale;
      total -= std::min(ratio * advantage,
                        std::clamp<double>(ratio, 1 - shape.clip, 1 + shape.clip) * advantage);
      const double value = reference_outputs(
          shapes[1], std::span(at).subspan(shapes[0].parameter_count()), input)[0];
      total += kValueWeight * std::pow(value - row.value - row.advantage, 2);
    }
    return total;
  }

  Case shape;
  Dice dice{7};
  std::vector<Shape> shapes;
  std::vector<float> parameters;
  std::vector<float> features;
  std::vector<Transition> transitions;
};

/// A problem on a device.
class Trainer {
 public:
  Trainer(Backend backend, const Problem& problem, const NetworkSettings& settings = {})
      : backend_(std::move(backend)),
        shape_(problem.shape),
        table_(*backend_.device, problem.features, shape_.features, 0),
        transitions_(*backend_.device, problem.transitions),
        schedule_(*backend_.device, std::vector<Schedule>{{3, 0.01F, kExploration}}),
        advantages_(*backend_.device, std::vector{kAdvantages}),
        networks(backend_, problem.shapes, table_, shape_.batch, settings) {
    networks.set_parameters(problem.parameters);
  }

  /// As the rank that has these lanes would find it.
  std::vector<std::int64_t> gradient(Range lanes) {
    PpoObjective objective{
        .rollout = {transitions_.span().subspan(lanes.begin), shape_.batch.lanes},
        .advantages = advantages_.data(),
        .clip = shape_.clip,
        .value_weight = kValueWeight};
    objective.context.arena.environments_per_lane = 1;
    objective.context.arena.first_environment = static_cast<int>(lanes.begin);
    objective.context.arena.spread = kSpread;
    objective.context.steps = shape_.batch.rows;
    objective.context.schedule = schedule_.data();
    networks.gradient({static_cast<int>(lanes.size()), shape_.batch.rows}, objective);
    return networks.gradient_sums();
  }
  std::vector<double> gradient() { return gradient_values(gradient({0, shape_.batch.lanes})); }
  void optimiser_step(int rows) { networks.optimiser_step(rows, &schedule_.data()->learning_rate); }

 private:
  Backend backend_;
  Case shape_;
  FeatureTable table_;
  Buffer<Transition> transitions_;
  Buffer<Schedule> schedule_;
  Buffer<AdvantageScale> advantages_;

 public:
  Networks networks;
};

TEST(PpoGradient, AgreesWithFiniteDifferences) {
  for (const Case& shape :
       {Case{51, 128, 2, {2, 9}}, Case{5, 7, 3, {1, 131}}, Case{20, 33, 1, {3, 4}}}) {
    const Problem problem(shape);
    const double error = finite_difference_error(
        problem.shapes, widened(problem.parameters), Trainer(open_cpu(), problem).gradient(),
        [&](const std::vector<double>& at) { return problem.loss(at); });
    EXPECT_LT(error, 1e-4) << shape.hidden;
  }
}

class PpoOnGpu : public OnEachPath {
 protected:
  static double error_against_the_cpu(const Problem& problem) {
    Trainer gpu(open_path(), problem, network_settings());
    EXPECT_EQ(gpu.networks.path(), GetParam());
    return worst_layer_error(problem.shapes, gpu.gradient(),
                             Trainer(open_cpu(), problem).gradient());
  }
};
LOCKSTEP_ON_PATHS(PpoOnGpu, "general", "fused");

// Most of the error is from units so near 0 that bf16 puts them on the other side of the kink.
TEST_P(PpoOnGpu, GradientAgreesWithTheCpus) {
  std::vector<Case> cases{{51, 128, 2, {16, 125}}, {51, 128, 2, {70, 256}}, {20, 128, 2, {3, 300}}};
  if (GetParam() == "general") {
    cases.insert(cases.end(),
                 {{100, 256, 2, {4, 257}}, {7, 50, 3, {9, 100}}, {57, 64, 1, {40, 17}}});
  }
  for (Case shape : cases) {
    shape.clip = 1000;  // Clipping is a second kink; the next test has it.
    Problem problem(shape);
    EXPECT_LT(error_against_the_cpu(problem), 0.1) << shape.features;
    avoid_kinks(problem.shapes, problem.parameters);
    EXPECT_LT(error_against_the_cpu(problem), 0.015) << shape.features;
  }
}

TEST_P(PpoOnGpu, ClipsAsTheCpuDoes) {
  EXPECT_LT(error_against_the_cpu(Problem({51, 128, 2, {16, 125}})), 0.15);
}

using PpoOnHopper = OnEachPath;
LOCKSTEP_ON_PATHS(PpoOnHopper, "fused");

TEST_P(PpoOnHopper, ResidentNetworksGiveThePlainKernelsBits) {
  for (const Case& shape :
       {Case{100, 128, 2, {140, 256}}, Case{51, 256, 2, {5, 300}}, Case{120, 200, 2, {3, 41}},
        Case{7, 65, 2, {9, 100}}, Case{51, 128, 2, {4, 300}}}) {
    const Problem problem(shape);
    const Range lanes{0, shape.batch.lanes};
    const std::vector<std::int64_t> plain =
        Trainer(open_path(), problem, {.kernels = "general"}).gradient(lanes);
    ASSERT_THAT(plain, testing::Contains(testing::Ne(0)));
    EXPECT_TRUE(Trainer(open_path(), problem).gradient(lanes) == plain)
        << shape.features << " features, " << shape.hidden << " wide";
  }
}

using PpoUpdate = OnEachPath;
LOCKSTEP_ON_EACH_PATH(PpoUpdate);

TEST_P(PpoUpdate, LanesAddUpToTheSameBitsInAnyGrouping) {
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

TEST_P(PpoUpdate, AdamWAgreesWithFloat64) {
  const Problem problem({51, 128, 2, {2, 10}});
  NetworkSettings settings = network_settings();
  settings.weight_decay = 3;
  settings.max_gradient_norm = 2;
  Trainer trainer(open_path(), problem, settings);
  std::vector<double> expected = widened(problem.parameters);
  std::vector<double> means(expected.size());
  std::vector<double> variances(expected.size());
  for (int step = 1; step <= 3; ++step) {
    const std::vector<double> sums = trainer.gradient();
    const int rows = step == 2 ? 2000 : 20;  // The middle step is too short to be clipped.
    trainer.optimiser_step(rows);
    const double norm =
        std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0)) / rows;
    ASSERT_EQ(norm > 2, step != 2);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double g = sums[i] / rows * std::min(1.0, 2 / norm);
      means[i] = 0.9 * means[i] + 0.1 * g;
      variances[i] = 0.999 * variances[i] + 0.001 * g * g;
      const double deviation = std::sqrt(variances[i] / (1 - std::pow(0.999, step)));
      expected[i] -=
          0.01 * (means[i] / (1 - std::pow(0.9, step)) / (deviation + 1e-8) + 3 * expected[i]);
    }
  }
  EXPECT_THAT(widened(trainer.networks.parameters()),
              testing::Pointwise(testing::DoubleNear(1e-6), expected));
}

TEST_P(PpoUpdate, ANanInOneRowIsReported) {
  Problem problem({51, 128, 2, {2, 10}});
  problem.transitions[7].value = std::nanf("");
  Trainer trainer(open_path(), problem, network_settings());
  trainer.gradient();
  trainer.optimiser_step(20);
  EXPECT_THROW(trainer.networks.check_faults(), std::runtime_error);
}

}  // namespace
}  // namespace lockstep
