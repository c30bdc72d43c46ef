"""Accounts in shares and cash, as docs/trading.md and docs/portfolios.md describe them.

`bars` is a table of symbol, time, open, high, low, close and volume. It may also have signal,
eligible, spread, funding and adjustment.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)
YEAR = 365.25 * DAY


@dataclass
class Rules:
    portfolio: str = "separate"
    top: float = 0.1
    rebalance: int | str = 1
    max_replace: int | None = None
    weighting: str = "equal"
    leverage: float = 1
    max_weight: float = math.inf
    fill: str = "open"
    min_trade: float = 0.02
    fee: float = 2e-4
    spread: float = 2e-4
    impact: float = 0
    borrow_rate: float = 0.02
    sell_fee: float = 0
    price_limit: float = math.inf
    cash_rate: float | pd.Series = 0
    margin_rate: float = 0.02
    margined: bool = False
    delisting_loss: float = 0
    capital: float | None = None
    max_participation: float = 0.1
    costs: dict = field(default_factory=dict)
    groups: dict = field(default_factory=dict)

    def of(self, symbol, name):
        return self.costs.get(symbol, {}).get(name, getattr(self, name, True))

    def interest(self, start, end):
        """What cash earns between two dates."""
        if not isinstance(self.cash_rate, pd.Series):
            return self.cash_rate * ((end - start) / YEAR)
        days = pd.date_range(start, end, inclusive="left")[: (end - start).days]
        return self.cash_rate.asof(days).sum() * (DAY / YEAR)

    def after_fills(self, elapsed):
        """The part of the time from one close to the next that follows the fills."""
        return {"open": DAY, "close": 0 * DAY, "deciding-close": elapsed}[self.fill]


def bars_by_time(bars):
    """Each bar with what its symbol's earlier ones say of it."""
    usual = {"signal": np.nan, "eligible": True, "spread": np.nan, "funding": 0, "adjustment": 1}
    bars = bars.assign(**{key: value for key, value in usual.items() if key not in bars})
    bars = bars.sort_values(["symbol", "time"]).reset_index(drop=True)
    own = bars.groupby("symbol")
    returns = own["close"].pct_change().groupby(bars["symbol"])
    bars = bars.assign(
        elapsed=own["time"].diff(),
        had_volume=own["volume"].cumsum() > bars["volume"],
        had_range=(bars["high"] > bars["low"]).groupby(bars["symbol"]).cummax(),
        close_before=own["close"].shift(),
        is_last=own["time"].transform("max") == bars["time"],
        volatility=returns.transform(lambda values: values.rolling(20, 2).std()),
    )
    return {
        time: {bar.symbol: bar for bar in rows.itertuples()} for time, rows in bars.groupby("time")
    }


