"""Folds that other ranks score for rank 0."""

import signal

import h5py
import numpy as np
import pytest
from markets import import_bars, ragged_market

FOLDS = "walk-forward --data data.h5 --folds 3 --seeds 2 --iterations 3 --threads 1"
BOOK = "--algo gbdt --portfolio optimise --target-volatility 0.05"


def outcome(lockstep, run):
    """All that a run leaves, but for its checkpoints and its job."""
    folder = lockstep.folder / run
    summary = lockstep.inspect(run)
    del summary["job"]
    files = {
        path.name: path.read_bytes() for path in [*folder.glob("*.csv"), folder / "report.html"]
    }
    with h5py.File(folder / "model.h5") as model:
        return summary, files, model.attrs["checksum"]


def check_as_alone(lockstep, study, ranks, scorers):
    lockstep.must(f"{study} --out run")
    expected = outcome(lockstep, "run")
    assert lockstep.inspect("run")["job"]["scoring_ranks"] == 0
    # Resumed members come without their decisions.
    for flags in ("--overwrite", "--resume --threads 2"):
        lockstep.must(f"{study} {flags} --out run", ranks=ranks)
        assert outcome(lockstep, "run") == expected
        assert lockstep.inspect("run")["job"]["scoring_ranks"] == scorers
    return expected[0]


@pytest.mark.parametrize("flags", ["", "--refit --sweep learning-rate=0.001,0.02"])
def test_all_the_other_ranks_score_separate_accounts(lockstep, learner, device, flags):
    import_bars(lockstep, ragged_market())
    summary = check_as_alone(lockstep, f"{FOLDS} {learner} {device} {flags} --cash-rate 0.03", 3, 2)
    assert len(summary["by_seed"]) == 2 and len(summary["by_symbol"]) == 3
    assert summary["permutation_importance"]


def test_one_rank_trades_one_account_through_all_the_folds(lockstep, device):
    lockstep.must("synth --kind factors --symbols 30 --bars 900 -o data.h5")
    summary = check_as_alone(lockstep, f"{FOLDS} {BOOK} {device} --iterations 20", 3, 1)
    assert summary["test"]["leverage_needed"] > 0 and summary["contributions"]
    assert any(holding["drivers"] for holding in summary["holdings"])


def test_one_rank_scores_all_the_folds_of_a_table(lockstep):
    x = np.random.default_rng(0).normal(size=(900, 3))
    lockstep.write({"features": x, "labels": 1.0 * (x[:, 0] * x[:, 1] > 0)})
    study = f"{FOLDS} --algo gbdt --objective binary:logistic --device cpu"
    summary = check_as_alone(lockstep, study, 3, 1)
    assert all(seed["test"]["auc"] > 0.5 for seed in summary["by_seed"])


@pytest.mark.parametrize("limit", ["", "--max-host-memory 1G"])
def test_long_folds_wait_for_rank_0(lockstep, limit):
    """Each fold's decisions take two messages, and its scores more than rank 0 holds for it."""
    lockstep.must("synth -o data.h5 --bars 200000")
    study = "walk-forward --algo ridge --data data.h5 --folds 2 --seeds 3 --test-fraction 0.8"
    study += f" --permutation-rows 0 --distribute members --device cpu --threads 1 {limit}"
    lockstep.must(f"{study} --out alone")
    lockstep.must(f"{study} --out run", ranks=3)
    assert lockstep.results("run") == lockstep.results("alone")


def test_a_seeds_measures_over_the_folds_are_those_of_its_own_study(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    study = f"{FOLDS} {small_ppo} --device cpu"
    lockstep.must(f"{study} --out both", ranks=3)
    lockstep.must(f"{study} --seeds 1 --seed 2 --out second")
    found = lockstep.inspect("both")["by_seed"][1]["test"]
    expected = lockstep.inspect("second")["test"]
    assert found["trades"] > 0
    assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-10)


@pytest.fixture
def slow_scoring(lockstep, small_ppo):
    """A finished study, whose resume has long tests to decide and trade."""
    lockstep.must("synth -o data.h5 --bars 100000")
    flags = "--hidden 256 --iterations 1 --test-fraction 0.9 --validation-fraction 0.001"
    lockstep.must(f"train {small_ppo} --device cpu --data data.h5 --out run {flags} --seeds 2")
    return lockstep.contents("run")


def start_scoring(lockstep):
    job = lockstep.start("train --resume --out run --threads 1 --timeout 3", ranks=2)
    job.await_condition(lambda: list(lockstep.folder.glob("run/model.h5.*.partial")))
    return job


def test_a_signal_to_either_rank_stops_the_scoring(lockstep, slow_scoring):
    for rank in (0, 1):
        job = start_scoring(lockstep)
        job.ranks()[rank].send_signal(signal.SIGUSR1)
        status, log = job.end()
        assert (status, log.count("stopped by a signal")) == (75, 1), log
        assert lockstep.contents("run") == slow_scoring


def test_a_rank_that_freezes_while_it_scores_is_named(lockstep, slow_scoring):
    job = start_scoring(lockstep)
    job.ranks()[1].send_signal(signal.SIGSTOP)
    status, log = job.end(3 + 10)
    assert status != 0 and "rank 1 on" in log and "has not answered" in log
    assert lockstep.contents("run") == slow_scoring


def test_a_fold_with_no_model_left_fails_with_one_message(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    flags = "--device cpu --iterations 12 --weight-decay 10 --learning-rate 1"
    result = lockstep.run(f"{FOLDS} {small_ppo} {flags} --out run", ranks=3)
    assert (result.returncode, result.stderr.count("in a model of fold 1")) == (1, 1)
