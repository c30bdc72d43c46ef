"""Where orders fill, the outcomes that begin there, and the generated panel with sectors."""

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import roughened, stocks


@pytest.mark.parametrize("portfolio", ["separate", "top"])
@pytest.mark.parametrize(
    ("imported", "flags", "price", "shift"),
    [
        ("", "", "open", 1),
        ("", "--fill close", "close", 1),
        ("", "--fill deciding-close", "close", 0),
        ("--closes-only", "", "close", 1),
        ("--closes-only", "--fill deciding-close", "close", 0),
    ],
)
def test_an_outcome_runs_from_fill_to_fill(lockstep, portfolio, imported, flags, price, shift):
    bars = roughened(stocks(14, 300, 3), 3).assign(volume=1)
    bars = bars[(bars["symbol"] != "S03") | (bars["time"] < "2022-02-01")]
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must(f"import bars.csv -o data.h5 {imported}")
    lockstep.must(
        f"train --algo ridge --data data.h5 --out run --portfolio {portfolio} --horizon 3 "
        f"--delisting-loss 0.4 {flags}"
    )
    own = bars.groupby("symbol")
    has_bars = lambda count: own["close"].shift(-count).notna()
    at_delisting = 0.6 * own["close"].transform("last")
    at_delisting = at_delisting.where(own["time"].transform("last") < bars["time"].max())
    sold = own[price].shift(-shift - 3).where(has_bars(4), at_delisting)
    bars["expected"] = (sold / own[price].shift(-shift) - 1).where(has_bars(1))
    is_locked = (bars["high"] == bars["low"]) & (own["close"].pct_change() >= 0.04)
    if not imported:
        bars.loc[is_locked.groupby(bars["symbol"]).shift(-shift, fill_value=False), "expected"] = (
            np.nan
        )
    rows = lockstep.table("run/predictions.csv").merge(bars, on=["time", "symbol"])
    assert rows["outcome"].min() < -0.3
    np.testing.assert_allclose(rows["outcome"], rows["expected"], atol=1e-12)


def test_closes_alone_fill_at_the_next_close_and_have_no_open(lockstep):
    bars = stocks(1, 200, 1)
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import bars.csv -o data.h5 --closes-only")
    words = "backtest --data data.h5 --signal Sign(Delta($close,1)) --spread 0"
    assert "fill at the close of the bar after" in lockstep.must(f"{words} -o out")
    trades = lockstep.table("out/trades.csv").merge(bars, on="time")
    np.testing.assert_allclose(trades["price"], trades["close"], rtol=1e-12)
    assert "--fill open needs opens" in lockstep.refusal(f"{words} --fill open")


def test_the_factor_panel_has_sectors_and_two_edges(lockstep):
    lockstep.must("synth -o data.h5 --kind factors --symbols 48 --bars 1500 --edge 2")
    with h5py.File(lockstep.folder / "data.h5") as data:
        counts = np.diff(data["symbols/rows"][:]).ravel()
        rows = pd.DataFrame(data["features"][:, -2:], columns=["slow", "shock"]).assign(
            symbol=np.repeat(np.arange(48), counts),
            time=data["time"][:],
            close=data["ohlcv"][:, 3],
            expected=data["expected_return"][:],
        )
        sectors = data["symbols/groups"].asstr()[:]
    own = rows.groupby("symbol")
    rows["next"] = own["close"].shift(-1) / rows["close"] - 1
    assert rows["slow"].corr(own["slow"].shift(1)) == pytest.approx(0.97, abs=0.005)
    assert rows["shock"].corr(own["shock"].shift(1)) == pytest.approx(0, abs=0.02)
    volatility = (
        (rows["expected"] / (0.06 * (rows["slow"] - rows["shock"])))
        .groupby(rows["symbol"])
        .median()
    )
    assert 0.008 <= volatility.min() < 0.012 and 0.026 < volatility.max() <= 0.0301
    assert np.polyfit(*rows.dropna()[["expected", "next"]].T.to_numpy(), 1)[0] == pytest.approx(
        1, abs=0.2
    )
    alike = rows.pivot(index="time", columns="symbol", values="next").corr().to_numpy()
    same = sectors[:, None] == sectors
    assert len(set(sectors)) == 8
    assert np.nanmean(alike[same & ~np.eye(48, dtype=bool)]) > np.nanmean(alike[~same]) + 0.05
