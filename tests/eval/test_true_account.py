"""Markets on which an account could report what no broker would have allowed."""

import numpy as np
import pandas as pd
import pytest
from panels import FREE, flatten, lagged, load, noise, panel, trade, train

rng = pytest.fixture(name="rng")(lambda: np.random.default_rng(1))


@pytest.mark.parametrize(("factor", "loss"), [(5, 0.4), (30, 1)])
def test_the_other_accounts_pay_for_a_short_position(lockstep, rng, factor, loss):
    gaps = np.zeros((40, 10))
    gaps[20, 0] = factor - 1
    load(lockstep, bars := panel(rng, 0 * gaps, gaps=gaps))
    summary = trade(lockstep, bars, np.where(bars["symbol"] == "S00", -1, 0), FREE)
    assert summary["test"]["total_return"] == pytest.approx(-loss)
    assert summary["by_symbol"][0]["test"]["total_return"] == pytest.approx(-1)


def limit_moves(rng):
    """Every sixth day a symbol moves by 10%, and is then locked for two bars. Returns the bars, and
    the sign of each such move."""
    returns, gaps, signs = noise(rng, 750, 20), rng.normal(0, 0.002, (750, 20)), np.zeros((750, 20))
    locked = np.zeros_like(signs, bool)
    for day in range(6, 744, 6):
        symbol, sign = rng.integers(20), rng.choice([-1, 1])
        signs[day : day + 3, symbol], locked[day + 1 : day + 3, symbol] = sign, True
    returns, gaps = np.where(signs != 0, 0.1 * signs, returns), np.where(signs != 0, 0, gaps)
    bars = panel(rng, returns, gaps=gaps).assign(lock=(locked * signs).ravel())
    flatten(bars, bars["lock"] != 0)
    return bars, signs


@pytest.mark.parametrize(("portfolio", "size"), [("separate", 1), ("weights", 0.2)])
def test_nothing_fills_against_a_locked_bar(lockstep, rng, portfolio, size):
    bars, signs = limit_moves(rng)
    load(lockstep, bars)
    summary = trade(lockstep, bars, size * signs, f"--portfolio {portfolio}")
    fills = lockstep.table("out/trades.csv").merge(bars, on=["time", "symbol"])
    assert len(fills) > 100 and (fills["value"] * fills["lock"] <= 0).all()
    assert not summary["verdict"]["skill"]
    trade(lockstep, bars, -size * signs, f"--portfolio {portfolio}")
    fills = lockstep.table("out/trades.csv").merge(bars, on=["time", "symbol"])
    assert (fills["value"] * fills["lock"] < 0).sum() > 100


def test_closes_that_pile_up_at_a_limit_show_no_skill(lockstep, rng):
    bars, signs = limit_moves(rng)
    load(lockstep, bars[["time", "symbol", "close"]], "")
    summary = trade(lockstep, bars, signs, "")
    assert summary["test"]["sharpe"] > 3 and not summary["verdict"]["skill"]
    assert summary["doubts"][0]["name"] == "price_limits"
    assert summary["doubts"][0]["figure"] == pytest.approx(0.1)
    limited = trade(lockstep, bars, signs, "--price-limit 0.1")
    assert "price_limits" not in limited["verdict"]["doubts"] and limited["test"]["sharpe"] < 1.2


@pytest.mark.parametrize(("flags", "day"), [("", 5), ("--price-limit 0.1", 6)])
def test_an_open_at_the_limit_fills_unless_the_limit_is_given(lockstep, rng, flags, day):
    gaps = np.zeros((10, 1))
    gaps[5] = 0.097
    load(lockstep, bars := panel(rng, 0 * gaps, gaps=gaps))
    trade(lockstep, bars, np.where(bars["day"] == 4, 1, np.nan), flags)
    assert lockstep.table("out/trades.csv")["time"][0] == bars["time"][day]


def test_a_row_that_cannot_be_bought_has_no_outcome(lockstep, rng):
    bars, _ = limit_moves(rng)
    load(lockstep, bars)
    train(lockstep, "--iterations 2")
    bars["next_lock"] = bars.groupby("symbol")["lock"].shift(-1)
    rows = lockstep.table("run/predictions.csv").merge(bars, on=["time", "symbol"])
    known = (
        rows[rows["day"] < 745].groupby("next_lock")["outcome"].agg(lambda own: own.notna().mean())
    )
    assert list(known) == [1, 1, 0]


