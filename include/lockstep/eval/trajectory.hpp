#pragma once

#include <cstdint>

#include "lockstep/market/step.hpp"

namespace lockstep {

/// What one account did in one bar.
struct BarResult {
  double growth = 1;
  double costs = 0;     ///< Over the equity at the close before.
  double exposure = 0;  ///< At the close, before a last closing trade.
  std::int64_t fills = 0;
  double turnover = 0;  ///< The value traded, over the equity at the close before.
};

/// Accounts of equal weight, as one.
class EqualWeights {
 public:
  void add(const BarResult& bar) {
    sum_ = {sum_.growth + bar.growth, sum_.costs + bar.costs, sum_.exposure + bar.exposure,
            sum_.fills + bar.fills, sum_.turnover + bar.turnover};
    ++count_;
  }
  [[nodiscard]] BarResult result() const {
    return {sum_.growth / count_, sum_.costs / count_, sum_.exposure / count_, sum_.fills,
            sum_.turnover / count_};
  }

 private:
  BarResult sum_{.growth = 0};
  int count_ = 0;
};

/// A fill. Its price is over the close before its bar, and its amounts are over the equity there.
struct Trade {
  FillKind kind = FillKind::kOrder;
  double value = 0;  ///< Negative for a sale.
  double price = 0;
  double fee = 0;
};

struct IgnoreTrades {
  void operator()(const Trade& /*trade*/) const {}
};

/// What an account is traded under.
struct Terms {
  Rules<double> rules;
  int episode_length = 0;  ///< Its trader sees the equity rebased this often, as in training.
  double ruin = kRuin;     ///< Trading ends early once the equity falls to this.
};

/// One account on its way through consecutive bars of one symbol, in double precision. It starts
/// flat, and closes its position at the last close. Every score comes from these.
class Trajectory {
 public:
  /// It refers to the terms.
  Trajectory(const Terms& terms, std::int64_t bars)
      : terms_(&terms), bars_left_(bars), episode_left_(terms.episode_length) {}

  /// At the latest close, as the trader sees it.
  [[nodiscard]] const Account<double>& account() const { return account_; }
  [[nodiscard]] bool has_ended() const { return bars_left_ == 0; }

  /// Trades an order through the next bar.
  template <class OnTrade = IgnoreTrades>
  BarResult step(const Move<double>& move, const Order& order, OnTrade on_trade = {}) {
    BarResult result;
    if (has_ended()) return result;
    const auto record = [&](FillKind kind, const Fill<double>& fill, double close) {
      const Trade trade{kind, fill.shares * fill.price * result.growth, fill.price * close,
                        fill.fee * result.growth};
      result.turnover += std::abs(trade.value);
      on_trade(trade);
    };
    const Outcome<double> bar =
        trade_bar(terms_->rules, move, order, account_,
                  [&](const Fill<double>& fill) { record(fill.kind, fill, 1); });
    result = {bar.growth, bar.costs, account_.exposure, bar.fills, result.turnover};
    equity_ *= bar.growth;
    bars_left_ = equity_ <= terms_->ruin ? 0 : bars_left_ - 1;
    if (has_ended()) {
      const Outcome<double> closing = close_out(
          terms_->rules, account_,
          [&](const Fill<double>& fill) { record(FillKind::kCloseOut, fill, move.close); });
      result.costs += closing.costs * result.growth;
      result.growth *= closing.growth;
      result.fills += closing.fills;
    }
    if (--episode_left_ == 0) {
      episode_left_ = terms_->episode_length;
      account_.equity = 1;
    }
    return result;
  }

 private:
  const Terms* terms_;
  std::int64_t bars_left_;
  int episode_left_;
  Account<double> account_;
  double equity_ = 1;  ///< Never rebased.
};

}  // namespace lockstep