class Account:
    def __init__(self, rules, cash):
        self.rules, self.cash = rules, cash
        self.shares, self.orders, self.latest, self.quoted, self.fills = {}, {}, {}, {}, 0
        self.most_exposure = math.inf

    def value(self, name):
        return self.shares[name] * self.latest[name].close

    def equity(self):
        return self.cash + sum(map(self.value, self.shares))

    def free_cash(self):
        return self.cash + sum(self.value(k) for k in self.shares if self.rules.of(k, "margined"))

    def payment(self, bar, shares, quote, equity):
        """Impact goes by the symbol's latest close, and the equity there."""
        name, rules = bar.symbol, self.rules
        spread = rules.of(name, "spread") if math.isnan(bar.spread) else bar.spread
        size = abs(shares) * self.latest[name].close / equity
        price = quote * (1 + math.copysign(spread / 2 + rules.impact * size, shares))
        fee = rules.of(name, "fee") + (rules.of(name, "sell_fee") if shares < 0 else 0)
        return shares * price + abs(shares) * price * fee

    def fill(self, bar, shares, quote, equity):
        self.cash -= self.payment(bar, shares, quote, equity)
        self.shares[bar.symbol] = self.shares.get(bar.symbol, 0) + shares
        self.fills += 1

    def fillable(self, bar, quote):
        """Of the symbol's order."""
        order = self.orders.get(bar.symbol, 0)
        against = np.sign(order) * (quote / bar.close_before - 1)
        is_flat = bar.high == bar.low
        if against >= 0.95 * self.rules.price_limit or (
            is_flat and bar.had_range and against >= 0.04
        ):
            return 0
        if bar.volume == 0 and is_flat and bar.had_volume:
            return 0
        room = self.rules.max_participation * bar.volume / bar.adjustment
        return order if self.rules.capital is None else np.clip(order, -room, room)

    def share_with_room(self, plans, equity):
        """Of the fills that raise exposure: what keeps it within the most, after their costs."""
        prices = {name: bar.close for name, bar in self.latest.items()}
        prices.update({bar.symbol: quote for bar, quote, _, _ in plans})
        held = dict(self.shares)
        money = self.cash + sum(n * prices[name] for name, n in held.items())
        raised = 0
        for bar, quote, lowering, raising in plans:
            if shares := lowering + raising:
                cost = (self.payment(bar, shares, quote, equity) - shares * quote) / abs(shares)
                held[bar.symbol] = held.get(bar.symbol, 0) + lowering
                money -= cost * abs(lowering)
                raised += (quote + self.most_exposure * cost) * abs(raising)
        room = self.most_exposure * money - sum(abs(n) * prices[name] for name, n in held.items())
        return 1 if room >= raised else room / raised if room > 1e-9 * equity else 0

    def trade(self, bars, start, end):
        """Through these bars, from one time to the next."""
        rules, equity, held, cash = self.rules, self.equity(), dict(self.shares), self.free_cash()
        plans = []
        for bar in bars:
            if last := self.latest.get(bar.symbol):
                at = last if rules.fill == "deciding-close" else bar
                quote = at.open if rules.fill == "open" else at.close
                shares = self.fillable(at, quote)
                lowering = np.clip(shares, *sorted([0, -held.get(bar.symbol, 0)]))
                plans.append((at, quote, lowering, shares - lowering))
        share = self.share_with_room(plans, equity) if self.most_exposure < math.inf else 1
        for at, quote, lowering, raising in plans:
            shares = self.fillable(at, quote) if share == 1 else lowering + share * raising
            if shares:
                self.fill(at, shares, quote, equity)
                self.orders[at.symbol] -= shares
        carry = sum(self.carry(bar, held.get(bar.symbol, 0)) for bar in bars)
        later = rules.after_fills(end - start) / (end - start) if end > start else 0
        margin = rules.margin_rate * ((end - start) / YEAR)
        for balance, part in ((cash, 1 - later), (self.free_cash(), later)):
            self.cash += part * (balance * rules.interest(start, end) + min(balance, 0) * margin)
        self.cash -= carry

    def carry(self, bar, before):
        """Takes in a symbol's bar, and returns its borrowing and funding."""
        name, rules, paid = bar.symbol, self.rules, 0
        after = rules.after_fills(bar.elapsed)
        borrowing = 0 if rules.of(name, "margined") else rules.of(name, "borrow_rate")
        for held, time in ((before, bar.elapsed - after), (self.shares.get(name, 0), after)):
            if held:
                rate = bar.funding - (borrowing if held < 0 else 0)
                paid += held * bar.close * rate * (time / YEAR)
        self.quoted[name] = self.latest.get(name) if rules.fill == "deciding-close" else bar
        self.latest[name] = bar
        return paid

    def close(self, name, equity, loss=0):
        self.orders.pop(name, None)
        if held := self.shares.get(name, 0):
            bar = self.latest[name]
            self.fill(self.quoted[name], -held, bar.close * (1 - loss if held > 0 else 1), equity)

    def rebalance(self, weights, now):
        """`now` are the bars of the symbols that can be ordered."""
        equity, scale = self.equity(), {}
        self.most_exposure = sum(map(abs, weights.values())) + 0.05
        for side in (1, -1):
            own = {name: side * weight for name, weight in weights.items() if side * weight > 0}
            room = sum(own.values())
            for name in {*self.shares, *self.orders} - set(now):
                held, order = self.shares.get(name, 0), self.orders.get(name, 0)
                kept = held + order if held * order >= 0 else held
                room -= max(side * kept, 0) * self.latest[name].close / equity
            wanted = sum(weight for name, weight in own.items() if name in now)
            scale[side] = np.clip(room / wanted, 0, 1) if wanted else 0
        for name, bar in now.items():
            weight = weights.get(name, 0)
            target = weight * scale[1 if weight > 0 else -1] * equity / bar.close
            gap = target - self.shares.get(name, 0)
            self.orders[name] = gap if abs(gap) >= self.rules.min_trade * abs(target) else 0


def share_out(places, room, merit):
    """Gives the places to the symbols of most merit, each up to its room. Ties share."""
    room = room.where(room > 1e-9, 0)
    tied = room.groupby(merit).sum().sort_index(ascending=False)
    share = ((places - tied.cumsum() + tied) / tied).clip(0, 1).fillna(0).round(11)
    return room * merit.map(share.where(share.isin([0, 1]), (places - tied.cumsum() + tied) / tied))


