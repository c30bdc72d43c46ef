"""Files as they really come: nothing is ignored without a word, a flag that a refusal offers reads
rightly, and a few holes do not refuse a file."""

import gzip
import itertools
import re
import zoneinfo

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from luck_cases import bars_of

PRICES = ["open", "high", "low", "close"]
IMPORT = "import bars.csv -o data.h5"


def made_bars(seed=0, count=150, step="h", deviation=0.01):
    rng = np.random.default_rng(seed)
    bars = bars_of(rng.normal(0, deviation, count), rng, step).round(dict.fromkeys(PRICES, 3))
    return bars.assign(volume=rng.integers(10_000, 99_999, count))


def save(lockstep, frame, **options):
    frame.to_csv(lockstep.folder / "bars.csv", **{"index": False, **options})


def imported(lockstep, flags=""):
    result = lockstep.run(f"{IMPORT} {flags}")
    assert result.returncode == 0, result.stderr
    return result


def stored(lockstep):
    with h5py.File(lockstep.folder / "data.h5") as file:
        whole = "ohlcv" in file
        values = file["ohlcv"][:] if whole else file["targets"][:, 2:3]
        bars = pd.DataFrame(values, columns=[*PRICES, "volume"] if whole else ["close"])
        symbols = file["symbols/names"].asstr()[:].repeat(np.diff(file["symbols/rows"]).ravel())
        return bars.assign(time=pd.to_datetime(file["time"][:]), symbol=symbols)


def assert_stored(lockstep, bars):
    found = stored(lockstep)
    for column in bars:
        np.testing.assert_array_equal(found[column], bars[column], column)


def offered(message):
    """The flags that a message gives ready to type."""
    return re.findall(
        r"--columns (?:[a-z]+=\d+,?)+|--columns [a-z-]+(?:,[a-z-]+)+|--wide|--closes-only|--duplicates \w+",
        message,
    )


def test_the_account_names_all_that_is_not_used(lockstep):
    save(lockstep, made_bars().assign(exchange="X", trades=7))
    text = (lockstep.folder / "bars.csv").read_text()
    (lockstep.folder / "bars.csv").write_text(f"My bars\n{text}# a comment\nSource: us\n")
    result = imported(lockstep)
    assert 'unused    columns "exchange", "trades"' in result.stdout
    assert "notes and comments: 3" in result.stdout and not result.stderr


def test_unknown_titles_of_a_volume_and_an_adjusted_close(lockstep):
    bars = made_bars()
    factor = np.where(bars.index < 70, 0.9, 1)
    named = bars.rename(columns={"volume": "Stück"}).assign(
        bereinigt=bars["close"] * factor, mean=bars["close"].rolling(9).mean()
    )
    save(lockstep, named)
    warnings = imported(lockstep).stderr
    assert "Stück" in warnings and "bereinigt" in warnings and "mean" not in warnings
    assert offered(warnings) == ["--columns volume=6", "--columns adjusted=7"]
    assert offered(imported(lockstep, "--columns volume=6").stderr) == [
        "--columns volume=6,adjusted=7"
    ]
    assert not imported(lockstep, "--columns volume=Stück,adjusted=bereinigt").stderr
    assert_stored(lockstep, bars[["volume"]].assign(close=named["bereinigt"]))


ORDERS = list(itertools.permutations([*PRICES, "volume"]))[::7]


@pytest.mark.parametrize(
    "order",
    [
        *ORDERS,
        ("volume", "close", "high", "low", "open"),
        ("close", "high", "low", "open", "volume"),
    ],
)
@pytest.mark.parametrize("kind", ["epoch", "daily, newest first", "titled"])
def test_columns_in_any_order_are_read_by_the_flag_that_is_offered(lockstep, order, kind):
    bars = made_bars(step="h" if kind == "epoch" else "B")
    rows = bars[["time", *order]]
    if kind == "epoch":
        rows = rows.assign(time=bars["time"].dt.as_unit("s").astype("int64"))
    titles = ["päivä", "yksi", "kaksi", "kolme", "neljä", "viisi"] if kind == "titled" else False
    save(lockstep, rows[::-1] if "newest" in kind else rows, header=titles)
    if order == (*PRICES, "volume") and not titles:
        imported(lockstep)
    else:
        (flag,) = offered(lockstep.refusal(IMPORT))
        assert offered(lockstep.refusal(f"{IMPORT} --closes-only")) == [flag]
        imported(lockstep, flag)
    assert_stored(lockstep, bars)


