"""Each operator of expressions, beside pandas and NumPy in double precision."""

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import random_walk, roughened, stocks

NAN = np.nan


def evaluate(lockstep, bars, expressions, *flags):
    """A column for each expression, in the order of the symbols' names and then of time."""
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lines = [f"f{i} = {expression}\n" for i, expression in enumerate(expressions)]
    (lockstep.folder / "own.txt").write_text("".join(lines))
    lockstep.must("import", "bars.csv", "--features", "own.txt", "-o", "data.h5", *flags)
    with h5py.File(lockstep.folder / "data.h5") as file:
        return pd.DataFrame(file["features"][:].astype(float), columns=list(expressions))


def assert_agrees(got, expected, noise=None):
    """To a float's precision. `noise` is what the peer's own rounding may leave of a 0."""
    for name, values in expected.items():
        values = np.where(np.isfinite(np.float32(values)), values, NAN)
        atol = 0 if noise is None else 1e-9 * noise(name)
        np.testing.assert_allclose(got[name], values, rtol=3e-7, atol=atol, err_msg=name)


def awkward_series(scale):
    """With ties, constant stretches, single holes, and a hole longer than any window."""
    rng = np.random.default_rng(7)
    x, y = scale * (100 + rng.integers(-3, 4, (2, 400)).cumsum(1)) / 100
    x[60:95], y[80:120] = x[60], y[80]
    x[rng.random(400) < 0.08] = y[rng.random(400) < 0.08] = NAN
    x[:2] = x[200:230] = NAN
    return pd.Series(x), pd.Series(y)


def fit(window):
    """The slope, the squared correlation and the last residual of a line."""
    places = np.flatnonzero(~np.isnan(window))
    values = window[places] - window[places[-1]]
    if len(places) < 2:
        return NAN, NAN, NAN
    slope, level = np.polyfit(places, values, 1)
    r = np.corrcoef(places, values)[0, 1] if values.any() else NAN
    return slope, r * r, NAN if np.isnan(window[-1]) else -slope * places[-1] - level


def linear_mean(window):
    weights = np.arange(len(window)) + 1
    return np.nanmean(weights / weights.sum() * window)


def window_operators(x, y, n):
    """pandas' running sums carry rounding along, so each window is given to it alone."""
    rolling = x.rolling(n, min_periods=1)

    def each(function):
        return rolling.apply(lambda window: function(pd.Series(window)), raw=True)

    def standardised(window):
        return (window - window.mean()) / window.std() if window.nunique() > 1 else window * NAN

    def paired(function):
        pairs = pd.DataFrame({"x": x, "y": y}).rolling(n)
        return [function(pair.dropna()) if len(pair.dropna()) > 1 else NAN for pair in pairs]

    values = {
        "Ref": x.shift(n),
        "Delta": x.diff(n),
        "Count": rolling.count(),
        "Sum": each(pd.Series.sum),
        "Mean": each(pd.Series.mean),
        "EMA": x.ewm(span=n, min_periods=1).mean(),
        "WMA": rolling.apply(linear_mean, raw=True),
        "Max": rolling.max(),
        "Min": rolling.min(),
        "IdxMax": rolling.apply(lambda window: window.argmax() + 1, raw=True),
        "IdxMin": rolling.apply(lambda window: window.argmin() + 1, raw=True),
        "Rank": rolling.rank(pct=True),
        "Med": rolling.median(),
        "Mad": each(lambda window: (window - window.mean()).abs().mean()),
        "Std": each(pd.Series.std),
        "Var": each(pd.Series.var),
        "Skew": each(lambda window: standardised(window).skew()),
        "Kurt": each(lambda window: standardised(window).kurt()),
        "Slope": rolling.apply(lambda window: fit(window)[0], raw=True),
        "Rsquare": rolling.apply(lambda window: fit(window)[1], raw=True),
        "Resi": rolling.apply(lambda window: fit(window)[2], raw=True),
    }
    return {f"{name}($x, {n})": own for name, own in values.items()} | {
        f"Quantile($x, {n}, 0.3)": rolling.quantile(0.3),
        f"Quantile($x, {n}, 1)": rolling.quantile(1),
        f"Cov($x, $y, {n})": paired(lambda pair: pair.x.cov(pair.y)),
        f"Corr($x, $y, {n})": paired(
            lambda pair: pair.x.corr(pair.y) if pair.nunique().min() > 1 else NAN
        ),
    }


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_window_operators_agree_with_pandas(lockstep, scale):
    x, y = awkward_series(scale)
    expected = window_operators(x, y, 4) | window_operators(x, y, 21)
    got = evaluate(lockstep, random_walk("A", len(x), 0).assign(x=x, y=y), expected)
    # Where all the bars that it keeps are missing, a decaying mean is missing too.
    for n in (4, 21):
        name = f"EMA($x, {n})"
        kept = int(np.ceil(np.log(2.0**-24) / np.log(1 - 2 / (n + 1))))
        is_whole = x.rolling(kept, min_periods=1).count() >= x.expanding().count().clip(0, kept / 2)
        np.testing.assert_allclose(got[name][is_whole], expected.pop(name)[is_whole], rtol=1e-5)
    powers = {"Var": 2, "Cov": 2, "Skew": 0, "Kurt": 0, "Corr": 0, "Rsquare": 0}
    assert_agrees(got, expected, lambda name: scale ** powers.get(name.split("(")[0], 1))


