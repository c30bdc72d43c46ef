"""Small markets for the tests to import."""

import numpy as np
import pandas as pd


def random_walk(symbol, count, seed, first_hour=0):
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 0.01, (count, 1)).cumsum(0)
    prices = 100 * np.exp(levels + rng.normal(0, 0.003, (count, 4)))
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(first_hour + np.arange(count), "h")
    return pd.DataFrame(
        {
            "symbol": symbol,
            "time": times,
            "open": prices[:, 0],
            "high": prices.max(1),
            "low": prices.min(1),
            "close": prices[:, 1],
        }
    )


def ragged_market():
    """Three symbols with awkward names, which start and end at different times. One has gaps."""
    gappy = random_walk("=1+1", 900, 2, 450)
    return pd.concat(
        [
            random_walk("<script>alert(1)</script>", 1500, 1),
            gappy[gappy.index % 7 != 3],
            random_walk('C,"c"', 1400, 3, 20),
        ]
    )


def import_bars(lockstep, bars, name="data.h5"):
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import", "bars.csv", "-o", name)


def stocks(count, days, seed):
    """Daily bars that go nowhere, with a signal for each."""
    rng = np.random.default_rng(seed)
    times = pd.bdate_range("2021-01-04", periods=days)
    frames = [random_walk(f"S{i:02}", days, [seed, i]).assign(time=times) for i in range(count)]
    bars = pd.concat(frames, ignore_index=True)
    return bars.assign(
        volume=rng.integers(1000, 9000, len(bars)), signal=rng.uniform(-1, 1, len(bars))
    )


def roughened(bars, seed):
    """With gaps, halts, listings, delistings, bars that did not trade, and locked ones."""
    rng = np.random.default_rng(seed)
    times = np.sort(bars["time"].unique())
    names = sorted(bars["symbol"].unique())
    kept = rng.random(len(bars)) > 0.03
    for name in names[1::5]:
        kept &= (bars["symbol"] != name) | (bars["time"] >= rng.choice(times[: len(times) // 2]))
    for name in names[2::5]:
        kept &= (bars["symbol"] != name) | (bars["time"] <= rng.choice(times[len(times) // 2 :]))
    for name in names[3::4]:
        halt = rng.integers(5, len(times) - 15)
        kept &= (bars["symbol"] != name) | ~bars["time"].isin(times[halt : halt + 12])
    bars = bars[kept].reset_index(drop=True)
    jumps = pd.Series(rng.choice([1, 0.93, 1.07], len(bars), p=[0.92, 0.04, 0.04]))
    prices = ["open", "high", "low", "close"]
    bars[prices] = bars[prices].mul(jumps.groupby(bars["symbol"]).cumprod(), axis=0)
    is_empty = rng.random(len(bars)) < 0.03
    is_flat = is_empty | ((jumps != 1) & (rng.random(len(bars)) < 0.6))
    for column in ("open", "high", "low"):
        bars.loc[is_flat, column] = bars["close"]
    bars.loc[is_empty, "volume"] = 0
    return bars
