#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "lockstep/core/ratio.hpp"
#include "lockstep/market/step.hpp"
#include "lockstep/market/terms.hpp"

namespace lockstep {

/// What one account did in one bar.
struct BarResult {
  double growth = 1;
  double costs = 0;     ///< Over the equity at the close before.
  double exposure = 0;  ///< At the close, before a last closing trade.
  double turnover = 0;  ///< The value traded, over the equity at the close before.
  std::int32_t fills = 0;
  std::int32_t round_trips = 0;  ///< Positions that were closed or flipped.
  std::int32_t unfilled = 0;     ///< Market orders that their first bar did not fill in full.
  // These two count only where prices are stale: see `StaleBar`.
  double contrarian = 0;  ///< The turnover that goes against the bar before, less that with it.
  double reversal = 0;    ///< All the turnover, times what its bar gave back of the one before.
};

/// A symbol's prices are *stale* where its opens are copies of the close before, or orders fill at
/// the deciding close. An order then fills at a price that is already history.
struct StaleBar {
  double against = 0;  ///< 1 after a fall and -1 after a rise; 0 where prices are not stale.
  double change = 0;   ///< From its open to its close.

  /// Of a fill in this bar.
  void count(double value, BarResult& result) const {
    result.contrarian += against * value;
    result.reversal += against * change * std::abs(value);
  }
};

/// Accounts that each keep their own money, taken as one. No money moves between them, so each
/// one's share of the whole follows its equity.
class AccountSum {
 public:
  /// In proportion to the money that each starts with.
  explicit AccountSum(std::vector<double> shares) : shares_(std::move(shares)) {}

  /// Gives equal money to `sharing` accounts of each symbol that is funded.
  AccountSum(const std::vector<bool>& is_funded, std::int64_t sharing) {
    for (const bool has_money : is_funded)
      shares_.insert(shares_.end(), sharing, has_money ? 1 : 0);
  }

  /// For one time, each account in turn, and then `close`.
  void add(std::size_t account, const BarResult& bar) {
    if (shares_.size() == 1) {
      sum_ = bar;
      return;
    }
    const double share = shares_[account] * scale_;
    const double grown = shares_[account] = share * bar.growth;
    before_ += share;
    sum_ = {sum_.growth + grown,
            sum_.costs + share * bar.costs,
            sum_.exposure + grown * bar.exposure,
            sum_.turnover + share * bar.turnover,
            sum_.fills + bar.fills,
            sum_.round_trips + bar.round_trips,
            sum_.unfilled + bar.unfilled,
            sum_.contrarian + share * bar.contrarian,
            sum_.reversal + share * bar.reversal};
  }

  BarResult close() {
    BarResult whole = std::exchange(sum_, {.growth = 0});
    if (shares_.size() == 1) return whole;
    const double before = std::exchange(before_, 0);
    if (before == 0) return {};
    scale_ = ratio(1.0, whole.growth);
    whole.exposure *= scale_;
    for (double* amount :
         {&whole.growth, &whole.costs, &whole.turnover, &whole.contrarian, &whole.reversal})
      *amount /= before;
    return whole;
  }

  /// Of the whole's equity, between times.
  [[nodiscard]] double share(std::size_t account) const { return shares_[account] * scale_; }

 private:
  std::vector<double> shares_;
  double scale_ = 1;  ///< Brings their sum back to 1, so that they never overflow.
  double before_ = 0;
  BarResult sum_{.growth = 0};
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

/// One account on its way through consecutive bars of one symbol, in double precision. It starts
/// flat, and closes its position at the last close. Every score of separate accounts comes from
/// these.
class Trajectory {
 public:
  /// It refers to the terms.
  Trajectory(const Terms& terms, std::int64_t bars)
      : terms_(&terms), bars_left_(bars), episode_left_(terms.episode_length) {}

  /// Goes on from this account, as if it had traded so many bars.
  void resume(const Account<double>& account, std::int64_t bars_traded) {
    account_ = account;
    waiting_ = {};
    episode_left_ = terms_->episode_length - static_cast<int>(bars_traded % terms_->episode_length);
  }

  /// At the latest close, as the trader sees it.
  [[nodiscard]] const Account<double>& account() const { return account_; }
  [[nodiscard]] bool has_ended() const { return bars_left_ == 0; }
  /// A market order that a bar had no room for waits, until another takes its place.
  [[nodiscard]] Order standing(const Order& order) const {
    return order.thirds == 0 ? waiting_ : order;
  }

  /// Trades an order through the next bar.
  template <class OnTrade = IgnoreTrades>
  BarResult step(const Move<double>& move, const Order& order, OnTrade on_trade = {}) {
    if (has_ended()) return {};
    if (terms_->cost_factor == 1 && std::isinf(move.capacity) && !terms_->ignores_universe)
      return trade(move, order, on_trade);
    return trade(terms_->applied_to(move, equity_ / account_.equity), order, on_trade);
  }

 private:
  template <class OnTrade>
  BarResult trade(const Move<double>& move, const Order& order, OnTrade on_trade) {
    BarResult result;
    double shares = account_.exposure;
    const auto record = [&](FillKind kind, const Fill<double>& fill, double close) {
      const Trade trade{kind, fill.shares * fill.price * result.growth, fill.price * close,
                        fill.fee * result.growth};
      result.turnover += std::abs(trade.value);
      result.round_trips += shares != 0 && shares * (shares + fill.shares) <= 0 ? 1 : 0;
      shares += fill.shares;
      ++result.fills;
      on_trade(trade);
    };
    const Order placed = standing(order);
    const Outcome<double> bar =
        trade_bar(terms_->rules, move, placed, account_,
                  [&](const Fill<double>& fill) { record(fill.kind, fill, 1); });
    result.unfilled =
        bar.is_cut && (waiting_.thirds == 0 || waiting_.target != placed.target) ? 1 : 0;
    waiting_ = bar.is_cut ? permitted(move, placed) : Order{};
    std::tie(result.growth, result.costs, result.exposure) =
        std::tie(bar.growth, bar.costs, account_.exposure);
    equity_ *= bar.growth;
    if (!terms_->goes_on) bars_left_ = equity_ <= terms_->ruin ? 0 : bars_left_ - 1;
    if (terms_->goes_on && account_.equity <= terms_->ruin)
      std::tie(account_, equity_) = std::pair(Account<double>(), 1);
    if (has_ended()) {
      shares = account_.exposure;
      const Outcome<double> closing = close_out(
          terms_->rules, closing_move(move, shares, terms_->delisting_loss), account_,
          [&](const Fill<double>& fill) { record(FillKind::kCloseOut, fill, move.close); });
      result.costs += closing.costs * result.growth;
      result.growth *= closing.growth;
    }
    if (--episode_left_ == 0) {
      episode_left_ = terms_->episode_length;
      account_.equity = 1;
    }
    return result;
  }

  const Terms* terms_;
  std::int64_t bars_left_;
  int episode_left_;
  Account<double> account_;
  Order waiting_;
  double equity_ = 1;  ///< Never rebased.
};

}  // namespace lockstep
