"""Runs the executable. No shell sees its words."""

import contextlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

from ._errors import Error, InputError, Interrupted, LockstepWarning

PACKAGE = Path(__file__).parent
ERRORS = {2: InputError, 75: Interrupted}
# A notebook may itself be a rank, or a step of SLURM, which its commands are not.
OF_A_RANK = re.compile(
    "(OMPI_(?!MCA_|ALLOW_)|OMPI_MCA_(ess|orte_(?!tmpdir_base)|pmix$|initial_wdir|num_procs|shmem_RUNTIME)"
    "|PMIX_(?!MCA_)|PMI_|ORTE_|PRTE_(?!MCA_)|SLURM_(STEP_|CPU_BIND))"
)
# From SLURM 23.11 on, srun gives each of its tasks all that these give a task of the job.
OF_A_TASK = ("SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_NTASKS_PER_NODE")
# Open MPI's, which let it start the ranks that are asked for, also in a container.
MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
BAR_WIDTH = 16


@cache
def executable() -> Path:
    """It is installed with the scripts, above the package."""
    for folder in PACKAGE.parents:
        if (folder / "bin/lockstep").is_file():
            return folder / "bin/lockstep"
    raise Error("the package lacks its executable; install it again, with pip")


def launcher(ranks: int) -> list[str]:
    if not isinstance(ranks, int) or ranks < 1:
        raise InputError(f"ranks must be a whole number from 1, not {ranks!r}")
    if ranks == 1:
        return []
    if "SLURM_JOB_ID" in os.environ:
        plugin = os.environ.get("SLURM_MPI_TYPE", "pmix")
        # Each rank must see the GPUs of its neighbours, or NCCL cannot reach them.
        gpus = ["--gpu-bind=none"] if os.environ.get("SLURM_GPUS_ON_NODE", "0") != "0" else []
        step = [f"--ntasks={ranks}", "--overlap", "--kill-on-bad-exit"]
        ranks_on_node = math.ceil(ranks / int(os.environ.get("SLURM_JOB_NUM_NODES", "1")))
        cores = int(os.environ.get("SLURM_CPUS_ON_NODE", "1")) // ranks_on_node
        step.append(f"--cpus-per-task={max(cores, 1)}")
        return ["srun", f"--mpi={plugin}", *step, *gpus]
    mpirun = shutil.which("mpirun", path=executable().parent) or shutil.which("mpirun")
    if not mpirun:
        raise Error("ranks needs mpirun: install openmpi-bin, or conda-forge's openmpi")
    return [mpirun, "--bind-to", "none", "-np", str(ranks)]


def environment() -> dict[str, str]:
    """The pipe to a command's input closes when Python dies, which then ends the command too."""
    own = {k: v for k, v in os.environ.items() if k not in OF_A_TASK and not OF_A_RANK.match(k)}
    return {**MPI_DEFAULTS, **own, "LOCKSTEP_EVENTS": "1", "LOCKSTEP_STOP_WITH_STDIN": "1"}


def is_watched() -> bool:
    """Whether a person sees standard error, in a terminal or a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def warn(text: str) -> None:
    """The warning points at the caller's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).parent == PACKAGE:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, LockstepWarning, stacklevel=level)


def event_in(line: bytes) -> dict[str, Any] | None:
    """None for a line of a launcher's or a library's own."""
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "event" in event else None


def follow(stream: IO[bytes], progress: object, explain: Callable[[str], str]) -> str:
    """Passes on warnings and progress. Returns the first error, or else the launcher's words."""
    errors: list[str] = []
    others: list[str] = []
    has_bar = False
    for line in stream:
        event = event_in(line) or {"event": "other", "message": line.decode(errors="replace")}
        kind, message = event["event"], explain(event["message"].rstrip())
        if kind == "progress" and progress == "bar":
            filled = "#" * (BAR_WIDTH * min(event["done"], event["total"]) // event["total"])
            print(f"\r[{filled:<{BAR_WIDTH}}] {message:<80}", end="", file=sys.stderr, flush=True)
            has_bar = True
            continue
        if has_bar:
            print(file=sys.stderr)
            has_bar = False
        if kind == "warning":
            warn(message)
        elif kind == "error":
            errors.append(message)
        elif kind == "other":
            others.append(message)
        elif progress not in (None, "none"):
            print(message, file=sys.stderr)
    if has_bar:
        print(file=sys.stderr)
    return errors[0] if errors else "\n".join(others)


def stop(process: subprocess.Popen[bytes], trains: bool, has_group: bool) -> None:
    """A run gets the time to reach a checkpoint, unless Ctrl-C comes again."""
    try:
        process.send_signal(signal.SIGUSR1 if trains else signal.SIGTERM)
        process.communicate()
    finally:
        # Launchers take their ranks with them on this signal, and a run that got it once ends.
        for signals in (signal.SIGINT, signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(subprocess.TimeoutExpired, ProcessLookupError):
                if process.poll() is None:
                    (os.killpg if has_group else os.kill)(process.pid, signals)
                    process.wait(1.5)
        process.wait()


def run(
    words: Sequence[str],
    ranks: int = 1,
    progress: object = None,
    explain: Callable[[str], str] = str,
) -> str:
    """Returns what it prints. `explain` puts a message into the caller's terms."""
    command = [*launcher(ranks), str(executable()), *words]
    if any("\0" in word for word in words):
        raise InputError("a setting or a path holds a zero byte")
    # On Ctrl-C a launcher would kill its ranks at once, so it gets a process group of its own.
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment(),
            start_new_session=ranks > 1,
        ) as process,
    ):
        assert process.stderr
        try:
            message = follow(process.stderr, progress, explain)
            status = process.wait()
        except BaseException:
            stop(process, words[0] in ("train", "walk-forward"), ranks > 1)
            raise
        output.seek(0)
        printed = explain(output.read().decode(errors="replace"))
    if status != 0:
        ending = f"\nlockstep ended by signal {-status}" if status < 0 else ""
        raise ERRORS.get(status, Error)(
            f"{message}\n{printed if status == 1 else ''}{ending}".strip()
        )
    return printed
