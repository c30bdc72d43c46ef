#include "lockstep/eval/selection.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace lockstep {
namespace {

TEST(Selection, GivesThePublishedExampleOfTheDeflatedSharpeRatio) {
  const ReturnMoments best{1250, 2.5 / std::sqrt(250), -3, 10};
  EXPECT_NEAR(expected_best_sharpe(100, 0.5 / 250), 0.113172, 1e-6);
  EXPECT_NEAR(probabilistic_sharpe(best, expected_best_sharpe(100, 0.5 / 250)), 0.900397, 1e-6);
  EXPECT_NEAR(probabilistic_sharpe(best, expected_best_sharpe(46, 0.5 / 250)), 0.950502, 1e-6);
  EXPECT_NEAR(probabilistic_sharpe({250, 0.1, -0.5, 5}, 0), 0.937321, 1e-6);
}

TEST(Selection, AnAccountThatNeverTradesIsAnEvenChance) {
  EXPECT_EQ(probabilistic_sharpe(ReturnMoments::of(std::vector<double>(100)), 0), 0.5);
}

}  // namespace
}  // namespace lockstep
