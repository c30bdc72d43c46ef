#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include <numeric>
#include "lockstep/core/ratio.hpp"
#include "lockstep/market/step.hpp"
#include "lockstep/market/terms.hpp"

namespace lockstep {

/// What one account did in one bar.
struct BarResult {
  /// Equity after the bar, over equity before it. Below 0 where one of several accounts has lost
  /// more than it had.
  double growth = 1;

  double costs = 0;  ///< The bar's costs, over the equity at the close before.
  /// The net position over the equity at the close, before a last closing trade.
  double exposure = 0;
  double turnover = 0;  ///< The value traded, over the equity at the close before.
  std::int32_t fills = 0;
  std::int32_t round_trips = 0;  ///< Positions that were closed or flipped.
  std::int32_t unfilled = 0;     ///< Market orders that their first bar did not fill in full.
  // `contrarian` and `reversal` count only where prices are stale: see `StaleBar`.
  double contrarian = 0;      ///< The turnover that goes against the bar before, less that with it.
  double reversal = 0;        ///< All the turnover, times what its bar gave back of the one before.
  double gross_exposure = 0;  ///< The long and the short positions together.
  double riskless = 0;        ///< The return that cash had meanwhile.
  double split_gain = 0;      ///< The part of the return that came of suspected splits.
  double carried = 0;         ///< The turnover at prices that only repeat the close before.

  /// A bar in which an account holds cash alone.
  static BarResult in_cash(double interest) {
    return {.growth = 1 + interest, .riskless = interest};
  }

  /// The growth less the return of cash, which ratios and alpha go by.
  [[nodiscard]] double excess_growth() const {
    constexpr double kRounding = 1e-14;
    return riskless != 0 && std::abs(growth - riskless - 1) < kRounding ? 1 : growth - riskless;
  }
  /// The return over cash, less what the same exposure earned in a benchmark whose return is
  /// `comparison`.
  [[nodiscard]] double return_over(double comparison) const {
    return excess_growth() - 1 - exposure * comparison;
  }

  /// This bar and the next of one account, as one.
  [[nodiscard]] BarResult followed_by(const BarResult& next) const {
    return {growth * next.growth,
            costs + growth * next.costs,
            next.exposure,
            turnover + growth * next.turnover,
            fills + next.fills,
            round_trips + next.round_trips,
            unfilled + next.unfilled,
            contrarian + next.contrarian,
            reversal + next.reversal,
            next.gross_exposure,
            riskless + next.riskless + riskless * next.riskless,
            split_gain + growth * next.split_gain,
            carried + next.carried};
  }
};

/// A symbol's prices are *stale* where its opens are copies of the close before, or orders fill at
/// the deciding close. An order then fills at a price that is already history.
struct StaleBar {
  double against = 0;  ///< 1 after a fall and -1 after a rise; 0 where prices are not stale.
  double change = 0;   ///< The bar's change of price from its open to its close.
  /// All the bar's prices repeat the close before, and no volume tells whether it traded.
  bool is_carried = false;

  /// Adds a fill of this `value` in this bar to the result's figures of stale prices.
  void count(double value, BarResult& result) const {
    result.contrarian += against * value;
    result.carried += is_carried ? std::abs(value) : 0;
    result.reversal += against * change * std::abs(value);
  }
};

/// Accounts that each keep their own money, taken as one. No money moves between them, so each
/// one's share of the whole follows its equity. One that has lost more than it had keeps its debt,
/// and only the whole stops at 0.
class AccountSum {
 public:
  /// `shares` are in proportion to the money that each account starts with.
  explicit AccountSum(std::vector<double> shares) : shares_(std::move(shares)) {}

  /// Gives equal money to `sharing` accounts of each symbol that is funded.
  AccountSum(const std::vector<bool>& is_funded, std::int64_t sharing) {
    for (const bool has_money : is_funded)
      shares_.insert(shares_.end(), sharing, has_money ? 1 : 0);
  }

  /// Adds one account's bar. For each time, call it for each account in turn, and then `close`.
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
            sum_.reversal + share * bar.reversal,
            sum_.gross_exposure + std::abs(grown * bar.exposure),
            sum_.riskless + share * bar.riskless,
            sum_.split_gain + share * bar.split_gain,
            sum_.carried + share * bar.carried};
  }

  /// Sets all its accounts aside, to hold cash until each is opened. Each time then needs
  /// `add_idle`.
  void set_aside() {
    unopened_ = shares_.size() > 1 ? std::accumulate(shares_.begin(), shares_.end(), 0.0) : 0;
  }
  /// Opens an account that was set aside, which needs its own `add` from now on. Call it before
  /// `add_idle`.
  void open(std::size_t account) {
    if (shares_.size() == 1) return;
    unopened_ -= shares_[account];
    shares_[account] *= unopened_growth_;
  }
  /// Sets an account aside again, to hold cash. Call it after `add_idle` and the account's own
  /// `add`.
  void retire(std::size_t account) { retired_ += shares_.size() > 1 ? shares_[account] : 0; }

  /// Adds, as one, all the accounts that are set aside.
  void add_idle(double interest) {
    const double share = (unopened_ * unopened_growth_ + retired_) * scale_;
    if (unopened_ > 0) unopened_growth_ *= scale_ * (1 + interest);
    retired_ *= scale_ * (1 + interest);
    before_ += share;
    sum_.growth += share * (1 + interest);
    sum_.riskless += share * interest;
  }

  BarResult close() {
    BarResult whole = std::exchange(sum_, {.growth = 0});
    const bool is_broke = whole.growth <= 0;
    if (is_broke) whole.growth = whole.exposure = whole.gross_exposure = 0;
    if (shares_.size() == 1) return whole;
    const double before = std::exchange(before_, 0);
    if (before == 0) return {};
    scale_ = ratio(1.0, whole.growth);
    whole.exposure *= scale_;
    whole.gross_exposure *= scale_;
    for (double* amount : {&whole.growth, &whole.costs, &whole.turnover, &whole.contrarian,
                           &whole.reversal, &whole.riskless, &whole.split_gain, &whole.carried})
      *amount /= before;
    return whole;
  }

  /// An account's share of the whole's equity. It is valid between times.
  [[nodiscard]] double share(std::size_t account) const { return shares_[account] * scale_; }

 private:
  std::vector<double> shares_;
  double scale_ = 1;     ///< Brings the sum of the shares back to 1, so that they never overflow.
  double unopened_ = 0;  ///< The first shares of the accounts that are not yet open.
  double unopened_growth_ = 1;
  double retired_ = 0;  ///< The shares of the accounts that have been retired.
  double before_ = 0;
  BarResult sum_{.growth = 0};
};

