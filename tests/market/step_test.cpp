// Each rule of docs/trading.md, worked out on paper. The close before the bar is 1, as is equity.
#include "lockstep/market/step.hpp"

#include <gmock/gmock.h>

namespace lockstep {
namespace {

using enum OrderType;
constexpr double kExact = 1e-12;

class Step : public testing::Test {
 protected:
  /// Growth over a bar with these prices.
  double trade(Order order, double open, double high, double low, double close) {
    fills.clear();
    std::tie(bar.open, bar.high, bar.low, bar.close) = std::tie(open, high, low, close);
    outcome = trade_bar(rules, bar, order, account,
                        [&](const Fill<double>& fill) { fills.push_back(fill); });
    return outcome.growth;
  }

  void hold(double exposure, double entry) {
    rules.barrier_exits = true;
    account = {1, exposure, entry, 0.02, 1};
  }

  void expect_fill(std::size_t index, FillKind kind, double shares, double price) {
    ASSERT_LT(index, fills.size());
    EXPECT_EQ(fills[index].kind, kind);
    EXPECT_NEAR(fills[index].shares, shares, kExact);
    EXPECT_NEAR(fills[index].price, price, kExact);
  }

  Rules<double> rules{.stop_slippage = 0.004, .min_trade = 0.02, .holding_limit = 10};
  Move<double> bar{.barrier = 0.02,
                   .costs = {.taker_fee = 0.001, .maker_fee = 0.0005, .spread = 0.002}};
  Account<double> account;
  Outcome<double> outcome;
  std::vector<Fill<double>> fills;
};

TEST(Order, AnActionIsExposureTypeAndUrgency) {
  const auto parts = [](int action) {
    const Order order = order_of(action);
    return std::tuple(order.target, order.type, order.thirds);
  };
  EXPECT_EQ(parts(0), std::tuple(-1.F, kMarket, 1));
  EXPECT_EQ(parts(13), std::tuple(-0.5F, kPassive, 2));
  EXPECT_EQ(parts(20), std::tuple(0.F, kMarket, 3));
  EXPECT_EQ(parts(44), std::tuple(1.F, kImmediateOrCancel, 3));
}

TEST_F(Step, APositionMeetsOneBarrierEvenWhereThatDoesNotCloseIt) {
  for (const bool exits : {false, true}) {
    const auto touch = [&](double exposure, int held, double open, double high, double low) {
      hold(exposure, 1);
      account.held = held;
      rules.barrier_exits = exits;
      trade({}, open, high, low, 1);
      EXPECT_EQ(account.exposure != 0, !exits);
      const int first = outcome.touch;
      trade({}, 1, 1.1, 0.9, 1);
      EXPECT_EQ(outcome.touch, 0);
      return first;
    };
    EXPECT_EQ(touch(1, 1, 1, 1.03, 0.99), 1);
    EXPECT_EQ(touch(-1, 1, 1, 1.03, 0.99), -1);
    EXPECT_EQ(touch(1, 1, 1, 1.03, 0.97), -1);
    EXPECT_EQ(touch(1, 1, 1.03, 1.03, 0.97), 1);
    EXPECT_EQ(touch(1, 10, 1, 1.03, 0.99), 0);
  }
}

TEST_F(Step, AMarketOrderPaysHalfTheSpreadAndTheTakerFeeAtTheOpen) {
  // It buys 1 at 1.01 * 1.001 = 1.01101, and pays 0.00101101.
  EXPECT_NEAR(trade(market_order(1), 1.01, 1.06, 1, 1.05), 1.03797899, kExact);
  EXPECT_NEAR(account.exposure, 1.05 / 1.03797899, kExact);
  EXPECT_NEAR(outcome.costs, 0.00202101, kExact);
}

TEST_F(Step, ImpactIsInProportionToTheTrade) {
  rules.impact = 0.01;
  trade(market_order(-0.5), 1, 1, 1, 1);
  expect_fill(0, FillKind::kOrder, -0.5, 1 - 0.001 - 0.005);
}

TEST_F(Step, UrgencyTradesThirdsOfTheGap) {
  account.exposure = -0.5;
  trade({1, kMarket, 2}, 1, 1, 1, 1);
  expect_fill(0, FillKind::kOrder, 1, 1.001);
}

TEST_F(Step, ASmallGapIsNotTraded) {
  account.exposure = 0.99;
  EXPECT_NEAR(trade(market_order(1), 1, 1.1, 1, 1.1), 1.099, kExact);
  EXPECT_EQ(outcome.fills, 0);
}

TEST_F(Step, APassiveOrderFillsAtItsLimitOnlyIfTheBarTradesThroughIt) {
  EXPECT_EQ(trade({1, kPassive, 3}, 1, 1.02, 0.999, 1.02), 1);
  // Even after a lower open, it buys at 0.999 and pays 0.0004995.
  EXPECT_NEAR(trade({1, kPassive, 3}, 0.99, 1.02, 0.99, 1.02), 1.0205005, kExact);
  account = {};
  EXPECT_EQ(trade({-1, kPassive, 3}, 1, 1.0009, 0.98, 0.98), 1);
  trade({-1, kPassive, 3}, 1, 1.0011, 0.98, 0.98);
  expect_fill(0, FillKind::kOrder, -1, 1.001);
}

TEST_F(Step, ImmediateOrCancelGivesUpPastOneSpread) {
  EXPECT_EQ(trade({1, kImmediateOrCancel, 3}, 1.0021, 1.01, 1, 1.01), 1);
  EXPECT_EQ(trade({-1, kImmediateOrCancel, 3}, 0.9979, 1.01, 0.99, 1.01), 1);
  trade({1, kImmediateOrCancel, 3}, 1.0019, 1.01, 1, 1.01);
  expect_fill(0, FillKind::kOrder, 1, 1.0029019);
}

TEST_F(Step, ShortsPayToBorrowAndLongsDoNot) {
  bar.costs.borrow = 0.0001;
  account.exposure = -1;
  EXPECT_NEAR(trade({}, 1, 1, 0.9, 0.9), 1.1 - 0.00009, kExact);
  account.exposure = 1;
  EXPECT_NEAR(trade({}, 1, 1, 0.9, 0.9), 0.9, kExact);
}

TEST_F(Step, LongsPayFundingAndShortsEarnIt) {
  bar.costs.funding = 0.001;
  account.exposure = 1;
  EXPECT_NEAR(trade({}, 1, 1.1, 1, 1.1), 1.1 - 0.0011, kExact);
  account.exposure = -1;
  EXPECT_NEAR(trade({}, 1, 1.1, 1, 1.1), 0.9 + 0.0011, kExact);
}

TEST_F(Step, AWeekendIsChargedToThePositionThatWasHeldOverIt) {
  bar = {.costs = {.borrow = 0.003}, .paused = 2.0 / 3};
  EXPECT_NEAR(trade(market_order(-1), 1, 1, 1, 1), 0.999, kExact);
  account = {.exposure = -1};
  EXPECT_NEAR(trade(market_order(0), 1, 1, 1, 1), 0.998, kExact);
}

TEST_F(Step, NothingFillsInABarThatDidNotTrade) {
  bar.capacity = 0;
  for (int action = 0; action < kActions; ++action) {
    hold(0.25, 1.1);
    account.held = 10;
    EXPECT_EQ(trade(order_of(action), 1, 1, 1, 1), 1);
    EXPECT_EQ(outcome.fills, 0);
    EXPECT_EQ(account.barrier, 0.02);
  }
}

TEST_F(Step, ABarsFillsShareItsCapacity) {
  bar.capacity = 0.75;
  account.equity = 2;
  trade(market_order(1), 1, 1, 1, 1);
  expect_fill(0, FillKind::kOrder, 0.375, 1.001);
  EXPECT_TRUE(outcome.is_cut);
  hold(0, 1);
  trade(market_order(0.5), 1, 1, 0.9, 0.9);
  expect_fill(1, FillKind::kStop, -0.25, 1.001 * 0.98 * 0.995);
}

TEST_F(Step, OutsideTheUniverseAnyPositionIsSold) {
  bar.is_eligible = false;
  account.exposure = 0.001;
  trade(market_order(1), 1, 1, 1, 1);
  expect_fill(0, FillKind::kOrder, -0.001, 0.999);
}

TEST_F(Step, ANegativeMakerFeeIsARebate) {
  bar.costs.maker_fee = -0.001;
  EXPECT_NEAR(trade({1, kPassive, 3}, 1, 1, 0.99, 0.999), 1.000999, kExact);
}

TEST_F(Step, LongOnlyMakesNegativeTargetsZero) {
  bar.can_short = false;
  account.exposure = 0.5;
  trade(market_order(-1), 1, 1, 1, 1);
  expect_fill(0, FillKind::kOrder, -0.5, 0.999);
  EXPECT_EQ(account.exposure, 0);
}

TEST_F(Step, EntryIsTheAverageCostAndResetsOnAFlip) {
  rules = {};
  bar.costs = {};
  account = {1, 0.5, 0.9, 0.02, 5};
  trade(market_order(1), 1, 1, 1, 1);
  EXPECT_NEAR(account.entry, 0.95, kExact);
  trade(market_order(0.5), 1, 1, 1, 1);
  EXPECT_NEAR(account.entry, 0.95, kExact);
  EXPECT_EQ(account.held, 7);
  trade(market_order(-1), 1.1, 1.25, 1.1, 1.25);
  EXPECT_NEAR(account.entry, 1.1 / 1.25, kExact);
  EXPECT_EQ(account.held, 1);
}

TEST_F(Step, BarriersCloseNothingUnlessAsked) {
  account = {1, 1, 1, 0.02, 50};
  EXPECT_NEAR(trade({}, 0.9, 1.2, 0.8, 1.1), 1.1, kExact);
}

TEST_F(Step, AStopFillsAtItsLevelWithTakerCostsAndSlippage) {
  hold(1, 1);
  // It sells at 0.98 * 0.995 = 0.9751, and pays 0.0009751.
  EXPECT_NEAR(trade({}, 1, 1.01, 0.97, 1), 0.9741249, kExact);
  hold(-1, 1);
  trade({}, 1, 1.03, 0.99, 1);
  expect_fill(0, FillKind::kStop, 1, 1.02 * 1.005);
}

TEST_F(Step, TheProfitTargetRestsAtItsLevel) {
  hold(1, 1);
  EXPECT_NEAR(trade({}, 1, 1.05, 0.99, 1.04), 1.02 * 0.9995, kExact);
  hold(-1, 1);
  trade({}, 1, 1, 0.97, 1);
  expect_fill(0, FillKind::kProfit, 1, 0.98);
}

TEST_F(Step, WhereABarTouchesBothBarriersTheTraderLoses) {
  hold(1, 1);
  trade({}, 1, 1.05, 0.95, 1.05);
  expect_fill(0, FillKind::kStop, -1, 0.9751);
}

TEST_F(Step, AGapExitFillsAtTheOpenAndCancelsTheOrder) {
  hold(0.5, 1);
  trade(market_order(1), 0.9, 1, 0.9, 1);
  expect_fill(0, FillKind::kStop, -0.5, 0.9 * 0.995);
  EXPECT_EQ(account.exposure, 0);
  hold(0.5, 1);
  trade(market_order(1), 1.1, 1.1, 0.9, 1);
  expect_fill(0, FillKind::kProfit, -0.5, 1.1);
  EXPECT_EQ(account.exposure, 0);
}

TEST_F(Step, AnOrderAtTheOpenComesBeforeTheStop) {
  hold(1, 1);
  // The flip to short replaces the long's stop at 0.98 by a target at 0.999 * 0.98.
  trade(market_order(-1), 1, 1, 0.97, 0.97);
  expect_fill(0, FillKind::kOrder, -2, 0.999);
  expect_fill(1, FillKind::kProfit, 1, 0.97902);
}

TEST_F(Step, APassiveFillCanBeStoppedInItsBarButCannotTakeProfit) {
  hold(0, 1);
  trade({1, kPassive, 3}, 1, 1.05, 0.99, 1.01);
  EXPECT_EQ(outcome.fills, 1);
  hold(0, 1);
  trade({1, kPassive, 3}, 1, 1, 0.97, 1);
  expect_fill(1, FillKind::kStop, -1, 0.97902 * 0.995);
  hold(0, 1);
  trade({1, kPassive, 3}, 0.9, 0.91, 0.89, 0.9);
  expect_fill(1, FillKind::kStop, -1, 0.9 * 0.995);
}

TEST_F(Step, TheStopComesBeforeAPassiveOrderThatWouldReduceThePosition) {
  for (const double side : {1, -1}) {
    hold(side, 1);
    trade({0, kPassive, 3}, 1, side > 0 ? 1.01 : 1.03, side > 0 ? 0.97 : 0.99, 1);
    expect_fill(0, FillKind::kStop, -side, (1 - side * 0.02) * (1 - side * 0.005));
    EXPECT_EQ(outcome.fills, 1);
  }
  // An open past the limit leaves no doubt.
  hold(1, 1);
  trade({0, kPassive, 3}, 1.005, 1.01, 0.97, 1);
  expect_fill(0, FillKind::kOrder, -1, 1.001);
}

TEST_F(Step, TheHoldingLimitExitsAtTheNextOpen) {
  hold(1, 1);
  account.held = 9;
  trade({}, 1, 1, 1, 1);
  EXPECT_EQ(outcome.fills, 0);
  trade(market_order(0.5), 1.01, 1.01, 1, 1);
  expect_fill(0, FillKind::kHoldingLimit, -1, 1.01 * 0.999);
  EXPECT_EQ(account.exposure, 0);
}

TEST_F(Step, WithClosesAloneOrdersAndBarriersFillAtCloses) {
  rules.closes_only = true;
  rules.fill = FillTime::kDecidingClose;
  hold(0, 1);
  trade({1, kPassive, 3}, 1, 1.05, 1, 1.05);
  expect_fill(0, FillKind::kOrder, 1, 1.001);
  expect_fill(1, FillKind::kProfit, -1, 1.05 * 0.999);
  hold(1, 1);
  trade({}, 1, 1, 0.9, 0.9);
  expect_fill(0, FillKind::kStop, -1, 0.9 * 0.995);
}

TEST_F(Step, AnOrderForTheNextCloseEarnsNothingOfThatBar) {
  rules.fill = FillTime::kClose;
  EXPECT_NEAR(trade({1, kPassive, 3}, 1.01, 1.2, 1, 1.1), 1 - 1.1 * 0.001 - 1.1 * 1.001 * 0.001,
              kExact);
  expect_fill(0, FillKind::kOrder, 1, 1.1 * 1.001);
  // A stop inside the bar comes first, and cancels the order.
  hold(1, 1);
  trade(market_order(0.5), 1, 1.01, 0.9, 1.01);
  EXPECT_EQ(fills.size(), 1);
  expect_fill(0, FillKind::kStop, -1, 0.98 * 0.995);
}

TEST_F(Step, AnOrderAtTheDecidingCloseMeetsTheGapAfterIt) {
  rules.fill = FillTime::kDecidingClose;
  hold(0, 1);
  trade(market_order(1), 0.9, 0.95, 0.9, 0.95);
  expect_fill(0, FillKind::kOrder, 1, 1.001);
  expect_fill(1, FillKind::kStop, -1, 0.9 * 0.995);
}

TEST_F(Step, AnAccountThatLosesMoreThanItHasOwesTheRest) {
  account.exposure = -1;
  EXPECT_EQ(trade({}, 3, 3, 3, 3), -1);
  EXPECT_EQ(account.equity, 0);
}

TEST_F(Step, NoOrderOrExitFillsAgainstAPriceLimit) {
  bar.lock = -1;
  hold(1, 1);
  trade({0, kPassive, 3}, 0.9, 0.9, 0.9, 0.9);
  EXPECT_TRUE(fills.empty());
  bar.lock = 0;
  rules.price_limit = 0.095;
  trade({}, 0.904, 0.95, 0.9, 0.95);
  EXPECT_TRUE(fills.empty());
  trade({}, 0.906, 0.95, 0.9, 0.95);
  expect_fill(0, FillKind::kStop, -1, 0.906 * 0.995);
}

TEST_F(Step, AStopWaitsForTheDateAfterThePurchase) {
  rules.barrier_exits = rules.no_same_day_sale = true;
  trade(market_order(1), 1, 1, 0.9, 0.9);
  EXPECT_EQ(fills.size(), 1);
  bar.begins_date = false;
  trade(market_order(-1), 1, 1, 1, 1);
  EXPECT_TRUE(fills.empty());
  bar.begins_date = true;
  trade({}, 1, 1, 1, 1);
  EXPECT_EQ(account.exposure, 0);
}

TEST_F(Step, CashEarnsInterestAndPaysMarginBelowZero) {
  bar = {.costs = {.margin = 0.03}, .paused = 0.25, .interest = 0.01};
  EXPECT_NEAR(trade(market_order(3), 1, 1, 1, 1), 1 + 0.25 * 0.01 - 0.75 * 2 * 0.04, kExact);
  bar.is_margined = true;
  EXPECT_NEAR(trade({}, 1, 1, 1, 1), 1.01, kExact);
}

}  // namespace
}  // namespace lockstep
