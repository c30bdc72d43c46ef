"""Files as markets, vendors and brokers write them, each held to the plain file that says the same."""

import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import stocks

IMPORT = "import bars.csv --features 'move = $close / $open' -o data.h5"


@pytest.fixture
def bars(lockstep):
    rows = stocks(4, 70, 3)
    save(lockstep, rows)
    lockstep.must(IMPORT)
    return rows


def save(lockstep, rows, name="bars.csv"):
    text = rows if isinstance(rows, str) else rows.to_csv(index=False)
    (lockstep.folder / name).write_text(text)


def stored(lockstep, name):
    with h5py.File(lockstep.folder / "data.h5") as file:
        return file[name][:]


def backtest(lockstep, signals, flags=""):
    save(lockstep, signals, "signals.csv")
    return lockstep.run(f"backtest --data data.h5 --signals signals.csv --json -o out {flags}")


def result(lockstep, signals, flags="--portfolio weights"):
    done = backtest(lockstep, signals, flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["test"]["total_return"]


@pytest.mark.parametrize("zone", [" 00:00:00+05:30", " 00:00:00+13:00", " 21:00:00-05:00"])
def test_a_daily_bars_date_is_the_one_that_its_file_gives(lockstep, bars, zone):
    bars["time"] = np.tile(pd.date_range("2021-01-01", periods=70), 4)
    save(lockstep, "symbol,start,end\nS00,2021-01-09,2021-02-01\nS01,2021-01-02,\n", "universe.csv")
    save(lockstep, bars[:70][["time", "signal"]], "rate.csv")
    found = []
    for suffix in ("", zone):
        save(lockstep, bars.assign(time=bars["time"].dt.strftime("%F") + suffix))
        lockstep.must(
            f"{IMPORT} --universe universe.csv --join rate.csv --features 'x = $rate_signal'"
        )
        total = result(
            lockstep,
            bars[["time", "symbol", "signal"]],
            "--portfolio top --top 1 --from 2021-01-12",
        )
        found.append((stored(lockstep, "eligible"), stored(lockstep, "features"), total))
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("first", "last"), [(1921, 1940), (1901, 2020), (1995, 2005)])
def test_years_of_two_digits_run_on(lockstep, order, first, last):
    months = pd.date_range(str(first), f"{last}-12-31", freq="ME")
    rows = pd.concat(
        [
            pd.DataFrame({"symbol": "A", "time": months}),
            pd.DataFrame({"symbol": "B", "time": months[:30] if first > 1910 else months}),
        ]
    )
    save(lockstep, rows.assign(time=rows["time"].dt.strftime("%m/%d/%y"), close=50)[::order])
    lockstep.must(IMPORT)
    assert (stored(lockstep, "time") == pd.DatetimeIndex(rows["time"]).as_unit("ns").asi8).all()


def test_digits_in_a_files_name_are_a_period_only_where_its_bars_lie_in_it(lockstep, bars):
    (lockstep.folder / "all").mkdir()
    own = bars[:70].drop(columns="symbol")
    for name in (
        "200731",
        "202101",
        "TW_2047",
        "X_2021",
        "Y_2047_2021",
        "Z_2020-2021",
        "D_20240115",
    ):
        save(lockstep, own, f"all/{name}.csv")
    for month, rows in own.groupby(own["time"].dt.strftime("%Y-%m")):
        save(lockstep, rows, f"all/M-{month}.csv")
    lockstep.must("import all -o data.h5")
    assert stored(lockstep, "symbols/names").astype(str).tolist() == [
        "200731",
        "202101",
        "D",
        "M",
        "TW_2047",
        "X",
        "Y_2047",
        "Z",
    ]


def test_a_header_of_numeric_codes(lockstep, bars):
    wide = bars.pivot(index="time", columns="symbol", values="close").rename_axis(None)
    wide.columns = ["000731", "201005", "4417", "600519"]
    save(lockstep, wide.to_csv())
    assert "--wide" in lockstep.refusal(IMPORT)
    lockstep.must(f"{IMPORT} --wide")
    assert stored(lockstep, "symbols/names").astype(str).tolist() == list(wide.columns)
    np.testing.assert_allclose(stored(lockstep, "targets")[:, 2], bars["close"])


def eligible(lockstep, text, flags=""):
    save(lockstep, text, "universe.csv")
    done = lockstep.run(f"{IMPORT} --universe universe.csv {flags}")
    return done.stderr, stored(lockstep, "eligible").sum() if done.returncode == 0 else None


