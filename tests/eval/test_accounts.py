"""Signals traded by `backtest`, beside plain accounts and other programs."""

import json

import numpy as np
import pandas as pd
import pytest
from markets import import_bars, roughened, stocks
from plain_accounts import Rules, one_account, separate_accounts

WAYS = [
    {"portfolio": "separate", "impact": 0.001},
    {"portfolio": "separate", "capital": 2e6, "delisting_loss": 0.3, "min_trade": 0.25},
    {"portfolio": "top", "top": 0.3, "delisting_loss": 0.3},
    {"portfolio": "top", "top": 5, "rebalance": "week", "max_replace": 2, "weighting": "rank"},
    {"portfolio": "top", "top": 4, "rebalance": 7, "capital": 5e5, "max_participation": 0.02},
    {"portfolio": "long-short", "top": 4, "max_replace": 1, "impact": 0.01, "min_trade": 0.1},
    {"portfolio": "long-short", "top": 14, "rebalance": "month", "borrow_rate": 0.3},
    {"portfolio": "long-short", "top": 0.25, "weighting": "inverse-volatility", "max_weight": 0.12},
    {"portfolio": "weights", "rebalance": 3, "max_weight": 0.1, "delisting_loss": 0.5},
    {"portfolio": "separate", "fill": "close", "capital": 2e6, "delisting_loss": 0.3},
    {"portfolio": "separate", "fill": "deciding-close", "capital": 2e6},
    {"portfolio": "long-short", "top": 4, "fill": "close", "capital": 5e5, "delisting_loss": 0.3},
    {"portfolio": "long-short", "top": 4, "fill": "deciding-close", "rebalance": 3, "capital": 5e5},
    {"portfolio": "separate", "cash_rate": 0.05, "sell_fee": 0.001, "price_limit": 0.06},
    {"portfolio": "separate", "cash_rate": 0.05, "margined": True, "fill": "close"},
    {"portfolio": "top", "top": 6, "leverage": 2, "cash_rate": 0.04, "margin_rate": 0.1},
    {"portfolio": "top", "top": 5, "max_replace": 1, "fill": "close", "price_limit": 0.06},
    {"portfolio": "long-short", "top": 3, "leverage": 3, "weighting": "rank", "sell_fee": 0.002},
    {"portfolio": "weights", "max_weight": 0.2, "margined": True, "cash_rate": 0.03},
    {"portfolio": "top", "top": 3, "fill": "deciding-close", "price_limit": 0.06},
]


def flags_of(way):
    return " ".join(f"--{key.replace('_', '-')}={value}" for key, value in way.items())


def backtest(lockstep, bars, flags):
    """Its summary, and its equity.csv by time."""
    bars[["time", "symbol", "signal"]].to_csv(lockstep.folder / "signals.csv", index=False)
    summary = lockstep.must(f"backtest --signals signals.csv --data data.h5 -o out --json {flags}")
    return json.loads(summary), lockstep.table("out/equity.csv").set_index("time")


def assert_agrees(lockstep, bars, way, flags="", **tables):
    summary, ours = backtest(lockstep, bars, f"{flags_of(way)} {flags}")
    rules = Rules(**way, **tables)
    plain = separate_accounts if rules.portfolio == "separate" else one_account
    equity, fills = plain(bars, rules)
    np.testing.assert_array_equal(ours.index, equity.index)
    np.testing.assert_allclose(ours["equity"], equity, rtol=1e-10)
    assert summary["test"]["trades"] == fills > 10
    held, _ = plain(bars, rules, holds=True)
    np.testing.assert_allclose(ours["buy_and_hold"], held, rtol=1e-10)


def mark_eligible(bars, spans):
    pairs = bars.reset_index().merge(spans, on="symbol")
    inside = (pairs["time"] >= pairs["start"]) & ~(pairs["time"] >= pairs["end"])
    return bars.assign(eligible=bars.index.isin(pairs["index"][inside]))


