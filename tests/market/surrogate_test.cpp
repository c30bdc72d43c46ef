#include "lockstep/market/surrogate.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "lockstep/features/recipes.hpp"
#include "support/markets.hpp"

namespace lockstep {
namespace {

std::vector<Bar> bars_of(const Dataset& data, int symbol) {
  return data.bars(data.symbols()[symbol].rows);
}

double log_return(const std::vector<Bar>& bars, std::size_t i) {
  return std::log(bars[i].close / bars[i - 1].close);
}

TEST(Surrogate, MirrorsWholeBarsByOneSignForEachTimeAndEndsAtTheTrueClose) {
  const Dataset real =
      make_dataset("real", {{random_series("A", 900, 1), random_series("B", 700, 2, 200)}}, 2);
  const Dataset made = mirror_prices(real, 7, 1, Clock::kBySymbol, 2);
  std::array<std::vector<int>, 2> signs;
  for (const int symbol : {0, 1}) {
    const std::vector<Bar> before = bars_of(real, symbol);
    const std::vector<Bar> after = bars_of(made, symbol);
    EXPECT_NEAR(after.back().close / before.back().close, 1, 1e-11);
    const double m =
        std::log(before.back().close / before[0].close) / static_cast<double>(before.size() - 1);
    std::optional<double> k;
    for (std::size_t i = 1; i < before.size(); ++i) {
      const int sign =
          (after[i].close > after[i].open) == (before[i].close > before[i].open) ? 1 : -1;
      signs.at(symbol).push_back(sign);
      const double own = log_return(after, i) - sign * (log_return(before, i) - m);
      k = k.value_or(own);
      ASSERT_NEAR(own, *k, 1e-12);
      ASSERT_NEAR(after[i].high / after[i].close,
                  sign > 0 ? before[i].high / before[i].close : before[i].close / before[i].low,
                  1e-12);
      ASSERT_EQ(after[i].volume, before[i].volume);
    }
  }
  EXPECT_NEAR(static_cast<double>(std::ranges::count(signs[0], 1)), 450, 60);
  EXPECT_TRUE(std::ranges::equal(std::span(signs[0]).last(signs[1].size()), signs[1]));
  EXPECT_NE(bars_of(mirror_prices(real, 7, 2, Clock::kBySymbol, 2), 0), bars_of(made, 0));
  EXPECT_EQ(bars_of(mirror_prices(real, 7, 1, Clock::kBySymbol, 1), 0), bars_of(made, 0));
}

TEST(Surrogate, ABarThatDidNotTradeStaysFlat) {
  Series series = random_series("A", 300, 1);
  const double close = series.bars[99].close;
  series.bars[100] = {series.bars[100].time, close, close, close, close, 0};
  for (const bool closes_only : {false, true}) {
    const std::vector<Bar> bars = bars_of(
        mirror_prices(make_dataset("real", {.series = {series}, .closes_only = closes_only}, 1), 1,
                      1, Clock::kBySymbol, 1),
        0);
    EXPECT_EQ(bars[100].high, bars[99].close);
    EXPECT_EQ(bars[100].low, bars[99].close);
  }
}

TEST(Surrogate, HasTheFeaturesAndLabelsOfAnImportOfItsOwnBars) {
  Market market{
      .series = {random_series("A", 400, 1), random_series("B", 400, 2)},
      .extra_names = {"outside"},
      .column_names = {"vwap", "rate"},
      .recipe = Recipe{{{"a", "CSRank($close / Ref($close, 2))"}, {"b", "$vwap / $close + $rate"}},
                       "Ref($close, -1) / $close"}};
  const auto set_vwap = [](Series& series) {
    series.columns.resize(2, std::vector<double>(series.bars.size(), 0.5));
    for (std::size_t i = 0; const Bar& bar : series.bars) series.columns[0][i++] = bar.open;
  };
  for (Dice dice(1); Series& series : market.series) {
    set_vwap(series);
    for (std::size_t i = 0; i < series.bars.size(); ++i)
      series.extras.push_back(dice.normal_float());
  }
  Dataset made = mirror_prices(make_dataset("real", market, 2), 3, 1, Clock::kBySymbol, 2);
  remake_features(made, "", 2);
  for (int symbol = 0; Series& series : market.series) {
    for (std::size_t i = 0; Bar bar : bars_of(made, symbol++)) {
      bar.time = series.bars[i].time;
      series.bars[i++] = bar;
    }
    set_vwap(series);
  }
  const Dataset imported = make_dataset("again", market, 2);
  const auto bytes = [](const SharedArray<float>& values) {
    return std::as_bytes(std::span<const float>(values));
  };
  EXPECT_TRUE(
      std::ranges::equal(bytes(made.features({0, 800})), bytes(imported.features({0, 800}))));
  EXPECT_TRUE(std::ranges::equal(bytes(made.labels({0, 800})), bytes(imported.labels({0, 800}))));
}

}  // namespace
}  // namespace lockstep
