// One bar of trading. All prices are over the close at which the order was sized, and all amounts
// over the equity there, so that both are near 1 and a float can hold them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lockstep/core/portable.hpp"
#include "lockstep/market/order.hpp"
#include "lockstep/market/rules.hpp"

namespace lockstep {

/// Equity at or below this share of its start is ruin.
inline constexpr float kRuin = 0.01F;

/// The bar in which an order trades.
template <class Real>
struct Move {
  Real open = 1;
  Real high = 1;
  Real low = 1;
  Real close = 1;
  Real barrier = 0;  ///< How far the barriers lie from a position that opens in this bar.
};

/// An account at a close.
template <class Real>
struct Account {
  Real equity = 1;        ///< Over starting equity.
  Real exposure = 0;      ///< The position's value over equity.
  Real entry = 1;         ///< Its average cost over this close.
  Real barrier = 0;       ///< 0 once the position has met one of its three barriers.
  std::int32_t held = 0;  ///< Closes since it opened.
};

enum class FillKind { kOrder, kStop, kProfit, kHoldingLimit, kCloseOut };

template <class Real>
struct Fill {
  FillKind kind;
  Real shares;  ///< Negative for a sale.
  Real price;   ///< With spread, impact and slippage.
  Real fee;
};

template <class Real>
struct Outcome {
  Real growth = 1;  ///< Equity over that at the close before, and at least 0.
  Real costs = 0;   ///< Fees, spread, impact, slippage and borrowing.
  int fills = 0;
  int touch = 0;  ///< 1 where a position first met its profit target, and -1 its stop.
};

struct IgnoreFills {
  template <class Real>
  LOCKSTEP_HD void operator()(const Fill<Real>& /*fill*/) const {}
};

template <class Real>
LOCKSTEP_HD Real target_of(const Rules<Real>& rules, const Order& order) {
  return rules.long_only && order.target < 0 ? 0 : order.target;
}

/// The shares that an order trades if it fills; 0 where it is too small to be placed.
template <class Real>
LOCKSTEP_HD Real order_size(const Rules<Real>& rules, const Order& order, Real exposure) {
  const Real gap = target_of(rules, order) - exposure;
  if (std::abs(gap) < rules.min_trade) return 0;
  return order.thirds == 3 ? gap : gap * static_cast<Real>(order.thirds) / 3;
}

template <class Real, class OnFill>
class BarInPlay {
 public:
  LOCKSTEP_HD BarInPlay(const Rules<Real>& rules, const Move<Real>& move, Account<Real>& account,
                        OnFill on_fill)
      : rules_(rules),
        move_(move),
        account_(account),
        on_fill_(on_fill),
        shares_(account.exposure),
        cash_(1 - account.exposure) {}

  LOCKSTEP_HD Outcome<Real> play(const Order& order) {
    const bool exited = has_barriers() && meet_at_open();
    const bool filled_passively = !exited && place(order);
    if (has_barriers() && rules_.closes_only) {
      meet_at_close();
    } else if (has_barriers()) {
      meet_inside_bar(filled_passively);
    }
    return mark_to_market();
  }

 private:
  [[nodiscard]] LOCKSTEP_HD bool has_barriers() const {
    return account_.barrier > 0 && shares_ != 0;
  }
  [[nodiscard]] LOCKSTEP_HD Real side() const { return shares_ > 0 ? 1 : -1; }
  [[nodiscard]] LOCKSTEP_HD Real stop_level() const {
    return account_.entry * (1 - side() * account_.barrier);
  }
  [[nodiscard]] LOCKSTEP_HD Real profit_level() const {
    return account_.entry * (1 + side() * account_.barrier);
  }
  // A touch triggers the stop, but the target is a resting order, which the price must pass.
  [[nodiscard]] LOCKSTEP_HD bool stops(Real price) const {
    return side() * (price - stop_level()) <= 0;
  }
  [[nodiscard]] LOCKSTEP_HD bool profits(Real price) const {
    return side() * (price - profit_level()) > 0;
  }

  /// True where that closed the position.
  LOCKSTEP_HD bool meet_at_open() {
    const bool may_gap = !rules_.closes_only;
    if (may_gap && stops(move_.open)) {
      meet(FillKind::kStop, move_.open);
    } else if (may_gap && profits(move_.open)) {
      meet(FillKind::kProfit, move_.open);
    } else if (account_.held >= rules_.holding_limit) {
      meet(FillKind::kHoldingLimit, move_.open);
    }
    return shares_ == 0;
  }