def test_a_universes_ends(lockstep, bars):
    spans = "S00,2021-01-04,2021-01-13\nS00,2021-01-14,2021-01-22\n"
    said, count = eligible(lockstep, f"symbol,start,end\n{spans}")
    assert "--universe-end inclusive" in said and count == 13
    for title in ("thru", "Exit_Date"):
        assert eligible(lockstep, f"symbol,from,{title}\n{spans}", "--universe-end inclusive") == (
            "",
            15,
        )
    said, count = eligible(lockstep, f"symbol,start,gone\n{spans}")
    assert "title it end" in said and count is None
    assert eligible(lockstep, "symbol,start,announced\nS00,2021-01-04,2020-12-01\n")[1] == 70
    said, count = eligible(lockstep, f"NONE,2020-01-01,2021-01-01\n{spans}".replace(",", "\t"))
    assert 'no symbol "NONE"' in said and count == 13


WEIGHTS = pd.DataFrame(
    {"S00": [0.5, 0, 0.1], "S01": [0.2, 0, 0.6], "Cash": [0.3, 1, 0.3]},
    pd.to_datetime(["2021-01-29", "2021-02-26", "2021-03-31"]).rename("time"),
)


def as_long(wide):
    return wide.rename_axis(columns="symbol").stack().rename("weight").reset_index()


def test_weights_may_be_wide_and_name_their_cash(lockstep, bars):
    expected = result(lockstep, as_long(WEIGHTS.drop(columns="Cash")))
    assert result(lockstep, WEIGHTS.to_csv()) == expected
    assert result(lockstep, WEIGHTS.rename_axis(None).to_csv(sep=";", decimal=",")) == expected
    assert result(lockstep, as_long(WEIGHTS).query("weight > 0")) == expected
    assert (
        result(lockstep, as_long(100 * WEIGHTS).rename(columns={"weight": "Weight (%)"}))
        == expected
    )
    for signals in (WEIGHTS.to_csv(), as_long(WEIGHTS).to_csv(index=False)):
        dollars = signals.replace("Cash", "USD")
        assert "--cash-symbol" in backtest(lockstep, dollars, "--portfolio weights").stderr
        assert result(lockstep, dollars, "--portfolio weights --cash-symbol usd") == expected


def test_tickers_that_look_like_titles(lockstep, bars):
    names = {"S00": "T", "S01": "FOLD", "S02": "SYM", "S03": "ALPHA"}
    bars["symbol"] = bars["symbol"].map(names)
    save(lockstep, bars)
    lockstep.must(IMPORT)
    wide = bars.pivot(index="time", columns="symbol", values="signal").rename_axis(None)
    assert result(lockstep, wide.to_csv()) == result(lockstep, bars[["time", "symbol", "signal"]])


@pytest.mark.parametrize("spelling", ["%F", "%Y-%m", "%b %Y", "%Y%m", "%m/%Y", "%b-%y"])
def test_signals_as_of_a_time_with_no_bars(lockstep, bars, spelling):
    expected = result(lockstep, as_long(WEIGHTS))
    ends = WEIGHTS.set_axis(
        (WEIGHTS.index + pd.offsets.MonthEnd(0)).strftime(spelling).rename("date")
    )
    for signals in (as_long(ends), ends.to_csv()):
        assert "--signal-times as-of" in backtest(lockstep, signals, "--portfolio weights").stderr
        assert result(lockstep, signals, "--portfolio weights --signal-times as-of") == expected


def test_months_under_their_own_title_and_pattern(lockstep, bars):
    months = WEIGHTS.set_axis(WEIGHTS.index.strftime("%Y-%m").rename("Month")).to_csv()
    for flags in ("", "--time-format %Y-%m"):
        assert result(
            lockstep, months, f"--portfolio weights --signal-times as-of {flags}"
        ) == result(lockstep, as_long(WEIGHTS))


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/New_York"])
def test_a_date_stands_for_the_last_bar_of_its_own_day(lockstep, zone):
    times = pd.date_range("2022-03-28", periods=96, freq="h", tz=zone)
    save(lockstep, stocks(1, 96, 3).assign(time=times))
    lockstep.must(IMPORT)
    save(lockstep, "time,S00\n2022-03-29,1\n", "signals.csv")
    lockstep.must(
        "backtest --data data.h5 --signals signals.csv --portfolio weights --signal-times as-of -o out"
    )
    assert pd.Timestamp(lockstep.table("out/weights.csv")["time"][0]).value == times[47].value


@pytest.mark.parametrize(("period", "code"), [("month-end", "M"), ("week-end", "W")])
def test_rebalancing_at_each_periods_end(lockstep, bars, period, code):
    def decided(run):
        return list(lockstep.table(f"{run}/weights.csv")["time"].unique())

    def expected(times):
        return sorted({times.iloc[0], *times.groupby(times.dt.to_period(code)).last()[:-1]})

    times = bars["time"][:70]
    flags = f"--data data.h5 --portfolio top --top 1 --rebalance {period}"
    lockstep.must(f"backtest {flags} --signal $move -o out")
    assert decided("out") == expected(times)
    lockstep.must(
        f"walk-forward {flags} --algo ridge --device cpu --horizon 1 --purge 0 --folds 7 --out run"
    )
    assert decided("run") == expected(times[34:])


