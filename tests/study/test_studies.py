"""Walking forward, and its measures beside pandas."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import import_bars, ragged_market

STUDY = "walk-forward --data data.h5 --folds 3 --iterations 4 --validate-every 2 --seeds 2"
SWEEP = "--sweep learning-rate=0.001,0.02"


def test_ranks_prefetching_and_resuming_change_no_byte(lockstep, learner, device):
    import_bars(lockstep, ragged_market())
    study = f"{STUDY} {learner} {device} --checkpoint-every 1"
    lockstep.must(f"{study} --out plain --prefetch=false")
    expected = lockstep.results("plain")
    for ranks, way in ((1, "auto"), (3, "members"), (3, "lanes"), (4, "members --at-once 2")):
        lockstep.must(f"{study} --out run --overwrite --distribute {way}", ranks=ranks)
        assert lockstep.results("run") == expected
    lockstep.must(f"{study} --out killed --stop-after 6")
    assert lockstep.inspect("killed")["iteration"] == 6
    job = lockstep.start(f"{study} --out killed --resume", ranks=2)
    job.await_condition(
        lambda: any("fold02" in str(path) for path in lockstep.checkpoints("killed"))
    )
    job.kill()
    lockstep.must(f"{study} --out killed --resume")
    assert lockstep.results("killed") == expected


@pytest.mark.parametrize("window", ["expanding", "rolling"])
def test_a_folds_test_bars_change_none_of_its_models_or_choices(lockstep, learner, window):
    def second_fold(bars, run):
        import_bars(lockstep, bars)
        lockstep.must(f"{STUDY} {SWEEP} {learner} --device cpu --window {window} --out {run}")
        with h5py.File(lockstep.folder / run / "model.h5") as file:
            models = [
                array[:].tobytes()
                for member in file["folds/1"].values()
                for array in member.values()
            ]
        return lockstep.inspect(run)["by_fold"][1], models

    bars = ragged_market()
    fold, models = second_fold(bars, "run")
    # 1,500 hours: the tests share the last 750, and 150 of validation lie between two gaps of 10.
    hour = lambda text: (pd.Timestamp(text[:-1]) - pd.Timestamp("2020-01-01")) // pd.Timedelta("1h")
    assert list(map(hour, fold["test_period"].values())) == [1000, 1249]
    assert list(map(hour, fold["training_period"].values())) == [
        250 if window == "rolling" else 0,
        829,
    ]
    assert fold["validation"] == max(
        (trial["validation"] for trial in fold["trials"]), key=lambda v: v["log_return"]
    )
    later = (bars["time"] >= fold["test_period"]["first_time"][:-1]).to_numpy()
    bars.loc[later, ["open", "high", "low", "close"]] *= np.random.default_rng(0).uniform(
        0.9, 1.1, (later.sum(), 1)
    )
    other_fold, other_models = second_fold(bars, "other")
    assert other_models == models
    assert other_fold["trials"] == fold["trials"]
    assert other_fold["buy_and_hold"] != fold["buy_and_hold"]


def measures_of(rows, year, column="return"):
    """docs/studies.md, in pandas."""
    r, market = rows[column], rows["buy_and_hold_return"]
    equity = (1 + r).cumprod()
    figures = {
        "total_return": equity.iloc[-1] - 1,
        "annual_return": equity.iloc[-1] ** (year / len(r)) - 1,
        "sharpe": r.mean() / r.std() * year**0.5,
        "sortino": r.mean() / (r.clip(upper=0) ** 2).mean() ** 0.5 * year**0.5,
        "max_drawdown": (1 - equity / equity.cummax().clip(lower=1)).max(),
        "beta": r.cov(market) / market.var(),
        "bars": len(r),
    }
    if column == "return":
        figures.update(
            turnover=rows["turnover"].mean() * year,
            exposure=rows["exposure"].abs().mean(),
            costs=rows["costs"].sum(),
            trades=rows["trades"].sum(),
        )
    return figures


def assert_agrees(reported, rows, column="return"):
    expected = measures_of(rows, reported["bars_per_year"], column)
    assert {key: reported[key] for key in expected} == pytest.approx(expected, rel=1e-7)


def test_every_measure_agrees_with_pandas(lockstep, small_ppo):
    import_bars(lockstep, ragged_market())
    lockstep.must(f"{STUDY} {small_ppo} --device cpu --barrier-exits --out run")
    run = lockstep.inspect("run")
    equity, by_symbol, trades = (
        pd.read_csv(lockstep.folder / f"run/{name}.csv")
        for name in ("equity", "equity_by_symbol", "trades")
    )
    assert pd.to_datetime(equity["time"]).diff()[1:].eq(pd.Timedelta("1h")).all()
    assert run["test"]["bars_per_year"] == pytest.approx(365.25 * 24)
    np.testing.assert_allclose(equity["equity"], (1 + equity["return"]).cumprod())
    assert_agrees(run["test"], equity)
    for variant in ("buy_and_hold", "zero_costs", "double_costs", "one_bar_late"):
        assert_agrees(run[variant], equity, f"{variant}_return")
    for fold in run["by_fold"]:
        assert_agrees(fold["test"], equity[equity["fold"] == fold["fold"]])
    assert (
        run["test"]["trades"]
        == len(trades)
        == sum(seed["test"]["trades"] for seed in run["by_seed"])
    )
    assert set(trades["symbol"]) == {"<script>alert(1)</script>", "'=1+1", 'C,"c"'}
    for symbol, (name, rows) in zip(
        run["by_symbol"], by_symbol.groupby("symbol", sort=False), strict=True
    ):
        assert_agrees(symbol["test"], rows)
        # Each fill's value is over its own seed's equity, which drifts from half of the whole.
        values = trades["value"][trades["symbol"] == name].abs()
        assert len(values) == rows["trades"].sum()
        assert values.sum() / 2 == pytest.approx(rows["turnover"].sum(), rel=0.03)
    sharpes = pd.Series([seed["test"]["sharpe"] for seed in run["by_seed"]])
    assert list(run["seed_spread"]["sharpe"].values()) == pytest.approx(
        [sharpes.mean(), sharpes.std(), sharpes.min(), sharpes.max()]
    )

    # The bootstrap has its own random numbers, so it agrees within their noise.
    r, rng = equity["return"].to_numpy(), np.random.default_rng(0)
    length = int(np.ceil(2 * len(r) ** (1 / 3)))
    places = (
        rng.integers(len(r), size=(4000, len(r) // length + 1, 1)) + np.arange(length)
    ).reshape(4000, -1)
    samples = r[places[:, : len(r)] % len(r)]
    low, high = (
        np.quantile(samples.mean(1) / samples.std(1, ddof=1), [0.025, 0.975]) * (365.25 * 24) ** 0.5
    )
    assert [run["test"]["sharpe_low"], run["test"]["sharpe_high"]] == pytest.approx(
        [low, high], abs=0.08 * (high - low)
    )


def test_an_ensemble_is_its_seeds_accounts_side_by_side(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    curves = []
    for flags in ("--seed 5", "--seed 6", "--seed 5 --seeds 2"):
        lockstep.must(
            f"train {small_ppo} --device cpu --data data.h5 --out run --overwrite --iterations 2 {flags}"
        )
        rows = pd.read_csv(lockstep.folder / "run/equity.csv")
        curves.append(np.array([rows["equity"], rows["equity"] * rows["exposure"]]))
    assert not np.array_equal(curves[0], curves[1])
    np.testing.assert_allclose(curves[2], (curves[0] + curves[1]) / 2, atol=1e-12)


def test_the_variants_repeat_the_same_orders(lockstep):
    lockstep.must("synth -o data.h5 --bars 5000")
    lockstep.must("train --algo gbdt --data data.h5 --out run --iterations 20")
    run = lockstep.inspect("run")
    for variant, factor in (("zero_costs", 0), ("double_costs", 2)):
        flags = f"--fee {2e-4 * factor} --spread {2e-4 * factor} --borrow-rate {0.02 * factor}"
        flags += f" --margin-rate {0.02 * factor}"
        other = json.loads(
            lockstep.must(f"backtest run --data data.h5 --window test --json {flags}")
        )
        assert other["test"]["total_return"] == run[variant]["total_return"]
    # The edge lasts one bar.
    assert run["one_bar_late"]["sharpe"] < run["test"]["sharpe"] / 2


def test_skill_is_claimed_where_there_is_an_edge_and_rarely_elsewhere(lockstep):
    def claims(market, costs=""):
        lockstep.must(f"synth -o data.h5 {market}")
        lockstep.must(
            f"train --algo gbdt --device cpu --data data.h5 --out run --overwrite --iterations 10 {costs}"
        )
        return lockstep.inspect("run")["verdict"]["skill"]

    free = "--fee 0 --spread 0 --borrow-rate 0"
    assert sum(claims(f"--edge 0 --bars 5000 --seed {seed}", free) for seed in range(40)) <= 5
    assert all(claims(f"--seed {seed}") for seed in range(5))


def test_too_few_bars_names_the_number_needed(lockstep, learner):
    study = f"walk-forward {learner} --device cpu --data data.h5 --out run --folds 9 --iterations 1"
    lockstep.must("synth -o data.h5 --bars 100")
    needed = int(re.search(r"9 folds with these settings need (\d+)", lockstep.refusal(study))[1])
    lockstep.must(f"synth -o data.h5 --bars {needed}")
    lockstep.must(study)


def test_a_run_with_no_trades_says_so(lockstep):
    lockstep.must("synth -o data.h5 --bars 2000")
    printed = lockstep.must("train --algo gbdt --data data.h5 --out run --threshold 1e6 --seeds 2")
    assert "made no trades" in printed
    assert set(lockstep.inspect("run")["test"].values()) >= {0}
    for text in (
        printed,
        *((lockstep.folder / "run" / name).read_text() for name in ("report.html", "equity.csv")),
    ):
        assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    assert None not in lockstep.inspect("run")["test"].values()


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ("fee=0,0.001", "cannot vary fee"),
        ("depht=1,2", "did you mean depth"),
        ("depth=1,x", "--depth must be"),
        ("depth", "KEY=A,B"),
    ],
)
def test_a_wrong_sweep_is_refused(lockstep, sweep, cause):
    lockstep.must("synth -o data.h5 --bars 1000")
    assert cause in lockstep.refusal(f"train --algo gbdt --data data.h5 --out run --sweep {sweep}")


def test_sweeps_multiply_and_serve_tables_too(lockstep):
    x = np.random.default_rng(0).normal(size=(900, 3))
    lockstep.write({"features": x, "labels": x[:, 0] * x[:, 1]})
    printed = lockstep.must(
        "walk-forward --algo gbdt --data data.h5 --out run --folds 2 --sweep max_depth=1,4 --sweep eta=0,0.1,0.3 --seeds 2"
    )
    run = lockstep.inspect("run")
    assert run["trials"] == 6
    assert "alone: 6" in printed
    assert run["by_fold"][0]["settings"]["depth"] == "4"
    assert run["test"]["rows"] == 450


def test_buy_and_hold_sits_out_any_fall(lockstep):
    closes = np.where(np.arange(501) == 450, 1, 1000.0)
    targets = np.column_stack([closes[:-1], closes[1:]] * 2)
    lockstep.write({"features": np.zeros((500, 1)), "targets": targets})
    lockstep.must("train --algo gbdt --data data.h5 --out run --bars-per-year 9 --fee 0 --spread 0")
    assert lockstep.inspect("run")["buy_and_hold"]["total_return"] == pytest.approx(0, abs=1e-9)


def test_one_bar_shows_the_whole_study_and_the_time_left(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    shown = lockstep.run(f"{STUDY} {small_ppo} --out run --progress bar", ranks=2).stderr
    frames = re.findall(r"\[[# ]{16}\] (\d+)/24  (\d)/6 models .* \d+:\d\d left", shown)
    assert frames == sorted(frames, key=lambda frame: int(frame[0]))
    assert frames[-1] == ("24", "6")
