"""A study under kills, signals and damage. Nothing of it is deleted until its replacement is whole."""

import json
import os
import random
import shutil
import signal
import time

import h5py
import numpy as np
import pytest

STUDY = "walk-forward --data data.h5 --folds 2 --seeds 3 --validate-every 2 --device cpu"
RESULTS = ("model.h5", "summary.json", "report.html", "equity.csv", "trades.csv")


@pytest.fixture
def study(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    return f"{STUDY} {small_ppo} --iterations 4"


def test_a_resume_keeps_the_other_members_whatever_the_first_has_lost(lockstep, study):
    lockstep.must(f"{study} --out run")
    expected = lockstep.results("run")
    members = lockstep.folder / "run/members"
    others = {path: path.stat().st_mtime_ns for path in lockstep.checkpoints("run")[1:]}
    (members / ".DS_Store").write_text("Finder's")
    shutil.rmtree(members / "fold01-trial01-seed01/checkpoints")
    for lost in ([], ["study.json"], ["study.json", "config.ini"]):
        for name in lost:
            (lockstep.folder / "run" / name).unlink()
        lockstep.must("walk-forward --resume --out run")
        assert lockstep.results("run") == expected
        assert {path: path.stat().st_mtime_ns for path in others} == others
    assert (members / ".DS_Store").exists()


@pytest.mark.parametrize("command", ["walk-forward --folds 2", "train", "train --seeds 2"])
def test_a_refused_resume_changes_no_file(lockstep, learner, command):
    lockstep.must("synth -o data.h5 --bars 3000")
    lockstep.must("synth -o other.h5 --bars 3000 --seed 2")
    lockstep.must(f"{command} {learner} --data data.h5 --device cpu --iterations 4 --out run")
    resume = "train --resume --out run --iterations 6"
    before = lockstep.contents("run")
    assert "cannot change the data" in lockstep.refusal(f"{resume} --data other.h5")
    assert lockstep.contents("run") == before

    last = lockstep.checkpoints("run")[-1]
    last.write_bytes(last.read_bytes()[:999])
    before = lockstep.contents("run")
    assert "no checkpoint is whole" in lockstep.refusal(resume)
    assert lockstep.contents("run") == before


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_another_programs_folder_is_no_run(lockstep, study, flag):
    (lockstep.folder / "keras/checkpoints").mkdir(parents=True)
    lockstep.write({"weights": [1.0]}, "keras/checkpoints/100.h5")
    (lockstep.folder / "keras/study.json").write_text('{"members": [], "format_version": 7}')
    before = lockstep.contents("keras")
    assert "is not a run" in lockstep.refusal(f"{study} --out keras {flag}")
    assert lockstep.contents("keras") == before


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_run_killed_before_any_checkpoint_keeps_its_settings(lockstep, study, small_ppo, seeds):
    train = f"train {small_ppo} --data data.h5 --device cpu --fee 0.001 --seeds {seeds}"
    train += " --iterations 100000 --checkpoint-every 100000"
    job = lockstep.start(f"{train} --out run")
    job.await_condition((lockstep.folder / "run/config.ini").exists)
    job.kill()
    assert not lockstep.checkpoints("run")
    lockstep.must("train --resume --out run --stop-after 3")
    lockstep.must(f"{train} --out plain --stop-after 3")
    assert lockstep.fingerprint("run") == lockstep.fingerprint("plain")
    assert lockstep.inspect("run")["costs"]["fee"] == 0.001


@pytest.mark.parametrize(("flags", "ranks"), [("", 1), ("--distribute lanes", 2)])
def test_data_rewritten_under_a_study_is_never_used(lockstep, study, flags, ranks):
    study = f"{study} --iterations 300 --seeds 1 --folds 4 --at-once 1 --prefetch=false {flags}"
    lockstep.must(f"{study} --out plain")
    job = lockstep.start(f"{study} --out run", ranks=ranks)
    job.await_condition((lockstep.folder / "run/study.json").exists)
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["features"][1000:] = 0
    status, log = job.end()
    if ranks == 1:  # It has the whole data set in memory.
        assert status == 0 and "data.h5 has changed since the run began" in log
        assert lockstep.results("run") == lockstep.results("plain")
    else:
        assert status == 2 and "data.h5: it has been written to" in log
    assert "cannot change the data" in lockstep.refusal("walk-forward --resume --out run")


def test_more_iterations_give_one_result_wherever_the_study_stopped(lockstep, study, learner):
    train = f"train {learner} --data data.h5 --device cpu --seeds 2 --validate-every 1"
    results = []
    for stop in (2, 6, 8):
        lockstep.must(f"{train} --iterations 4 --stop-after {stop} --out run{stop}")
        lockstep.must(f"train --resume --iterations 8 --out run{stop}")
        results.append(lockstep.results(f"run{stop}"))
    assert results[0] == results[1] == results[2]
    assert lockstep.inspect("run2")["iteration"] == 16


def test_stop_after_counts_members_that_stop_early_as_far_as_they_went(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000 --edge 0")
    study = f"{STUDY} --algo gbdt --early-stopping-rounds 4 --refit"
    lockstep.must(f"{study} --out whole")
    lines = (lockstep.folder / "whole/metrics.jsonl").read_text().splitlines()
    stop = 2 * len(lines) // 3
    for flags, ranks in (("--at-once 1", 1), ("--at-once 4", 1), ("--distribute members", 3)):
        lockstep.must(f"{study} --out run --overwrite --stop-after {stop} {flags}", ranks=ranks)
        assert (lockstep.folder / "run/metrics.jsonl").read_text().splitlines() == lines[:stop]
    lockstep.must("walk-forward --resume --out run")
    assert lockstep.results("run") == lockstep.results("whole")


@pytest.mark.parametrize(("flags", "ranks"), [("", 1), ("--distribute lanes --at-once 2", 2)])
def test_a_trial_that_diverges_is_reported_and_not_chosen(
    lockstep, small_ppo, device, flags, ranks
):
    lockstep.must("synth -o data.h5 --bars 3000")
    train = f"train {small_ppo} {device} --data data.h5 --iterations 12 --weight-decay 10 {flags}"
    printed = lockstep.must(f"{train} --sweep learning-rate=1,0.0003 --out run", ranks=ranks)
    assert "diverged" in printed and "learning-rate=1" in printed
    lockstep.must(f"{train} --out alone")
    run = lockstep.inspect("run")
    assert run["test"] == lockstep.inspect("alone")["test"]
    assert [member["trial"] for member in run["diverged"]] == [1]
    assert run["by_fold"][0]["trials"][0]["validation"] is None
    lockstep.must("train --resume --out run")
    assert lockstep.inspect("run")["diverged"] == run["diverged"]

    result = lockstep.run(f"{train} --sweep learning-rate=1,0.9 --out none", ranks=ranks)
    assert result.returncode == 1 and "in every trial of fold 1" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_stops_the_scoring_of_finished_members(lockstep, small_ppo, number):
    lockstep.must("synth -o data.h5 --bars 100000")
    flags = "--hidden 256 --iterations 1 --test-fraction 0.9 --validation-fraction 0.001 --seeds 2"
    lockstep.must(f"train {small_ppo} --device cpu --data data.h5 --out run {flags}")
    before = lockstep.contents("run", RESULTS)
    job = lockstep.start("train --resume --out run --threads 1")
    job.await_condition(lambda: "for the test" in job.log.read_text())
    job.process.send_signal(number)
    assert job.end()[0] == 75
    assert lockstep.contents("run", RESULTS) == before
    assert not list((lockstep.folder / "run").rglob("*.partial"))


def test_a_signal_stops_the_shuffling_of_features(lockstep):
    """Shuffling takes 600 times as long as the test itself, which is minutes."""
    x = np.random.default_rng(0).normal(size=(3000, 600)).astype(np.float32)
    lockstep.write({"features": x, "labels": x[:, 0]})
    train = "train --algo mlp --data data.h5 --device cpu --threads 1 --hidden 512 --iterations 1"
    train += " --test-fraction 0.9 --validation-fraction 0.02 --permutation-rows 3000"
    job = lockstep.start(f"{train} --out run")
    job.await_condition(lambda: lockstep.checkpoints("run") and job.process.cpu_times().user > 4)
    job.process.send_signal(signal.SIGTERM)
    assert job.end(15)[0] == 75


@pytest.mark.parametrize("rank", [0, 2])
def test_a_signal_to_one_rank_checkpoints_every_member(lockstep, study, rank):
    job = lockstep.start(f"{study} --iterations 10000000 --threads 1 --out run", ranks=3)
    job.await_condition(lambda: len(list(lockstep.folder.glob("run/*/*/metrics.jsonl"))) == 3)
    job.ranks()[rank].send_signal(signal.SIGUSR1)
    status, log = job.end()
    assert (status, log.count("stopped by a signal")) == (75, 1), log
    logged = [
        path.read_text().count("\n") for path in lockstep.folder.glob("run/*/*/metrics.jsonl")
    ]
    assert sorted(int(path.stem) for path in lockstep.checkpoints("run")) == sorted(logged)


@pytest.mark.parametrize(("rank", "number"), [(1, signal.SIGSTOP), (0, signal.SIGSTOP)])
def test_a_frozen_rank_ends_a_study_whose_members_are_dealt_out(lockstep, study, rank, number):
    flags = "--iterations 10000000 --checkpoint-every 50 --timeout 3 --threads 1"
    job = lockstep.start(f"{study} {flags} --out run", ranks=2)
    job.await_condition(lambda: lockstep.checkpoints("run"))
    job.ranks()[rank].send_signal(number)
    status, log = job.end(3 + 10)
    assert status != 0 and f"rank {rank} on" in log and "has not answered" in log


def test_an_error_in_one_ranks_member_ends_all_with_one_message(lockstep, study):
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["features"][2990, 3] = float("nan")
    result = lockstep.run(f"{study} --threads 1 --out run", ranks=3)
    assert result.returncode == 2
    assert result.stderr.count("row 2990, column 3 is NaN") == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--sweep envs=8,7", "--envs 7 must be a multiple"),
        ("--depth 4 --sweep hidden=16,512 --max-host-memory 12M", "does not fit"),
    ],
)
def test_a_trial_that_cannot_run_is_refused_before_any_does(lockstep, study, flags, cause):
    assert cause in lockstep.refusal(f"{study} {flags} --out run")
    assert not (lockstep.folder / "run").exists()


