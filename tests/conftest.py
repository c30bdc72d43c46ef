import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import pandas as pd
import psutil
import pytest

sys.path.append(str(Path(__file__).with_name("support")))

# The build holds the Python package.
PACKAGE = str(Path(os.environ["LOCKSTEP"]).with_name("python"))
sys.path.append(PACKAGE)

os.environ.update(
    PYTHONPATH=PACKAGE,
    NCCL_SOCKET_IFNAME="lo",
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_hwloc_base_binding_policy="none",
    OMPI_MCA_odls_base_sigkill_timeout="0",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
)

SMALL = {
    "ppo": "--algo ppo --lanes 4 --envs 8 --steps 32 --hidden 16 --minibatches 2 --epochs 2",
    "dqn": "--algo dqn --lanes 4 --envs 8 --steps 32 --hidden 16 "
    "--replay 2048 --batch 64 --updates 4 --priority 0.5",
    "gbdt": "--algo gbdt --subsample 0.7 --early-stopping-rounds 0",
}


class Job:
    """A process that a test started, and its ranks."""

    def __init__(self, command, folder):
        self.log = folder / f".log{time.monotonic_ns()}"
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.known = {self.process}

    def ranks(self):
        """By rank."""
        children = [
            child for child in self.process.children(recursive=True) if child.name() == "lockstep"
        ]
        self.known.update(children)
        return sorted(children, key=lambda child: child.environ().get("OMPI_COMM_WORLD_RANK")) or [
            self.process
        ]

    def await_condition(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.0005)

    def end(self, seconds=120):
        """Its status and what it printed."""
        return self.process.wait(seconds), self.log.read_text()

    def kill(self):
        if self.process.poll() is None:
            self.known.update(self.process.children(recursive=True))
        for process in self.known:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        for process in self.known:
            with contextlib.suppress(psutil.NoSuchProcess):
                while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    time.sleep(0.001)


class Lockstep:
    """Runs the built program in a test's folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = Path(os.environ["LOCKSTEP"])
        self.jobs = []

    def command(self, words, ranks):
        """One text alone is split as a shell would."""
        words = shlex.split(words[0]) if len(words) == 1 else words
        launcher = (
            ["mpirun", "--mca", "orte_tmpdir_base", self.folder, "-np", ranks] if ranks > 1 else []
        )
        return list(map(str, [*launcher, self.program, *words]))

    def run(self, *words, ranks=1):
        return subprocess.run(
            self.command(words, ranks), cwd=self.folder, capture_output=True, text=True, check=False
        )

    def start(self, *words, ranks=1, before=()):
        return self.start_command([*before, *self.command(words, ranks)])

    def start_command(self, command):
        self.jobs.append(Job(list(map(str, command)), self.folder))
        return self.jobs[-1]

    def must(self, *words, ranks=1):
        result = self.run(*words, ranks=ranks)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *words, ranks=1):
        result = self.run(*words, ranks=ranks)
        assert result.returncode == 2, result.stderr
        return result.stderr

    def write(self, arrays, name="data.h5"):
        with h5py.File(self.folder / name, "w") as file:
            for key, values in arrays.items():
                file[key] = values

    def table(self, path):
        """A CSV file, with its times in UTC but without the zone."""
        rows = pd.read_csv(self.folder / path, float_precision="round_trip")
        return rows.assign(time=pd.to_datetime(rows["time"], utc=True).dt.tz_localize(None))

    def inspect(self, path):
        return json.loads(self.must("inspect", path, "--json"))

    def fingerprint(self, run):
        return self.inspect(run)["fingerprint"]

    def results(self, run):
        """All that must not depend on how a run was carried out."""
        files = self.contents(run, ["equity.csv", "trades.csv", "metrics.jsonl"])
        return [self.fingerprint(run), *files.values()]

    def contents(self, folder, names=None):
        """Of those files, or of all that the folder holds."""
        root = self.folder / folder
        paths = [root / name for name in names] if names else filter(Path.is_file, root.rglob("*"))
        return {path: path.read_bytes() for path in paths}

    def checkpoints(self, run):
        return sorted((self.folder / run).glob("**/checkpoints/*.h5"))


@pytest.fixture
def lockstep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = Lockstep(tmp_path)
    yield program
    for job in program.jobs:
        job.kill()


@pytest.fixture(params=SMALL)
def learner(request):
    """The flags of a small one."""
    return SMALL[request.param]


@pytest.fixture
def small_ppo():
    return SMALL["ppo"]


@pytest.fixture
def gpu():
    if not shutil.which("nvidia-smi"):
        assert os.environ.get("LOCKSTEP_REQUIRE_GPU") != "1", "there is no GPU"
        pytest.skip("there is no GPU")
    return "--device cuda --share-gpu"


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else "--device cpu"


@pytest.fixture
def real_bars():
    """The folder of public market data, which is no part of the project."""
    folder = Path(os.environ.get("LOCKSTEP_REAL_BARS", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("there are no real bars; LOCKSTEP_REAL_BARS names their folder")
    return folder
