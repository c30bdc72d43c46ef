#include "lockstep/eval/backtest.hpp"

#include <cmath>

namespace lockstep {

std::vector<BarResult> backtest(std::span<const Move<double>> moves, const Rules<double>& rules,
                                int episode_length, const Trader& trader,
                                std::vector<Trade>* trades, double ruin) {
  std::vector<BarResult> results(moves.size() - 1);
  Account<double> account;
  double log_equity = 0;
  for (std::int64_t row = 0; row < std::ssize(results); ++row) {
    if (row % episode_length == 0) account.equity = 1;
    BarResult& result = results[row];
    const auto record = [&](FillKind kind, const Fill<double>& fill, double close) {
      const Trade trade{row, kind, fill.shares * fill.price * result.growth, fill.price * close,
                        fill.fee * result.growth};
      result.turnover += std::abs(trade.value);
      if (trades != nullptr) trades->push_back(trade);
    };
    const Outcome<double> bar =
        trade_bar(rules, moves[row], trader(row, account), account,
                  [&](const Fill<double>& fill) { record(fill.kind, fill, 1); });
    result = {bar.growth, bar.costs, account.exposure, bar.fills, result.turnover};
    log_equity += std::log(bar.growth);
    const bool ruined = log_equity <= std::log(ruin);
    if (ruined || row + 1 == std::ssize(results)) {
      const Outcome<double> closing = close_out(rules, account, [&](const Fill<double>& fill) {
        record(FillKind::kCloseOut, fill, moves[row].close);
      });
      result.costs += closing.costs * result.growth;
      result.growth *= closing.growth;
      result.fills += closing.fills;
      break;
    }
  }
  return results;
}

Trader buy_and_hold() {
  return
      [](std::int64_t row, const Account<double>&) { return row == 0 ? market_order(1) : Order{}; };
}

Trader follow_signal(std::vector<double> signals, double threshold) {
  return [signals = std::move(signals), threshold](std::int64_t row, const Account<double>&) {
    if (std::abs(signals[row]) <= threshold) return Order{};
    return market_order(signals[row] > 0 ? 1 : -1);
  };
}

}  // namespace lockstep
