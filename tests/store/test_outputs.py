"""What -o does to what is there already, and what is left when writing fails."""

import json
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
from markets import random_walk

SYNTH = "synth --bars 600 -o"
WRITERS = {
    "synth": SYNTH,
    "predict": "predict run --data data.h5 -o",
    "export": "export run -o",
    "compare": "compare run -o",
}


@pytest.fixture
def trained(lockstep):
    lockstep.must("synth -o data.h5 --bars 2000")
    lockstep.must("train --algo gbdt --data data.h5 --out run --iterations 3")


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_links_are_written_through_and_pipes_written_to(lockstep, trained, writer):
    folder = lockstep.folder
    lockstep.must(f"{writer} plain")
    right = (folder / "plain").read_bytes()
    (folder / "deep").mkdir()
    (folder / "first").symlink_to("deep/second")
    (folder / "deep/second").symlink_to("target")
    lockstep.must(f"{writer} first")
    (folder / "deep/target").chmod(0o640)
    lockstep.must(f"{writer} first")
    assert (folder / "first").is_symlink() and (folder / "deep/second").is_symlink()
    assert (folder / "deep/target").stat().st_mode & 0o777 == 0o640
    assert len((folder / "deep/target").read_bytes()) == len(right)
    assert sorted(os.listdir(folder / "deep")) == ["second", "target"]

    os.mkfifo(folder / "pipe")
    (folder / "to-pipe").symlink_to("pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((folder / "pipe").read_bytes)
        lockstep.must(f"{writer} to-pipe")
        assert len(read.result()) == len(right) and (folder / "pipe").is_fifo()
    (folder / "loop").symlink_to("loop")
    assert lockstep.run(f"{writer} loop").returncode != 0 and (folder / "loop").is_symlink()


def test_a_link_to_the_standard_output_appends_the_file_and_nothing_else(lockstep, trained):
    (lockstep.folder / "out").symlink_to("/proc/self/fd/1")
    (lockstep.folder / "log").write_text("before\n")
    with (lockstep.folder / "log").open("a") as log:
        subprocess.run(
            [lockstep.program, "export", "run", "-o", "out"],
            cwd=lockstep.folder,
            stdout=log,
            check=True,
        )
    before, model = (lockstep.folder / "log").read_text().split("\n", 1)
    assert before == "before" and "learner" in json.loads(model)


def test_an_hdf5_file_that_is_not_ours_is_kept(lockstep, trained):
    lockstep.write({"features": [[1.0]]}, "own.h5")
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["labels"] = [1.0] * 2000
    for name in ("own", "run/model", "data"):
        before = (lockstep.folder / f"{name}.h5").read_bytes()
        assert f"{name}.1.h5" in lockstep.run(f"{SYNTH} {name}.h5").stderr
        assert (lockstep.folder / f"{name}.1.h5").read_bytes() == before
        assert not lockstep.run(f"{SYNTH} {name}.h5").stderr
        assert lockstep.inspect(f"{name}.h5")["bars"] == 600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(lockstep, number):
    lockstep.must(f"{SYNTH} data.h5")
    before = (lockstep.folder / "data.h5").read_bytes()
    job = lockstep.start("synth --bars 2000000 -o data.h5", before=["env", "--default-signal"])
    job.await_condition(lambda: list(lockstep.folder.glob("*.partial")))
    job.process.send_signal(number)
    assert job.end()[0] == -number and not list(lockstep.folder.glob("*.partial"))
    assert (lockstep.folder / "data.h5").read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        "--version",
        "--help",
        "train --help",
        "inspect run",
        "inspect data.h5 --json",
        "backtest run --data data.h5",
        "predict run --data data.h5 --last",
        "features builtin",
        "settings",
        "doctor",
    ],
)
def test_a_standard_output_that_cannot_be_written_is_a_failure(lockstep, trained, words):
    with (lockstep.folder / "out").open("w") as out:
        result = subprocess.run(
            lockstep.command([words], 1),
            cwd=lockstep.folder,
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        )
    assert result.returncode == 1 and "standard output" in result.stderr


