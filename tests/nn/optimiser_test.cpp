#include <gmock/gmock.h>

#include <numeric>

#include "lockstep/learn/tally_buffer.hpp"
#include "support/paths.hpp"
#include "support/ppo_problem.hpp"

namespace lockstep::ppo_problem {
namespace {

using Optimiser = OnEachPath;
LOCKSTEP_ON_EACH_PATH(Optimiser);

TEST_P(Optimiser, AdamWAgreesWithFloat64) {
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
    const auto actors = static_cast<std::size_t>(parameter_offsets(problem.shapes)[1]);
    const auto norm_of = [&](std::span<const double> own) {
      return std::sqrt(std::inner_product(own.begin(), own.end(), own.begin(), 0.0)) / rows;
    };
    const std::array norms{norm_of(std::span(sums).first(actors)),
                           norm_of(std::span(sums).subspan(actors))};
    ASSERT_EQ(std::ranges::max(norms) > 2, step != 2);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double g = sums[i] / rows * std::min(1.0, 2 / norms[i < actors ? 0 : 1]);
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

TEST_P(Optimiser, ANanInOneRowIsReported) {
  Problem problem({51, 128, 2, {2, 10}});
  problem.transitions[7].value = std::nanf("");
  Trainer trainer(open_path(), problem, network_settings());
  trainer.gradient();
  trainer.optimiser_step(20);
  TallyBuffer tally(trainer.backend(), 0);
  tally.send({trainer.networks.counts()});
  EXPECT_THROW(std::ignore = tally.take(), Diverged);
}

}  // namespace
}  // namespace lockstep::ppo_problem
