"""Daily panels whose every pattern is put there by a test."""

import json

import numpy as np
import pandas as pd

NEWS = "--features 'news = Log($volume / 1000000)'"
FREE = "--fee 0 --spread 0 --borrow-rate 0"


def noise(rng, days, symbols, own=0.015, common=0.007):
    """Returns by day and symbol."""
    return rng.normal(0, own, (days, symbols)) + rng.normal(0, common, (days, 1))


def lagged(values):
    return np.vstack([np.zeros_like(values[:1]), values[:-1]])


def panel(rng, returns, news=0.0, gaps=None):
    """Bars with these returns from open to close, and a volume that tells the news."""
    days, symbols = returns.shape
    gaps = rng.normal(0, 0.002, returns.shape) if gaps is None else gaps + 0 * returns
    close = 50 * np.cumprod((1 + gaps) * (1 + returns), axis=0)
    opens = close / (1 + returns)
    columns = {
        "time": np.repeat(pd.bdate_range("2015-01-05", periods=days), symbols),
        "symbol": np.tile([f"S{i:02}" for i in range(symbols)], days),
        "day": np.repeat(np.arange(days), symbols),
        "open": opens,
        "high": np.maximum(opens, close) * 1.002,
        "low": np.minimum(opens, close) * 0.998,
        "close": close,
        "volume": 1e6 * np.exp(news + 0 * returns),
    }
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()})


def flatten(bars, rows):
    """Takes the range from some bars."""
    for column in ("open", "high", "low"):
        bars.loc[rows, column] = bars["close"]


def load(lockstep, bars, flags=NEWS, name="data.h5"):
    """Returns what `import` warned of."""
    bars.drop(columns=["day", "signal"], errors="ignore").to_csv(
        lockstep.folder / "bars.csv", index=False
    )
    result = lockstep.run(f"import bars.csv -o {name} {flags}")
    assert result.returncode == 0, result.stderr
    return result.stderr


def trade(lockstep, bars, signals, flags, out="out"):
    """The summary of a backtest of signals, which are by day and symbol or by row of the bars."""
    rows = bars[["time", "symbol"]].assign(signal=np.ravel(signals))
    rows.to_csv(lockstep.folder / "signals.csv", index=False)
    words = f"backtest --signals signals.csv --data data.h5 -o {out} --json {flags}"
    return json.loads(lockstep.must(words))


def train(lockstep, flags, command="train"):
    lockstep.must(f"{command} --algo gbdt --data data.h5 --out run --overwrite {flags}")
    return lockstep.inspect("run")
