"""Live orders never lever an account by surprise, and come only of data like the run's."""

import io

import numpy as np
import pandas as pd
import pytest
from markets import roughened, stocks
from panels import NEWS, flatten, lagged, load, noise, panel, trade, train
from plain_accounts import Account, Rules, bars_by_time


@pytest.fixture
def bars(lockstep):
    rng = np.random.default_rng(1)
    news = rng.normal(size=(200, 40))
    load(lockstep, bars := panel(rng, noise(rng, 200, 40) + 0.005 * lagged(news), news))
    return bars


def hold(lockstep, shares, title="shares"):
    pd.Series(shares, dtype=float).to_csv(
        lockstep.folder / "held.csv", index_label="symbol", header=[title]
    )


def orders_of(lockstep, words):
    """Shares by symbol, which are negative for a sale."""
    text = lockstep.must(f"predict {words} --last")
    rows = pd.read_csv(io.StringIO(text), index_col="symbol", float_precision="round_trip")
    return rows["shares"] * np.where(rows["side"] == "buy", 1, -1)


@pytest.mark.parametrize("flags", ["--portfolio top", "--threshold 0", "--threshold 50"])
def test_an_incomplete_newest_date_does_not_lever_the_account(lockstep, bars, flags):
    train(lockstep, flags)
    number = bars["symbol"].str[1:].astype(int)
    words = "run --bars bars.csv --holdings held.csv --cash 0"
    for has_newest, more in ((number >= 34, "--allow-missing-bars"), (number >= 4, "")):
        load(lockstep, live := bars[(bars["day"] < 199) | has_newest], name="live.h5")
        prices = live.groupby("symbol")["close"].last()
        hold(lockstep, held := 2e4 / prices[:5])
        if more:
            refusal = lockstep.refusal(f"predict {words} --last")
            assert "only 6 of the 40" in refusal and more in refusal
        after = held.add(orders_of(lockstep, f"{words} {more}"), fill_value=0)
        assert (after * prices).abs().sum() <= 1e5 * (1 + 1e-9)


@pytest.mark.parametrize(
    "way",
    [
        "--portfolio top --top 4 --max-replace 1",
        "--portfolio long-short --top 45% --leverage 2 --weighting rank",
    ],
)
def test_orders_of_signals_fed_back_day_by_day_repeat_the_backtest(lockstep, way):
    """A plain account fills them, through halts, ties and locked bars. An order that waits for a
    halted symbol is among the holdings, as if it had filled."""
    bars = roughened(stocks(12, 36, 5), 5)
    bars = bars[bars.groupby("symbol")["time"].transform("max") == bars["time"].max()]
    load(lockstep, bars := bars.assign(signal=bars["signal"].round(1)))
    trade(lockstep, bars, bars["signal"], way)
    asked = (
        lockstep.table("out/weights.csv").set_index("time")["weight"].abs().groupby("time").sum()
    )
    account, curve, halts = Account(Rules(), 1), {}, 0
    for today, now in list(bars_by_time(bars).items())[:-1]:
        account.trade(now.values(), max(curve, default=today), today)
        curve[today] = account.equity()
        shares, cash = {name: n for name, n in account.shares.items() if n}, account.cash
        halts += len(set(shares) - set(now))
        account.orders = {name: n for name, n in account.orders.items() if name not in now}
        for name, order in account.orders.items():
            if order * shares.get(name, 0) >= 0:
                shares[name] = shares.get(name, 0) + order
                cash -= order * account.latest[name].close
        hold(lockstep, shares)
        load(lockstep, known := bars[bars["time"] <= today], name="live.h5")
        known[["time", "symbol", "signal"]].to_csv(lockstep.folder / "live.csv", index=False)
        words = f"--signals live.csv --data live.h5 {way} --holdings held.csv --allow-missing-bars"
        account.orders.update(orders_of(lockstep, f"{words} --cash={cash}"))
        account.most_exposure = asked[today] + 0.05
    assert halts > 5
    ours = lockstep.table("out/equity.csv")["equity"][:-1]
    np.testing.assert_allclose(ours, list(curve.values())[1:], rtol=1e-10)


def test_an_expression_gives_orders_and_a_dropped_position_is_sold_whole(lockstep, bars):
    last = bars[bars["day"] == 199].set_index("symbol")
    best, worst = last["volume"].idxmax(), last["volume"].idxmin()
    hold(lockstep, {worst: 250, best: -37.5})
    words = "--signal $news --data data.h5 --holdings held.csv --cash 50000 --lot 100"
    equity = 50000 + 250 * last["close"][worst] - 37.5 * last["close"][best]
    bought = 37.5 + equity / last["close"][best] // 100 * 100
    assert dict(orders_of(lockstep, f"{words} --portfolio top --top 1")) == {
        best: bought,
        worst: -250,
    }
    separate = orders_of(lockstep, "--signal Sign($news) --data data.h5 --cash 4000")
    np.testing.assert_allclose(separate * last["close"], 100 * np.sign(last["volume"] - 1e6))
    assert "--cash" in lockstep.refusal("predict --signal $news --data data.h5")
    trade(lockstep, bars[bars["day"] < 199], np.zeros(199 * 40), "")
    stale = "predict --signals signals.csv --data data.h5 --cash 1"
    assert "no signal for the newest bars" in lockstep.refusal(stale)


