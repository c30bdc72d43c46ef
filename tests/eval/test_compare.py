"""Runs side by side, against numpy and scipy."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from luck_cases import leaks, no_edge
from markets import import_bars, stocks
from scipy import stats

TREES = "train --algo gbdt --device cpu --data data.h5 --iterations 5 --threshold 0"
FREE = "--fee 0 --spread 0 --borrow-rate 0"


def compared(lockstep, words):
    return json.loads(lockstep.must(f"compare {words} --json"))


def sharpes_of(returns):
    return returns.mean(0) / returns.std(0, ddof=1)


def overfitting(returns):
    blocks = np.arange(len(returns)) * 16 // len(returns)
    failures = []
    for taken in itertools.combinations(range(16), 8):
        inside = np.isin(blocks, taken)
        ranks = stats.rankdata(sharpes_of(returns[~inside]))
        failures.append(ranks[sharpes_of(returns[inside]).argmax()] / (len(ranks) + 1) <= 0.5)
    return np.mean(failures)


def test_measures_on_the_shared_bars(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000 --edge 0.3")
    flags = [
        "--depth 1",
        "--depth 2 --test-fraction 0.3",
        "--depth 4",
        "--depth 6 --test-fraction 0.25",
    ]
    names = [f"<b>run{i}" for i in range(len(flags))]
    for name, own in zip(names, flags, strict=True):
        lockstep.must(f"{TREES} {own} --out {name}")
    found = compared(lockstep, f"{' '.join(names)} --trials 50 -o page.html")
    tables = [lockstep.table(f"{name}/equity.csv").set_index("time")["return"] for name in names]
    returns = pd.concat(tables, axis=1, join="inner").to_numpy()
    sharpes = sharpes_of(returns)
    assert (
        found["bars"] == len(returns) < len(tables[1]) and found["best"] == names[sharpes.argmax()]
    )
    assert [run["sharpe"] for run in found["runs"]] == pytest.approx(
        sharpes * found["bars_per_year"] ** 0.5
    )
    assert [run["total_return"] for run in found["runs"]] == pytest.approx(
        (1 + returns).prod(0) - 1
    )
    best, sharpe, gamma = returns[:, sharpes.argmax()], sharpes.max(), np.euler_gamma
    by_chance = 1 / (len(best) - 1)
    spread = max((3 * sharpes.var(ddof=1) + 46 * by_chance) / 49, by_chance) ** 0.5
    hurdle = spread * ((1 - gamma) * stats.norm.isf(1 / 50) + gamma * stats.norm.isf(1 / 50 / np.e))
    variance = 1 - stats.skew(best) * sharpe + (stats.kurtosis(best) + 2) * sharpe**2 / 4
    assert found["deflated_sharpe"] == pytest.approx(
        stats.norm.cdf((sharpe - hurdle) * ((len(best) - 1) / variance) ** 0.5)
    )
    assert found["overfitting_probability"] == pytest.approx(overfitting(returns))
    assert found["runs"][1]["settings"] == {"depth": "2", "test-fraction": "0.3"}
    for run in found["runs"]:
        gap = run["sharpe"] - sharpe * found["bars_per_year"] ** 0.5
        assert run["sharpe_over_best_low"] - 1e-9 <= gap <= run["sharpe_over_best_high"] + 1e-9
    page = (lockstep.folder / "page.html").read_text()
    assert "<b>" not in page and "<script" not in page and page.count("<polyline") == 5
    assert found["verdict"]["sentence"] in lockstep.must(f"compare {' '.join(names)} --trials 50")


def test_the_best_of_many_runs_with_no_edge_is_not_real_and_an_edge_is(lockstep):
    for seed in range(40):
        lockstep.must(f"synth -o data.h5 --bars 2500 --edge 0 --seed {seed}")
        lockstep.must(f"{TREES} {FREE} --out run{seed}")
    runs = " ".join(f"run{seed}" for seed in range(40))
    found = compared(lockstep, runs)
    assert not found["verdict"]["skill"] and found["deflated_sharpe"] < 0.9
    lockstep.must("synth -o data.h5 --bars 2500 --edge 2")
    lockstep.must(f"{TREES} {FREE} --out edge")
    found = compared(lockstep, f"{runs} edge")
    assert (
        found["best"] == "edge"
        and found["verdict"]["skill"]
        and found["overfitting_probability"] < 0.1
    )


def test_a_best_run_that_leaks_is_not_real(lockstep):
    bars = no_edge("plain", 0, 3000)
    bars.join(leaks(bars, 0)).to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import bars.csv --extra next_return -o data.h5")
    lockstep.must(f"{TREES} --out run")
    found = compared(lockstep, "run")
    assert found["deflated_sharpe"] > 0.99 and "cannot be trusted" in found["verdict"]["sentence"]


def test_daily_bars_are_shared_by_date_and_backtests_count_their_unseen_bars(lockstep):
    bars = stocks(1, 900, 1)
    import_bars(lockstep, bars)
    lockstep.must(f"{TREES} --out run")
    import_bars(lockstep, bars.assign(time=bars["time"] + pd.Timedelta("21h")))
    lockstep.must("backtest run --data data.h5 --fee 0.01 -o test")
    found = compared(lockstep, "run test")
    assert found["bars"] == lockstep.inspect("run")["test"]["bars"]
    assert found["runs"][1]["settings"] == {"fee": "0.01"}


def test_a_run_of_the_last_release(lockstep):
    """Its summary, with returns in the columns that it wrote."""
    released = Path(__file__).parents[1] / "released/0.2.0"
    shutil.copy(released / "data.h5", lockstep.folder)
    shutil.copytree(released / "ppo-finished", lockstep.folder / "old")
    assert "equity.csv: it is missing" in lockstep.refusal("compare old")
    lockstep.must("backtest old --window test -o new --data data.h5")
    shutil.copy(lockstep.folder / "new/equity.csv", lockstep.folder / "old")
    assert compared(lockstep, "old new")["bars"] == lockstep.inspect("old")["test"]["bars"]


def test_what_cannot_be_compared_is_refused_with_the_cause(lockstep):
    for name, count in [("early", 1500), ("late", 4000)]:
        lockstep.must(f"synth -o data.h5 --bars {count}")
        lockstep.must(f"{TREES} --out {name}")
    lockstep.must(f"{TREES} --out stopped --stop-after 2")
    lockstep.must(f"{TREES} --out untested --test-fraction 0")
    import_bars(lockstep, stocks(1, 900, 1))
    lockstep.must(f"{TREES} --out daily")
    for words, cause in [
        ("early late", "no bars in common: early has 2000-"),
        ("late daily", "bars of 1 hour, and the other of 1 day"),
        ("late stopped", "unfinished"),
        ("late untested", "traded no test"),
        ("late ./late/", "twice"),
        ("late absent", "no run"),
        ("early late --trials 1", "--trials"),
        ("late -o data.h5", "not replaced"),
    ]:
        assert cause in lockstep.refusal(f"compare {words}")
