"""Signals, kills, frozen ranks, damaged files and full disks. LOCKSTEP_KILLS sets the number of kills."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

LAUNCH = Path(__file__).parents[2] / "launch"
ENDLESS = "--iterations 10000000 --checkpoint-every 20"


@pytest.fixture
def train(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000")
    return "train --data data.h5 --threads 1"


def await_checkpoint(lockstep, job):
    job.await_condition(lambda: lockstep.checkpoints("run"))


def test_kills_at_random_moments_change_nothing(lockstep, train, learner):
    kills, dice = int(os.environ.get("LOCKSTEP_KILLS", 6)), random.Random(1)
    train = f"{train} {learner} --device cpu --iterations 100000 --checkpoint-every 2 --resume"
    latest = lambda: max((int(path.stem) for path in lockstep.checkpoints("run")), default=0)
    half_written = lambda: any((lockstep.folder / "run/checkpoints").glob("*.partial"))
    for kill in range(kills):
        before = latest()
        job = lockstep.start(f"{train} --out run", ranks=dice.randint(1, 4))
        if kill % 3 > 0:
            job.await_condition(lambda before=before: latest() > before)
        if kill % 3 == 1:
            job.await_condition(half_written)
        else:
            time.sleep(dice.uniform(0, 0.3 if kill % 3 == 0 else 0.03))
        job.kill()
    last = latest() + 5
    lockstep.must(f"{train} --out run --stop-after {last}", ranks=2)
    lockstep.must(f"{train} --out plain --stop-after {last} --checkpoint-every 100000")
    assert lockstep.fingerprint("run") == lockstep.fingerprint("plain")
    assert (lockstep.folder / "run/metrics.jsonl").read_text() == (
        lockstep.folder / "plain/metrics.jsonl"
    ).read_text()
    assert not half_written()


@pytest.mark.parametrize(
    ("ranks", "number"), [(1, signal.SIGINT), (2, signal.SIGTERM), (3, signal.SIGUSR1)]
)
def test_a_signal_to_one_rank_stops_all_at_a_checkpoint(
    lockstep, train, small_ppo, device, ranks, number
):
    train = f"{train} {small_ppo} {device} {ENDLESS} --checkpoint-every 1000000"
    job = lockstep.start(f"{train} --out run", ranks=ranks)
    metrics = lockstep.folder / "run/metrics.jsonl"
    job.await_condition(lambda: metrics.exists() and metrics.stat().st_size > 0)
    job.ranks()[-1].send_signal(number)
    status, log = job.end()
    assert (status, log.count("stopped by a signal")) == (75, 1), log
    stopped = lockstep.inspect("run")
    lockstep.must(f"{train} --out plain --stop-after {stopped['iteration']}")
    assert stopped["fingerprint"] == lockstep.fingerprint("plain")


def test_the_mpirun_script_turns_a_stop_into_a_checkpoint(lockstep, train, small_ppo):
    job = lockstep.start_command(
        [
            LAUNCH / "mpirun",
            "--ranks",
            2,
            *f"{train} {small_ppo} {ENDLESS} --device cpu --out run".split(),
        ]
    )
    await_checkpoint(lockstep, job)
    job.process.terminate()
    assert job.end()[0] == 75


@pytest.mark.parametrize(
    ("rank", "number"), [(1, signal.SIGSTOP), (0, signal.SIGSTOP), (1, signal.SIGKILL)]
)
def test_a_frozen_or_killed_rank_ends_the_job(lockstep, train, small_ppo, device, rank, number):
    job = lockstep.start(f"{train} {small_ppo} {device} {ENDLESS} --timeout 3 --out run", ranks=2)
    await_checkpoint(lockstep, job)
    job.ranks()[rank].send_signal(number)
    status, log = job.end(3 + 10)
    assert status != 0
    assert f"rank {rank} " in log and socket.gethostname().split(".")[0] in log
    assert number == signal.SIGKILL or "has not answered for 3 s" in log
    assert lockstep.inspect("run")["iteration"] >= 20


def test_a_rank_that_hangs_on_a_file_is_named(lockstep, train, small_ppo):
    job = lockstep.start(
        f"{train} {small_ppo} --device cpu {ENDLESS} --timeout 2 --out run", ranks=2
    )
    await_checkpoint(lockstep, job)
    os.mkfifo(lockstep.folder / "pipe")
    (lockstep.folder / "pipe").rename(lockstep.folder / "run/metrics.jsonl")
    status, log = job.end(2 + 10)
    assert status == 1
    assert "rank 0 on" in log and "is stuck" in log


def test_long_work_on_one_rank_trips_nothing(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 30000")
    wide = "--hidden 512 --depth 4 --iterations 1 --test-fraction 0.7 --validation-fraction 0.01"
    lockstep.must(
        f"train --data data.h5 {small_ppo} --device cpu {wide} --timeout 1 --out run", ranks=2
    )
    assert lockstep.inspect("run")["test"]["bars"] == 20999


def test_two_jobs_cannot_write_one_run(lockstep, train, small_ppo):
    train = f"{train} {small_ppo} --device cpu {ENDLESS} --out run"
    await_checkpoint(lockstep, lockstep.start(train))
    for flag in ("--resume", "--overwrite"):
        assert "another job is writing this run" in lockstep.refusal(f"{train} {flag}")


def test_ranks_that_differ_are_refused(lockstep, train, small_ppo):
    lockstep.must("synth -o other.h5 --bars 3000 --seed 2")
    rebuilt = Path(shutil.copy(lockstep.program, lockstep.folder))
    with rebuilt.open("ab") as file:
        file.write(b"0")
    train = f"{train} {small_ppo} --device cpu --out run".split()
    for second, cause in (
        ([lockstep.program, *train, "--clip=0.2"], "in --clip"),
        ([lockstep.program, *train, "--data=other.h5"], "checksum of other.h5"),
        ([rebuilt, *train], "their build"),
    ):
        status, log = lockstep.start_command(
            ["mpirun", "-np", 1, lockstep.program, *train, ":", "-np", 1, *second]
        ).end()
        assert status == 2
        assert cause in log and "(rank 1 on" in log


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("--costs", "symbol,fee\nS03,0.00{}\n"),
        ("--cash-rate", "time,rate\n1990-01-01,0.0{}\n"),
        ("--bounds", "symbol,max\nS03,0.0{}\n"),
        ("--benchmark-weights", "symbol,weight\nS03,0.5\nS0{},0.5\n"),
        ("--neutral groups --groups", "symbol,group\nS03,a\nS0{},a\n"),
    ],
)
def test_ranks_whose_copies_of_a_file_differ_are_refused(lockstep, flag, text):
    lockstep.must("synth --kind factors --symbols 20 --bars 600 -o data.h5")
    train = "train --algo gbdt --iterations 2 --device cpu --portfolio optimise --long-only"
    train += f" --data ../data.h5 --out ../run --seeds 2 {flag} own.csv"

    def run_with(*numbers):
        command = ["mpirun"]
        for rank, number in enumerate(numbers):
            folder = lockstep.folder / f"host{rank}"
            folder.mkdir(exist_ok=True)
            (folder / "own.csv").write_text(text.format(number))
            command += ["-np", 1, "-wdir", folder, lockstep.program, *train.split(), ":"]
        return lockstep.start_command(command[:-1]).end()

    status, log = run_with(1, 2)
    assert status == 2 and f"the contents of {flag.split()[-1]} own.csv" in log, log
    assert not (lockstep.folder / "run").exists()
    status, log = run_with(1, 1)
    assert status == 0, log


def test_a_damaged_checkpoint_is_named_and_the_one_before_used(lockstep, train, learner):
    train = f"{train} {learner} --device cpu --iterations 6 --checkpoint-every 2 --resume"
    lockstep.must(f"{train} --out run")
    expected, dice = lockstep.fingerprint("run"), random.Random(0)
    warnings = 0
    for _ in range(12):
        last = lockstep.checkpoints("run")[-1]
        raw = bytearray(last.read_bytes())
        raw[dice.randrange(len(raw))] ^= 0x10
        last.write_bytes(raw)
        result = lockstep.run(f"{train} --out run")
        assert result.returncode == 0, result.stderr
        assert lockstep.fingerprint("run") == expected
        warnings += "damaged" in result.stderr and "000006.h5" in result.stderr
    # A byte in unused space harms nothing.
    assert warnings >= 6
    for path in lockstep.checkpoints("run"):
        path.write_bytes(path.read_bytes()[:999])
    assert "no checkpoint is whole" in lockstep.refusal(f"{train} --out run")


def test_a_full_disk_spares_the_last_checkpoint(lockstep, train, small_ppo):
    disk = lockstep.folder / "disk"
    disk.mkdir()
    if (
        subprocess.run(["unshare", "--mount", "true"], check=False, capture_output=True).returncode
        != 0
    ):
        pytest.skip("a small disk cannot be mounted")
    train = f"{train} {small_ppo} --device cpu --iterations 50 --checkpoint-every 5 --resume"
    lockstep.must(f"{train} --out plain")
    room = int(1.9 * lockstep.checkpoints("plain")[0].stat().st_size)
    script = f'mount -t tmpfs -o size={room} none disk; "$@"; status=$?; cp -r disk/run run; exit $status'
    status, log = lockstep.start(
        f"{train} --out disk/run", ranks=2, before=["unshare", "--mount", "sh", "-c", script, "sh"]
    ).end()
    assert status == 1
    assert "cannot write disk/run/" in log and "No space left on device (rank 0 on" in log
    assert lockstep.inspect("run")["iteration"] == 5
    lockstep.must(f"{train} --out run")
    assert lockstep.fingerprint("run") == lockstep.fingerprint("plain")


@pytest.mark.parametrize(("ranks", "culprit"), [(1, 0), (2, 1), (3, 2)])
def test_trees_name_the_rank_whose_rows_overflow(lockstep, ranks, culprit):
    # The last sixth of the training rows lie further from the mean than a float can hold.
    rows = [[float(500 <= row < 600)] for row in range(1000)]
    lockstep.write({"features": rows, "labels": [3e38 if x else -3e38 for (x,) in rows]})
    result = lockstep.run(
        "train --algo gbdt --device cpu --data data.h5 --out run --learning-rate 1", ranks=ranks
    )
    assert result.returncode == 1
    assert "training diverged" in result.stderr and f"(rank {culprit} on" in result.stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_doctor_passes_and_finds_a_spoilt_element(lockstep, device, ranks):
    doctor = ["mpirun", "-np", ranks, lockstep.program, "doctor", *device.split(), "--max-size=32K"]
    status, log = lockstep.start_command([*doctor, "--json"]).end()
    assert status == 0, log
    report = json.loads(log)
    assert (len(report["ranks"]), len(report["timings"])) == (ranks, 3 * (ranks - 1))
    if "cpu" not in device:
        listed = subprocess.check_output(["nvidia-smi", "-L"], text=True).replace("-", "")
        assert all(f"{rank['uuid']})" in listed for rank in report["ranks"])
    # Three patterns reduce, and two do not; each runs in place and not.
    operations, memories = (4, 1) if "cpu" in device else (6, 3)
    assert report["checks"] == len(report["types"]) * (3 * operations + 2) * 2 * memories > 0
    if ranks == 1 or "cpu" in device:
        status, log = lockstep.start_command([*doctor, f"--corrupt-rank={ranks - 1}"]).end()
        assert status == 1
        assert f"fault: rank {ranks - 1} on" in log and "element 65 is" in log
        assert "the allocation has a fault\n" in log


def test_doctor_finds_a_gpu_that_is_bound_twice(lockstep, gpu):
    result = subprocess.run(
        lockstep.command(["doctor --max-size 8"], 2),
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "ranks 0 and 1 would bind the same one" in result.stdout


def test_checkpoints_follow_the_clock_by_default(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    train = f"train {small_ppo} --data data.h5 --device cpu --iterations 100000000 --progress none"
    job = lockstep.start(f"{train} --out run --validate-every 1000", ranks=2)
    await_checkpoint(lockstep, job)
    job.kill()
    assert len(lockstep.checkpoints("run")) == 1
    done = lockstep.inspect("run")["iteration"]
    lockstep.must(f"train --resume --out run --stop-after {done + 1}")
    assert lockstep.inspect("run")["iteration"] == done + 1