/// A fill. Its price is over the close before its bar, and its amounts are over the equity there.
struct Trade {
  FillKind kind = FillKind::kOrder;
  double value = 0;  ///< The value traded, negative for a sale.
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
  /// `terms` must outlive the trajectory.
  Trajectory(const Terms& terms, std::int64_t bars)
      : terms_(&terms), bars_left_(bars), episode_left_(terms.episode_length) {}

  /// Resumes from this account, as if it had traded `bars_traded` bars.
  void resume(const Account<double>& account, std::int64_t bars_traded) {
    account_ = account;
    waiting_ = {};
    episode_left_ = terms_->episode_length - static_cast<int>(bars_traded % terms_->episode_length);
  }

  /// The account at the latest close, as the trader sees it.
  [[nodiscard]] const Account<double>& account() const { return account_; }
  [[nodiscard]] bool has_ended() const { return bars_left_ == 0; }
  /// The order in force: a market order that a bar did not fill waits, until another takes its
  /// place.
  [[nodiscard]] Order standing(const Order& order) const {
    return order.thirds == 0 ? waiting_ : order;
  }

  /// Trades an order through the next bar.
  template <class OnTrade = IgnoreTrades>
  BarResult step(const Move<double>& move, const Order& order, OnTrade on_trade = {}) {
    if (has_ended()) return BarResult::in_cash(move.interest);
    if (terms_->cost_factor == 1 && std::isinf(move.capacity) && !terms_->ignores_universe)
      return trade(move, order, on_trade);
    return trade(terms_->applied_to(move, equity_ / account_.equity), order, on_trade);
  }

 private:
  template <class OnTrade>
  BarResult trade(const Move<double>& move, const Order& order, OnTrade on_trade) {
    BarResult result{.riskless = move.interest};
    double shares = account_.exposure;
    // A fill's amounts are in units of `unit` times the equity at the close before, and its price
    // of `close` times that close.
    const auto record = [&](const Fill<double>& fill, double unit, double close) {
      const Trade trade{fill.kind, fill.shares * fill.price * unit, fill.price * close,
                        fill.fee * unit};
      result.turnover += std::abs(trade.value);
      result.round_trips += shares != 0 && shares * (shares + fill.shares) <= 0 ? 1 : 0;
      shares += fill.shares;
      ++result.fills;
      on_trade(trade);
    };
    const Order placed = standing(order);
    const Outcome<double> bar = trade_bar(terms_->rules, move, placed, account_,
                                          [&](const Fill<double>& fill) { record(fill, 1, 1); });
    result.unfilled =
        bar.is_cut && (waiting_.thirds == 0 || waiting_.target != placed.target) ? 1 : 0;
    waiting_ = bar.is_cut ? permitted(move, placed) : Order{};
    result.growth = terms_->goes_on ? std::max(bar.growth, 0.0) : bar.growth;
    result.costs = bar.costs;
    result.exposure = ratio(bar.position, result.growth);
    result.gross_exposure = std::abs(result.exposure);
    equity_ *= bar.growth;
    if (!terms_->goes_on) bars_left_ = equity_ <= terms_->ruin ? 0 : bars_left_ - 1;
    if (terms_->goes_on && account_.equity <= terms_->ruin)
      std::tie(account_, equity_) = std::pair(Account<double>(), 1);
    const bool is_delisted = move.delists && !terms_->goes_on;
    if (is_delisted) waiting_ = {};
    if ((has_ended() || is_delisted) && bar.position != 0) {
      const double unit = bar.growth > 0 ? bar.growth : 1;
      const double quote = closing_quote(bar.position, move, terms_->delisting_loss);
      shares = bar.position / unit;
      const Fill<double> fill =
          taking(terms_->rules, move.costs, FillKind::kCloseOut, -shares, quote);
      record(fill, unit, move.close);
      const double costs = unit * (fill.shares * (fill.price - quote) + fill.fee);
      result.costs += costs;
      result.growth += bar.position * (quote - 1) - costs;
      const double closed = ratio(result.growth, bar.growth);
      equity_ *= closed;
      account_ = {account_.equity * closed};
      if (equity_ <= terms_->ruin) bars_left_ = 0;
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
  double equity_ = 1;  ///< The equity over its start. Unlike the account's, it is never rebased.
};

}  // namespace lockstep
