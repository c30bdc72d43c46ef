"""Launchers, libraries and schedulers that the program meets on a real cluster."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

TREES = "train --algo gbdt --device cpu --data data.h5 --iterations 3"


def in_ranks(lockstep, ranks, script):
    """Each rank runs a script in which `lockstep` is the program."""
    path = f"PATH={shlex.quote(str(lockstep.program.parent))}:$PATH"
    words = ["mpirun", "--mca", "orte_tmpdir_base", lockstep.folder, "-np", ranks]
    return lockstep.start_command([*words, "bash", "-c", f"{path}; {script}"]).end()


def test_a_rank_runs_one_command_after_another(lockstep):
    own = "m$OMPI_COMM_WORLD_RANK.h5"
    status, log = in_ranks(
        lockstep, 2, f"lockstep synth --bars 500 -o {own} >{own}.txt && lockstep features {own}"
    )
    assert status == 0 and log.count("day_sin =") == 2, log
    shutil.copy(lockstep.folder / "m0.h5", lockstep.folder / "data.h5")
    status, log = in_ranks(lockstep, 1, f"lockstep {TREES} --out a && lockstep {TREES} --out b")
    assert status == 0 and lockstep.fingerprint("a") == lockstep.fingerprint("b"), log


def test_a_command_that_a_launcher_starts_is_done_once(lockstep):
    assert lockstep.must("synth --bars 500 -o data.h5", ranks=3) == lockstep.must(
        "synth --bars 500 -o data.h5"
    )


def test_the_launcher_of_another_mpi_is_named(lockstep, monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "4")
    monkeypatch.setenv("PMI_RANK", "0")
    result = lockstep.run("doctor --device cpu")
    assert result.returncode == 1 and "started 4 tasks, but MPI has joined 1" in result.stdout


def test_what_libraries_print_stays_out_of_the_results(lockstep, monkeypatch):
    """As UCX does: once as it is loaded, and once as MPI starts."""
    (lockstep.folder / "noise.cpp").write_text(
        "#include <dlfcn.h>\n#include <cstdio>\n"
        'static void say() { std::puts("UCX WARN"); std::fflush(stdout); }\n'
        "static const int loaded = (say(), 0);\n"
        'extern "C" int MPI_Comm_dup(void* a, void* b) { say(); '
        'return reinterpret_cast<int (*)(void*, void*)>(dlsym(RTLD_NEXT, "MPI_Comm_dup"))(a, b); }\n'
    )
    subprocess.run(
        ["c++", "-shared", "-fPIC", "-o", "noise.so", "noise.cpp"], cwd=lockstep.folder, check=True
    )
    lockstep.must("synth --bars 500 -o data.h5")
    for words, ranks in (("inspect data.h5 --json", 1), ("doctor --device cpu --json", 2)):
        command = lockstep.command([words], ranks)
        command.insert(
            command.index(str(lockstep.program)), f"LD_PRELOAD={lockstep.folder}/noise.so"
        )
        command.insert(command.index(str(lockstep.program)) - 1, "env")
        result = subprocess.run(
            command, cwd=lockstep.folder, capture_output=True, text=True, check=True
        )
        assert json.loads(result.stdout) and "UCX WARN" in result.stderr


def test_openmps_variables_bind_nothing(lockstep, monkeypatch, small_ppo):
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    monkeypatch.setenv("OMP_PLACES", "cores")
    lockstep.must("synth --bars 3000 -o data.h5")
    job = lockstep.start(
        f"train {small_ppo} --device cpu --data data.h5 --out run --iterations 1000000"
    )
    job.await_condition(lambda: (lockstep.folder / "run/metrics.jsonl").exists())
    cores = os.sched_getaffinity(0)
    assert all(os.sched_getaffinity(thread.id) == cores for thread in job.process.threads()[:2])


def test_a_slow_end_of_mpirun_is_waited_for(lockstep, monkeypatch):
    slow = lockstep.folder / "mpirun"
    slow.write_text('#!/bin/sh\nshift 4\n"$@" && sleep 6\n')
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{lockstep.folder}:{os.environ['PATH']}")
    monkeypatch.delenv("NCCL_SOCKET_IFNAME")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    script = Path(__file__).parents[2] / "launch/mpirun"
    words = [script, "--ranks", "1", "synth", "--bars", "300000", "-o", "data.h5"]
    assert lockstep.start_command(words).end()[0] == 0


STUDY = """
import lockstep
data = lockstep.synth(bars=2000)
run = lockstep.train(data, algo="ppo", device="cpu", lanes=2, envs=8, hidden=16, out="run", ranks={ranks}, iterations={iterations})
print("ranks", run.summary["job"]["ranks"])
"""


@pytest.mark.parametrize("ranks", [1, 2])
def test_ranks_stop_at_a_checkpoint_when_python_is_killed(lockstep, ranks):
    job = lockstep.start_command(
        [sys.executable, "-c", STUDY.format(ranks=ranks, iterations=10**6)]
    )
    job.await_condition(lambda: (lockstep.folder / "run/metrics.jsonl").exists())
    children = job.process.children(recursive=True)
    job.known.update(children)
    job.process.kill()
    alive = psutil.wait_procs(children, timeout=8)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert lockstep.checkpoints("run")


def test_python_starts_ranks_from_inside_a_rank(lockstep):
    (lockstep.folder / "study.py").write_text(STUDY.format(ranks=2, iterations=2))
    status, log = in_ranks(lockstep, 1, f"{sys.executable} study.py")
    assert status == 0 and "ranks 2" in log, log