def test_two_sets_of_prices_are_settled_by_one_flag(lockstep):
    bars = made_bars()
    sides = {
        f"{side} {name}": bars[name] + more
        for side, more in [("bid", 0), ("ask", 1)]
        for name in PRICES
    }
    save(lockstep, bars[["time", "volume"]].assign(**sides))
    imported(lockstep, *offered(lockstep.refusal(IMPORT)))
    assert_stored(lockstep, bars)


@pytest.mark.parametrize(
    "names",
    [
        ["AA", "BB"],
        ["C", "JPM", "WFC"],
        ["C", "H", "L", "LOW", "O", "V"],
        ["600519", "7203"],
        ["Acme", "Beta", "Corp", "Dyn"],
    ],
)
def test_a_column_of_closes_for_each_symbol(lockstep, names):
    closes = {
        name: made_bars(seed, step="B").set_index("time")["close"] * (seed + 1)
        for seed, name in enumerate(names)
    }
    wide = pd.DataFrame(closes).rename_axis("Date")
    wide.iloc[:20, 1:] = np.nan
    save(lockstep, wide, index=True)
    assert offered(lockstep.refusal(IMPORT)) == ["--wide"]
    save(lockstep, wide.assign(note="x").reset_index().iloc[:, ::-1])
    imported(lockstep, "--wide")
    long = wide.unstack().dropna()
    assert_stored(
        lockstep, pd.DataFrame({"symbol": long.index.get_level_values(0), "close": long.to_numpy()})
    )


def test_a_close_and_a_volume_of_unknown_titles_are_not_offered_as_symbols(lockstep):
    save(lockstep, made_bars()[["time", "close", "volume"]], header=["날", "값" * 30, "양"])
    message = lockstep.refusal(IMPORT)
    assert not offered(message) and "\\x" not in message and "값값" in message


@pytest.mark.parametrize("levels", [[0, 1], [1, 0]])
def test_titles_that_are_pairs(lockstep, levels):
    both = {name: made_bars(seed).set_index("time") for seed, name in enumerate(["C", "LOW"])}
    wide = pd.concat(both, axis=1).reorder_levels(levels, axis=1).reset_index()
    wide.columns = wide.columns.to_flat_index()
    save(lockstep, wide)
    imported(lockstep)
    assert_stored(lockstep, pd.concat(both, names=["symbol"]).reset_index())


@pytest.mark.parametrize(
    ("title", "zone"),
    [("Time (EET)", "Europe/Athens"), ("timestamp_et", "America/New_York"), ("Date [Asia/Tokyo]", "Asia/Tokyo"),
     ("New York time", "America/New_York"), ("Time (UTC+3)", "Etc/GMT-3"), ("Gmt time", "UTC"), ("Date et heure", "UTC"),
     ("Open time (ms)", "UTC"), ("Time (EST)", None), ("time_ist", None), ("Time (Pacific Standard Time)", None),
     ("Sydney time", None), ("Time (Frankfurt)", None)],
)  # fmt: skip
def test_a_zone_in_a_title(lockstep, title, zone):
    bars = made_bars(count=40, step="169h")
    save(lockstep, bars.rename(columns={"time": title}))
    if zone is None:
        assert "--timezone" in lockstep.refusal(IMPORT)
    imported(lockstep, "" if zone else "--timezone Asia/Kolkata")
    times = bars["time"].dt.tz_localize(zone or "Asia/Kolkata").dt.tz_convert(None)
    assert_stored(lockstep, bars.assign(time=times))


@pytest.mark.parametrize(
    "zone",
    [
        "America/New_York",
        "Europe/Dublin",
        "Australia/Adelaide",
        "America/Santiago",
        "America/Nuuk",
        "Asia/Jerusalem",
        "Pacific/Chatham",
        "Asia/Tokyo",
    ],
)
def test_zones_hold_in_every_year(lockstep, zone):
    years = [
        pd.date_range(f"{year}-01-01", periods=8760, freq="h")
        for year in (2005, 2021, 2037, 2038, 2100)
    ]
    times = pd.DatetimeIndex(np.concatenate(years))
    clocks = [
        time.astimezone(zoneinfo.ZoneInfo(zone)).replace(tzinfo=None)
        for time in times.tz_localize("UTC").to_pydatetime()
    ]
    save(lockstep, pd.DataFrame({"time": clocks, "close": 100 + np.arange(len(times)) / 1000}))
    imported(lockstep, f"--timezone {zone} --features 'x = $close'")
    assert_stored(lockstep, pd.DataFrame({"time": times}))