@pytest.mark.parametrize("has_rows", [False, True])
def test_halted_holdings_count_within_the_exposure(lockstep, rng, has_rows):
    bars = panel(rng, noise(rng, 100, 30))
    number = bars["symbol"].str[1:].astype(int)
    start = 20 + 10 * (number // 4)
    is_halted = (number < 8) & (bars["day"] >= start) & (bars["day"] < start + 40)
    bars["signal"] = np.where((number < 8) & (bars["day"] >= start), -100, 0) - number
    bars["close"] = bars["close"].mask(is_halted).groupby(bars["symbol"]).ffill()
    flatten(bars, is_halted)
    bars.loc[is_halted, "volume"] = 0
    load(lockstep, bars := bars if has_rows else bars[~is_halted])
    trade(lockstep, bars, bars["signal"], "--portfolio top --top 4")
    assert lockstep.table("out/equity.csv")["gross_exposure"].between(0.97, 1.06).all()


@pytest.mark.parametrize("has_empty_bars", [False, True])
def test_an_order_waits_for_a_symbol_that_has_no_bar(lockstep, rng, has_empty_bars):
    """S00 is dropped on day 10 and S03 is wanted until day 20. Neither trades from day 11 to 24."""
    bars = panel(rng, noise(rng, 40, 10))
    bars["signal"] = -bars["symbol"].str[1:].astype(float)
    bars.loc[(bars["symbol"] == "S00") & (bars["day"] >= 10), "signal"] = -20
    bars.loc[(bars["symbol"] == "S03") & (bars["day"] >= 20), "signal"] = -20
    is_idle = bars["day"].between(11, 24) & bars["symbol"].isin(["S00", "S03"])
    bars["close"] = bars["close"].mask(is_idle).groupby(bars["symbol"]).ffill()
    flatten(bars, is_idle)
    bars.loc[is_idle, "volume"] = 0
    load(lockstep, bars := bars[~is_idle | ((bars["symbol"] == "S03") & has_empty_bars)])
    trade(lockstep, bars, bars["signal"], "--portfolio top --top 3 --rebalance 10")
    fills = lockstep.table("out/trades.csv").merge(bars, on=["time", "symbol"])
    assert list(fills.query("symbol == 'S00'")["day"]) == [1, 25]
    assert list(fills.query("symbol == 'S03'")["day"][:1]) == ([] if has_empty_bars else [25])


@pytest.mark.parametrize(
    ("flags", "rate"),
    [("", -0.04), ("--cash-rate 3%", -0.1), ("--margined --cash-rate 0.03", 0.03)],
)
def test_borrowed_cash_is_paid_for(lockstep, rng, flags, rate):
    load(lockstep, bars := panel(rng, np.zeros((523, 3)), gaps=0))
    summary = trade(lockstep, bars, np.ones(len(bars)), f"--portfolio weights {FREE} {flags}")
    assert summary["test"]["log_return"] == pytest.approx(2 * rate, rel=0.02)


def test_one_book_runs_through_all_the_folds(lockstep, rng):
    news = rng.normal(size=(1000, 40))
    load(lockstep, panel(rng, noise(rng, 1000, 40) + 0.0025 * lagged(news), news))
    flags = "--portfolio top --top 40 --rebalance month --horizon 1 --folds 8 --iterations 20"
    summary = train(lockstep, flags, "walk-forward")
    rows = lockstep.table("run/equity.csv")
    assert 2.5 < rows["turnover"].sum() < 3.5
    assert lockstep.table("run/trades.csv").query("kind == 'close_out'")["time"].nunique() == 1
    slices = (1 + rows["return"]).groupby(rows["fold"]).prod() - 1
    assert [fold["test"]["total_return"] for fold in summary["by_fold"]] == pytest.approx(
        list(slices)
    )


@pytest.mark.parametrize("flags", ["long-short", "top", "top --max-replace 1 --weighting rank"])
def test_names_do_not_break_ties(lockstep, rng, flags):
    bars, signals = panel(rng, noise(rng, 200, 12)), rng.integers(0, 3, (200, 12))
    results = []
    for names in (bars["symbol"], bars["symbol"][::-1].to_numpy()):
        load(lockstep, named := bars.assign(symbol=names))
        results.append(trade(lockstep, named, signals, f"--top 3 --portfolio {flags}")["test"])
    assert results[0]["total_return"] == pytest.approx(results[1]["total_return"], abs=1e-12)


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        ("--top 2", [1 / 2, 1 / 6, 1 / 6, 1 / 6]),
        ("--top 40% --leverage 3", [3 / 2, 1 / 2, 1 / 2, 1 / 2]),
        ("--top 2 --weighting rank", [2 / 3, 1 / 9, 1 / 9, 1 / 9]),
        ("--top 100%", [0.2] * 5),
    ],
)
def test_symbols_that_tie_share_the_places_that_are_left(lockstep, rng, flags, weights):
    load(lockstep, bars := panel(rng, noise(rng, 2, 5)))
    trade(lockstep, bars, [9, 5, 5, 5, 1] * 2, f"--portfolio top {flags}")
    assert list(lockstep.table("out/weights.csv")["weight"]) == pytest.approx(weights)


@pytest.mark.parametrize("portfolio", ["separate", "weights"])
@pytest.mark.parametrize("zone", ["", "+11:00"])
def test_shares_are_not_sold_on_the_date_that_they_were_bought(lockstep, portfolio, zone):
    """In that zone, the day's bars lie on two dates of UTC."""
    times = [
        f"2021-01-0{day}T{hour:02}:00:00{zone}" for day in (4, 5, 6) for hour in (9, 10, 12, 13)
    ]
    bars = pd.DataFrame({"time": times, "symbol": "A", "open": 9, "high": 10, "low": 8, "close": 9})
    load(lockstep, bars, "")
    signals = pd.Series({0: 0.5, 4: 0.9, 5: 0}).reindex(bars.index)
    trade(lockstep, bars, signals, f"--portfolio {portfolio} --no-same-day-sale {FREE}")
    fills = lockstep.table("out/trades.csv")
    assert list(fills["value"]) == pytest.approx([0.5, 0.4, -0.5, -0.4])
    assert list(fills["time"]) == list(
        pd.to_datetime(times, utc=True).tz_localize(None)[[1, 5, 6, 8]]
    )
