"""One file of signals in qlib's simulator and in Lockstep's account, and why they differ.

It takes daily bars of the CSI 300 and its members, and needs `pip install pyqlib h5py`. The signals
are LightGBM's on qlib's task. Every row but the last is traded by qlib's own exchange and executor.
From row to row, one more rule of qlib's TopkDropoutStrategy gives way to Lockstep's.
"""

import argparse
import shlex
from enum import IntEnum
from pathlib import Path

import pandas as pd
from peers import rankers
from peers.qlib_store import open_store
from program import Lockstep, make_parser, opened, print_row, print_titles
from qlib.backtest import backtest
from qlib.backtest.decision import Order, TradeDecisionWO
from qlib.contrib.strategy import TopkDropoutStrategy

TOP, REPLACED, MONEY, END = 50, 5, 1e8, pd.Timestamp("2020-07-31")
EXCHANGE = {
    "limit_threshold": 0.095,
    "deal_price": "close",
    "open_cost": 0.0005,
    "close_cost": 0.0015,
    "min_cost": 5,
    "trade_unit": None,
}
FLAGS = (
    f"--portfolio top --top {TOP} --max-replace {REPLACED} --fill close --price-limit 0.1 "
    "--fee 0.0005 --sell-fee 0.001 --spread 0"
)


class Rule(IntEnum):
    RANKING = 0
    EQUAL_WEIGHTS = 1
    DECIDING_CLOSE = 2


class OwnRules(TopkDropoutStrategy):  # type: ignore[misc]
    """Lockstep's rules up to `rule`, as orders for qlib's exchange.

    That exchange lends nothing, so its account has MONEY more, which is not counted.
    """

    def __init__(self, rule: Rule, signals: pd.Series, closes: pd.DataFrame) -> None:
        super().__init__(topk=TOP, n_drop=REPLACED, signal=signals)
        self.rule, self.signals, self.closes, self.latest = rule, signals, closes, closes.ffill()
        self.orders = pd.Series(0.0, closes.columns)

    def choose(self, day: pd.Timestamp, held: pd.Series) -> pd.Index:
        """Of the symbols that have a signal. A halted one takes no place, and is not replaced."""
        ranked = self.signals[day].sort_values(ascending=False).index
        kept = ranked[held[ranked] > 0][:TOP]
        kept = kept[: len(kept) - min(REPLACED, (~kept.isin(ranked[:TOP])).sum())]
        return kept.append(ranked[~ranked.isin(kept)][: TOP - len(kept)])

    def fillable(self, shares: pd.Series, day: pd.Timestamp) -> pd.Series:
        can_fill = self.trade_exchange.is_stock_tradable
        wanted = shares[shares != 0]
        return wanted[[can_fill(name, day, day, int(n > 0)) for name, n in wanted.items()]]

    def generate_trade_decision(self, execute_result: object = None) -> TradeDecisionWO:
        day = self.trade_calendar.get_step_time()[0]
        before = self.closes.index[self.closes.index.get_loc(day) - 1]
        amounts = pd.Series(self.trade_position.get_stock_amount_dict(), dtype=float)
        held = amounts.reindex(self.closes.columns, fill_value=0)
        cash = self.trade_position.get_cash() - MONEY
        chosen, has_bar = self.choose(before, held), self.closes.loc[before].notna()
        is_chosen = pd.Series(held.index.isin(chosen), held.index)
        prices = self.latest.loc[before if self.rule == Rule.DECIDING_CLOSE else day].fillna(1)
        if self.rule == Rule.RANKING:
            sales = self.fillable(-held[has_bar & ~is_chosen], day)
            bought = chosen[held[chosen] == 0]
            each = max(cash - 0.998 * sales @ prices[sales.index], 0) / max(len(bought), 1)
            fills = pd.concat([sales, self.fillable(each / prices[bought], day)])
        else:
            halted = (held + self.orders.clip(lower=0))[~has_bar] @ prices[~has_bar]
            targets = is_chosen * (cash + held @ prices - halted) / TOP / prices
            gaps = (targets - held).where((targets - held).abs() >= 0.02 * targets, 0)
            self.orders = gaps.where(has_bar, self.orders)
            fills = self.within_room(self.fillable(self.orders, day), held, cash, day)
            self.orders = self.orders.sub(fills, fill_value=0)
        orders = [Order(name, abs(n), int(n > 0), day, day) for name, n in fills.items() if n]
        return TradeDecisionWO(orders, self)

    def within_room(
        self, fills: pd.Series, held: pd.Series, cash: float, day: pd.Timestamp
    ) -> pd.Series:
        """Cuts the purchases, so that the exposure stays under 1.05."""
        prices = self.latest.loc[day].fillna(0)
        values, invested = fills * prices[fills.index], held @ prices
        room = 1.05 * (cash + invested) - invested - values[values < 0].sum()
        share = min(max(room, 0) / max(values[values > 0].sum(), 1), 1)
        return fills.where(fills < 0, share * fills)


