#include "lockstep/market/synth.hpp"

#include <gtest/gtest.h>

#include "lockstep/data/split.hpp"
#include "lockstep/eval/ledger.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

TEST(Synth, TheReferencePolicyHasTheStatedEdge) {
  const Scratch scratch;
  for (const int seed : {1, 2, 3}) {
    write_dataset(scratch / "data.h5", synthesise({.seed = seed}), 2);
    const Dataset data(scratch / "data.h5");
    const MarketData test(data, split_dataset(World(), data, {})[0].test, {});
    const Decisions idle{std::vector<OrderCode>(test.starts.back(), kActions)};
    Ledger ledger;
    ledger.add_fold({test, test.window, {&idle, 1}}, nullptr, 2);
    const Measures reference = ledger.scenarios[kReference].result(ledger.bars_per_year());
    EXPECT_GT(reference.sharpe, 10);
    EXPECT_LT(reference.sharpe, 15);
    EXPECT_LT(ledger.whole.held.result(1).log_return, reference.log_return / 5);
  }
}

TEST(Synth, ReturnsDifferFromTheirExpectationByNoise) {
  for (const double edge : {0.0, 1.0}) {
    const Market market = synthesise({.bars = 200'000, .edge = edge});
    const std::vector<Bar>& bars = market.series[0].bars;
    double surprises = 0;
    double with_last_return = 0;
    for (std::size_t t = 1; t + 1 < bars.size(); ++t) {
      const double surprise = bars[t + 1].close / bars[t].close - 1 - market.expected_returns[t];
      surprises += surprise / 0.005;
      with_last_return += surprise * (bars[t].close / bars[t - 1].close - 1) / (0.005 * 0.005);
      ASSERT_TRUE(edge != 0 || market.expected_returns[t] == 0);
    }
    EXPECT_LT(std::abs(surprises), 3.5 * std::sqrt(200'000));
    EXPECT_LT(std::abs(with_last_return), 3.5 * std::sqrt(200'000));
  }
}

TEST(Synth, APanelHasAMarketFactorListingsAndItsExpectedReturns) {
  const Market market = synthesise({.symbols = 100});
  const std::vector<Bar>& first = market.series[0].bars;
  std::array<int, 2> ragged{};
  // The slope of returns on their expectation is 1, and two symbols move together.
  std::array<double, 2> slope{};
  auto expected = market.expected_returns.begin();
  for (const Series& series : market.series) {
    const std::vector<Bar>& bars = series.bars;
    ragged[0] += bars.front().time > first.front().time ? 1 : 0;
    ragged[1] += bars.back().time < first.back().time ? 1 : 0;
    for (std::size_t t = 0; t + 1 < bars.size(); ++t, ++expected)
      slope = {slope[0] + *expected * (bars[t + 1].close / bars[t].close - 1),
               slope[1] + *expected * *expected};
    ++expected;
  }
  EXPECT_EQ(expected, market.expected_returns.end());
  EXPECT_NEAR(slope[0] / slope[1], 1, 0.15);
  EXPECT_NEAR(ragged[0], 10, 8);
  EXPECT_NEAR(ragged[1], 10, 8);
  double covariance = 0;
  for (std::size_t t = 0; const Bar& bar : market.series[1].bars) {
    covariance += std::log(bar.close / bar.open) * std::log(first[t].close / first[t].open) / 2500;
    ++t;
  }
  EXPECT_GT(covariance, 0.4e-4);
}

TEST(Synth, HighsFollowTheReflectionPrinciple) {
  // A Brownian motion passes one deviation twice as often as it ends above it: 31.7%.
  const Market market = synthesise({.edge = 0});
  double above = 0;
  double below = 0;
  for (const Bar& bar : market.series[0].bars) {
    above += std::log(bar.high / bar.open) > 0.005 ? 1e-5 : 0;
    below += std::log(bar.low / bar.open) < -0.005 ? 1e-5 : 0;
  }
  EXPECT_NEAR(above, 0.3173, 0.005);
  EXPECT_NEAR(below, 0.3173, 0.005);
}

}  // namespace
}  // namespace lockstep
