"""Splits, dividends, rolls and delistings. Each file is made from true prices, which must come back."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import stocks

PRICES = ["open", "high", "low", "close"]
FREE = "--fee 0 --spread 0 --borrow-rate 0 --min-trade 0 --margin-rate 0"


@pytest.fixture
def bars():
    """Each open is the close before, so that a step shows exactly."""
    rows = stocks(3, 60, 5).drop(columns="signal")
    rows["open"] = rows.groupby("symbol")["close"].shift().fillna(rows["open"])
    return rows.assign(high=rows[PRICES].max(axis=1), low=rows[PRICES].min(axis=1))


def load(lockstep, rows, flags=""):
    rows.to_csv(lockstep.folder / "bars.csv", index=False)
    return lockstep.run(f"import bars.csv --features 'move = $close / $open' -o data.h5 {flags}")


def stored(lockstep, name="ohlcv"):
    with h5py.File(lockstep.folder / "data.h5") as file:
        return file[name][:]


def held_return(lockstep, weights, flags="--portfolio weights"):
    """Of buying at the second open, and holding."""
    lines = "".join(f"2021-01-04,{symbol},{weight}\n" for symbol, weight in weights.items())
    (lockstep.folder / "signals.csv").write_text(f"time,symbol,signal\n{lines}")
    words = f"backtest --data data.h5 --signals signals.csv {FREE} {flags} --json -o out"
    return json.loads(lockstep.must(words))["test"]["total_return"]


def as_traded(bars, steps):
    """`steps` are by row: what the earlier bars must be multiplied by to give the true ones."""
    after = pd.Series(steps).reindex(bars.index, fill_value=1.0).groupby(bars["symbol"]).shift(-1)
    scale = after.fillna(1)[::-1].groupby(bars["symbol"]).cumprod()
    return bars.assign(**{name: bars[name] / scale for name in PRICES}), scale.sort_index()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", ["adj_factor", "split", "both", "ratio"])
def test_prices_that_jump_where_a_column_says_are_refused_until_it_is_read(
    lockstep, bars, kind, order
):
    rows, scale = as_traded(bars, {20: 0.5, 100: 0.8} | ({40: 0.98} if kind == "both" else {}))
    if kind == "adj_factor":
        rows["Adj_Factor"] = scale
    else:
        rows["Stock Splits"] = pd.Series(
            {20: "2:1", 100: "5-for-4"} if kind == "ratio" else {20: 2, 100: 1.25, 7: 0, 8: 1}
        )
    if kind == "both":
        rows["DIVIDENDS"] = pd.Series({40: 0.02 * rows["close"][39]})
    refusal = load(lockstep, rows[::order])
    flag = re.search(r"--columns ('[^']*'|\S*)", refusal.stderr)[0]
    assert refusal.returncode == 2 and load(lockstep, rows[::order], flag).returncode == 0
    np.testing.assert_allclose(stored(lockstep), bars[[*PRICES, "volume"]], rtol=1e-12)
    np.testing.assert_allclose(stored(lockstep, "adjustment"), scale, rtol=1e-12)
    assert "--columns" not in load(lockstep, rows, "--no-adjust").stderr
    np.testing.assert_allclose(stored(lockstep)[:, :4], rows[PRICES], rtol=1e-12)


def test_adjusted_prices_get_a_hint_and_are_not_adjusted_twice(lockstep, bars):
    rows = bars.assign(Dividends=pd.Series({30: 0.4}), split=pd.Series({20: 2.0}), contract="same")
    said = load(lockstep, rows).stderr
    assert said.count("--columns") == 1 and "--columns dividend=Dividends\n" in said
    np.testing.assert_allclose(stored(lockstep)[:, :4], bars[PRICES], rtol=1e-12)
    assert "--columns" not in load(lockstep, rows.assign(adj_close=rows["close"])).stderr
    assert "adjusted already" in load(lockstep, rows, "--columns split=split").stderr


def test_a_column_that_runs_the_other_way_is_named(lockstep, bars):
    rows = as_traded(bars, {20: 0.25})[0].assign(split=pd.Series({20: 0.25}))
    for flags in ("", "--columns split=split"):
        refusal = load(lockstep, rows, flags)
        assert refusal.returncode == 2 and "the other way" in refusal.stderr


def test_a_file_without_the_column_has_no_splits(lockstep, bars):
    rows = as_traded(bars, {80: 0.25})[0].assign(split=pd.Series({80: 4}))
    for symbol, own in rows.groupby("symbol"):
        own.dropna(axis=1, how="all").to_csv(lockstep.folder / f"{symbol}.csv", index=False)
    flags = "--features 'move = $close / $open' --columns split=split -o data.h5"
    lockstep.must(f"import S00.csv S01.csv S02.csv {flags}")
    np.testing.assert_allclose(stored(lockstep)[:, :4], bars[PRICES], rtol=1e-12)
    assert "no column is titled" in lockstep.run(f"import S00.csv S02.csv {flags}").stderr


@pytest.mark.parametrize("rows_with_it", [[29], range(30)])
def test_a_delisting_return_counts_before_a_reused_ticker(lockstep, bars, rows_with_it):
    rows = bars.drop(range(30, 50)).assign(dlret=pd.Series(-0.4, rows_with_it))
    assert load(lockstep, rows).returncode == 2
    load(lockstep, rows, "--columns delisting_return=dlret")
    growth = bars["close"][29] * 0.6 / bars["open"][1]
    assert held_return(lockstep, {"S00": 0.5}) == pytest.approx(0.5 * (growth - 1))


def test_a_delisting_on_the_newest_bar_leaves_the_other_orders(lockstep, bars):
    load(lockstep, bars.assign(dlret=pd.Series({59: -0.4})), "--columns delisting_return=dlret")
    orders = lockstep.must(
        "predict --data data.h5 --signal $move --portfolio top --top 100% --cash 1e5"
    )
    assert "S00" not in orders and "S01,buy" in orders and "S02,buy" in orders


def test_new_bars_keep_the_runs_factor_under_other_titles(lockstep):
    rows = stocks(3, 300, 2).assign(factor=0.01)
    load(lockstep, rows, "--columns factor=factor")
    lockstep.must("train --algo ridge --data data.h5 --portfolio top --top 1 --out run")
    rows.rename(columns={"time": "Day"}).to_csv(lockstep.folder / "new.csv", index=False)
    words = "predict run --last --cash 1e5 --lot 1"
    assert lockstep.must(f"{words} --bars new.csv --columns time=Day") == lockstep.must(
        f"{words} --data data.h5"
    )


def test_the_steps_between_contracts_are_no_gains(lockstep, bars):
    rows = as_traded(bars, {20: 1.05, 45: 0.93})[0]
    rows["Contract"] = pd.Series({0: "H21", 20: "M21", 45: "U21"}).reindex(rows.index).ffill()
    assert "--columns contract=Contract" in load(lockstep, rows).stderr
    load(lockstep, rows, "--columns contract=Contract")
    np.testing.assert_allclose(stored(lockstep)[:, :4], bars[PRICES], rtol=1e-12)


def test_qlibs_factor_gives_real_shares_and_real_volume(lockstep, bars):
    factor = 1 / bars.groupby("symbol")["close"].transform("first")
    rows = bars.assign(
        **{name: bars[name] * factor for name in PRICES},
        volume=bars["volume"] / factor,
        factor=factor,
    )
    assert "--columns factor=factor" in load(lockstep, rows).stderr
    longer = stocks(2, 200, 1).assign(factor=0.01)
    assert load(lockstep, longer, "--columns factor=factor --features alpha158").returncode == 0
    results = []
    for own, flags in ((bars, ""), (rows, "--columns factor=factor")):
        assert load(lockstep, own, f"{flags} --features 'real = $close / $factor'").returncode == 0
        np.testing.assert_allclose(stored(lockstep), own[[*PRICES, "volume"]], rtol=1e-12)
        orders = lockstep.must(
            "predict --data data.h5 --signal $real --portfolio top --top 2 --cash 1e5 --lot 1"
        )
        results.append(
            (orders, held_return(lockstep, {"S00": 0.9}, "--portfolio weights --capital 3e6"))
        )
    assert results[0][0] == results[1][0] and results[0][1] == pytest.approx(
        results[1][1], rel=1e-9
    )


@pytest.mark.parametrize(
    ("weight", "final"), [(0.5, -0.6), (0.5, -1), (-0.3, 0.15), (-0.3, -1), (0.5, np.nan)]
)
@pytest.mark.parametrize("has_own_row", [False, True])
def test_a_delisting_return_ends_a_position(lockstep, bars, weight, final, has_own_row):
    rows = bars.drop(range(30, 60)).assign(DLRET=pd.Series({29: final, 119: 0.0}))
    if has_own_row:
        rows.loc[30] = {"symbol": "S00", "time": bars["time"][30], "DLRET": final}
        rows.loc[29, "DLRET"] = np.nan
    assert load(lockstep, rows).returncode == (0 if np.isnan(final) else 2)
    assert load(lockstep, rows, "--columns delisting_return=-").returncode == 0
    load(lockstep, rows, "--columns delisting_return=dlret")
    growth = bars["close"][29] * (1 + (-0.2 if np.isnan(final) else final)) / bars["open"][1]
    flags = "--delisting-loss 0.2 --portfolio"
    assert held_return(lockstep, {"S00": weight}, f"{flags} weights") == pytest.approx(
        weight * (growth - 1)
    )


@pytest.mark.parametrize("portfolio", ["weights", "separate"])
@pytest.mark.parametrize("prices", ["", "--closes-only"])
def test_a_long_gap_can_be_a_delisting(lockstep, bars, portfolio, prices):
    """Each listing gives what it does under a name of its own."""
    rows = bars[bars["symbol"] == "S00"].copy()
    rows.loc[30:, "time"] += pd.Timedelta(weeks=40)
    rows.loc[30:, PRICES] *= 3
    assert "--delist-after" in load(lockstep, rows, prices).stderr
    assert load(lockstep, rows, f"{prices} --delist-after 90d").stderr == ""
    rows[["time", "symbol"]].assign(signal=1).to_csv(lockstep.folder / "signals.csv", index=False)
    words = f"backtest --data data.h5 --signals signals.csv {FREE} --portfolio {portfolio} --delisting-loss 0.1 --json"
    fills = rows["close" if prices else "open"]
    growth = rows["close"][29] * 0.9 / fills[1] * rows["close"][59] / fills[31]
    assert json.loads(lockstep.must(words))["test"]["total_return"] == pytest.approx(
        growth - 1, abs=1e-3
    )


def test_no_label_reaches_across_a_delisting(lockstep):
    rows = (
        stocks(4, 200, 1)
        .drop(columns="signal")
        .drop(range(170, 185))
        .assign(dlret=pd.Series({169: -0.5}))
    )
    load(lockstep, rows, "--delist-after 10d --columns delisting_return=dlret")
    lockstep.must("import data.h5 --features 'body = $close / $open' -o again.h5")
    lockstep.must(
        "train --algo ridge --device cpu --data again.h5 --out run --portfolio top --top 1 --horizon 3"
    )
    outcomes = (
        lockstep.table("run/predictions.csv").query("symbol == 'S00'").set_index("time")["outcome"]
    )
    for row in (166, 168):
        assert outcomes[rows["time"][row]] == pytest.approx(
            0.5 * rows["close"][169] / rows["open"][row + 1] - 1
        )
    assert np.isnan(outcomes[rows["time"][169]])


def test_holdings_over_a_split_in_the_newest_bar_are_warned_of(lockstep, bars):
    rows = as_traded(bars, {59: 0.25, 119: 0.97, 179: 2})[0].assign(adj_close=bars["close"])
    load(lockstep, rows)
    (lockstep.folder / "held.csv").write_text("symbol,shares\nS00,10\nS01,10\nS02,-5\n")
    said = lockstep.run(
        "predict --data data.h5 --signal $move --portfolio top --holdings held.csv --cash 1e4"
    ).stderr
    assert '"S00" by 4, "S02" by 0.5' in said and "S01" not in said


def test_signed_prices_and_volume_in_lots(lockstep, bars):
    rows = bars.assign(
        close=bars["close"].where(bars.index % 7 > 0, -bars["close"]), volume=bars["volume"] / 100
    )
    assert "--negative-prices absolute" in load(lockstep, rows).stderr
    load(lockstep, rows, "--negative-prices absolute --volume-unit 100")
    np.testing.assert_allclose(stored(lockstep), bars[[*PRICES, "volume"]], rtol=1e-12)
