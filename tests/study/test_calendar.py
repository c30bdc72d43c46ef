"""Folds by the calendar, and refits."""

import json
import re

import h5py
import pandas as pd
import pytest
from markets import import_bars, ragged_market, random_walk

STUDY = "--algo gbdt --data data.h5 --iterations 5 --out run --overwrite"


def hours(period):
    start = pd.Timestamp("2020-01-01", tz="UTC")
    return [(pd.Timestamp(text) - start) // pd.Timedelta("1h") for text in period.values()]


def test_tests_begin_at_the_date_and_models_are_retrained_on_time(lockstep):
    import_bars(lockstep, ragged_market())
    command = f"walk-forward {STUDY} --test-from 2020-02-11 --retrain-every 200"
    lockstep.must(command)
    folds = lockstep.inspect("run")["by_fold"]
    # 41 days are 984 hours. Before each test lie 150 of validation, between two gaps of 10.
    tests = [hours(fold["test_period"]) for fold in folds]
    assert tests == [[984, 1183], [1184, 1383], [1384, 1499]]
    assert [hours(fold["training_period"])[1] for fold in folds] == [813, 1013, 1213]
    assert len(pd.read_csv(lockstep.folder / "run/equity.csv")) == 1500 - 984

    expected = lockstep.results("run")
    assert (
        lockstep.run("walk-forward --config run/config.ini --out again").stderr.count("warning")
        == 0
    )
    assert lockstep.results("again") == expected
    # A requeued job repeats its whole command line.
    resumed = command.replace("--overwrite", "--resume") + " --folds 7"
    assert "--folds has no effect" in lockstep.run(resumed).stderr
    assert lockstep.results("run") == expected
    again = json.loads(lockstep.must("backtest run --data data.h5 --window test --json"))
    assert again["test"]["total_return"] == lockstep.inspect("run")["test"]["total_return"]


def test_one_split_takes_a_date_and_a_table_a_row(lockstep):
    import_bars(lockstep, ragged_market())
    lockstep.must(f"train {STUDY} --test-from 2020-02-11T12:00+01:00")
    assert hours(lockstep.inspect("run")["by_fold"][0]["test_period"]) == [995, 1499]
    lockstep.write({"features": [[row % 7] for row in range(1000)], "labels": range(1000)})
    lockstep.must(f"train {STUDY} --test-from 699 --retrain-every 100")
    assert [fold["test"]["rows"] for fold in lockstep.inspect("run")["by_fold"]] == [100, 100, 101]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--test-from 2031-01-01", "and 0 for the tests"),
        ("--test-from 2019-01-01", "--test-from leaves 0 of its 1500 for training"),
        ("--test-from soon", "--test-from must be a time such as"),
        ("--retrain-every 1", "must be 2 or more"),
        ("--refit --validation-fraction 0", "what to --refit"),
    ],
)
def test_an_impossible_calendar_is_refused(lockstep, flags, cause):
    import_bars(lockstep, ragged_market())
    assert cause in lockstep.refusal(f"walk-forward {STUDY} {flags}")
    assert not (lockstep.folder / "run").exists()


def model_of(lockstep, run, seed):
    with h5py.File(lockstep.folder / run / "model.h5") as file:
        return {name: array[:].tobytes() for name, array in file[f"folds/0/{seed}"].items()}


def test_a_refit_is_the_chosen_trial_trained_on_both_windows(lockstep, learner):
    bars = random_walk("A", 2000, 1)
    import_bars(lockstep, bars)
    train = f"train {learner} --device cpu --data data.h5 --iterations 8"
    study = f"{train} --validate-every 1 --seeds 2 --sweep learning-rate=0.002,0.05"
    lockstep.must(f"{study} --out plain")
    lockstep.must(f"{study} --refit --out run")
    fold = lockstep.inspect("run")["by_fold"][0]
    assert fold["trials"] == lockstep.inspect("plain")["by_fold"][0]["trials"]
    assert hours(fold["refit_period"]) == [0, 1599]
    chosen = lockstep.folder / f"run/members/fold01-trial0{fold['trial']}-seed02/result.json"
    iterations = json.loads(chosen.read_text())["chosen_iteration"]

    # The same 1,600 bars train a lone model, which stops there and is never validated before.
    rate = fold["settings"]["learning-rate"]
    windows = "--validation-fraction 0.1 --test-fraction 0.1 --validate-every 100"
    lockstep.must(
        f"{train} {windows} --seed 2 --learning-rate {rate} --stop-after {iterations} --out alone"
    )
    refit, alone = model_of(lockstep, "run", 1), model_of(lockstep, "alone", 0)
    assert refit.pop("rule", None) == model_of(lockstep, "plain", 1).get("rule")
    alone.pop("rule", None)
    assert refit == alone


def test_one_split_is_purged_where_the_flag_is_given(lockstep):
    import_bars(lockstep, random_walk("A", 1000, 1))
    train = "train --algo gbdt --device cpu --data data.h5 --iterations 2"

    def windows(flags):
        said = lockstep.run(f"{train} {flags}").stderr
        assert "no effect" not in said
        return [
            int(count)
            for count in re.search(r"(\d+) bars for training, (\d+) .*, (\d+)", said).groups()
        ]

    training, validation, test = windows("--out plain")
    assert windows("--out purged --purge 10") == [training - 20, validation, test]
    assert windows("--out purged --resume") == [training - 20, validation, test]
    assert windows("--out again --config purged/config.ini") == [training - 20, validation, test]
    assert windows("--out same --config plain/config.ini") == [training, validation, test]
    assert (
        windows("--out live --purge 10 --test-fraction 0")[0]
        == windows("--out all --test-fraction 0")[0] - 10
    )


def test_a_resume_takes_no_iterations_back(lockstep):
    import_bars(lockstep, random_walk("A", 1000, 1))
    train = "train --algo gbdt --device cpu --data data.h5 --out run --surrogates 2 --early-stopping-rounds 0"
    lockstep.must(f"{train} --iterations 20")
    before = lockstep.inspect("run")
    assert "--iterations 5 has no effect" in lockstep.run(f"{train} --resume --iterations 5").stderr
    after = lockstep.inspect("run")
    assert all(after[key] == before[key] for key in ("luck", "fingerprint", "iterations"))


@pytest.mark.parametrize(("algo", "most"), [("gbdt", 14), ("ppo", 8)])
def test_a_shared_name_is_refused_by_the_learners_own_bounds(lockstep, algo, most):
    assert f"from 1 to {most}," in lockstep.refusal(
        f"train --depth 15 --algo {algo} --data x --out y"
    )
