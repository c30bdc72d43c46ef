#include "lockstep/model/policy.hpp"

#include <gtest/gtest.h>

#include <set>

#include "lockstep/eval/strategy.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "support/paths.hpp"
#include "support/reference_network.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

struct Traded {
  std::vector<OrderCode> orders;
  std::vector<double> growths;
};

Traded trade_with_a_random_policy(const Series& series) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", {{series}, {}}, 1);
  const MarketSettings market{.barrier_exits = true, .barrier_volatility = 2};
  const Tape tape = read_tape(Dataset(scratch / "data.h5"), {0, {64, 300}}, market);
  const Backend backend = open_cpu();
  Networks networks(backend, {{51, 3, 16, 2, kActions}}, FeatureTable(), {}, {});
  Dice dice(1);
  networks.set_parameters(random_parameters(networks.shapes(), dice));
  const Normalisation normalisation{std::vector<float>(51, 0), std::vector<float>(51, 30)};
  const Terms terms{make_rules<double>(market, make_dataset("bars", ragged_market(), 1)), 50};
  Traded traded{std::vector<OrderCode>(tape.size() - 1)};
  std::vector<BarResult> results(traded.orders.size());
  Leg leg{{terms, tape.size() - 1}, &tape, traded.orders.data(), results.data()};
  greedy_strategy(policy_model(networks, normalisation), market.spread)({&leg, 1});
  for (const BarResult& bar : results) traded.growths.push_back(bar.growth);
  return traded;
}

TEST(Policy, LaterBarsChangeNoEarlierActionOrEquity) {
  constexpr int kLastSame = 200;
  const Series series = random_series("A", 300, 1);
  Series changed = random_series("A", 300, 2);
  std::copy_n(series.bars.begin(), kLastSame + 1, changed.bars.begin());
  Traded before = trade_with_a_random_policy(series);
  Traded after = trade_with_a_random_policy(changed);
  ASSERT_NE(before.orders, after.orders);
  for (Traded* traded : {&before, &after}) {
    traded->orders.resize(kLastSame - 64 + 1);
    traded->growths.resize(kLastSame - 64);
  }
  EXPECT_GT(std::set(before.orders.begin(), before.orders.end()).size(), 3);
  EXPECT_EQ(before.orders, after.orders);
  EXPECT_EQ(before.growths, after.growths);
}

}  // namespace
}  // namespace lockstep
