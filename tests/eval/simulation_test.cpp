#include "lockstep/eval/simulation.hpp"

#include <gmock/gmock.h>

#include "lockstep/data/split.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/eval/outline.hpp"
#include "support/markets.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

MarketSettings free_market() { return {.fee = 0, .spread = 0, .borrow_rate = 0}; }

/// Each bar opens at the close before.
Series series_of(const std::string& name,
                 const std::vector<std::pair<std::int64_t, double>>& closes) {
  Series series{name};
  for (const auto& [time, close] : closes) {
    const double open = series.bars.empty() ? close : series.bars.back().close;
    series.bars.push_back({time, open, std::max(open, close), std::min(open, close), close, 1});
  }
  return series;
}

Window all_rows(const Dataset& data) {
  Window window{.bars_per_year = 1000};
  for (const Symbol& symbol : data.symbols()) window.rows.push_back(symbol.rows);
  return window;
}

Strategy always(float target) {
  return [target](std::span<Leg> legs) {
    for (Leg& leg : legs) {
      for (std::int64_t row = 0; row < leg.bars(); ++row) leg.place(row, market_order(target));
    }
  };
}

TEST(Simulation, EachSymbolKeepsItsOwnMoneyInCashBeforeItsFirstBarAndAfterItsLast) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5",
                {{series_of("A", {{0, 1}, {1, 1.1}, {2, 1.1 * 1.2}, {4, 1.1 * 1.2 * 1.4}}),
                  series_of("B", {{1, 1}, {2, 0.9}, {3, 0.9 * 1.3}})}},
                1);
  const Dataset data(scratch / "data.h5");
  const MarketData market_data(data, all_rows(data), free_market());
  Simulation simulation(market_data, {buy_and_hold(market_data.terms)}, 1);
  ASSERT_TRUE(simulation.advance());
  EXPECT_THAT(std::vector(simulation.times().begin(), simulation.times().end()),
              ElementsAre(1, 2, 3, 4));
  std::vector<double> equity{1};
  Simulation::Group whole = simulation.whole({0, 1});
  for (const BarResult& bar : simulation.results(whole))
    equity.push_back(equity.back() * bar.growth);
  EXPECT_THAT(equity,
              Pointwise(DoubleNear(1e-12), std::vector{1.0, (1.1 + 1) / 2, (1.32 + 0.9) / 2,
                                                       (1.32 + 1.17) / 2, (1.848 + 1.17) / 2}));
  EXPECT_FALSE(simulation.advance());
}

// So many books make the blocks short, so symbols begin, pause and end at their edges.
TEST(Simulation, BlocksOfTimeChangeNoResultAndAgreeWithAHoldout) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", ragged_market(), 1);
  const Dataset data(scratch / "data.h5");
  const MarketData market_data(data, all_rows(data), {});
  const auto log_return = [&](std::size_t books) {
    const Book book{market_data.terms, [](auto&&...) { return market_order(-0.5); }};
    RunningMeasures running;
    Simulation simulation(market_data, std::vector(books, book), 2);
    for (Simulation::Group whole = simulation.whole({0, 1}); simulation.advance();) {
      for (const BarResult& bar : simulation.results(whole)) running.add(bar);
    }
    return running.result(1).log_return;
  };
  const World world;
  const Holdout holdout(world, market_data, 0, 1);
  EXPECT_NEAR(log_return(1), holdout.score(holdout.trade(always(-0.5), 1)).log_return, 1e-13);
  EXPECT_EQ(log_return(3000), log_return(1));
}

TEST(Holdout, EachStretchStartsFlatAndPaysToGetInAndOut) {
  const Scratch scratch;
  std::vector<std::pair<std::int64_t, double>> closes;
  for (int time = 0; time <= 25; ++time) closes.emplace_back(time, 1);
  write_dataset(scratch / "data.h5", {{series_of("A", closes)}}, 1);
  const Dataset data(scratch / "data.h5");
  const World world;
  const Holdout holdout(world, MarketData(data, all_rows(data), {.fee = 0.001, .spread = 0}), 10,
                        2);
  const Measures measures = holdout.score(holdout.trade(always(1), 2));
  EXPECT_EQ(measures.bars, 25);
  EXPECT_EQ(measures.trades, 6);
  EXPECT_NEAR(measures.total_return, std::pow(0.998, 3) - 1, 1e-12);
}

TEST(Outline, KeepsTheExtremesAndMeansOfALongCurve) {
  Outline outline;
  for (int i = 0; i < 100'000; ++i) outline.add({1.0 * i, i == 77'777 ? 9.0 : i % 2});
  const std::vector<Outline::Point> points = outline.extremes();
  EXPECT_LT(points.size(), 17'000);
  EXPECT_TRUE(std::ranges::is_sorted(points));
  EXPECT_THAT(points, testing::Contains(Outline::Point{77'777, 9}));
  const auto [together, means] = outline.means(800);
  EXPECT_EQ(means.size(), divide_up<std::size_t>(100'000, together));
  EXPECT_THAT(means[1], ElementsAre(together, 0.5));
}

}  // namespace
}  // namespace lockstep
