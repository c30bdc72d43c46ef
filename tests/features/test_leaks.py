"""Features that see the future are named, and honest ones are not."""

import json
import re

import h5py
import numpy as np
import pytest
from luck_cases import leaks, no_edge
from markets import stocks

TRAIN = "train --algo gbdt --device cpu --data data.h5 --out run --overwrite --iterations 5"


def named(lockstep, words):
    result = lockstep.run(words)
    assert result.returncode == 0, result.stderr
    return dict(re.findall(r'feature "(.*?)" seems to see the future: (.*?);', result.stderr))


def imported(lockstep, bars, flags):
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    return named(lockstep, f"import bars.csv -o data.h5 {flags}")


def give_as_outside_columns(path):
    with h5py.File(path, "r+") as file:
        del file["recipe"], file["feature_names"]


@pytest.mark.parametrize("kind", ["plain", "clustered"])
def test_every_planted_leak_is_named_with_its_horizon(lockstep, kind):
    bars = no_edge(kind, 1, 20_000)
    planted = leaks(bars, 1)
    found = imported(lockstep, bars.join(planted), f"--extra {','.join(planted)}")
    assert "the return 6 bars ahead" in found["return_in_6"]
    assert "the next bar's return" in found["next_close"]
    assert "20 bars" in found["next_20_bars"]
    assert named(lockstep, TRAIN) == found
    run = lockstep.inspect("run")
    assert [leak["feature"] for leak in run["leaks"]] == list(planted)
    assert run["test"]["sharpe"] > 10 and "leak" in run["verdict"]["doubts"]
    assert not run["verdict"]["skill"] and "next_return" in run["verdict"]["sentence"]


def test_scaling_by_the_range_is_named_where_the_first_close_is_the_highest(lockstep):
    close = no_edge("plain", 1, 2000)["close"]
    close[0] = 1.01 * close.max()
    bars = no_edge("plain", 1, 2000)[["time"]].assign(
        close=close,
        by_range=(close - close.min()) / (close.max() - close.min()),
        by_first=close / close[0],
    )
    assert set(imported(lockstep, bars, "--extra by_range,by_first")) == {"by_range"}


def test_leaks_in_a_short_panel_with_blanks_and_adjusted_closes(lockstep):
    bars = stocks(30, 120, 2)
    closes = bars.groupby("symbol")["close"]
    bars = bars.assign(
        adj_close=bars["close"] * np.linspace(0.3, 1, len(bars)),
        later=closes.shift(-2).where(bars["time"] > "2021-02-01"),
        ranked=(closes.shift(-1) / bars["close"]).groupby(bars["time"]).rank(),
        earlier=closes.shift(3),
        mean=closes.transform(lambda own: own.rolling(20).mean()),
    )
    assert set(imported(lockstep, bars, "--extra later,ranked,earlier,mean,signal")) == {
        "later",
        "ranked",
    }


def test_a_series_that_is_joined_too_early(lockstep):
    bars = no_edge("plain", 2, 6000)
    daily = bars.set_index("time")["close"].resample("D").last()
    daily.to_csv(lockstep.folder / "day.csv")
    flags = "--join day.csv --features 'gap = $day_close / $close'"
    assert set(imported(lockstep, bars, f"{flags} --join-lag 0")) == {"gap"}
    assert not imported(lockstep, bars, flags)


@pytest.mark.parametrize("feature", ["builtin", "'r = CSRank($close / $open)'"])
def test_a_recipe_does_not_vouch_for_values_that_were_changed_by_hand(lockstep, feature):
    lockstep.must("synth -o made.h5 --symbols 4 --bars 1000")
    lockstep.must(f"import made.h5 -o data.h5 --features {feature}")
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        closes = file["ohlcv"][:, 3]
        file["features"][:, 0] = np.clip(np.roll(closes, -3) / np.roll(closes, -2), 0.8, 1.2)
    assert ["3 bars ahead" in evidence for evidence in named(lockstep, TRAIN).values()] == [True]


def test_a_hand_written_file_without_names_or_times(lockstep):
    closes = no_edge("plain", 3, 3000)["close"].to_numpy()
    later = np.roll(closes, -1)
    lockstep.write(
        {
            "features": np.c_[closes, np.roll(closes, 1) / closes, np.roll(closes, -4)][1:-4],
            "targets": np.c_[np.log(closes), np.log(later), closes, later][1:-4],
        }
    )
    assert set(named(lockstep, f"{TRAIN} --bars-per-year 252")) == {"f2"}
    assert not named(lockstep, f"{TRAIN} --bars-per-year 252 --drop-features f2")


def test_trust_overrules_a_finding_and_the_report_says_so(lockstep):
    bars = no_edge("plain", 4, 5000)
    bars = bars.join(leaks(bars, 1)[["next_return", "return_in_6"]])
    extras = "--extra next_return,return_in_6"
    imported(lockstep, bars, extras)
    assert set(named(lockstep, f"{TRAIN} --trust-features next_return")) == {"return_in_6"}
    assert "did you mean next_return" in lockstep.refusal(f"{TRAIN} --trust-features next_retrun")
    assert set(named(lockstep, "backtest run --data data.h5")) == {"return_in_6"}
    lockstep.must("train --resume --out run --trust-features '*return*'")
    assert lockstep.inspect("run")["verdict"]["skill"]
    assert "By --trust-features" in (lockstep.folder / "run/report.html").read_text()
    assert not imported(lockstep, bars, f"{extras} --trust-features next_return,return_in_6")
    assert not named(lockstep, TRAIN)
    assert lockstep.inspect("run")["trusted_features"] == ["next_return", "return_in_6"]


@pytest.mark.parametrize("flags", ["--extra next_return", "--features 'x = $next_return * 0'"])
def test_an_expression_that_reads_a_leak_is_doubted(lockstep, flags):
    bars = no_edge("plain", 5, 2000)
    imported(lockstep, bars.join(leaks(bars, 1)["next_return"]), flags)
    words = "backtest --data data.h5 --signal 'Sign($next_return)' --json"
    assert json.loads(lockstep.must(words))["verdict"]["doubts"][0] == "leak"
    assert json.loads(lockstep.must(f"{words} --trust-features signal"))["verdict"]["skill"]


@pytest.mark.parametrize("market", ["", "--kind switching", "--edge -2", "--symbols 50 --bars 600"])
def test_neither_honest_features_nor_a_true_edge_are_leaks(lockstep, market):
    lockstep.must(f"synth -o made.h5 {market} {'' if 'bars' in market else '--bars 20000'}")
    lockstep.must("import made.h5 -o data.h5 --features builtin --features alpha158")
    give_as_outside_columns(lockstep.folder / "data.h5")
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["features"][:, 0] = file["expected_return"][:]
    assert not named(lockstep, TRAIN)


@pytest.mark.parametrize(
    "name", ["btcusd_1h.csv", "cme_6eh4_1m.csv.gz", "vix_1d.csv", "us_pair_1d"]
)
def test_honest_features_of_real_bars_are_no_leaks(lockstep, real_bars, name):
    lockstep.must(
        f"import {real_bars}/series/{name} -o data.h5 --features builtin --features alpha158"
    )
    give_as_outside_columns(lockstep.folder / "data.h5")
    assert not named(lockstep, TRAIN)
