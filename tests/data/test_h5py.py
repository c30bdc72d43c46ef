"""Data sets that h5py writes, and reads."""

import shlex

import h5py
import numpy as np
import pandas as pd
import pytest

TRAIN = shlex.split(
    "train --algo ppo --data data.h5 --out run --device cpu --lanes 2 --envs 8 --hidden 16"
)
SHORT = [*TRAIN, "--steps", "16", "--minibatches", "2", "--iterations", "2"]
ROWS = 2000


def closes_only():
    """Three features, of which the first gives the next return away."""
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.01, ROWS)
    closes = 50 * np.exp(np.concatenate([[0], returns.cumsum()]))
    targets = np.stack([np.zeros(ROWS), np.zeros(ROWS), closes[:-1], closes[1:]], 1)
    return {"features": np.column_stack([returns, rng.normal(size=(ROWS, 2))]), "targets": targets}


def spoilt(good, bad):
    """All rows are good but one."""
    return np.where(np.arange(ROWS)[:, None] == 700, bad, good)


def hours(unit="ns"):
    return pd.date_range("2020-01-01", periods=ROWS, freq="h").as_unit(unit).asi8


def test_features_and_targets_alone_train(lockstep):
    arrays = closes_only()
    lockstep.write(arrays)
    assert "--bars-per-year is required" in lockstep.refusal(*SHORT)
    printed = lockstep.must(
        *TRAIN,
        "--bars-per-year",
        252,
        "--iterations",
        15,
        "--steps",
        250,
        "--fill",
        "deciding-close",
        "--margin-rate=0",
    )
    assert "flatters short-term reversal" in printed
    run = lockstep.inspect("run")
    assert run["test"]["sharpe"] > 10
    # In at half a spread above the first close, and out at half a spread below the last, with fees.
    growth = arrays["targets"][-1, 2] / arrays["targets"][1600, 2]
    expected = growth * 0.9999 * 0.9998 - 1.0001 * 1.0002
    assert run["buy_and_hold"]["total_return"] == pytest.approx(expected, abs=1e-12)


def test_symbols_and_times_as_the_docs_write_them(lockstep):
    arrays = closes_only()
    arrays["time"] = np.tile(hours()[:1000], 2)
    lockstep.write(arrays)
    assert "/time row 1000 is not later" in lockstep.refusal(*SHORT)
    lockstep.write(
        {**arrays, "symbols/names": ["é", "B"], "symbols/rows": [[0, 1000], [1000, ROWS]]}
    )
    lockstep.must(*SHORT)
    data = lockstep.inspect("data.h5")
    assert data["symbol_names"] == ["é", "B"]
    assert data["last_time"] == "2020-02-11T15:00:00Z"
    assert data["last_close"] == arrays["targets"][999, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": np.zeros(ROWS)}, "/features has shape [2000]"),
        ({"features": np.full((ROWS, 1), b"x")}, "cannot read /features"),
        ({"features": spoilt([0], [1e300])}, "row 700, column 0 is infinite"),
        ({"targets": np.ones((ROWS, 3))}, "/targets has shape [2000, 3], and must be [2000, 4]"),
        ({"targets": spoilt([1, 1, 1, 1], np.nan)}, "/targets row 700, column 2: a price is NaN"),
        ({"ohlcv": spoilt(1, [1, 2, 3, 4, 5])}, "/ohlcv row 700: the low is above"),
        ({"time": hours("us")}, "it must be in nanoseconds"),
        ({"time": hours() * 1.0}, "/time must hold int64"),
        ({"symbols/names": ["A"], "symbols/rows": [[0, 5]]}, "covers 5 rows of 2000"),
    ],
)
def test_a_wrong_array_is_named(lockstep, change, cause):
    lockstep.write({**closes_only(), "time": hours(), **change})
    assert cause in lockstep.refusal(*SHORT)
    assert not (lockstep.folder / "run").exists()


