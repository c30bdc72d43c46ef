#include "lockstep/learn/early_stopping.hpp"

#include <gmock/gmock.h>

namespace lockstep {
namespace {

BestIteration after(std::initializer_list<double> scores, int window) {
  BestIteration best;
  for (int iteration = 0; const double score : scores) best.add(++iteration, score, window);
  return best;
}

TEST(EarlyStopping, AWindowOfOneTakesTheFirstBestScore) {
  EXPECT_EQ(after({1, 3, 2, 3}, 1).iteration, 2);
  EXPECT_FALSE(after({1, 3, 2, 3}, 1).has_stalled(4, 3));
  EXPECT_TRUE(after({1, 3, 2, 3}, 1).has_stalled(4, 2));
}

TEST(EarlyStopping, ALongerWindowPassesOverALuckyScore) {
  EXPECT_EQ(after({9, 0, 0, 4, 5, 4, 0}, 3).iteration, 6);
  EXPECT_EQ(after({9, 8, 7, 6, 5}, 3).iteration, 3);
}

}  // namespace
}  // namespace lockstep
