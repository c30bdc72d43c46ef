#include "lockstep/eval/trajectory.hpp"

#include <gmock/gmock.h>

#include "lockstep/eval/decisions.hpp"
#include "lockstep/eval/measures.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "support/markets.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;

Tape tape_of(const Series& series, const MarketSettings& market, std::int64_t first = 0) {
  const Scratch scratch;
  write_dataset(scratch / "data.h5", {{series}, {}}, 1);
  return read_tape(Dataset(scratch / "data.h5"), {0, {first, std::ssize(series.bars)}}, market);
}

/// Books fills in money and shares, and knows nothing of relative prices.
struct CashBook {
  const MarketSettings& market;
  double cash = 1e6;
  double shares = 0;

  /// The simulator's fill is in units of the close and the equity before the bar.
  void book(const Fill<double>& fill, const Bar& bar, double close, double equity) {
    const double traded = fill.shares * equity / close;
    const double price = fill.price * close;
    if (traded > 0) {
      EXPECT_GE(price, bar.low * (1 - 1e-12));
    } else {
      EXPECT_LE(price, bar.high * (1 + 1e-12));
    }
    const double rate = fill.fee / std::abs(fill.shares * fill.price);
    EXPECT_THAT(rate, testing::AnyOf(testing::DoubleNear(market.fee, 1e-12),
                                     testing::DoubleNear(market.fee_of_maker(), 1e-12)));
    cash -= traded * price + std::abs(traded) * price * rate;
    shares += traded;
  }

  double mark(double close) {
    cash -= std::max(-shares, 0.0) * close * market.borrow_rate / (365.25 * 24);
    return cash + shares * close;
  }
};

TEST(CashBook, AgreesOverRandomBarsAndActionsAndNoFillBeatsItsBar) {
  std::map<FillKind, int> kinds;
  for (int seed = 0; seed < 8; ++seed) {
    const MarketSettings market{.maker_fee = 1e-4,
                                .impact = 1e-3 * (seed % 3),
                                .borrow_rate = 0.5,
                                .long_only = seed == 7,
                                .barrier_exits = seed % 2 == 1,
                                .holding_limit = 4,
                                .margin_rate = 0};
    const Series series = random_series("A", 2000, seed);
    const Rules<double> rules = make_rules<double>(market, make_dataset("bars", {{series}}, 1));
    const Tape tape = tape_of(series, market);
    Dice dice(seed);
    Account<double> account;
    CashBook ledger{market};
    double equity = ledger.cash;
    for (std::size_t t = 0; t + 1 < series.bars.size(); ++t) {
      const Bar& next = series.bars[t + 1];
      trade_bar(rules, tape.moves[t], order_of(dice.below(kActions)), account, [&](auto& fill) {
        ledger.book(fill, next, series.bars[t].close, equity);
        ++kinds[fill.kind];
      });
      equity = ledger.mark(next.close);
      ASSERT_NEAR(account.equity, equity / 1e6, 1e-9);
      ASSERT_NEAR(account.exposure, ledger.shares * next.close / equity, 1e-9);
    }
  }
  EXPECT_EQ(kinds.size(), 4);
}

TEST(Tape, VolatilityBarriersUseOnlyTheBarsBefore) {
  Series series{"A", {}};
  double close = 100;
  for (int i = 0; i < 60; ++i) {
    close *= i <= 40 ? 1.01 : 1.1;
    series.bars.push_back({i, close, close, close, close, 0});
  }
  const Tape tape = tape_of(series, {.barrier_volatility = 3}, 30);
  EXPECT_NEAR(tape.moves[0].barrier, 0.03, 1e-12);
  EXPECT_NEAR(tape.moves[10].barrier, 0.03, 1e-12);
  EXPECT_NEAR(tape.moves[11].barrier, 3 * std::sqrt((19 * 1e-4 + 1e-2) / 20), 1e-12);
}

/// The last move is not traded, as on a tape.
template <class Trader>
std::vector<BarResult> backtest(std::span<const Move<double>> moves, const Rules<double>& rules,
                                int episode_length, Trader trader) {
  const Terms terms{rules, episode_length};
  Trajectory trajectory(terms, std::ssize(moves) - 1);
  std::vector<BarResult> results;
  for (std::int64_t row = 0; row + 1 < std::ssize(moves); ++row)
    results.push_back(trajectory.step(moves[row], trader(row, trajectory.account())));
  return results;
}