def test_symbols_that_tie_share_their_fifths(lockstep):
    rows = stocks(10, 20, 1).assign(signal=np.repeat([0] * 6 + [1] * 4, 20))
    save(lockstep, rows)
    lockstep.must(IMPORT)
    signals = rows[["time", "symbol", "signal"]]
    fifths = json.loads(backtest(lockstep, signals, "--portfolio top --top 4").stdout)[
        "quantile_returns"
    ]
    opens = rows.groupby("symbol")["open"]
    low, high = (opens.shift(-2) / opens.shift(-1) - 1).groupby(rows["signal"]).mean()
    assert fifths == pytest.approx([low] * 3 + [high] * 2)
    few = backtest(lockstep, signals[80:160], "--portfolio top --top 1")
    assert json.loads(few.stdout)["quantile_returns"] == [None] * 5


def orders(lockstep, holdings):
    save(lockstep, holdings, "held.csv")
    return lockstep.run(
        "predict --data data.h5 --signal $move --portfolio top --top 1 --holdings held.csv --cash 1e5"
    )


def test_a_brokers_export(lockstep, bars):
    expected = pd.read_csv(
        io.StringIO(orders(lockstep, "symbol,shares\nS00,400\nS01,-300\nS02,-20\n").stdout)
    )
    export = (
        '"Positions as of 04/09/2021"\n\nSymbol,Acquired,Qty,Side,Value\nS00,01/12/21,150,Long,$1\n'
        "S01,01/12/21,300,SHORT,$1\nS00,02/12/21,250,long,$1\nS02,02/12/21,-20,short,$1\n"
        "Cash,--,--,--,$5\n,,,,$9\n"
    )
    assert pd.read_csv(io.StringIO(orders(lockstep, export).stdout)).equals(expected)
    for wrong, cause in [
        ("S00,01/12/21,150,Long,$1", "duplicate of line 4"),
        ("S03,01/12/21,-5,long,$1", "line 10: the side of"),
        ("ZZZ,01/12/21,5,long,$1", 'no symbol "ZZZ"'),
    ]:
        assert cause in orders(lockstep, f"{export}{wrong}\n").stderr


def test_a_unit_in_a_title_counts(lockstep, bars):
    signals = bars[["time", "symbol", "signal"]]
    totals = set()
    for text in (
        "fee,borrow_rate\nS00,0.0005,0.03",
        "Fee (%),Borrow rate (%)\nS00,0.05,3%",
        "fee_bps,Borrow rate pct\nS00,5,3",
    ):
        save(lockstep, f"symbol,{text}\n", "costs.csv")
        totals.add(result(lockstep, signals, "--costs costs.csv"))
    assert len(totals) == 1 and totals != {result(lockstep, signals, "")}
    save(lockstep, "symbol,fee\nS00.US,0.001\n", "costs.csv")
    refusal = backtest(lockstep, signals, "--costs costs.csv")
    assert refusal.returncode == 2 and "none of the data's symbols" in refusal.stderr


@pytest.mark.parametrize(("text", "value"), [("1.234", 1234), ("1.5", 1.5), ("1,5", 1.5)])
def test_a_decimal_comma_reaches_a_joined_file_that_leaves_it_open(lockstep, bars, text, value):
    save(lockstep, bars.to_csv(index=False, sep=";", decimal=","))
    save(lockstep, f"time\tx\n2021-01-01\t{text}\n2021-01-02\t{text}\n", "rate.csv")
    lockstep.must(f"{IMPORT} --decimal-comma --join rate.csv --features 'x = $rate_x'")
    assert (stored(lockstep, "features")[:, 1] == value).all()


def test_a_joined_file_between_commas_has_decimal_points(lockstep, bars):
    save(lockstep, bars.to_csv(index=False, sep=";", decimal=","))
    save(lockstep, "time,x\n2021-01-01,1.125\n2021-01-02,1.125\n", "rate.csv")
    lockstep.must(f"{IMPORT} --decimal-comma --join rate.csv --features 'x = $rate_x'")
    assert (stored(lockstep, "features")[:, 1] == 1.125).all()


def test_a_universe_with_no_header_may_end_in_9999(lockstep, bars):
    save(lockstep, "S00\t2021-02-01\t9999-12-31\n", "members.txt")
    lockstep.must(f"{IMPORT} --universe members.txt --universe-end inclusive")
    expected = (bars["symbol"] == "S00") & (bars["time"] >= "2021-02-01")
    assert list(stored(lockstep, "eligible")) == list(expected)


def test_a_joined_value_that_stops_for_one_symbol_is_warned_of(lockstep, bars):
    join = f"{IMPORT} --join rate.csv --features 'x = $rate_signal'"
    save(lockstep, bars[["time", "symbol", "signal"]], "rate.csv")
    assert lockstep.run(join).stderr == ""
    save(lockstep, bars[["time", "symbol", "signal"]].drop(range(90, 140)), "rate.csv")
    assert '$rate_signal for "S01" from 2021-01-29' in lockstep.run(join).stderr
