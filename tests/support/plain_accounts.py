"""Accounts in shares and cash, as docs/trading.md and docs/portfolios.md describe them.

`bars` is a table of symbol, time, open, high, low, close and volume. It may also have signal,
eligible, spread, funding and adjustment.
"""

import math
from dataclasses import dataclass, field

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
    max_weight: float = math.inf
    fill: str = "open"
    min_trade: float = 0.02
    fee: float = 2e-4
    spread: float = 2e-4
    impact: float = 0
    borrow_rate: float = 0.02
    delisting_loss: float = 0
    capital: float | None = None
    max_participation: float = 0.1
    costs: dict = field(default_factory=dict)
    groups: dict = field(default_factory=dict)

    def of(self, symbol, name):
        return self.costs.get(symbol, {}).get(name, getattr(self, name, True))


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

    def equity(self):
        return self.cash + sum(n * self.latest[name].close for name, n in self.shares.items())

    def fill(self, bar, shares, quote, equity):
        """Impact goes by the symbol's latest close, and the equity there."""
        name, rules = bar.symbol, self.rules
        spread = rules.of(name, "spread") if math.isnan(bar.spread) else bar.spread
        size = abs(shares) * self.latest[name].close / equity
        price = quote * (1 + math.copysign(spread / 2 + rules.impact * size, shares))
        self.cash -= shares * price + abs(shares) * price * rules.of(name, "fee")
        self.shares[name] = self.shares.get(name, 0) + shares
        self.fills += 1

    def room(self, bar):
        if bar.volume == 0 and bar.high == bar.low and bar.had_volume:
            return 0
        if self.rules.capital is None:
            return math.inf
        return self.rules.max_participation * bar.volume / bar.adjustment

    def trade(self, bar, equity):
        name = bar.symbol
        before = self.shares.get(name, 0)
        if (last := self.latest.get(name)) and self.orders.get(name):
            at = last if self.rules.fill == "deciding-close" else bar
            if shares := np.clip(self.orders[name], -self.room(at), self.room(at)):
                self.fill(at, shares, at.open if self.rules.fill == "open" else at.close, equity)
                self.orders[name] -= shares
        after = {"open": DAY, "close": 0 * DAY, "deciding-close": bar.elapsed}[self.rules.fill]
        for held, time in ((before, bar.elapsed - after), (self.shares.get(name, 0), after)):
            if held:
                rate = bar.funding - (self.rules.of(name, "borrow_rate") if held < 0 else 0)
                self.cash -= held * bar.close * rate * (time / YEAR)
        self.quoted[name] = last if self.rules.fill == "deciding-close" else bar
        self.latest[name] = bar

    def close(self, name, equity, loss=0):
        self.orders.pop(name, None)
        if held := self.shares.get(name, 0):
            bar = self.latest[name]
            self.fill(self.quoted[name], -held, bar.close * (1 - loss if held > 0 else 1), equity)


def choose(rules, ranked, held):
    """Each side's symbols, the best first."""
    sides = {1: ranked}
    if rules.portfolio == "long-short":
        sides[-1] = [name for name in ranked[::-1] if rules.of(name, "shortable")]
    count = int(rules.top if rules.top >= 1 else round(rules.top * len(ranked), 9))
    count = min(max(count, 1), len(ranked) // len(sides))
    chosen = {side: [] for side in sides}
    for side, names in sides.items() if rules.max_replace is not None else ():
        kept = [name for name in names if side * held.get(name, 0) > 0][:count]
        dropped = [name for name in kept if name not in names[:count]][::-1][: rules.max_replace]
        chosen[side] = [name for name in kept if name not in dropped]
    for side, names in sides.items():
        free = [name for name in names if not any(name in some for some in chosen.values())]
        chosen[side] += free[: count - len(chosen[side])]
    return {side: [name for name in sides[side] if name in chosen[side]] for side in sides}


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
        weights = {}
        ranked = [name for _, name in sorted(zip(-signals, signals.index, strict=True))]
        for side, names in choose(rules, ranked, held).items():
            parts = np.ones(len(names))
            if rules.weighting == "rank":
                parts = np.arange(len(names), 0, -1)
            if rules.weighting == "inverse-volatility":
                parts = pd.Series([1 / (now[name].volatility or np.nan) for name in names])
                parts = parts.fillna(parts.mean()).fillna(1)
            whole = 1 if rules.portfolio == "top" else side / 2
            weights.update(zip(names, whole * parts / parts.sum(), strict=True))
    return {k: np.clip(w, -rules.max_weight, rules.max_weight) for k, w in weights.items()}


def times_with_signals(days):
    return [
        time for time, now in days.items() if any(bar.signal == bar.signal for bar in now.values())
    ]


def one_account(bars, rules):
    """Its equity over its start at each time after the first signal's, and its number of fills."""
    days = bars_by_time(bars)
    times = pd.Series(times_with_signals(days))
    if isinstance(rules.rebalance, int):
        due = set(times[:: rules.rebalance])
    else:
        due = set(times.groupby(times.dt.to_period(rules.rebalance[0].upper())).first())
    start, end, curve = rules.capital or 1e6, max(days), []
    account = Account(rules, start)
    for time, now in days.items():
        before = account.equity()
        for name, bar in now.items():
            account.trade(bar, before)
            if bar.is_last and time < end:
                account.close(name, before, rules.delisting_loss)
        for name in list(account.shares) if time == end else ():
            account.close(name, before)
        curve.append(equity := account.equity())
        weights = target_weights(rules, now, account.shares) if time in due else None
        if weights is None:
            continue
        account.orders = {}
        for name, bar in now.items():
            target = weights.get(name, 0) * equity / bar.close
            gap = target - account.shares.get(name, 0)
            if abs(gap) >= rules.min_trade * abs(target):
                account.orders[name] = gap
    curve = pd.Series(curve, list(days)) / start
    return curve[curve.index > times[0]], account.fills


def separate_account(own, rules, cash, is_delisted, holds):
    """One symbol's equity by time. With `holds`, it buys and holds."""
    account, target, curve = Account(rules, cash), None, {}
    for bar in own:
        name = bar.symbol
        account.trade(bar, account.equity())
        if bar is own[-1]:
            account.close(name, account.equity(), rules.delisting_loss if is_delisted else 0)
        curve[bar.time] = equity = account.equity()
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
    for time, now in days.items():
        for name, bar in now.items() if time >= first else ():
            symbols.setdefault(name, []).append(bar)
    traded = [own for own in symbols.values() if any(bar.eligible for bar in own[:-1])]
    cash = start / len(traded)
    results = [
        separate_account(own, rules, cash, own[-1].time < max(days), holds) for own in traded
    ]
    curves = pd.concat([curve for curve, _ in results], axis=1, sort=True).ffill().fillna(cash)
    return curves.sum(axis=1)[1:] / start, sum(fills for _, fills in results)