def show(name: str, equity: pd.Series, traded: float) -> None:
    """`equity` is over its start, and `traded` the sum of the values traded, each over equity."""
    years = (equity.index[-1] - equity.index[0]).days / 365.25
    print_row(name, f"{equity.iloc[-1] ** (1 / years) - 1:.2%}", f"{traded / years:.0f}")


def run_in_qlib(
    name: str, strategy: TopkDropoutStrategy, first: pd.Timestamp, spare: float = 0
) -> None:
    executor = {
        "class": "SimulatorExecutor",
        "module_path": "qlib.backtest.executor",
        "kwargs": {"time_per_step": "day", "generate_portfolio_metrics": True},
    }
    report = backtest(
        first, END, strategy, executor, "SH600000", MONEY + spare, exchange_kwargs=EXCHANGE
    )[0]["1day"][0]
    equity = report["account"] - spare
    traded = report["total_turnover"].diff().fillna(report["total_turnover"])
    show(name, equity / MONEY, (traded / equity.shift(fill_value=MONEY)).sum())


def compare(lockstep: Lockstep, args: argparse.Namespace) -> None:
    paths = [shlex.quote(str(path.resolve())) for path in (args.bars, args.members)]
    lockstep.run(f"import {paths[0]} --universe {paths[1]} --features alpha158 -o d.h5", quiet=True)
    rows = rankers.lightgbm(rankers.Task.read(lockstep.folder / "d.h5"))
    rows = rows[rows["time"] <= END]
    # The two break ties differently, so there are none.
    rows = rows.assign(signal=rows.groupby("time")["signal"].rank(method="first"))
    rows.to_csv(lockstep.folder / "signals.csv", index=False)
    signals = rows.set_index(["time", "symbol"])["signal"].rename_axis(["datetime", "instrument"])
    signals = signals.sort_index()
    bars = pd.read_csv(args.bars, parse_dates=["date"])
    bars["change"] = bars.groupby("symbol")["close"].pct_change()
    bars = bars[bars["date"].between("2016-12-01", "2020-12-31")]
    bars = bars[bars["symbol"].isin(rows["symbol"])]
    open_store(bars, ["close", "volume", "change"], lockstep.folder / "qlib", 1)
    closes = bars.pivot(index="date", columns="symbol", values="close")
    first = closes.index[closes.index.get_loc(rows["time"].min()) + 1]
    print_titles("rules", "return a year", "turnover a year")
    for name, options in (
        ("qlib's", {}),
        ("a limit stops only the side that it is against", {"forbid_all_trade_at_limit": False}),
        ("all cash is invested, not 95%", {"forbid_all_trade_at_limit": False, "risk_degree": 1}),
    ):
        run_in_qlib(
            name, TopkDropoutStrategy(topk=TOP, n_drop=REPLACED, signal=signals, **options), first
        )
    for name, rule in (
        ("halted holdings take no place, and those that leave the index are sold", Rule.RANKING),
        ("equal weights each day, and orders that wait", Rule.EQUAL_WEIGHTS),
        ("orders are sized at the deciding close", Rule.DECIDING_CLOSE),
    ):
        run_in_qlib(name, OwnRules(rule, signals, closes), first, MONEY)
    lockstep.run(f"backtest --signals signals.csv --data d.h5 {FLAGS} --to 2020-08-01 -o out")
    ours = pd.read_csv(lockstep.folder / "out/equity.csv", index_col="time", parse_dates=True)
    show("Lockstep's account", ours["equity"], ours["turnover"].sum())


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("bars", type=Path)
    parser.add_argument("members", type=Path)
    args = parser.parse_args()
    with opened(args) as lockstep:
        compare(lockstep, args)