def test_a_changed_byte_is_noticed(lockstep):
    lockstep.must("synth", "-o", "data.h5", "--bars", ROWS)
    with h5py.File(lockstep.folder / "data.h5") as file:
        offset = file["features"].id.get_chunk_info(0).byte_offset + 50_000
    with (lockstep.folder / "data.h5").open("r+b") as raw:
        raw.seek(offset)
        raw.write(b"\x01\x02")
    assert "data.h5: cannot read /features" in lockstep.refusal(*SHORT)


def documented_features(bars, time):
    """docs/data.md, in pandas."""
    o, h, low, c = (np.log(bars[name]) for name in ("open", "high", "low", "close"))
    r, v = c.diff(), bars["volume"]
    contrast = lambda a, b: (a - b) / (a + b)
    mean = lambda x, n: x.rolling(n).mean()
    sigma = lambda n: np.sqrt(mean(r**2, n))
    channel = lambda n: contrast(c - low.rolling(n).min(), h.rolling(n).max() - c)
    days = time / 86400e9
    return {
        **{f"return_lag_{k}": r.shift(k) for k in range(8)},
        **{f"momentum_{n}": c.diff(n) / sigma(64) / n**0.5 for n in (1, 2, 4, 8, 16, 32, 64)},
        **{f"band_{n}": (c - mean(c, n)) / c.rolling(n).std(ddof=0) for n in (8, 16, 32, 64)},
        **{f"strength_{n}": mean(r, n) / mean(r.abs(), n) for n in (7, 14, 28)},
        **{f"channel_{n}": channel(n) for n in (8, 16, 32, 64)},
        **{f"volatility_{n}": sigma(n) for n in (4, 8, 16, 32, 64)},
        **{f"volatility_change_{n}": contrast(sigma(n), sigma(64)) for n in (4, 16)},
        "skew_64": (r**3).rolling(64).sum() / 64 / sigma(64) ** 3,
        "autocorrelation_64": (r * r.shift()).rolling(63).sum() / (r**2).rolling(64).sum(),
        "gap": o - c.shift(),
        "body": c - o,
        "upper_wick": h - np.maximum(o, c),
        "lower_wick": np.minimum(o, c) - low,
        "close_position": channel(1),
        **{f"range_{n}": mean(h - low, n) for n in (1, 16)},
        "range_change": contrast(h - low, mean(h - low, 16)),
        **{f"volume_change_{n}": contrast(mean(v, n), mean(v, 16 * n)) for n in (1, 4)},
        **{f"volume_balance_{n}": mean(v * np.sign(r), n) / mean(v, n) for n in (16, 64)},
        "day_sin": np.sin(2 * np.pi * days),
        "day_cos": np.cos(2 * np.pi * days),
        "week_sin": np.sin(2 * np.pi * days / 7),
        "week_cos": np.cos(2 * np.pi * days / 7),
    }


def test_imported_features_follow_their_formulas(lockstep):
    rng = np.random.default_rng(1)
    prices = 100 * np.exp(rng.normal(0, 0.01, (ROWS, 4)) + rng.normal(0, 0.01, (ROWS, 1)).cumsum(0))
    bars = pd.DataFrame(
        {"open": prices[:, 0], "high": prices.max(1), "low": prices.min(1), "close": prices[:, 1]}
    ).assign(volume=rng.uniform(0, 100, ROWS), time=hours())
    bars[::-1].to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import", "bars.csv", "-o", "data.h5")
    expected = pd.DataFrame(documented_features(bars, bars["time"]))
    with h5py.File(lockstep.folder / "data.h5") as file:
        assert list(file["feature_names"].asstr()) == list(expected)
        np.testing.assert_array_equal(file["ohlcv"], bars.drop(columns="time"))
        np.testing.assert_allclose(file["features"][64:], expected[64:], rtol=1e-5, atol=1e-7)


def test_a_table_of_bytes_is_read_as_its_floats_are(lockstep):
    features = np.random.default_rng(0).integers(0, 256, (500, 7))
    fingerprints = set()
    for kind in ("u1", "f4"):
        lockstep.write({"features": features.astype(kind), "labels": features[:, 2] % 100})
        lockstep.must(f"train --algo gbdt --data data.h5 --out {kind} --iterations 5")
        fingerprints.add(lockstep.fingerprint(kind))
    assert len(fingerprints) == 1