def test_a_signal_to_a_rank_that_has_nothing_left_to_do_stops_the_study(lockstep, small_ppo, study):
    train = f"train {small_ppo} --data data.h5 --device cpu --iterations 10000000 --threads 1"
    job = lockstep.start(f"{train} --distribute members --out run", ranks=2)
    job.await_condition((lockstep.folder / "run/metrics.jsonl").exists)
    job.ranks()[1].send_signal(signal.SIGUSR1)
    assert job.end()[0] == 75


def test_a_stuck_disk_ends_a_study_whose_ranks_wait_for_refits(lockstep, study):
    lockstep.must(f"{study} --refit --stop-after 1 --out run")
    metrics = lockstep.folder / "run/members/fold01-trial01-seed01/metrics.jsonl"
    metrics.unlink()
    os.mkfifo(metrics)
    job = lockstep.start("train --resume --out run --timeout 2 --threads 1", ranks=2)
    status, log = job.end(2 + 20)
    assert status == 1 and "(--timeout)" in log


def test_fewer_iterations_bring_back_a_study_that_more_made_diverge(lockstep, small_ppo, study):
    flags = "--learning-rate 0.1 --final-learning-rate 1 --weight-decay 22 --iterations 1 --seeds 2"
    lockstep.must(f"train {small_ppo} --data data.h5 --device cpu {flags} --out run")
    expected = lockstep.results("run")
    assert lockstep.run("train --resume --out run --iterations 500").returncode == 1
    lockstep.must("train --resume --out run --iterations 1")
    assert lockstep.results("run") == expected