@pytest.mark.parametrize("way", WAYS, ids=flags_of)
def test_every_rule_agrees_with_shares_and_cash(lockstep, way):
    rng = np.random.default_rng(seed := WAYS.index(way))
    bars = roughened(stocks(20, 100, seed), seed)
    names, count = sorted(set(bars["symbol"])), len(bars)
    bars = bars.assign(
        # Whole tenths make ties.
        signal=bars["signal"]
        .round(1)
        .mask((rng.random(count) < 0.1) | (bars["time"] < "2021-01-13")),
        spread=np.where(rng.random(count) < 0.5, rng.uniform(0, 0.004, count), np.nan),
        funding=rng.normal(0, 0.2, count),
        adjustment=np.where(bars["time"] < "2021-04-01", 0.5, 1),
    )
    bars.loc[(bars["time"] == "2021-03-01") & bars["signal"].notna(), "signal"] = 0.1
    prices = ["open", "high", "low", "close"]
    as_traded = bars.assign(adjclose=bars["close"], **bars[prices].div(bars["adjustment"], axis=0))
    as_traded.to_csv(lockstep.folder / "bars.csv", index=False)
    spans = pd.DataFrame({"symbol": [*names[1:], "S03"], "start": pd.Timestamp("2020-01-01")})
    spans.loc[spans.index % 4 == 2, "end"] = pd.Timestamp("2021-03-10")
    spans.loc[len(spans) - 1, "start"] = pd.Timestamp("2021-05-03")
    spans.to_csv(lockstep.folder / "spans.csv", index=False)
    lockstep.must(
        "import bars.csv -o data.h5 --universe spans.csv --columns spread=spread,funding=funding"
    )
    costs = {
        "S04": {"fee": 0.003, "borrow_rate": 0.5},
        "S05": {"spread": 0.01, "shortable": False},
        "S09": {"shortable": False, "sell_fee": 0.004},
        "S10": {"margined": True},
    }
    pd.DataFrame(costs).T.to_csv(lockstep.folder / "costs.csv", index_label="symbol")
    assert_agrees(lockstep, mark_eligible(bars, spans), way, "--costs costs.csv", costs=costs)


@pytest.mark.parametrize("way", [WAYS[0], WAYS[7]], ids=flags_of)
def test_a_file_of_cash_rates_agrees_with_shares_and_cash(lockstep, way):
    bars = roughened(stocks(12, 60, 8), 8)
    import_bars(lockstep, bars)
    days = pd.to_datetime(["2020-12-01", "2021-01-23", "2021-02-10", "2021-03-01"])
    rates = pd.Series([0.01, 0.2, -0.005, 0.07], days)
    (100 * rates).to_csv(lockstep.folder / "rates.csv", index_label="Date", header=["Rate (%)"])
    assert_agrees(lockstep, bars, way, "--cash-rate rates.csv", cash_rate=rates)
    rows = lockstep.table("out/equity.csv")
    summary = json.loads((lockstep.folder / "out/backtest.json").read_text())["test"]
    excess = rows["return"] - rows["cash_return"]
    sharpe = excess.mean() / excess.std() * summary["bars_per_year"] ** 0.5
    assert summary["sharpe"] == pytest.approx(sharpe)
    compared = json.loads(lockstep.must("compare out --json"))
    assert compared["runs"][0]["sharpe"] == pytest.approx(sharpe)
    (100 * rates).to_csv(lockstep.folder / "rates.csv", index_label="time", header=["rate"])
    command = "backtest --signals signals.csv --data data.h5 --cash-rate"
    assert "line 2: the cash rate is" in lockstep.refusal(f"{command} rates.csv")
    assert "percentage" in lockstep.refusal(f"{command} 4")


def test_groups_lose_their_means(lockstep):
    bars = roughened(stocks(20, 60, 2), 2)
    groups = {f"S{i:02}": "abc"[i % 3] for i in range(16)}
    bars["signal"] += bars["symbol"].map(groups).map({"a": 5, "b": -5}).fillna(0)
    import_bars(lockstep, bars)
    pd.Series(groups, name="group").to_csv(lockstep.folder / "groups.csv", index_label="symbol")
    way = {"portfolio": "long-short", "top": 3}
    assert_agrees(lockstep, bars, way, "--groups groups.csv", groups=groups)