@pytest.mark.parametrize(
    "kind",
    ["epoch", "whole", "untitled", "zoned date", "index last", "row number last", "own zone"],
)
def test_the_columns_of_a_time(lockstep, kind):
    bars = made_bars()
    time, rest = bars["time"], bars.drop(columns="time")
    seconds = time.dt.as_unit("s").astype("int64")
    ahead = time + pd.Timedelta(hours=2)
    frames = {
        "epoch": rest.assign(date=time.dt.date, time=seconds),
        "whole": rest.assign(date=time.dt.date, time=time),
        "untitled": rest.assign(date=time.dt.date, stamp=seconds * 1000),
        "zoned date": rest.assign(
            date=ahead.dt.strftime("%Y-%m-%dT00:00:00+02:00"), time=ahead.dt.time
        ),
        "index last": rest.assign(**{"": time}),
        "row number last": bars.assign(**{"": bars.index}),
        "own zone": rest.assign(date=ahead.dt.strftime("%Y-%m-%d %H:%M+02:00"), time=ahead.dt.time),
    }
    save(lockstep, frames[kind])
    imported(lockstep)
    assert_stored(lockstep, bars)


def test_holes_are_dropped_or_repaired_and_counted(lockstep):
    bars = made_bars().assign(symbol="A")
    holed = bars.astype(object)
    holes = {
        3: ("open", 0),
        9: ("close", "NaN"),
        20: ("high", "#VALUE!"),
        31: ("time", ""),
        32: ("time", "NaT"),
        40: ("symbol", ""),
    }
    for row, (column, value) in {**holes, 50: ("volume", -7), 51: ("volume", "nan")}.items():
        holed.loc[row, column] = value
    save(lockstep, holed)
    with (lockstep.folder / "bars.csv").open("a") as file:
        file.write("2005-02-01 00:00:00,Holiday\n")
    account = imported(lockstep).stdout
    bars.loc[[50, 51], "volume"] = 0
    assert_stored(lockstep, bars.drop(index=list(holes)))
    assert all(count in account for count in ("without a price: 3", "nothing else: 4", "with 0: 2"))
    save(lockstep, bars.assign(symbol=np.where(bars.index % 50 == 0, "A", "")))
    assert "line 3: it lacks" in lockstep.refusal(IMPORT)
    save(lockstep, bars.assign(low=np.where(bars.index == 5, -1, bars["low"])))
    assert re.search('line 7: .*negative.*"low"', lockstep.refusal(IMPORT))


def test_a_revised_bar_but_not_a_second_symbol_is_offered_duplicates(lockstep):
    bars = made_bars()
    revised = bars[-1:].assign(volume=1)
    save(lockstep, pd.concat([bars, revised]))
    first, last = offered(lockstep.refusal(IMPORT))
    for flag, right in [(first, bars), (last, pd.concat([bars[:-1], revised]))]:
        assert "is kept: 1" in imported(lockstep, flag).stdout
        assert_stored(lockstep, right)
    save(lockstep, pd.concat([bars, made_bars(1)]))
    assert "--duplicates" not in lockstep.refusal(IMPORT)


def test_carried_opens_are_kept_with_a_warning_and_adjusted_closes_are_not(lockstep):
    bars = made_bars()
    carried = bars.assign(
        open=bars["close"].shift(fill_value=bars["open"][0]),
        high=bars["close"] + 0.01,
        low=bars["close"] - 0.01,
    )
    save(lockstep, carried)
    assert "stale opens" in imported(lockstep).stderr
    assert_stored(lockstep, carried[["time", "open", "close"]])
    save(lockstep, bars.assign(close=bars["close"] * 0.75))
    imported(lockstep, *offered(lockstep.refusal(IMPORT)))
    assert_stored(lockstep, bars[["close"]] * 0.75)


