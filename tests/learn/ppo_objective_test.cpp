#include "lockstep/learn/ppo_objective.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "lockstep/learn/tally_buffer.hpp"
#include "support/paths.hpp"
#include "support/ppo_problem.hpp"

namespace lockstep::ppo_problem {
namespace {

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

class PpoNotes : public OnEachPath {};
LOCKSTEP_ON_PATHS(PpoNotes, "cpu", "general");

// The first of three environments doubles its action's probability at each of 37 steps.
TEST_P(PpoNotes, AreMeansOverAllSteps) {
  const Backend backend = open_path();
  std::vector<PolicyNote> notes;
  for (int step = 0; step < 37; ++step)
    notes.insert(notes.end(),
                 {{std::numbers::ln2_v<float>, 1}, {0, 2}, {0, static_cast<float>(step)}});
  const Buffer on_device(*backend.device, notes);
  TallyBuffer tally(backend, kPpoSlots);
  const SumNotes sum{on_device.span(), 3, 37, 0.2F, tally.on_device()};
  for (int iteration = 0; iteration < 2; ++iteration) {
    for_each(*backend.device, sum.count(), sum);
    tally.send();
    const Tally sums = tally.take();
    EXPECT_NEAR(sums.mean(kEntropy, 3), (1 + 2 + 18) / 3.0, 1e-5);
    EXPECT_NEAR(sums.mean(kDivergence, 3), (1 - std::numbers::ln2) / 3, 1e-5);
    EXPECT_NEAR(sums.mean(kClipped, 3), 1 / 3.0, 1e-5);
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
  std::vector<Case> cases{{51, 128, 2, {16, 125}},
                          {51, 128, 2, {70, 256}},
                          {20, 128, 2, {3, 300}},
                          {100, 256, 2, {4, 257}},
                          {158, 128, 2, {4, 200}}};
  if (GetParam() == "general")
    cases.insert(cases.end(), {{7, 50, 3, {9, 100}}, {57, 64, 1, {40, 17}}});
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

}  // namespace
}  // namespace lockstep::ppo_problem