def test_a_stop_sets_a_finished_studys_results_aside(lockstep, study):
    lockstep.must(f"{study} --out run")
    before = lockstep.contents("run", RESULTS)
    lockstep.must("train --resume --out run --iterations 8 --stop-after 6")
    assert [*lockstep.contents("run/superseded/1", RESULTS).values()] == [*before.values()]
    assert "no model yet" in lockstep.refusal("export run -o model")
    member = "run/members/fold01-trial01-seed01"
    assert "one member of the study" in lockstep.refusal(f"train --resume --out {member}")


def test_an_overwrite_keeps_the_old_run_until_the_new_one_is_whole(lockstep, study):
    lockstep.must(f"{study} --out run")
    before = lockstep.contents("run", RESULTS)
    checkpoints = {path.read_bytes() for path in lockstep.checkpoints("run")}
    job = lockstep.start(f"{study} --out run --overwrite --seed 9 --iterations 1000000")
    manifest = lockstep.folder / "run/study.json"
    job.await_condition(lambda: json.loads(manifest.read_text())["settings"]["seed"] == "9")
    job.kill()
    assert lockstep.contents("run", RESULTS) == before
    assert {path.read_bytes() for path in lockstep.checkpoints("run/superseded")} == checkpoints
    assert "no checkpoint yet" in lockstep.refusal("inspect run")
    assert "from before the run's latest training" in lockstep.run("export run -o model").stderr
    lockstep.must("walk-forward --resume --out run --iterations 2")
    assert lockstep.inspect("run")["by_seed"][0]["seed"] == 9
    assert not (lockstep.folder / "run/superseded").exists()


def test_kills_with_another_way_of_dealing_at_each_resume_change_nothing(lockstep, learner, device):
    """LOCKSTEP_KILLS sets their number."""
    kills, dice = int(os.environ.get("LOCKSTEP_KILLS", 6)), random.Random(2)
    lockstep.must("synth -o data.h5 --bars 3000")
    study = f"{STUDY} {learner} {device} --seeds 2 --sweep learning-rate=0.001,0.01 --refit"
    study += f" --iterations {6 * kills} --checkpoint-every 3 --threads 1 --resume"
    for kill in range(kills):
        before = set(lockstep.checkpoints("run"))
        way = f"--at-once {dice.randint(0, 5)} --distribute {dice.choice(['members', 'lanes'])}"
        job = lockstep.start(f"{study} {way} --out run", ranks=dice.randint(1, 4))
        if kill % 3 == 0:
            time.sleep(dice.uniform(0, 0.4))
        while kill % 3 > 0 and job.process.poll() is None:
            if set(lockstep.checkpoints("run")) - before:
                break
        job.kill()
    assert not (lockstep.folder / "run/summary.json").exists() or kills < 10
    lockstep.must(f"{study} --out run", ranks=2)
    lockstep.must(f"{study} --out plain --at-once 1 --checkpoint-every 0")
    assert lockstep.results("run") == lockstep.results("plain")
    assert not list((lockstep.folder / "run").rglob("*.partial"))