def test_symbols_that_look_like_comments_under_a_time_format(lockstep):
    bars = pd.concat(
        made_bars(seed).assign(symbol=name) for seed, name in enumerate(["#1", "Average", "Z"])
    )
    save(lockstep, bars.set_index("symbol"), index=True, date_format="%Hh%M le %d/%m/%Y")
    imported(lockstep, "--time-format '%Hh%M le %d/%m/%Y'")
    assert_stored(lockstep, bars)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "gbk"])
def test_encodings(lockstep, encoding):
    bars = made_bars(count=3000).assign(symbol="平安")
    text = "\ufeff" * ("16" in encoding) + bars.to_csv(
        index=False, header=["日期", "开盘", "最高", "最低", "收盘", "成交量", "代码"]
    )
    (lockstep.folder / "bars.csv").write_bytes(gzip.compress(text.encode(encoding)))
    assert "--encoding" in lockstep.refusal(IMPORT)
    assert "not in the --encoding" in lockstep.refusal(f"{IMPORT} --encoding ascii")
    imported(lockstep, f"--encoding {encoding[:6]}")
    assert_stored(lockstep, bars)


def test_feather_from_polars(lockstep):
    bars = made_bars().assign(symbol="A")
    frame = pl.from_pandas(bars).with_columns(
        id=pl.lit(b"\xff\x00"), kind=pl.lit("x").cast(pl.Categorical), tags=pl.lit([1])
    )
    for symbol in (pl.String, pl.Binary, pl.Categorical):
        frame.with_columns(pl.col("symbol").cast(symbol)).write_ipc(lockstep.folder / "bars.csv")
        assert '"id", "kind", "tags"' in imported(lockstep).stdout
        assert_stored(lockstep, bars)


def test_a_split_is_told_from_a_crash(lockstep):
    def warns(bars):
        save(lockstep, bars)
        return "split" in imported(lockstep).stderr

    def fallen(bars, share):
        return bars.assign(
            **{name: bars[name] * np.where(bars.index >= 90, share, 1) for name in PRICES}
        )

    calm = made_bars(step="B")
    inside = fallen(calm, 0.5)
    inside.loc[90, ["open", "high"]] = calm.loc[90, ["open", "high"]]
    wild = fallen(calm, 0.5)
    wild.loc[90:92, "low"] *= 0.7
    assert warns(fallen(calm, 0.5)) and warns(inside) and not warns(wild)
    for others in (1, 0.9):
        panel = [
            fallen(made_bars(i, step="B"), others if i else 2 / 3).assign(symbol=f"S{i}")
            for i in range(6)
        ]
        assert warns(pd.concat(panel)) == (others == 1)


def test_a_live_quote_after_the_bars_is_named(lockstep):
    for step in ("B", "5min"):
        bars = made_bars(step=step)
        bars.loc[149, "time"] += pd.Timedelta(seconds=137)
        save(lockstep, bars)
        assert bars["time"][149].isoformat() in imported(lockstep).stderr


def test_real_crashes_are_no_splits(lockstep, real_bars):
    for name in ("sp500_1d.csv.gz", "vix_1d.csv"):
        result = lockstep.run(
            "import",
            real_bars / "series" / name,
            "-o",
            "data.h5",
            "--features",
            "x = $close / $open",
        )
        assert result.returncode == 0 and "split" not in result.stderr


def test_other_files_name_what_they_do_not_use_and_bear_holes(lockstep):
    bars = made_bars(count=300)
    save(lockstep, bars)
    imported(lockstep)
    signals = pd.DataFrame({"time": bars["time"], "signal": np.sign(np.sin(bars.index / 9))})
    backtest = "backtest --data data.h5 --signals signals.csv --json"
    signals.to_csv(lockstep.folder / "signals.csv", index=False)
    clean = lockstep.must(backtest)
    holed = pd.concat([signals, pd.DataFrame({"signal": [1]})]).assign(note="x")
    holed["time"] += pd.Timedelta(hours=9)
    holed.rename(columns={"time": "Time (JST)"}).to_csv(
        lockstep.folder / "signals.csv", index=False
    )
    result = lockstep.run(backtest)
    assert result.stdout == clean and '"note"' in result.stderr and "line 302" in result.stderr