  /// True where a passive order filled.
  LOCKSTEP_HD bool place(const Order& order) {
    const Real shares = order_size(rules_, order, shares_);
    if (shares == 0) return false;
    const Real direction = shares > 0 ? 1 : -1;
    const OrderType type = rules_.closes_only ? OrderType::kMarket : order.type;
    if (type == OrderType::kPassive) {
      const Real limit = 1 - direction * rules_.spread / 2;
      const bool traded_through = shares > 0 ? move_.low < limit : move_.high > limit;
      if (traded_through) make(FillKind::kOrder, shares, limit);
      return traded_through;
    }
    if (type == OrderType::kMarket || direction * (move_.open - 1) <= rules_.spread) {
      take(FillKind::kOrder, shares, move_.open);
    }
    return false;
  }

  LOCKSTEP_HD void meet_inside_bar(bool filled_passively) {
    const bool is_long = shares_ > 0;
    if (stops(is_long ? move_.low : move_.high)) {
      // A position that opened in this bar may have found the open already past its stop.
      meet(FillKind::kStop, stops(move_.open) ? move_.open : stop_level());
    } else if (!filled_passively && profits(is_long ? move_.high : move_.low)) {
      meet(FillKind::kProfit, profit_level());
    }
  }

  LOCKSTEP_HD void meet_at_close() {
    if (stops(move_.close)) {
      meet(FillKind::kStop, move_.close);
    } else if (profits(move_.close)) {
      meet(FillKind::kProfit, move_.close);
    }
  }

  /// Only the first barrier that a position meets counts, whether or not it closes the position.
  LOCKSTEP_HD void meet(FillKind barrier, Real price) {
    if (barrier != FillKind::kHoldingLimit) outcome_.touch += barrier == FillKind::kProfit ? 1 : -1;
    account_.barrier = 0;
    if (!rules_.barrier_exits) return;
    if (barrier == FillKind::kProfit && !rules_.closes_only) {
      make(barrier, -shares_, price);
    } else {
      take(barrier, -shares_, price);
    }
  }

  /// A fill that takes liquidity at `quote`.
  LOCKSTEP_HD void take(FillKind kind, Real shares, Real quote) {
    const Real slip = rules_.spread / 2 + rules_.impact * std::abs(shares) +
                      (kind == FillKind::kStop ? rules_.stop_slippage : 0);
    const Real price = quote * (shares > 0 ? 1 + slip : std::max<Real>(1 - slip, 0));
    outcome_.costs += shares * (price - quote);
    book({kind, shares, price, std::abs(shares) * price * rules_.taker_fee});
  }

  /// A fill of a resting order.
  LOCKSTEP_HD void make(FillKind kind, Real shares, Real price) {
    book({kind, shares, price, std::abs(shares) * price * rules_.maker_fee});
  }

  LOCKSTEP_HD void book(const Fill<Real>& fill) {
    const Real after = shares_ + fill.shares;
    if (shares_ == 0 || (after > 0) != (shares_ > 0)) {
      account_.entry = fill.price;
      account_.barrier = move_.barrier;
      account_.held = 0;
    } else if (std::abs(after) > std::abs(shares_)) {
      account_.entry = (account_.entry * shares_ + fill.price * fill.shares) / after;
    }
    shares_ = after;
    cash_ -= fill.shares * fill.price + fill.fee;
    outcome_.costs += fill.fee;
    ++outcome_.fills;
    on_fill_(fill);
  }

  LOCKSTEP_HD Outcome<Real> mark_to_market() {
    const Real position = shares_ * move_.close;
    const Real borrowing = position < 0 ? -position * rules_.borrow : 0;
    outcome_.costs += borrowing;
    outcome_.growth = std::max<Real>(cash_ + position - borrowing, 0);
    account_.equity *= outcome_.growth;
    account_.exposure = outcome_.growth > 0 ? position / outcome_.growth : 0;
    account_.entry = shares_ != 0 ? account_.entry / move_.close : 1;
    account_.held = shares_ != 0 ? account_.held + 1 : 0;
    return outcome_;
  }

  const Rules<Real>& rules_;
  const Move<Real>& move_;
  Account<Real>& account_;
  OnFill on_fill_;
  Real shares_;
  Real cash_;
  Outcome<Real> outcome_;
};

/// Trades `order` through the next bar, and leaves the account at that bar's close.
template <class Real, class OnFill = IgnoreFills>
LOCKSTEP_HD Outcome<Real> trade_bar(const Rules<Real>& rules, const Move<Real>& move,
                                    const Order& order, Account<Real>& account,
                                    OnFill on_fill = {}) {
  return BarInPlay<Real, OnFill>(rules, move, account, on_fill).play(order);
}

/// Closes the position at this close by a market order, however small it is.
template <class Real, class OnFill = IgnoreFills>
Outcome<Real> close_out(Rules<Real> rules, Account<Real>& account, OnFill on_fill = {}) {
  rules.min_trade = 0;
  rules.barrier_exits = false;
  return trade_bar(rules, Move<Real>{}, market_order(0), account, on_fill);
}

}  // namespace lockstep
