#include "lockstep/features/builtin.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "support/markets.hpp"

namespace lockstep {
namespace {

std::vector<float> all_features(const std::vector<Bar>& bars) {
  return builtin_features(bars, {0, std::ssize(bars)});
}

std::vector<float> rows_of(const std::vector<float>& features, Range rows) {
  return {features.begin() + rows.begin * kBuiltinCount,
          features.begin() + rows.end * kBuiltinCount};
}

TEST(Builtin, HaveDistinctNames) {
  const std::vector<std::string> names = builtin_names();
  EXPECT_EQ(names.size(), kBuiltinCount);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), kBuiltinCount);
}

TEST(Builtin, IgnoreLaterBars) {
  const std::vector<Bar> bars = random_series("A", 200, 1).bars;
  std::vector<Bar> changed = random_series("A", 200, 2).bars;
  std::copy_n(bars.begin(), 121, changed.begin());
  EXPECT_EQ(rows_of(all_features(bars), {0, 121}), rows_of(all_features(changed), {0, 121}));
  EXPECT_NE(rows_of(all_features(bars), {121, 122}), rows_of(all_features(changed), {121, 122}));
}

TEST(Builtin, IgnoreBarsBeforeTheirWindow) {
  const std::vector<Bar> bars = random_series("A", 300, 1).bars;
  const std::vector<Bar> tail(bars.begin() + 100, bars.end());
  EXPECT_EQ(rows_of(all_features(bars), {100 + kBuiltinReach, 300}),
            rows_of(all_features(tail), {kBuiltinReach, 200}));
}

TEST(Builtin, IgnoreTheUnitsOfPriceAndVolume) {
  const std::vector<Bar> bars = random_series("A", 200, 1).bars;
  for (const double unit : {1e-10, 1e4}) {
    std::vector<Bar> scaled = bars;
    for (Bar& bar : scaled) {
      for (double* value : {&bar.open, &bar.high, &bar.low, &bar.close, &bar.volume})
        *value *= unit;
    }
    EXPECT_THAT(all_features(scaled),
                testing::Pointwise(testing::FloatNear(1e-6F), all_features(bars)));
  }
}

TEST(Builtin, AreFiniteOnFlatBarsAndWildJumps) {
  std::vector<Bar> bars(200, Bar{-5, 1e-8, 1e-8, 1e-8, 1e-8, 0});
  bars[150] = {0, 1e-18, 1e18, 1e-18, 1e18, 1e30};
  for (const float value : all_features(bars)) ASSERT_TRUE(std::isfinite(value));
}

}  // namespace
}  // namespace lockstep
