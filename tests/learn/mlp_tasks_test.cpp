#include "lockstep/learn/mlp_tasks.hpp"

#include <gmock/gmock.h>

#include "lockstep/nn/networks.hpp"
#include "support/paths.hpp"
#include "support/reference_network.hpp"

namespace lockstep {
namespace {

using MlpGradient = OnEachPath;
LOCKSTEP_ON_EACH_PATH(MlpGradient);

TEST_P(MlpGradient, AgreesWithFiniteDifferences) {
  constexpr int kFeatures = 21;
  constexpr Batch kBatch{3, 70};
  const std::vector<std::int32_t> starts{0, 10, 55, 90};
  const std::vector<Shape> shapes{{kFeatures, 0, 40, 2, 1}};
  Dice dice(1);
  std::vector<float> parameters = random_parameters(shapes, dice);
  avoid_kinks(shapes, parameters);
  std::vector<RegressionRows::Sample> samples(starts.back());
  for (RegressionRows::Sample& sample : samples)
    sample = {dice.normal_float(), static_cast<float>(dice.below(3))};

  const Backend backend = open_path();
  Device& device = *backend.device;
  const FeatureTable table(device, random_floats(samples.size() * kFeatures, dice), kFeatures, 0);
  const MlpSchedule schedule{5};
  const Buffer samples_there(device, samples);
  const Buffer starts_there(device, starts);
  const Buffer schedule_there(device, std::vector{schedule});
  Networks networks(backend, shapes, table, kBatch, network_settings());
  networks.set_parameters(parameters);
  networks.gradient(
      kBatch, SquaredError{{samples_there.data(), starts_there.data()}, schedule_there.data(), 7});

  const std::vector<float> features = table.download();
  const SquaredError on_host{{samples.data(), starts.data()}, &schedule, 7};
  const auto loss = [&](const std::vector<double>& at) {
    double total = 0;
    for (int i = 0; i < kBatch.lanes * kBatch.rows; ++i) {
      const std::size_t row = on_host.pick(i / kBatch.rows, i % kBatch.rows);
      const double predicted = reference_outputs(
          shapes[0], at, widened(std::span(features).subspan(row * kFeatures, kFeatures)))[0];
      total += samples[row].weight * std::pow(predicted - samples[row].label, 2) / 2;
    }
    return total;
  };
  // A GPU multiplies in bf16.
  EXPECT_LT(finite_difference_error(shapes, widened(parameters),
                                    gradient_values(networks.gradient_sums()), loss),
            on_gpu() ? 0.05 : 1e-4);
}

TEST(MlpDraws, CoverTheirOwnLaneAlone) {
  const std::vector<std::int32_t> starts{0, 4, 7};
  const MlpSchedule schedule;
  const SquaredError objective{{nullptr, starts.data()}, &schedule, 1};
  std::set<int> drawn;
  for (int row = 0; row < 100; ++row) drawn.insert(objective.pick(1, row));
  EXPECT_THAT(drawn, testing::ElementsAre(4, 5, 6));
}

}  // namespace
}  // namespace lockstep
