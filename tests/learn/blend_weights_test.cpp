#include "lockstep/learn/blend_weights.hpp"

#include <gmock/gmock.h>

#include "support/markets.hpp"

namespace lockstep {
namespace {

/// Each model predicts so much of a signal, plus so much noise of its own.
std::vector<double> weights_for(std::initializer_list<std::array<float, 2>> models, int rows) {
  Dice dice(1);
  std::vector<std::vector<float>> errors(models.size() + 1);
  for (int row = 0; row < rows; ++row) {
    const float signal = 0.1F * dice.normal_float();
    const float label = signal + dice.normal_float();
    for (std::size_t i = 0; const auto& [share, noise] : models)
      errors[i++].push_back(share * signal + noise * dice.normal_float() - label);
    errors.back().push_back(-label);
  }
  return BlendErrors(World(), std::vector<std::span<const float>>(errors.begin(), errors.end()))
      .choose();
}

TEST(BlendWeights, AreEqualUnlessAModelDoesClearHarm) {
  using testing::ElementsAre;
  EXPECT_THAT(weights_for({{1, 0.02F}, {0.8F, 0.04F}, {0.9F, 0.05F}}, 50'000),
              ElementsAre(1, 1, 1));
  EXPECT_THAT(weights_for({{1, 0.05F}, {0, 0.3F}, {1, 0.05F}}, 50'000), ElementsAre(1, 0, 1));
  EXPECT_THAT(weights_for({{1, 0.05F}, {0, 0.3F}, {1, 0.05F}}, 200), ElementsAre(1, 1, 1));
}

}  // namespace
}  // namespace lockstep
