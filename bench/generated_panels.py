"""Panels whose true expected returns are known, and are a function of some of their features."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating]

SYMBOLS, DAYS, FEATURES = 200, 2500, 20
# The expected return over the symbol's own volatility, which gives a rank IC of 0.04 to 0.05.
EDGE = 0.05


def write_panel(path: Path, edge: str, seed: int) -> None:
    """The edge is `linear` in the first two features, or their `product`. The others are noise."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(SYMBOLS, DAYS, FEATURES)).astype(np.float32)
    a, b = features[..., 0], features[..., 1]
    volatility = rng.uniform(0.01, 0.025, (SYMBOLS, 1))
    expected = EDGE * volatility * (a * b if edge == "product" else (a - b) / np.sqrt(2))
    returns = 0.01 * rng.normal(size=DAYS) + volatility * rng.normal(size=(SYMBOLS, DAYS))
    returns[:, 1:] += expected[:, :-1]
    write_returns(path, returns, features, expected)


def write_factor_panel(path: Path, symbols: int, days: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Eight sectors, and a slow edge that is the one feature. Every symbol has every bar.

    Returns, by time and symbol, the returns and what was then expected of the next ones.
    """
    rng = np.random.default_rng(0)
    slow = rng.normal(size=(symbols, days))
    for day in range(1, days):
        slow[:, day] = 0.97 * slow[:, day - 1] + (1 - 0.97**2) ** 0.5 * slow[:, day]
    volatility = rng.uniform(0.008, 0.03, (symbols, 1))
    expected = 0.02 * volatility * slow
    returns = rng.uniform(0.6, 1.4, (symbols, 1)) * rng.normal(0, 0.01, days)
    returns += rng.normal(0, 0.007, (8, days))[np.arange(symbols) % 8]
    returns += volatility * rng.normal(size=(symbols, days))
    returns[:, 1:] += expected[:, :-1]
    write_returns(path, returns, expected[..., None].astype(np.float32))
    with h5py.File(path, "r+") as file:
        file["feature_names"] = ["expected"]
    index, columns = dates(days), names(symbols)
    return pd.DataFrame(returns.T, index, columns), pd.DataFrame(expected.T, index, columns)


def dates(days: int) -> pd.DatetimeIndex:
    return pd.bdate_range("2010-01-04", periods=days, name="time").as_unit("ns")


def names(symbols: int) -> pd.Index:
    return pd.Index([f"S{i:04}" for i in range(symbols)], name="symbol")


def write_returns(
    path: Path, returns: Floats, features: Floats, expected: Floats | None = None
) -> None:
    """Each is by symbol and day."""
    symbols, days = returns.shape
    close = 100 * np.cumprod(1 + returns, axis=1)
    opens = close / (1 + returns)
    bars = [opens, np.maximum(opens, close), np.minimum(opens, close), close, 1e6 + 0 * close]
    first = days * np.arange(symbols)
    with h5py.File(path, "w") as file:
        file["features"] = features.reshape(symbols * days, -1)
        file["ohlcv"] = np.stack(bars, axis=-1).reshape(-1, 5)
        if expected is not None:
            file["expected_return"] = expected.ravel()
        file["time"] = np.tile(dates(days).astype("int64"), symbols)
        file["symbols/names"] = list(names(symbols))
        file["symbols/rows"] = np.stack([first, first + days], axis=1)