def choose(rules, signals, held):
    """Each symbol's part of a place, by side."""
    sides = [1, -1] if rules.portfolio == "long-short" else [1]
    count = int(rules.top if rules.top >= 1 else round(rules.top * len(signals), 9))
    count = min(max(count, 1), len(signals) // len(sides))
    suits = {
        1: 0 * signals + 1,
        -1: 0 * signals + [rules.of(k, "shortable") for k in signals.index],
    }
    places = dict.fromkeys(sides, 0 * signals)
    for side in sides if rules.max_replace is not None else ():
        is_held = [side * held.get(name, 0) > 0 for name in signals.index]
        kept = share_out(count, suits[side] * is_held, side * signals)
        outside = kept - share_out(count, suits[side], side * signals)
        places[side] = kept - share_out(rules.max_replace, outside, -side * signals)
    for side in sides:
        free = suits[side] * (1 - sum(places.values()))
        places[side] = places[side] + share_out(count - places[side].sum(), free, side * signals)
    return places


def divide(rules, places, merit, now):
    """Each symbol's share of one side."""
    parts = 0 * places + 1
    if rules.weighting == "rank":
        tied = places.groupby(merit).sum()
        parts = merit.map(tied.cumsum() - (tied - 1) / 2)
    if rules.weighting == "inverse-volatility":
        parts[:] = [1 / (now[name].volatility or np.nan) for name in places.index]
        known = places[parts.notna()]
        parts = parts.fillna((parts * known).sum() / known.sum() if known.sum() else 1)
    return (places * parts / (places * parts).sum()).fillna(0)


def target_weights(rules, now, held):
    """None where there is no order."""
    signals = {name: bar.signal for name, bar in now.items() if bar.eligible}
    signals = pd.Series(signals, dtype=float).dropna()
    if rules.portfolio == "weights":
        weights = {k: w for k, w in signals.items() if w > 0 or rules.of(k, "shortable")}
    else:
        if rules.groups:
            groups = [rules.groups.get(name, "") for name in signals.index]
            signals -= signals.groupby(groups).transform("mean")
        if len(signals) > 1 and signals.nunique() == 1:
            return None
        sides = choose(rules, signals, held)
        weights = sum(s * divide(rules, own, s * signals, now) for s, own in sides.items())
        weights = weights[weights.abs() > 1e-13] * rules.leverage / len(sides)
    return {k: np.clip(w, -rules.max_weight, rules.max_weight) for k, w in weights.items()}


def equal_weights(_, now, __):
    eligible = [name for name, bar in now.items() if bar.eligible]
    return {name: 1 / len(eligible) for name in eligible}


def times_with_signals(days):
    return [
        time for time, now in days.items() if any(bar.signal == bar.signal for bar in now.values())
    ]


def one_account(bars, rules, holds=False):
    """Its equity over its start at each time after the first signal's, and its number of fills.

    With `holds`, it is the comparison: equal weights, rebalanced each month.
    """
    days = bars_by_time(bars)
    times = pd.Series(times_with_signals(days))
    days = {time: now for time, now in days.items() if time >= times[0]}
    if holds:
        rules, times = replace(rules, rebalance="month", min_trade=0), pd.Series(list(days))
    if isinstance(rules.rebalance, int):
        due = set(times[:: rules.rebalance])
    else:
        due = set(times.groupby(times.dt.to_period(rules.rebalance[0].upper())).first())
    start, end, curve = rules.capital or 1e6, max(days), {}
    account = Account(rules, start)
    for time, now in days.items():
        before = account.equity()
        account.trade(now.values(), max(curve, default=time), time)
        going_on = {name: bar for name, bar in now.items() if not bar.is_last}
        for name in set(now) - set(going_on) if time < end else list(account.shares):
            account.close(name, before, rules.delisting_loss if time < end else 0)
        curve[time] = account.equity()
        decide = equal_weights if holds else target_weights
        if time in due and (weights := decide(rules, now, account.shares)) is not None:
            account.rebalance(weights, going_on)
    return pd.Series(curve)[1:] / start, account.fills


def separate_account(own, rules, cash, times, holds):
    """One symbol's equity at these times. With `holds`, it buys and holds."""
    account, target, curve = Account(rules, cash), None, {times[0]: cash}
    bars, name = {bar.time: bar for bar in own}, own[0].symbol
    for time in sorted({*times, *bars}):
        bar = bars.get(time)
        if not bar and own[0].time < time < own[-1].time:
            continue
        account.trade([bar] if bar else [], max(curve), time)
        if bar is own[-1]:
            account.close(name, account.equity(), rules.delisting_loss if time < times[-1] else 0)
        curve[time] = equity = account.equity()
        if not bar:
            continue
        held = account.shares.get(name, 0)
        if not account.orders.get(name):
            target = None
        signal = (np.nan if held else 1) if holds else bar.signal
        if not math.isnan(signal):
            target = signal if rules.of(name, "shortable") else max(signal, 0)
        if not bar.eligible:
            target = 0
        gap = 0 if target is None else target * equity / bar.close - held
        is_small = abs(gap) * bar.close < rules.min_trade * equity and not holds
        account.orders[name] = 0 if is_small and bar.eligible else gap
    return pd.Series(curve), account.fills


def separate_accounts(bars, rules, holds=False):
    """As `one_account`, for the sum of them."""
    days, symbols = bars_by_time(bars), {}
    first, start = times_with_signals(days)[0], rules.capital or 1e6
    times = [time for time in days if time >= first]
    for time in times:
        for name, bar in days[time].items():
            symbols.setdefault(name, []).append(bar)
    traded = [own for own in symbols.values() if any(bar.eligible for bar in own[:-1])]
    results = [separate_account(own, rules, start / len(traded), times, holds) for own in traded]
    curves = pd.concat([curve for curve, _ in results], axis=1, sort=True).ffill()
    return curves.sum(axis=1)[1:] / start, sum(fills for _, fills in results)
