// One bar of trading. All prices are over the close at which the order was sized, and all amounts
// over the equity there, so that both are near 1 and a float can hold them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <cstddef>
#include <type_traits>
#include "lockstep/core/portable.hpp"
#include "lockstep/market/order.hpp"

namespace lockstep {

/// Equity at or below this share of its start is ruin.
inline constexpr float kRuin = 0.01F;

/// The price at which an order fills.
enum class FillTime : std::uint8_t {
  kOpen,           ///< The open of the bar after the decision.
  kClose,          ///< The close of the bar after the decision.
  kDecidingClose,  ///< The close that the decision was made on.
};

/// The settings that are the same for every bar: in float to train, and in double to score.
template <class Real>
struct Rules {
  Real impact = 0;
  Real stop_slippage = 0;
  Real min_trade = 0;
  int holding_limit = 0;
  bool barrier_exits = false;
  bool closes_only = false;
  FillTime fill = FillTime::kOpen;  ///< When orders fill. With closes alone it is never kOpen.
  bool no_same_day_sale = false;
  /// Nothing is bought this far above the close before, or sold this far below it.
  Real price_limit = std::numeric_limits<Real>::infinity();

  /// Limit orders need the range of the bar after an open. Elsewhere all are market orders.
  [[nodiscard]] LOCKSTEP_HD bool has_limit_orders() const { return fill == FillTime::kOpen; }
};

/// The transaction and holding costs of one bar of one symbol, as fractions of the value that is
/// traded or held.
template <class Real>
struct Costs {
  Real taker_fee = 0;
  Real maker_fee = 0;
  Real spread = 0;
  Real borrow = 0;  ///< The cost of a short position, for the time since the close before.
  /// Funding since the close before. A long position pays it, and a short one earns it.
  Real funding = 0;
  Real sell_fee = 0;  ///< A fee on sales, on top of the taker's or maker's fee.
  Real margin = 0;  ///< The rate on cash below 0, on top of the cash rate, since the close before.

  [[nodiscard]] LOCKSTEP_HD Real fee_on(Real shares, Real price, Real usual) const {
    return std::abs(shares) * price * (shares < 0 ? usual + sell_fee : usual);
  }
};

/// The bar in which an order trades.
template <class Real>
struct Move {
  Real open = 1;
  Real high = 1;
  Real low = 1;
  Real close = 1;
  Real barrier = 0;  ///< How far the barriers lie from a position that opens in this bar.
  Costs<Real> costs = {};
  /// The share of the time since the close before that passes before an order fills, as a weekend
  /// does.
  Real paused = 0;
  /// The most that the bar's fills may come to, over starting equity; 0 where it did not trade.
  Real capacity = std::numeric_limits<Real>::infinity();
  Real interest = 0;  ///< What cash earns from the close before to this one.
  // The flags share one word, since a GPU holds a move in registers.
  bool can_short : 1 = true;
  bool is_eligible : 1 = true;  ///< The symbol was in the universe at the close before.
  bool delists : 1 = false;     ///< Positions are closed by force at this bar's close.
  bool has_delisting_return : 1 = false;
  /// In one account: the usual price of a fill is older than a close that the decision has seen, so
  /// an order waits for this bar's close.
  bool is_too_early : 1 = false;
  bool is_margined : 1 = false;  ///< A position uses no cash, as in futures.
  /// The bar's date is not that of the bar before. It is only set where a rule needs it.
  bool begins_date : 1 = true;
  /// 1 where the bar is locked at its upper price limit, so that nothing is bought, and -1 where
  /// nothing is sold.
  int lock : 2 = 0;
  int deciding_lock : 2 = 0;  ///< The `lock` that applies to a fill at the close before.
  /// The return from the close to a delisting's price. Agents train without it, on 64-byte moves.
  std::conditional_t<std::is_same_v<Real, double>, double, std::byte> delisting_return = {};

