#include "lockstep/learn/policy.hpp"

#include <gtest/gtest.h>

#include <set>

#include "lockstep/eval/strategy.hpp"
#include "support/paths.hpp"
#include "support/reference_network.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

struct Trace {
  std::vector<OrderCode> orders;
  std::vector<double> growths;
};

Trace trade_with_a_random_policy(const Series& series) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", {{series}, {}}, 1);
  const MarketSettings market{.barrier_exits = true, .barrier_volatility = 2};
  const Tape tape = read_tape(Dataset(scratch / "data.h5"), {0, {64, 300}}, market);
  const Backend backend = open_cpu();
  Networks networks(backend, {{51, 3, 16, 2, kActions}}, FeatureTable(), {}, {});
  Dice dice(1);
  networks.set_parameters(random_parameters(networks.shapes(), dice));
  const Normalisation normalisation{std::vector<float>(51, 0), std::vector<float>(51, 30)};
  const Terms terms{make_rules<double>(market, false), 50};
  Trace trace{std::vector<OrderCode>(tape.size() - 1)};
  std::vector<BarResult> results(trace.orders.size());
  Leg leg{{terms, tape.size() - 1}, &tape, trace.orders.data(), results.data()};
  greedy_strategy(policy_model(networks, normalisation), market.spread)({&leg, 1});
  for (const BarResult& bar : results) trace.growths.push_back(bar.growth);
  return trace;
}

TEST(Policy, LaterBarsChangeNoEarlierActionOrEquity) {
  constexpr int kLastSame = 200;
  const Series series = random_series("A", 300, 1);
  Series changed = random_series("A", 300, 2);
  std::copy_n(series.bars.begin(), kLastSame + 1, changed.bars.begin());
  Trace before = trade_with_a_random_policy(series);
  Trace after = trade_with_a_random_policy(changed);
  ASSERT_NE(before.orders, after.orders);
  for (Trace* trace : {&before, &after}) {
    trace->orders.resize(kLastSame - 64 + 1);
    trace->growths.resize(kLastSame - 64);
  }
  EXPECT_GT(std::set(before.orders.begin(), before.orders.end()).size(), 3);
  EXPECT_EQ(before.orders, after.orders);
  EXPECT_EQ(before.growths, after.growths);
}

}  // namespace
}  // namespace lockstep