@pytest.mark.parametrize("way", [WAYS[0], WAYS[3], WAYS[7]], ids=flags_of)
def test_real_stocks_agree_with_shares_and_cash(lockstep, real_bars, way):
    """Those that start late or end early, and some more. Gaps and delistings are added."""
    bars = pd.read_csv(real_bars / "series/sp500_1d.csv.gz", parse_dates=["date"])
    bars = bars.rename(columns={"date": "time"})
    lengths = bars.groupby("symbol")["time"].transform("size")
    bars = roughened(bars[(lengths < lengths.max()) | (bars["symbol"] < "AE")], 3)
    bars["signal"] = (-10 * bars.groupby("symbol")["close"].pct_change(5)).clip(-0.3, 0.3)
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    members = real_bars / "series/sp500_members.csv"
    lockstep.must("import", "bars.csv", "-o", "data.h5", "--universe", members)
    assert_agrees(lockstep, mark_eligible(bars, pd.read_csv(members, parse_dates=[1, 2])), way)


def wide(bars, column):
    return bars.pivot(index="time", columns="symbol", values=column)


def test_weights_agree_with_cvxportfolio(lockstep):
    """It trades at closes. Its cost is a share of the value at the close, as half our spread is."""
    import cvxportfolio as cvx

    bars = stocks(6, 80, 4)
    bars["signal"] /= 4
    import_bars(lockstep, bars[["symbol", "time", "close"]])
    flags = (
        "--portfolio weights --fee 0 --spread 0.002 --borrow-rate 0 --margin-rate 0 --min-trade 0"
    )
    _, ours = backtest(lockstep, bars, f"{flags} --fill deciding-close")
    returns = wide(bars, "close").pct_change().shift(-1).assign(cash=0.0)
    weights = wide(bars, "signal").assign(cash=lambda table: 1 - table.sum(axis=1))
    market = cvx.UserProvidedMarketData(
        returns=returns, cash_key="cash", min_history=pd.Timedelta(0), base_location=lockstep.folder
    )
    costs = [cvx.TransactionCost(a=0.001, b=None)]
    simulator = cvx.MarketSimulator(market_data=market, costs=costs, base_location=lockstep.folder)
    theirs = simulator.backtest(cvx.FixedWeights(weights)).v
    # Only ours pays to close at the end.
    np.testing.assert_allclose(ours["equity"][:-1], theirs[1:-1] / theirs.iloc[0], rtol=1e-12)


@pytest.mark.parametrize("horizon", [1, 5])
def test_ic_agrees_with_alphalens(lockstep, horizon):
    from alphalens import performance, utils

    bars = stocks(25, 90, 5)
    bars["signal"] = bars["signal"].round(2)
    import_bars(lockstep, bars)
    summary, _ = backtest(lockstep, bars, f"--portfolio top --horizon {horizon}")
    signals = bars.set_index(["time", "symbol"])["signal"].sort_index()
    pairs = utils.get_clean_factor_and_forward_returns(
        signals,
        wide(bars, "open").shift(-1)[:-1],
        periods=(horizon,),
        quantiles=2,
        filter_zscore=None,
    )
    ranked = performance.factor_information_coefficient(pairs).iloc[:, 0].dropna()
    plain = pairs.groupby("date").apply(lambda rows: rows["factor"].corr(rows.iloc[:, 0]))
    assert len(ranked) == 89 - horizon
    theirs = [ranked.mean(), ranked.mean() / ranked.std(), plain.mean(), plain.mean() / plain.std()]
    ours = [summary["test"][key] for key in ("rank_ic", "rank_icir", "ic", "icir")]
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    assert {"horizon": horizon, "rank_ic": ours[0]} in summary["ic_by_horizon"]


