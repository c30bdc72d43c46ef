"""Panels whose true expected returns are known, and are a function of some of their features."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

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
    close = 100 * np.cumprod(1 + returns, axis=1)
    opens = close / (1 + returns)
    bars = [opens, np.maximum(opens, close), np.minimum(opens, close), close, 1e6 + 0 * close]
    days = pd.bdate_range("2010-01-04", periods=DAYS).as_unit("ns").astype("int64")
    first = DAYS * np.arange(SYMBOLS)
    with h5py.File(path, "w") as file:
        file["features"] = features.reshape(-1, FEATURES)
        file["ohlcv"] = np.stack(bars, axis=-1).reshape(-1, 5)
        file["expected_return"] = expected.ravel()
        file["time"] = np.tile(days, SYMBOLS)
        file["symbols/names"] = [f"S{i:03}" for i in range(SYMBOLS)]
        file["symbols/rows"] = np.stack([first, first + DAYS], axis=1)
