#include "lockstep/market/synth.hpp"

#include <gtest/gtest.h>

#include "lockstep/data/split.hpp"
#include "lockstep/eval/ledger.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

TEST(Synth, TheReferencePolicyHasTheStatedEdge) {
  const Scratch scratch;
  for (const int seed : {1, 2, 3}) {
    write_dataset(scratch / "data.h5", synthesise({.seed = seed}), 2);
    const Dataset data(scratch / "data.h5");
    const Venue test(data, split_dataset(World(), data, {})[0].test, {});
    const std::vector<std::vector<OrderCode>> idle{
        std::vector<OrderCode>(test.window.bars() - 1, kActions)};
    Ledger ledger;
    ledger.add_fold({test, idle}, [](const LedgerBlock&) {}, 2);
    const Measures reference = ledger.variants[kReference].result(ledger.bars_per_year());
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
