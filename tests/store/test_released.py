"""What earlier versions wrote opens whole. A finished run keeps its results, and an unfinished
one trains again, since the trading rules have changed."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

VERSIONS = sorted(
    path for path in (Path(__file__).parents[1] / "released").iterdir() if path.is_dir()
)
each_learner = pytest.mark.parametrize("algo", ["ppo", "dqn", "gbdt"])


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name, autouse=True)
def released(request, lockstep):
    shutil.copytree(request.param, lockstep.folder, dirs_exist_ok=True)


def assert_predicts_as_then(lockstep, run, algo):
    lockstep.must(f"predict {run} --data data.h5 --last --scores --position 0.5 -o now.csv")
    then = pd.read_csv(lockstep.folder / f"{algo}.csv")
    now = pd.read_csv(lockstep.folder / "now.csv")[then.columns]
    pd.testing.assert_frame_equal(now, then, rtol=1e-3, atol=1e-5)


def metrics_of(lockstep, run):
    lines = (lockstep.folder / run / "metrics.jsonl").read_text().splitlines()
    return pd.json_normalize([json.loads(line) for line in lines])


@each_learner
def test_a_finished_run_opens(lockstep, algo):
    run = f"{algo}-finished"
    then = lockstep.inspect(run)
    assert lockstep.inspect("data.h5")["bars"] == 200
    assert_predicts_as_then(lockstep, run, algo)
    again = json.loads(lockstep.must(f"backtest {run} --data data.h5 --window test --json"))
    assert again["test"]["total_return"] == pytest.approx(then["test"]["total_return"])
    lockstep.must(f"export {run} -o model")
    lockstep.must(f"train --resume --out {run}")
    assert lockstep.fingerprint(run) == then["fingerprint"]


def assert_as_if_new(lockstep, run):
    lockstep.must(f"train --config {run}/config.ini --out new")
    assert lockstep.results(run) == lockstep.results("new")
    assert not (lockstep.folder / run / "superseded").exists()


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_stopped_agent_trains_again_as_its_release_did(lockstep, algo):
    """Its market has none of what the rules have changed for."""
    run = f"{algo}-halfway"
    assert "trained again" in lockstep.run(f"train --resume --out {run}", ranks=2).stderr
    assert_as_if_new(lockstep, run)
    then = metrics_of(lockstep, f"{algo}-finished")
    # Those releases clipped PPO's actor and critic together, which first matters in iteration 2.
    alike = 1 if algo == "ppo" else len(then)
    pd.testing.assert_frame_equal(
        metrics_of(lockstep, run)[then.columns][:alike], then[:alike], rtol=1e-3, atol=1e-6
    )
    if algo == "dqn":
        assert_predicts_as_then(lockstep, run, algo)


def test_trees_of_older_labels_are_kept_until_new_ones_are_whole(lockstep):
    old = lockstep.contents("gbdt-halfway/members").values()
    said = lockstep.run("train --resume --out gbdt-halfway --stop-after 2").stderr
    assert "its models are trained again" in said
    assert set(old) <= set(lockstep.contents("gbdt-halfway/superseded").values())
    assert "trained again" not in lockstep.run("train --resume --out gbdt-halfway", ranks=2).stderr
    assert_as_if_new(lockstep, "gbdt-halfway")


def test_finished_trees_keep_their_results_unless_they_are_to_go_on(lockstep):
    (lockstep.folder / "gbdt-finished/.lock").touch()
    before = lockstep.contents("gbdt-finished")
    result = lockstep.run("train --resume --out gbdt-finished", ranks=2)
    assert result.returncode == 0 and "results stay as they are" in result.stderr
    assert lockstep.contents("gbdt-finished") == before
    lockstep.must("train --resume --out gbdt-finished --iterations 7")
    assert_as_if_new(lockstep, "gbdt-finished")


@each_learner
def test_other_data_or_stray_files_cost_a_stored_run_nothing(lockstep, algo):
    run = f"{algo}-halfway"
    (lockstep.folder / run / "members").mkdir(exist_ok=True)
    (lockstep.folder / run / "members/.DS_Store").touch()
    (lockstep.folder / run / ".lock").touch()
    lockstep.must("synth -o other.h5 --bars 200 --seed 2")
    before = lockstep.contents(run)
    assert "cannot change the data" in lockstep.refusal(
        f"train --resume --out {run} --data other.h5"
    )
    assert lockstep.contents(run) == before
    # Only the last fold reads this row.
    shutil.copy(lockstep.folder / "data.h5", lockstep.folder / "other.h5")
    with h5py.File(lockstep.folder / "other.h5", "r+") as file:
        file["features"][198, 0] += 1
    (lockstep.folder / f"{algo}-finished/.lock").touch()
    before = lockstep.contents(f"{algo}-finished")
    lockstep.refusal(f"train --resume --out {algo}-finished --data other.h5 --iterations 9")
    assert lockstep.contents(f"{algo}-finished") == before
    lockstep.must(f"train --resume --out {run} --at-once 2")
    assert lockstep.inspect(run)["finished"]


@pytest.mark.parametrize("run", ["portfolio-finished", "portfolio-halfway"])
@pytest.mark.parametrize(
    "released",
    [path for path in VERSIONS if (path / "panel.h5").exists()],
    ids=lambda path: path.name,
    indirect=True,
)
def test_a_portfolio_study_keeps_its_recipe_costs_and_surrogates(lockstep, run):
    then = lockstep.inspect("portfolio-finished")
    again = json.loads(lockstep.must(f"backtest {run} --data panel.h5 --window test --json"))
    # Its book now runs through the folds.
    assert again["test"]["rank_ic"] == pytest.approx(then["test"]["rank_ic"])
    assert again["test"]["turnover"] < then["test"]["turnover"]
    lockstep.must(
        f"predict {run} --bars panel.h5 --last --holdings holdings.csv --cash 10000 -o now.csv"
    )
    pd.testing.assert_frame_equal(
        *(pd.read_csv(lockstep.folder / name) for name in ("now.csv", "orders.csv"))
    )
    lockstep.must(f"train --resume --out {run}", ranks=2)
    now = lockstep.inspect(run)
    assert (now == then) == (run == "portfolio-finished")
    assert now["finished"] and len(now["luck"]["sharpes"]) == 2
    assert then["costs"].items() <= now["costs"].items()