@pytest.mark.parametrize(
    "text",
    [
        "symbol,market_value\nS01,12500",
        "symbol,weight\nS01,0.25",
        "Ticker;Position ($)\nS01;12500",
        "symbol,shares\nS01,$12500",
        "symbol,position\nS01,25%",
        "S01,12500 USD",
    ],
)
def test_values_and_weights_are_not_taken_for_shares(lockstep, bars, text):
    (lockstep.folder / "held.csv").write_text(text)
    words = "predict --signal $news --portfolio top --data data.h5 --holdings held.csv --cash 1"
    assert "of shares" in lockstep.refusal(words)


def test_data_without_a_universe_gets_the_runs(lockstep, bars):
    for name, symbols in (("first.csv", bars["symbol"][:10]), ("last.csv", bars["symbol"][30:40])):
        symbols.to_frame().assign(start="2010-01-01").to_csv(lockstep.folder / name, index=False)
    ranks = "--features 'rank = CSRank($volume)'"
    load(lockstep, bars, ranks, "plain.h5")
    load(lockstep, bars, f"{ranks} --universe last.csv", "own.h5")
    load(lockstep, bars, f"{ranks} --universe first.csv")
    train(lockstep, "--portfolio top --top 3")
    first, last = (
        orders_of(lockstep, f"run --cash 100 --data {name}.h5") for name in ("data", "own")
    )
    assert first.index.max() < "S10" and last.index.min() >= "S30"
    assert orders_of(lockstep, "run --cash 100 --data plain.h5").equals(first)
    assert orders_of(lockstep, "run --cash 100 --data data.h5 --universe last.csv").equals(last)


def test_data_that_was_made_otherwise_is_refused(lockstep, bars):
    bars[["time", "close"]][::40].to_csv(lockstep.folder / "index.csv", index=False)
    recipe = f"{NEWS} --join index.csv --features 'index = $index_close'"
    load(lockstep, bars, recipe)
    train(lockstep, "--portfolio top --iterations 2")
    minutes = bars.assign(time=bars["time"].max() + pd.to_timedelta(bars["day"], "min"))
    for live, flags, cause in (
        (bars, "--join-lag 0", "--join-lag"),
        (bars, "--closes-only", "closes alone"),
        (minutes, "", "bars of 1 minute"),
    ):
        load(lockstep, live, f"{recipe} {flags}", "live.h5")
        for source in ("--data live.h5", f"--bars bars.csv --join index.csv {flags}"):
            assert cause in lockstep.refusal(f"predict run {source} --last --cash 100")


@pytest.mark.parametrize("columns", [["close"], ["open", "high", "low", "close"]])
def test_a_last_line_that_is_cut_in_its_price_is_refused(lockstep, bars, columns):
    text = bars[["time", "symbol", *columns]].to_csv(index=False, float_format="%.2f").rstrip()
    for lost, is_refused in ((0, False), (1, False), (3, True), (4, True)):
        (lockstep.folder / "cut.csv").write_text(text[: len(text) - lost])
        result = lockstep.run("import cut.csv -o cut.h5")
        assert (result.returncode == 2 and "line 8001" in result.stderr) == is_refused, (
            result.stderr
        )


def test_python_gives_orders_of_signals_and_refuses_a_top_that_could_be_two_things(
    lockstep, bars, monkeypatch
):
    import lockstep as package

    monkeypatch.chdir(lockstep.folder)
    signals = bars[["time", "symbol"]].assign(signal=bars["volume"])
    given = {"signals": signals, "portfolio": "top", "cash": 100, "holdings": {"S01": 2}}
    assert len(package.predict(data="data.h5", top="100%", **given)) == 40
    with pytest.raises(package.InputError, match="one symbol or all"):
        package.predict("data.h5", top=1.0, **given)
    rates = pd.Series([0.03], pd.to_datetime(["2014-01-01"]))
    tests = [
        package.backtest("data.h5", signal="Sign($news)", cash_rate=rate).summary["test"]
        for rate in (0.03, "3%", rates)
    ]
    assert tests[0] == tests[1] == tests[2]


@pytest.mark.parametrize("portfolio", ["separate", "top", "long-short", "weights"])
def test_orders_leave_room_for_halted_holdings_on_either_side(lockstep, bars, portfolio):
    is_halted = (bars["day"] == 199) & (bars["symbol"] < "S04")
    load(lockstep, live := bars[~is_halted])
    prices = live.groupby("symbol")["close"].last()
    hold(lockstep, held := 2e4 / prices[:5])
    signal = "'Sign($close - $open) / 40'" if portfolio == "weights" else "'Sign($close - $open)'"
    words = f"--signal {signal} --data data.h5 --holdings held.csv --cash 0 --min-trade 0"
    orders = orders_of(lockstep, f"{words} --portfolio {portfolio}")
    assert 8.9e4 < (held.add(orders, fill_value=0) * prices).abs().sum() <= 1e5 * (1 + 1e-9)


def test_a_holding_whose_newest_bar_is_empty_is_named(lockstep, bars):
    flatten(bars, is_halted := (bars["day"] == 199) & (bars["symbol"] == "S01"))
    load(lockstep, bars.assign(volume=bars["volume"].mask(is_halted, 0)))
    hold(lockstep, {"S00": 10, "S01": 10})
    warned = lockstep.run("predict --signal 0 --data data.h5 --holdings held.csv --cash 0").stderr
    assert "may still be halted" in warned and '"S01"' in warned and '"S00"' not in warned