@pytest.mark.parametrize("seed", range(4))
def test_the_files_of_one_account_add_up(lockstep, seed):
    """Its fills alone, booked in shares and cash, give its equity, and end with no shares."""
    bars = roughened(stocks(15, 90, seed), seed)
    import_bars(lockstep, bars)
    way = WAYS[2 + 2 * seed] | {"borrow_rate": 0, "margin_rate": 0}
    summary, rows = backtest(lockstep, bars, flags_of(way))
    fills = lockstep.table("out/trades.csv")
    money = fills["time"].map(rows["equity"].shift(fill_value=1))
    fills["shares"] = fills["value"] * money / fills["price"]
    spent = ((fills["value"] + fills["fee"]) * money).groupby(fills["time"]).sum()
    cash = 1 - spent.reindex(rows.index, fill_value=0).cumsum()
    shares = (
        fills.pivot_table("shares", "time", "symbol", "sum").reindex(rows.index).fillna(0).cumsum()
    )
    values = (shares * wide(bars, "close").ffill().reindex_like(shares)).sum(axis=1)
    np.testing.assert_allclose(cash + values, rows["equity"], rtol=1e-11)
    np.testing.assert_allclose(shares.iloc[-1], 0, atol=1e-13)
    np.testing.assert_allclose(
        rows["long_return"] + rows["short_return"], rows["return"], atol=1e-14
    )
    assert sum(one["contribution"] for one in summary["contributions"]) == pytest.approx(
        rows["return"].sum()
    )
    signs = np.sign(shares.round(12))
    assert (
        summary["test"]["round_trips"]
        >= ((signs.shift() * signs <= 0) & (signs.shift().abs() > 0)).sum().sum()
        > 0
    )
    months = (1 + rows["return"]).groupby(rows.index.strftime("%Y-%m")).prod() - 1
    assert {one["month"]: one["return"] for one in summary["by_month"]} == pytest.approx(
        months.to_dict()
    )
    assert summary["by_year"][0]["return"] == pytest.approx(summary["test"]["total_return"])
    excess = rows["return"] - (
        0
        if 2 * rows["exposure"].mean() < rows["gross_exposure"].mean()
        else rows["buy_and_hold_return"]
    )
    ratio = excess.mean() / excess.std() * summary["test"]["bars_per_year"] ** 0.5
    assert summary["test"]["information_ratio"] == pytest.approx(ratio)


@pytest.mark.parametrize("way", WAYS, ids=flags_of)
def test_higher_costs_never_help(lockstep, way):
    bars = roughened(stocks(15, 60, seed := WAYS.index(way)), seed)
    import_bars(lockstep, bars)
    summary, rows = backtest(lockstep, bars, flags_of(way | {"min_trade": 0}))
    free, usual, double = (
        summary[key]["log_return"] for key in ("zero_costs", "test", "double_costs")
    )
    assert free > usual > double
    dearer, _ = backtest(lockstep, bars, flags_of(way | {"min_trade": 0, "fee": 0.002}))
    assert dearer["test"]["log_return"] < usual
    assert dearer["buy_and_hold"]["log_return"] < summary["buy_and_hold"]["log_return"]


@pytest.mark.parametrize("way", WAYS, ids=flags_of)
def test_later_prices_change_no_earlier_order_and_names_change_nothing(lockstep, way):
    def fills_of(bars):
        import_bars(lockstep, bars)
        backtest(lockstep, bars, flags_of(way))
        return lockstep.table("out/trades.csv").sort_values(["time", "kind", "price"])

    bars = roughened(stocks(15, 80, seed := 10 + WAYS.index(way)), seed)
    bars["signal"] = bars["signal"].round(1)
    fills, last = fills_of(bars), pd.Timestamp("2021-03-01")
    other = bars.copy()
    factors = np.random.default_rng(seed).lognormal(0, 0.02, len(bars))
    for column in ("open", "high", "low", "close", "volume"):
        other[column] *= np.where(bars["time"] > last, factors, 1)
    changed = fills_of(other)
    pd.testing.assert_frame_equal(
        changed[changed["time"] <= last], fills[fills["time"] <= last], check_exact=True
    )
    assert not changed.equals(fills)
    names = {f"S{i:02}": f"T{7 * i % 15:02}" for i in range(15)}
    renamed = fills_of(bars.replace({"symbol": names}).sort_values("symbol"))
    assert list(renamed["symbol"]) == list(fills["symbol"].map(names))
    np.testing.assert_allclose(renamed["value"], fills["value"], atol=1e-12)