def test_a_stored_configuration_keeps_any_path(lockstep):
    name = 'a #1 "b"\\n\n.h5'
    lockstep.must("synth", "--bars", 2000, "-o", name)
    lockstep.must("train", "--algo=gbdt", "--iterations=3", "--data", name, "--out=run")
    lockstep.must("train --config run/config.ini --out again")
    assert lockstep.fingerprint("again") == lockstep.fingerprint("run")
    (lockstep.folder / name).rename(lockstep.folder / "c#.h5")
    typed = "[run]\ralgo\u00a0=\u00a0gbdt\r\u00a0\riterations=3#few\rdata = c#.h5  # mine\r"
    (lockstep.folder / "typed.ini").write_bytes(typed.encode())
    lockstep.must("train --config typed.ini --out typed")
    assert lockstep.fingerprint("typed") == lockstep.fingerprint("run")


def test_only_what_is_near_is_offered(lockstep):
    assert "did you mean" not in lockstep.refusal("train --signals x") + lockstep.refusal("fly")
    assert "did you mean --iterations?" in lockstep.refusal("train --iteratons 3")
    assert "America/New_York?" in lockstep.refusal("import x -o y --timezone 'New York'")


@pytest.mark.parametrize(
    "words",
    [
        "export run -o run/summary.json",
        "export run -o run/config.ini",
        "export run -o run/trades.csv",
        "compare run tested -o run/report.html",
        "compare run tested -o tested/report.html",
        "predict run --data data.h5 -o run/predictions.csv",
        "predict run --bars bars -o bars/A.csv",
        "predict run --bars . -o bars/../bars/A.csv",
    ],
)
def test_no_output_replaces_an_input_or_a_runs_own_file(lockstep, words):
    (lockstep.folder / "bars").mkdir()
    random_walk("A", 600, 1).to_csv(lockstep.folder / "bars/A.csv", index=False)
    lockstep.must("import bars -o data.h5")
    lockstep.must("train --algo gbdt --device cpu --data data.h5 --out run --iterations 2")
    lockstep.must("backtest run --data data.h5 -o tested")
    before = lockstep.contents(".")
    assert "replace" in lockstep.refusal(words)
    assert lockstep.contents(".") == before
    for _ in range(2):
        lockstep.must("export run -o run/trees.json")


def test_a_backtest_that_cannot_be_written_leaves_the_one_before(lockstep):
    """The limit is hit by each of its files in turn."""
    lockstep.must("synth --symbols 3 --bars 90 -o data.h5")
    backtest = "backtest --data data.h5 -o out --signal"
    lockstep.must(f"{backtest} 1")
    before = lockstep.contents("out")
    for size in sorted(map(len, before.values())):
        limit = lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size * 3 // 4,) * 2)
        command = lockstep.command([f"{backtest} 0.5"], 1)
        result = subprocess.run(
            command, cwd=lockstep.folder, preexec_fn=limit, capture_output=True, check=False
        )
        assert result.returncode == 1 and lockstep.contents("out") == before


def test_two_backtests_at_once_leave_the_files_of_one(lockstep):
    lockstep.must("synth --symbols 3 --bars 90 -o data.h5")
    words = [f"backtest --data data.h5 -o out --signal {size}" for size in (1, 0.5)]
    whole = [lockstep.must(own) and lockstep.contents("out") for own in words]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            list(pool.map(lockstep.must, words))
            assert lockstep.contents("out") in whole


def test_what_cannot_be_tidied_away_fails_no_run(lockstep, trained):
    """As on NFS, where a file that is still open leaves a stub."""
    stub = lockstep.folder / "run/superseded/1/.nfs0001"
    stub.parent.mkdir(parents=True)
    stub.touch()
    if subprocess.run(["unshare", "--mount", "true"], check=False, capture_output=True).returncode:
        pytest.skip("a file cannot be kept from removal")
    busy = ["unshare", "--mount", "sh", "-c", f'mount --bind {stub} {stub} && "$@"', "sh"]
    words = "train --algo gbdt --device cpu --data data.h5 --out run --iterations 2 --overwrite"
    assert lockstep.start(words, before=busy).end()[0] == 0 and stub.exists()