def test_a_table_is_read_alike_however_it_is_stored(lockstep):
    features = np.random.default_rng(0).normal(size=(30_000, 7)).astype("f4")
    with h5py.File(lockstep.folder / "other.h5", "w") as other:
        other["padding"], other["table"] = np.ones(999), features
    ways = {
        "chunked": ({}, {"chunks": (900, 3), "compression": "gzip"}),
        "contiguous": ({}, {}),
        "after_a_user_block": ({"userblock_size": 1024}, {}),
        "big_endian": ({}, {"dtype": ">f4"}),
        "linked": ({}, None),
    }
    for name, (of_file, of_array) in ways.items():
        with h5py.File(lockstep.folder / "data.h5", "w", **of_file) as file:
            file["labels"] = features[:, 2] * features[:, 3]
            if of_array is None:
                file["features"] = h5py.ExternalLink("other.h5", "table")
            else:
                file.create_dataset("features", data=features, **of_array)
        lockstep.must(f"train --algo gbdt --data data.h5 --out {name} --iterations 5 --threads 3")
    assert len(set(map(lockstep.fingerprint, ways))) == 1


@pytest.mark.parametrize(
    ("unit", "name"), [("s", "seconds"), ("ms", "milliseconds"), ("us", "microseconds")]
)
@pytest.mark.parametrize("start", ["1962-01-02", "1970-01-01", "1985-01-01"])
def test_times_in_another_unit_are_refused_however_long_they_span(lockstep, unit, name, start):
    times = pd.bdate_range(start, periods=12_000).as_unit(unit).asi8
    lockstep.write(
        {"features": np.zeros((len(times), 1)), "ohlcv": np.ones((len(times), 5)), "time": times}
    )
    assert f"seems to be in {name}" in lockstep.refusal(
        "train --algo gbdt --data data.h5 --out run"
    )


def test_a_compression_that_hdf5_lacks_is_named(lockstep):
    with h5py.File(lockstep.folder / "data.h5", "w") as file:
        file.create_dataset("features", data=np.zeros((999, 3)), compression="lzf")
        file["labels"] = np.zeros(999)
    message = lockstep.refusal("train --algo gbdt --data data.h5 --out run")
    assert '"lzf"' in message and "gzip" in message and "plugin" not in message


def test_a_data_set_that_h5py_holds_open_is_read(lockstep):
    lockstep.write({"features": np.ones((50, 2))})
    with h5py.File(lockstep.folder / "data.h5", "r+"):
        assert lockstep.inspect("data.h5")["bars"] == 50


@pytest.mark.parametrize("fault", ["file", "array", "short", "unmapped"])
def test_a_virtual_array_needs_all_its_sources(lockstep, fault):
    features = np.random.default_rng(1).normal(size=(400, 2))
    (lockstep.folder / "own").mkdir()
    lockstep.write({"features": features, "labels": features[:, 0]}, "plain.h5")

    def write(parts):
        layout = h5py.VirtualLayout(features.shape, "f8")
        for i in range(parts):
            lockstep.write({"x": features[200 * i : 200 * i + 200]}, f"own/{i}.h5")
            layout[200 * i : 200 * i + 200] = h5py.VirtualSource(f"{i}.h5", "x", (200, 2))
        with h5py.File(lockstep.folder / "own/data.h5", "w") as file:
            file.create_virtual_dataset("features", layout)
            file["labels"] = features[:, 0]

    write(2)
    train = "train --algo gbdt --device cpu --iterations 3 --overwrite"
    lockstep.must(f"{train} --data own/data.h5 --out a")
    lockstep.must(f"{train} --data plain.h5 --out b")
    assert lockstep.fingerprint("a") == lockstep.fingerprint("b")
    {
        "file": (lockstep.folder / "own/1.h5").unlink,
        "array": lambda: lockstep.write({"y": features}, "own/1.h5"),
        "short": lambda: lockstep.write({"x": features[:100]}, "own/1.h5"),
        "unmapped": lambda: write(1),
    }[fault]()
    assert "/features: it is virtual" in lockstep.refusal(f"{train} --data own/data.h5 --out a")
