"""What each version wrote opens whole, and a finished run keeps its results. An unfinished one goes
on, or trains again if it began under the trading rules before 0.4."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

VERSIONS = sorted(
    path for path in (Path(__file__).parents[1] / "released").iterdir() if path.is_dir()
)
OLDER_RULES = [path for path in VERSIONS if path.name.startswith(("0.1.", "0.2.", "0.3."))]
each_learner = pytest.mark.parametrize("algo", ["ppo", "dqn", "gbdt"])
BOOKS = ["ridge", "mlp", "blend", "allocator"]


def of_versions(paths):
    return pytest.mark.parametrize("released", paths, ids=lambda path: path.name, indirect=True)


under_older_rules = of_versions(OLDER_RULES)
under_todays_rules = of_versions([path for path in VERSIONS if path not in OLDER_RULES])


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name, autouse=True)
def released(request, lockstep):
    shutil.copytree(request.param, lockstep.folder, dirs_exist_ok=True)


def assert_predicts_as_then(lockstep, run, algo):
    lockstep.must(f"predict {run} --data data.h5 --last --scores --position 0.5 -o now.csv")
    then = pd.read_csv(lockstep.folder / f"{algo}.csv")
    now = pd.read_csv(lockstep.folder / "now.csv")[then.columns]
    pd.testing.assert_frame_equal(now, then, rtol=1e-3, atol=1e-5)


def assert_orders_as_then(lockstep, run):
    lockstep.must(
        f"predict {run} --bars panel.h5 --last --holdings holdings.csv --cash 10000 -o now.csv"
    )
    pd.testing.assert_frame_equal(
        *(pd.read_csv(lockstep.folder / name) for name in ("now.csv", "orders.csv"))
    )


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


@under_todays_rules
@pytest.mark.parametrize("algo", BOOKS)
def test_a_book_gives_the_predictions_orders_and_results_that_it_did(lockstep, algo):
    run = f"{algo}-finished"
    for name, flags in [(algo, ""), (f"{algo}-orders", "--holdings holdings.csv --cash 10000")]:
        lockstep.must(f"predict {run} --bars edge.h5 --last {flags} -o now.csv")
        then, now = (pd.read_csv(lockstep.folder / f"{one}.csv") for one in (name, "now"))
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-2)
    again = json.loads(lockstep.must(f"backtest {run} --data edge.h5 --window test --json"))
    then = lockstep.inspect(run)["test"]
    assert again["test"]["total_return"] == pytest.approx(then["total_return"], rel=1e-2)
    lockstep.must(f"export {run} -o model.onnx")


@under_todays_rules
def test_a_ranking_gives_the_orders_that_it_did(lockstep):
    assert_orders_as_then(lockstep, "portfolio-finished")


@under_todays_rules
@pytest.mark.parametrize("algo", ["ppo", "dqn", "gbdt", "portfolio", *BOOKS])
def test_a_stopped_run_goes_on_as_it_did(lockstep, algo):
    run, finished = f"{algo}-halfway", f"{algo}-finished"
    done = len(metrics_of(lockstep, run))
    result = lockstep.run(f"train --resume --out {run}", ranks=2)
    assert result.returncode == 0 and "trained again" not in result.stderr, result.stderr
    assert lockstep.inspect(run)["finished"]
    if algo in ("gbdt", "portfolio", "ridge"):
        assert lockstep.fingerprint(run) == lockstep.fingerprint(finished)
    # A network's bits depend on the processor, and part further with each iteration.
    then = metrics_of(lockstep, finished)[: done + 1]
    pd.testing.assert_frame_equal(
        metrics_of(lockstep, run)[then.columns][: done + 1], then, rtol=0.02, atol=1e-4
    )


@under_older_rules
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


@under_older_rules
def test_trees_of_older_labels_are_kept_until_new_ones_are_whole(lockstep):
    old = lockstep.contents("gbdt-halfway/members").values()
    said = lockstep.run("train --resume --out gbdt-halfway --stop-after 2").stderr
    assert "its models are trained again" in said
    assert set(old) <= set(lockstep.contents("gbdt-halfway/superseded").values())
    assert "trained again" not in lockstep.run("train --resume --out gbdt-halfway", ranks=2).stderr
    assert_as_if_new(lockstep, "gbdt-halfway")


@under_older_rules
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
@of_versions([path for path in OLDER_RULES if (path / "panel.h5").exists()])
def test_a_portfolio_study_keeps_its_recipe_costs_and_surrogates(lockstep, run):
    then = lockstep.inspect("portfolio-finished")
    again = json.loads(lockstep.must(f"backtest {run} --data panel.h5 --window test --json"))
    # Its book now runs through the folds.
    assert again["test"]["rank_ic"] == pytest.approx(then["test"]["rank_ic"])
    assert again["test"]["turnover"] < then["test"]["turnover"]
    assert_orders_as_then(lockstep, run)
    lockstep.must(f"train --resume --out {run}", ranks=2)
    now = lockstep.inspect(run)
    assert (now == then) == (run == "portfolio-finished")
    assert now["finished"] and len(now["luck"]["sharpes"]) == 2
    assert then["costs"].items() <= now["costs"].items()
