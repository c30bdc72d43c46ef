"""Markets with no edge, and columns that see the future, for luck.py and for the tests."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
KINDS = ("plain", "rising", "clustered", "panel", "shuffled")


def bars_of(returns: Floats, rng: np.random.Generator, step: str = "h") -> pd.DataFrame:
    """From log returns, a tenth of whose variance falls before the open."""
    count, size = len(returns), returns.std()
    close = 100 * np.exp(returns.cumsum())
    opening = close * np.exp(-0.9 * returns + rng.normal(0, 0.3 * size, count))
    wicks = np.exp(np.abs(rng.normal(0, 0.4 * size, (2, count))))
    return pd.DataFrame(
        {
            "time": pd.date_range("2005-01-03", periods=count, freq=step),
            "open": opening,
            "high": np.maximum(opening, close) * wicks[0],
            "low": np.minimum(opening, close) / wicks[1],
            "close": close,
            "volume": rng.lognormal(8, 0.5, count).round(),
        }
    )


def clustered(rng: np.random.Generator, count: int) -> Floats:
    """GARCH(1, 1) with Student's t of 4 degrees, and a deviation near 1."""
    returns: Floats = rng.standard_t(4, count) / np.sqrt(2)
    variance = 1.0
    for i in range(count):
        returns[i] *= np.sqrt(variance)
        variance = 0.02 + 0.08 * returns[i] ** 2 + 0.9 * variance
    return returns


def shuffled(real: pd.DataFrame, rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Real bars in a random order, each as it lay about the close before."""
    prices = real[["open", "high", "low", "close"]]
    moves = prices.div(real["close"].shift(), axis=0).assign(volume=real["volume"])[1:]
    bars = moves.iloc[rng.permutation(len(moves))[:count]].reset_index(drop=True)
    before = 100 * bars["close"].cumprod().shift(fill_value=1)
    bars[prices.columns] = bars[prices.columns].mul(before, axis=0)
    return bars.assign(time=pd.date_range("2005-01-03", periods=len(bars), freq="h"))


def no_edge(kind: str, seed: int, count: int, real: pd.DataFrame | None = None) -> pd.DataFrame:
    rng = np.random.default_rng([KINDS.index(kind), seed])
    if kind == "shuffled":
        return shuffled(real, rng, count)
    if kind == "panel":
        factor = clustered(rng, count // 4)
        own = (0.01 * (0.65 * factor + 0.75 * clustered(rng, len(factor))) for _ in range(8))
        return pd.concat(bars_of(r, rng, "B").assign(symbol=f"S{i}") for i, r in enumerate(own))
    noise = clustered(rng, count) if kind == "clustered" else rng.normal(0, 1, count)
    return bars_of(0.005 * (noise + (0.04 if kind == "rising" else 0)), rng)


def stocks(seed: int, days: int, edge: float = 0) -> pd.DataFrame:
    """40 symbols of unequal betas and volatilities, in a rising market. Each one's volume tells
    news, which moves its next bar by `edge` of its own deviation."""
    rng = np.random.default_rng([len(KINDS), seed])
    market = 0.0005 + 0.008 * clustered(rng, days)
    frames = []
    for i in range(40):
        news, size = rng.normal(size=days), rng.uniform(0.01, 0.02)
        own = size * (clustered(rng, days) + edge * np.roll(news, 1) / 0.9)
        returns = np.log1p((rng.uniform(0.5, 1.5) * market + own).clip(-0.3, 0.3))
        frames.append(bars_of(returns, rng, "B").assign(symbol=f"S{i}", volume=1e6 * np.exp(news)))
    return pd.concat(frames)


def bouncing(seed: int, count: int, spread: float = 0.004) -> pd.DataFrame:
    """Each close is a trade at the bid or the ask, and each open a copy of the close before."""
    rng = np.random.default_rng(seed)
    bars = bars_of(rng.normal(0, 0.002, count), rng)
    bars["close"] *= 1 + spread / 2 * rng.choice([-1, 1], count)
    bars["open"] = bars["close"].shift(fill_value=100)
    prices = bars[["open", "high", "low", "close"]]
    return bars.assign(high=prices.max(axis=1), low=prices.min(axis=1))


def leaks(bars: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For one symbol's bars."""
    close, level = bars["close"], np.log(bars["close"])
    change = level.diff()
    rng = np.random.default_rng(seed)
    noise = pd.Series(rng.normal(0, change.std(), len(bars)), bars.index)
    row = pd.Series(np.arange(len(bars)), bars.index)
    return pd.DataFrame(
        {
            "next_return": change.shift(-1),
            "return_in_6": change.shift(-6),
            "return_in_40": change.shift(-40),
            "next_sign": np.sign(change.shift(-1)),
            "noisy_next_return": change.shift(-1) + 3 * noise,
            "faint_return_in_3": change.shift(-3) + 5 * noise,
            "next_20_bars": level.shift(-20) - level,
            "centred_mean": close.rolling(21, center=True).mean(),
            "centred_trend": level.rolling(9, center=True).mean() - level,
            "centred_median": close.rolling(5, center=True).median(),
            "next_close": close.shift(-1),
            "next_high": bars["high"].shift(-1),
            "close_in_10": level.shift(-10),
            "highest_of_next_5": bars["high"].rolling(5).max().shift(-5),
            "filled_back_5": close.where(row % 5 == 0).bfill(),
            "filled_back_24": close.where(row % 24 == 0).bfill(),
            "interpolated": close.where(row % 10 == 0).interpolate(),
            "index_joined_early": 3000 * np.exp((0.5 * change + noise).cumsum()).shift(-1),
            "late_in_the_data": change.shift(-1).where(row > 0.8 * len(bars), noise),
            "z_score": (close - close.mean()) / close.std(),
            "min_max": (close - close.min()) / (close.max() - close.min()),
        }
    )