def test_a_decaying_mean_is_cut_below_a_floats_precision(lockstep):
    bars = random_walk("A", 3000, 0)
    expected = {
        "EMA($close, 12)": bars.close.ewm(span=12).mean(),
        "EMA($close, 100)": bars.close.ewm(span=100).mean(),
        "EMA($close, 0.3)": bars.close.ewm(alpha=0.3).mean(),
        "Mean($close, 0.3)": bars.close.ewm(alpha=0.3).mean(),
    }
    assert_agrees(evaluate(lockstep, bars, expected), expected)


def test_a_constant_window_has_no_deviation_and_no_correlation(lockstep):
    bars = random_walk("A", 60, 0).assign(x=0.1 * 1e8 / 3)
    zeros = ["Std($x, 7)", "Mad($x, 7)", "Slope($x, 7)", "Resi($x, 7)", "Mean($x, 7) - $x"]
    unknown = ["Corr($x, $close, 7)", "Rsquare($x, 7)", "Skew($x, 7)", "Kurt($x, 7)"]
    got = evaluate(lockstep, bars, zeros + unknown)[7:]
    assert (got[zeros] == 0).all(axis=None)
    assert got[unknown].isna().all(axis=None)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_row_operators_agree_with_numpy(lockstep, scale):
    x, y = (values - scale for values in awkward_series(scale))
    y[300:330] = x[300:330]
    known = (x + y).notna()
    with np.errstate(all="ignore"):
        expected = {
            "Abs($x)": x.abs(),
            "Sign($x)": np.sign(x),
            "Log($x)": np.log(x),
            "Exp($x / $y)": np.exp((x / y).where(y != 0)),
            "Sqrt($x)": np.sqrt(x),
            "Power($x, 2)": x**2,
            "$x ** 0.5": x**0.5,
            "-$x ** 2 + 3 * $y / 2 - $x": -(x**2) + 3 * y / 2 - x,
            "Sub(Add($x, $y), Mul($x, Div($x, $y)))": (x + y) - x * (x / y),
            "Greater($x, $y)": np.maximum(x, y),
            "Less($x, $y)": np.minimum(x, y),
            "$x > $y": x > y,
            "$x >= $y": x >= y,
            "$x < $y": x < y,
            "$x <= $y": x <= y,
            "$x == $y": x == y,
            "$x != $y": x != y,
            "($x > 0) & ($y > 0) | ($x == $y)": (x > 0) & (y > 0) | (x == y),
            "And($x, $y)": ((x != 0) & (y != 0)).where(known),
            "Or($x, $y)": ((x != 0) | (y != 0)).where(known),
            "~($x > $y)": ~(x > y),
            "If($x > $y, $x, $y)": np.where(x > y, x, y),
            "If($x, 1, 2)": pd.Series(np.where(x != 0, 1, 2)).where(x.notna()),
        }
        expected = {name: np.array(values, float) for name, values in expected.items()}
        bars = random_walk("A", len(x), 0).assign(x=x, y=y)
        assert_agrees(evaluate(lockstep, bars, expected), expected)


def test_the_clock_agrees_with_pandas(lockstep):
    times = pd.Timestamp("1968-02-27 23:59") + pd.to_timedelta(np.arange(900) * 33_331, "min")
    expected = {
        "Minute()": times.minute,
        "Hour()": times.hour,
        "DayOfWeek()": times.dayofweek,
        "DayOfMonth()": times.day,
        "DayOfYear()": times.dayofyear,
        "Month()": times.month,
        "Year()": times.year,
    }
    bars = random_walk("A", 900, 0).assign(time=times)
    assert_agrees(evaluate(lockstep, bars, expected), expected)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_operators_across_symbols_agree_with_pandas(lockstep, scale):
    bars = roughened(stocks(12, 80, 3), 3)
    rng = np.random.default_rng(0)
    bars["x"] = scale * rng.choice([1, 2, 2, 3.5, 7, NAN], len(bars))
    bars.loc[bars.time == bars.time[40], "x"] = scale / 3
    names = sorted(bars.symbol.unique())
    universe = pd.DataFrame({"symbol": names, "start": "2021-01-01", "end": ""})
    universe.loc[0, "end"] = "2021-03-01"
    universe.to_csv(lockstep.folder / "universe.csv", index=False)
    inside = bars.x.where((bars.symbol != names[0]) | (bars.time < "2021-03-01"))
    across = inside.groupby(bars.time)
    deviation = across.transform("std").where(across.transform("nunique") > 1)
    ranks = across.rank(pct=True)
    other = bars[bars.symbol == names[3]].set_index("time").close
    expected = {
        "CSRank($x)": ranks,
        "CSMean($x)": across.transform("mean"),
        "CSZScore($x)": (inside - across.transform("mean")) / deviation,
        "CSRank(Ref(CSRank($x), 2))": ranks.groupby(bars.symbol)
        .shift(2)
        .where((bars.symbol != names[0]) | (bars.time < "2021-03-01"))
        .groupby(bars.time)
        .rank(pct=True),
        f"ChangeInstrument('{names[3]}', Delta($close, 1))": bars.time.map(other.diff()),
        f"Mask($close, '{names[3]}')": bars.time.map(other),
    }
    got = evaluate(lockstep, bars, expected, "--universe", "universe.csv")
    assert_agrees(got, expected, lambda name: name.startswith("CSZ"))
