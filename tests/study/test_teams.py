"""Teams of ranks, each of which takes whole members and splits them by lanes."""

import signal

import h5py
import pytest

ENDLESS = "--iterations 10000000 --checkpoint-every 20 --threads 1"


@pytest.fixture
def study(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    return f"walk-forward {small_ppo} --data data.h5 --folds 2 --seeds 2"


def test_any_team_size_gives_the_same_results(lockstep, study, device):
    study += f" {device} --iterations 4 --refit --surrogates 2"
    lockstep.must(f"{study} --out alone")
    for ranks, size in [(4, 2), (3, 2), (2, 2), (2, 1)]:
        lockstep.must(f"{study} --team-size {size} --out run --overwrite", ranks=ranks)
        assert lockstep.results("run") == lockstep.results("alone")
        run = lockstep.inspect("run")
        assert run["luck"] == lockstep.inspect("alone")["luck"] and run["job"]["team_size"] == size


def test_a_killed_job_goes_on_in_other_teams(lockstep, study, device):
    study += f" {device} --iterations 120 --checkpoint-every 7 --threads 1"
    lockstep.must(f"{study} --out whole")
    job = lockstep.start(f"{study} --team-size 2 --out run", ranks=4)
    job.await_condition(lambda: lockstep.checkpoints("run"))
    job.ranks()[3].kill()
    assert job.end()[0] != 0
    lockstep.must(f"train --resume --out run {device} --team-size 3 --stop-after 300", ranks=3)
    lockstep.must(f"train --resume --out run {device} --team-size 2", ranks=3)
    assert lockstep.results("run") == lockstep.results("whole")


def test_a_lone_model_is_the_first_teams(lockstep, study, small_ppo):
    train = f"train {small_ppo} --data data.h5 --device cpu --iterations 3"
    lockstep.must(f"{train} --out alone")
    lockstep.must(f"{train} --team-size 2 --out run", ranks=4)
    assert lockstep.results("run") == lockstep.results("alone")


def test_a_frozen_rank_of_a_team_is_named(lockstep, study):
    job = lockstep.start(
        f"{study} {ENDLESS} --device cpu --team-size 2 --timeout 3 --out run", ranks=4
    )
    job.await_condition(lambda: lockstep.checkpoints("run"))
    job.ranks()[3].send_signal(signal.SIGSTOP)
    status, log = job.end(3 + 10)
    assert status != 0 and "rank 3 on" in log and "has not answered" in log


def test_a_signal_to_any_rank_of_a_team_stops_all(lockstep, study):
    job = lockstep.start(f"{study} {ENDLESS} --device cpu --team-size 2 --out run", ranks=4)
    job.await_condition(lambda: lockstep.checkpoints("run"))
    job.ranks()[3].send_signal(signal.SIGUSR1)
    status, log = job.end()
    assert (status, log.count("stopped by a signal")) == (75, 1), log


@pytest.mark.parametrize("row", [100, 1100, 1750])
def test_an_error_on_one_rank_of_a_team_ends_all_with_one_message(lockstep, study, row):
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["features"][row, 3] = float("nan")
    result = lockstep.run(f"{study} --device cpu --threads 1 --team-size 2 --out run", ranks=4)
    assert result.returncode == 2
    assert result.stderr.count(f"row {row}, column 3 is NaN") == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--team-size 3", "more than the job's 2 ranks"),
        ("--team-size 2 --distribute members", "one of the two"),
    ],
)
def test_teams_that_cannot_be_are_refused(lockstep, study, flags, cause):
    result = lockstep.run(f"{study} --device cpu {flags} --out run", ranks=2)
    assert result.returncode == 2 and cause in result.stderr