@pytest.mark.parametrize(
    "way", [way for way in WAYS if way["portfolio"] != "separate"], ids=flags_of
)
def test_no_fill_takes_exposure_past_what_was_asked(lockstep, way):
    """Every open is its bar's close, so the exposure there is that after the fills."""
    bars = roughened(stocks(15, 80, seed := 40 + WAYS.index(way)), seed)
    import_bars(lockstep, bars.assign(open=bars["close"]))
    free = {"fill": "open", "borrow_rate": 0, "margin_rate": 0, "cash_rate": 0, "delisting_loss": 0}
    _, rows = backtest(lockstep, bars, flags_of(way | free))
    weights, fills = lockstep.table("out/weights.csv"), lockstep.table("out/trades.csv")
    asked = weights["weight"].abs().groupby(weights["time"]).sum()
    asked = asked.asof(rows.index - pd.Timedelta("1h")).set_axis(rows.index)
    fills["shares"] = fills["value"] * fills["time"].map(rows["equity"].shift(fill_value=1))
    fills["shares"] /= fills["price"]
    held = fills.groupby("symbol")["shares"].cumsum()
    raised = fills["time"][(held * fills["shares"] > 0) & (held.abs() > 1e-12)].unique()
    assert len(raised) > 2
    assert (rows["gross_exposure"] <= asked + 0.05 + 1e-4)[raised].all()


def test_symbols_that_swing_and_go_nowhere_earn_a_holder_nothing(lockstep):
    bars = stocks(2, 101, 0).assign(signal=1)
    bars["close"] = np.where(bars["symbol"] == "S00", 2.0, 0.5) ** (
        bars.groupby("symbol").cumcount() % 2
    )
    import_bars(lockstep, bars[["symbol", "time", "close"]])
    summary, _ = backtest(lockstep, bars, "--fee 0 --spread 0 --fill deciding-close")
    assert summary["buy_and_hold"]["total_return"] == pytest.approx(0, abs=1e-12)
    assert summary["test"]["total_return"] == pytest.approx(0, abs=1e-12)


def test_a_benchmark_is_held_and_not_traded(lockstep):
    bars = stocks(5, 40, 6)
    import_bars(lockstep, bars)
    summary, _ = backtest(
        lockstep, bars, "--portfolio top --top 4 --benchmark S02 --fee 0 --spread 0"
    )
    own = bars[bars["symbol"] == "S02"]
    gain = (own["close"].iloc[-1] - own["open"].iloc[1]) / own["close"].iloc[0]
    assert summary["buy_and_hold"]["total_return"] == pytest.approx(gain)
    assert set(lockstep.table("out/trades.csv")["symbol"]) == {"S00", "S01", "S03", "S04"}


@pytest.mark.parametrize("pauses", [True, False])
def test_an_earlier_market_is_never_filled_before_the_later_ones_close(lockstep, pauses):
    bars = stocks(2, 40, 7)
    is_early = bars["symbol"] == "S00"
    if not pauses:
        bars["open"] = bars.groupby("symbol")["close"].shift().fillna(bars["open"])
        bars = bars.assign(
            high=bars[["open", "high"]].max(axis=1), low=bars[["open", "low"]].min(axis=1)
        )
    import_bars(
        lockstep, bars.assign(time=bars["time"] + pd.to_timedelta(np.where(is_early, 6, 21), "h"))
    )
    bars["signal"] = np.where(bars["time"] == "2021-02-08", 0.5, np.nan)
    backtest(lockstep, bars, "--portfolio weights --spread 0")
    early, late = bars[bars["time"] == "2021-02-09"].itertuples()
    prices = lockstep.table("out/trades.csv")["price"][:2]
    np.testing.assert_allclose(prices, [early.open if pauses else early.close, late.open])