  /// The price at which a new market order fills.
  [[nodiscard]] LOCKSTEP_HD Real quote(FillTime fill) const {
    if (fill == FillTime::kClose || is_too_early) return close;
    return fill == FillTime::kOpen ? open : 1;
  }
};

static_assert(sizeof(Move<float>) == 64);

/// An account at a close.
template <class Real>
struct Account {
  Real equity = 1;    ///< Equity over starting equity.
  Real exposure = 0;  ///< The position's value over equity.
  Real entry = 1;     ///< The position's average cost over this close.
  /// The barriers' distance from `entry`; 0 once the position has met one of the three.
  Real barrier = 0;
  std::int32_t held = 0;  ///< Closes since the position opened.
  Real bought = 0;        ///< The part of the exposure that must not be sold before the next date.
};

enum class FillKind { kOrder, kStop, kProfit, kHoldingLimit, kCloseOut };

template <class Real>
struct Fill {
  FillKind kind;
  Real shares;  ///< The shares traded; negative for a sale.
  Real price;   ///< The price with spread, impact and slippage.
  Real fee;
};

template <class Real>
struct Outcome {
  /// Equity over the equity at the close before; below 0 where the account owes money.
  Real growth = 1;
  Real position = 0;  ///< The position's value at the close, over the equity at the close before.
  Real costs = 0;     ///< Fees, spread, impact, slippage, borrowing, funding and margin.
  int fills = 0;
  int touch = 0;        ///< 1 where a position first met its profit target, and -1 its stop.
  bool is_cut = false;  ///< Some of a market order is left unfilled.
};

struct IgnoreFills {
  template <class Real>
  LOCKSTEP_HD void operator()(const Fill<Real>& /*fill*/) const {}
};

/// The order as it is placed. A symbol outside the universe is sold, whatever was ordered.
template <class Real>
LOCKSTEP_HD Order permitted(const Move<Real>& move, Order order) {
  if (!move.is_eligible) return market_order(0);
  if (!move.can_short && static_cast<Real>(order.target) < 0) order.target = 0;
  return order;
}

/// The shares that a permitted order trades if it fills; 0 where it is too small to be placed.
template <class Real>
LOCKSTEP_HD Real order_size(const Rules<Real>& rules, const Move<Real>& move, const Order& order,
                            Real exposure) {
  const Real gap = static_cast<Real>(order.target) - exposure;
  if (std::abs(gap) < rules.min_trade && move.is_eligible) return 0;
  return order.thirds == 3 ? gap : gap * static_cast<Real>(order.thirds) / 3;
}

/// As many of these shares as may be traded at `quote`, whatever the volume: none against a price
/// limit, and of a sale none that were `bought` on this date.
template <class Real>
LOCKSTEP_HD Real tradable(const Rules<Real>& rules, const Move<Real>& move, Real shares, Real quote,
                          Real held, Real bought) {
  // A smaller share of a position is what rounding has left.
  constexpr Real kDust = 1e-6F;
  const int side = shares > 0 ? 1 : -1;
  const bool is_deciding_close = rules.fill == FillTime::kDecidingClose && quote == 1;
  if ((is_deciding_close ? move.deciding_lock : move.lock) == side ||
      (shares > 0 ? quote - 1 : 1 - quote) >= rules.price_limit)
    return 0;
  if (bought == 0) return shares;
  return std::max<Real>(shares, held - bought > kDust * held ? bought - held : 0);
}

/// What a fill that takes a position from `before` to `after` adds to the shares bought on its
/// date.
template <class Real>
LOCKSTEP_HD Real newly_bought(const Rules<Real>& rules, Real before, Real after) {
  return rules.no_same_day_sale ? std::max<Real>(after - std::max<Real>(before, 0), 0) : 0;
}

/// A fill that takes liquidity at `quote`.
template <class Real>
LOCKSTEP_HD Fill<Real> taking(const Rules<Real>& rules, const Costs<Real>& costs, FillKind kind,
                              Real shares, Real quote) {
  const Real slip = costs.spread / 2 + rules.impact * std::abs(shares) +
                    (kind == FillKind::kStop ? rules.stop_slippage : 0);
  const Real price = quote * (shares > 0 ? 1 + slip : std::max<Real>(1 - slip, 0));
  return {kind, shares, price, costs.fee_on(shares, price, costs.taker_fee)};
}

/// The cost of borrowing and funding, on the shares held `before` a bar's fills and `after` them.
/// The shares held before pay for any pause.
template <class Real>
LOCKSTEP_HD Real carry(const Move<Real>& move, Real before, Real after) {
  const auto charge = [&](Real shares) {
    const Real position = shares * move.close;
    return position * (move.costs.funding - (position < 0 ? move.costs.borrow : 0));
  };
  return charge(after) + move.paused * (charge(before) - charge(after));
}

/// The mean cash over a bar's time, and the mean of its part below 0, on which interest and margin
/// are paid.
template <class Real>
struct MeanCash {
  /// `before` is the cash during the share `paused` of that time, and `after` during the rest.
  LOCKSTEP_HD MeanCash(Real before, Real after, Real paused)
      : balance(after + paused * (before - after)),
        debt((paused - 1) * std::min<Real>(after, 0) - paused * std::min<Real>(before, 0)) {}