Order buy_once(std::int64_t row, const Account<double>& /*account*/) {
  return row == 0 ? market_order(1) : Order{};
}

Measures measure(std::span<const BarResult> results, double bars_per_year) {
  RunningMeasures running;
  for (const BarResult& bar : results) running.add(bar);
  return running.result(bars_per_year);
}

TEST(Backtest, BuyAndHoldPaysToGetInAndOut) {
  const std::vector<Move<double>> moves{{1, 1.1, 1, 1.1, 0, {0.01}}, {1, 2, 1, 2, 0, {0.01}}, {}};
  const auto results = backtest(moves, {}, 500, buy_once);
  const Measures measures = measure(results, 1);
  EXPECT_NEAR(measures.total_return, 2.2 * 0.99 - 1.01, 1e-12);
  EXPECT_EQ(measures.trades, 2);
  EXPECT_EQ(measures.round_trips, 1);
}

TEST(Backtest, AMarketOrderWaitsForABarThatTrades) {
  const std::vector<Move<double>> moves{{.capacity = 0}, {.capacity = 0}, {2, 3, 2, 3}, {}};
  const Measures measures = measure(backtest(moves, {}, 500, buy_once), 1);
  EXPECT_NEAR(measures.total_return, 1, 1e-12);
  EXPECT_EQ(measures.unfilled, 1);
}

TEST(SignalRule, SizesAndExits) {
  const auto target = [](const SignalRule& rule, double signal) {
    const Order order = rule.order(signal);
    return order.thirds > 0 ? std::optional(order.target) : std::nullopt;
  };
  const SignalRule rule{.threshold = 2, .exit_threshold = 1};
  EXPECT_EQ(target(rule, -2.5), -1);
  EXPECT_EQ(target(rule, 1.5), std::nullopt);
  EXPECT_EQ(target(rule, -0.5), 0);
  EXPECT_EQ(target(rule, NAN), std::nullopt);
  EXPECT_EQ(target({.full_signal = 4}, -1), -0.25);
  EXPECT_EQ(target({.full_signal = 4}, 5), 1);
  EXPECT_EQ(target({.threshold = kNeverTrades}, std::numeric_limits<float>::max()), std::nullopt);
}

TEST(Backtest, TheTraderSeesEquityRebasedEachEpisode) {
  const std::vector<Move<double>> moves(6, {1, 2, 1, 2});
  std::vector<double> seen;
  const auto results = backtest(moves, {}, 3, [&](std::int64_t, const Account<double>& account) {
    seen.push_back(account.equity);
    return market_order(1);
  });
  EXPECT_THAT(seen, ElementsAre(1, 2, 4, 1, 2));
  EXPECT_NEAR(measure(results, 1).total_return, 31, 1e-12);
}

TEST(Backtest, RuinEndsTrading) {
  const std::vector<Move<double>> moves{{1, 1, 0.005, 0.005}, {1, 900, 1, 900}, {}};
  const auto results = backtest(moves, {}, 500, buy_once);
  EXPECT_NEAR(measure(results, 1).total_return, -0.995, 1e-12);
}

TEST(Backtest, ASignalBelowItsThresholdKeepsThePosition) {
  const std::vector<double> signals{0.5, 2, -0.5, -2, 0};
  std::vector<double> exposures;
  for (const BarResult& bar :
       backtest(std::vector<Move<double>>(5), {}, 9, [&](std::int64_t row, const Account<double>&) {
         return SignalRule{.threshold = 1}.order(signals[row]);
       })) {
    exposures.push_back(bar.exposure);
  }
  EXPECT_THAT(exposures, ElementsAre(0, 1, 1, -1));
}

TEST(Measures, MatchAWorkedExample) {
  // Returns of 10%, -20% and 25% have mean 0.05 and sample variance 0.0525.
  const Measures measures = measure(std::vector<BarResult>{{1.1}, {0.8}, {1.25}}, 4);
  EXPECT_NEAR(measures.total_return, 0.1, 1e-12);
  EXPECT_NEAR(measures.max_drawdown, 0.2, 1e-12);
  EXPECT_NEAR(measures.sharpe, 0.05 / std::sqrt(0.0525) * 2, 1e-12);
  EXPECT_EQ(measure(std::vector<BarResult>(3), 4).sharpe, 0);
}

}  // namespace
}  // namespace lockstep
