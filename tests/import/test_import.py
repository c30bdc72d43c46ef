"""Files that other programs write, and real vendors' files."""

import csv
import gzip
import shutil
from pathlib import Path
from zoneinfo import ZoneInfo

import h5py
import numpy as np
import pandas as pd
import pytest

TITLES = {
    "time": ["Date", "timestamp", "<DATE>", "Open time"],
    "open": ["Open", "OPEN", "o", "Open Price"],
    "high": ["High", "<HIGH>", "high_price"],
    "low": ["low", "LOW", "Mínima"],
    "close": ["Close", "Close/Last", "4. close"],
    "volume": ["Volume", "Vol.", "Volume BTC"],
}
TIME_FORMATS = [
    *["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d %H%M%S", "%Y%m%d%H%M", "%d.%m.%Y %H:%M"],
    *["%m/%d/%y %I:%M %p", "%b %d, %Y %H:%M", "%d-%B-%Y %H:%M:%S", "zoned", 1, 10**3, 10**6, 10**9],
]


def random_bars(rng, count=120):
    """Prices in cents, so that every dialect holds them exactly."""
    cents = rng.integers(1, 10 ** rng.integers(3, 9)) + rng.integers(1, 90, (count, 4))
    start = pd.Timestamp("1955-01-01") + pd.Timedelta(days=int(rng.integers(0, 24_000)))
    prices = {"open": cents[:, 0], "high": cents.max(1), "low": cents.min(1), "close": cents[:, 1]}
    return pd.DataFrame({name: values / 100 for name, values in prices.items()}).assign(
        volume=rng.integers(0, 10**7, count) * 1.0,
        time=start + pd.to_timedelta(rng.integers(1, 2000, count).cumsum(), "min"),
    )


def time_texts(times, style):
    if style == "zoned":
        return [
            time.tz_localize("UTC").tz_convert(ZoneInfo("America/Chicago")).isoformat()
            for time in times
        ]
    if isinstance(style, int):
        return times.astype("datetime64[s]").astype("int64") * style
    return times.dt.strftime(style)


def write_in_a_random_dialect(rng, bars, path):
    pick = lambda choices: choices[rng.integers(len(choices))]
    marks = str.maketrans(",.", pick([",.", ".,", " ,", "'."]))
    price = pick(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f} €"])
    # Epoch times show their unit only where some lie three years from 1970.
    style = pick(TIME_FORMATS[:9] if 1965 < bars["time"][0].year < 1974 else TIME_FORMATS)
    texts = {
        name: [price.format(x).translate(marks) for x in bars[name]] for name in list(TITLES)[1:5]
    }
    texts["volume"] = [
        pick(["{:.0f}", "{:,.0f}"]).format(x).translate(marks) for x in bars["volume"]
    ]
    texts["time"] = list(time_texts(bars["time"], style))
    has_header = rng.random() < 0.8
    names = list(rng.permutation(list(TITLES))) if has_header else list(TITLES)
    order = pick([np.arange(len(bars)), np.arange(len(bars))[::-1], rng.permutation(len(bars))])
    rows = [[texts[name][row] for name in names] for row in order]
    rows.insert(rng.integers(len(rows)), pick([[], [""] * 6, rows[0]]))
    top = (
        pick([[], [["Prices, daily"], []]]) + [[pick(TITLES[name]) for name in names]] * has_header
    )
    with pick([open, gzip.open])(
        path, "wt", encoding=pick(["utf-8", "utf-8-sig"]), newline=""
    ) as file:
        quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(
            file, delimiter=pick(",;\t"), quoting=quoting, lineterminator=pick(["\n", "\r\n"])
        )
        writer.writerows(top + rows + pick([[], [["Source: a vendor"]]]))


def assert_holds(lockstep, bars):
    with h5py.File(lockstep.folder / "data.h5") as file:
        np.testing.assert_array_equal(file["ohlcv"], bars.drop(columns="time"))
        np.testing.assert_array_equal(
            file["time"], bars["time"].astype("datetime64[ns]").astype("int64")
        )


@pytest.mark.parametrize("seed", range(150))
def test_random_bars_in_a_random_dialect_come_back(lockstep, seed):
    rng = np.random.default_rng(seed)
    bars = random_bars(rng)
    write_in_a_random_dialect(rng, bars, lockstep.folder / "bars.csv")
    lockstep.must("import", "bars.csv", "-o", "data.h5")
    assert_holds(lockstep, bars)


def test_parquet_and_feather(lockstep):
    bars = random_bars(np.random.default_rng(0))
    zoned = bars.assign(time=bars["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    zoned.assign(tags=[["a"]] * len(bars), symbol=pd.Categorical(["X"] * len(bars))).to_feather(
        lockstep.folder / "bars.feather"
    )
    bars.set_index("time").rename_axis(None).to_parquet(
        lockstep.folder / "bars.parquet", row_group_size=50
    )
    for name in ("bars.feather", "bars.parquet"):
        assert "typed columns" in lockstep.must("import", name, "-o", "data.h5")
        assert_holds(lockstep, bars)
    (lockstep.folder / "cut.parquet").write_bytes(
        (lockstep.folder / "bars.parquet").read_bytes()[:999]
    )
    assert "cut.parquet: cannot be read as parquet" in lockstep.refusal(
        "import", "cut.parquet", "-o", "x.h5"
    )
    lockstep.program = Path(shutil.copy(lockstep.program, lockstep.folder))
    assert "pandas.read_parquet" in lockstep.refusal("import", "bars.parquet", "-o", "x.h5")


def test_extras_and_closes_alone_train(lockstep):
    bars = random_bars(np.random.default_rng(0), 400).assign(mine=np.arange(400))
    bars.to_csv(lockstep.folder / "bars.csv")
    lockstep.must("import", "bars.csv", "-o", "data.h5", "--extra", "mine", "--closes-only")
    with h5py.File(lockstep.folder / "data.h5") as file:
        assert file["feature_names"].asstr()[51] == "mine"
        np.testing.assert_array_equal(file["features"][:, 51], bars["mine"])
        np.testing.assert_array_equal(file["targets"][:-1, 3], bars["close"][1:])
    assert "closes only" in lockstep.must("train", "--algo=gbdt", "--data=data.h5", "--out=run")


def test_real_vendors_files(lockstep, real_bars):
    for row in pd.read_csv(real_bars / "expected.tsv", sep="\t").itertuples():
        words = ["import", real_bars / row.file, "-o", "data.h5"]
        if "dow29" in row.file:
            assert "--closes-only" in lockstep.refusal(*words)
            words.append("--closes-only")
        lockstep.must(*words)
        data = lockstep.inspect("data.h5")
        assert [data[key] for key in ("bars", "symbols", "first_time", "last_time")] == list(
            row[2:6]
        ), row.file
        assert [data["first_close"], data["last_close"]] == pytest.approx(row[6:8], rel=1e-12), (
            row.file
        )