  Real balance;
  Real debt;
};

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
        cash_(1 - account.exposure),
        room_(move.capacity) {}

  LOCKSTEP_HD Outcome<Real> play(const Order& wanted) {
    const Order order = permitted(move_, wanted);
    const Real held = shares_;
    const bool fills_first = rules_.fill == FillTime::kDecidingClose;
    // A barrier that closes the position before the order fills cancels that order.
    const auto stands = [&] { return shares_ != 0 || held == 0; };
    if (fills_first) {
      if (has_barriers()) meet_holding_limit(1);
      if (stands()) take_order(order, 1);
    }
    if (move_.begins_date) account_.bought = 0;
    if (has_barriers()) meet_at_open();
    const bool filled_passively = rules_.fill == FillTime::kOpen && stands() && place(order);
    if (has_barriers() && rules_.closes_only) {
      meet_at_close();
    } else if (has_barriers()) {
      meet_inside_bar(filled_passively);
    }
    if (rules_.fill == FillTime::kClose && stands()) take_order(order, move_.close);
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

  LOCKSTEP_HD void meet_holding_limit(Real price) {
    if (account_.held >= rules_.holding_limit) meet(FillKind::kHoldingLimit, price);
  }

  LOCKSTEP_HD void meet_at_open() {
    const bool may_gap = !rules_.closes_only;
    if (may_gap && stops(move_.open)) {
      meet(FillKind::kStop, move_.open);
    } else if (may_gap && profits(move_.open)) {
      meet(FillKind::kProfit, move_.open);
    } else {
      meet_holding_limit(move_.open);
    }
  }

  /// As many of these shares as may be traded at `quote`, and as the bar still has room for.
  [[nodiscard]] LOCKSTEP_HD Real limited(Real wanted, Real quote) const {
    const Real shares = tradable(rules_, move_, wanted, quote, shares_, account_.bought);
    if (std::abs(shares) * account_.equity <= room_) return shares;
    return std::copysign(room_ / account_.equity, shares);
  }

  /// Fills an order at a close, as a market order.
  LOCKSTEP_HD void take_order(const Order& order, Real quote) {
    const Real wanted = order_size(rules_, move_, order, shares_);
    if (wanted == 0) return;
    outcome_.is_cut = take(FillKind::kOrder, wanted, quote) != wanted;
  }

  /// Places an order at the open. True where a passive order filled.
  LOCKSTEP_HD bool place(const Order& order) {
    const Real wanted = order_size(rules_, move_, order, shares_);
    if (wanted == 0) return false;
    const Real direction = wanted > 0 ? 1 : -1;
    const OrderType type = order.type;
    if (type == OrderType::kPassive) return rest(wanted, 1 - direction * move_.costs.spread / 2);
    if (type == OrderType::kMarket || direction * (move_.open - 1) <= move_.costs.spread) {
      outcome_.is_cut =
          take(FillKind::kOrder, wanted, move_.open) != wanted && type == OrderType::kMarket;
    }
    return false;
  }

  /// A passive order. Unless the open is already through its limit, nothing shows that it filled
  /// before the stop of the position that it reduces, so the stop comes first.
  LOCKSTEP_HD bool rest(Real shares, Real limit) {
    const bool buys = shares > 0;
    if (!(buys ? move_.low < limit : move_.high > limit)) return false;
    const bool fills_at_open = buys ? move_.open < limit : move_.open > limit;
    if (has_barriers() && buys != (shares_ > 0) && !fills_at_open &&
        stops(buys ? move_.high : move_.low)) {
      meet(FillKind::kStop, stop_level());
      if (rules_.barrier_exits) return false;
    }
    return make(FillKind::kOrder, shares, limit) != 0;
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
  /// What is left of an exit that cannot fill in full keeps its barriers.
  LOCKSTEP_HD void meet(FillKind barrier, Real price) {
    if (!rules_.barrier_exits || limited(-shares_, price) == -shares_) {
      if (barrier != FillKind::kHoldingLimit)
        outcome_.touch += barrier == FillKind::kProfit ? 1 : -1;
      account_.barrier = 0;
    }
    if (!rules_.barrier_exits) return;
    if (barrier == FillKind::kProfit && !rules_.closes_only) {
      make(barrier, -shares_, price);
    } else {
      take(barrier, -shares_, price);
    }
  }

  /// A fill that takes liquidity. Returns the shares that were filled.
  LOCKSTEP_HD Real take(FillKind kind, Real wanted, Real quote) {
    const Real shares = limited(wanted, quote);
    if (shares == 0) return 0;
    const Fill<Real> fill = taking(rules_, move_.costs, kind, shares, quote);
    outcome_.costs += shares * (fill.price - quote);
    book(fill);
    return shares;
  }

  /// A fill of a resting order. Returns the shares that were filled.
  LOCKSTEP_HD Real make(FillKind kind, Real wanted, Real price) {
    const Real shares = limited(wanted, price);
    if (shares != 0)
      book({kind, shares, price, move_.costs.fee_on(shares, price, move_.costs.maker_fee)});
    return shares;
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
    // Less room than this share of the fill is what rounding has left.
    constexpr Real kDust = 1e-6F;
    const Real used = std::abs(fill.shares) * account_.equity;
    room_ = room_ - used > kDust * used ? room_ - used : 0;
    account_.bought += newly_bought(rules_, shares_, after);
    shares_ = after;
    cash_ -= fill.shares * fill.price + fill.fee;
    outcome_.costs += fill.fee;
    ++outcome_.fills;
    on_fill_(fill);
  }

  LOCKSTEP_HD Outcome<Real> mark_to_market() {
    const Real position = shares_ * move_.close;
    const MeanCash<Real> cash(move_.is_margined ? 1 : 1 - account_.exposure,
                              move_.is_margined ? cash_ + position : cash_, move_.paused);
    const Real charges = carry(move_, account_.exposure, shares_) + cash.debt * move_.costs.margin;
    outcome_.costs += charges;
    outcome_.position = position;
    const Real growth = outcome_.growth =
        cash_ + position - charges + cash.balance * move_.interest;
    account_.equity *= std::max<Real>(growth, 0);
    account_.exposure = growth > 0 ? position / growth : 0;
    if (account_.bought != 0)
      account_.bought = growth > 0 ? account_.bought * move_.close / growth : 0;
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
  Real room_;  ///< What is left of the bar's capacity.
  Outcome<Real> outcome_;
};

/// Trades `order` through the next bar, and leaves the account at that bar's close.
template <class Real, class OnFill = IgnoreFills>
LOCKSTEP_HD Outcome<Real> trade_bar(const Rules<Real>& rules, const Move<Real>& move,
                                    const Order& order, Account<Real>& account,
                                    OnFill on_fill = {}) {
  return BarInPlay<Real, OnFill>(rules, move, account, on_fill).play(order);
}

/// The price at which a position is closed by force after a bar, over its close. In a delisting
/// with no return of its own, a long one loses `delisting_loss`.
inline double closing_quote(double position, const Move<double>& bar, double delisting_loss) {
  if (bar.has_delisting_return) return 1 + bar.delisting_return;
  return bar.delists && position > 0 ? 1 - delisting_loss : 1;
}

}  // namespace lockstep
