"""Times Lockstep and its peers, one after the other on one device, and prints the table.

The peers need jax, optax, xgboost, pandas and h5py, with cupy on a GPU and lightgbm on a CPU.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from program import Lockstep, make_parser, opened, print_row, print_titles
from workloads import WORKLOADS, Agent, Trees


@dataclass
class Timing:
    """Steps a second for an agent, and seconds for trees."""

    figures: list[float] = field(default_factory=list)
    from_file: list[float] = field(default_factory=list)  # For trees, on to the saved model.
    rmse: float | None = None
    gpu_mebibytes: int = 0
    peer: str = ""


def with_range(figures: list[float], unit: float = 1) -> str:
    least, most = min(figures) / unit, max(figures) / unit
    return f"{statistics.median(figures) / unit:.3g} ({least:.3g} to {most:.3g})"


@contextmanager
def watched(device: str) -> Iterator[Timing]:
    """Notes the most memory that the driver shows meanwhile, over what was in use before."""
    timing = Timing()
    if device != "cuda":
        yield timing
        return
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    before = int(subprocess.check_output(query))
    with subprocess.Popen([*query, "--loop-ms=50"], stdout=subprocess.PIPE) as watcher:
        try:
            yield timing
        finally:
            watcher.terminate()
        timing.gpu_mebibytes = max(map(int, watcher.communicate()[0].split())) - before


def run_peer(peer: str, *words: object) -> bytes:
    """What a module of peers/ prints, in a process of its own."""
    # Otherwise JAX takes most of the GPU's memory, whatever it needs.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, "-m", f"peers.{peer}", *map(str, words)]
    return subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[1])


def time_peer(peer: str, device: str, *words: object) -> Timing:
    with watched(device) as timing:
        result = json.loads(run_peer(peer, device, *words))
    return Timing(**result, gpu_mebibytes=timing.gpu_mebibytes)


def time_panel_peer(algo: str, rows: int, models: int) -> float:
    """Rows a second, with so many in an update."""
    return float(run_peer("networks", algo, rows, models))


def time_lockstep(lockstep: Lockstep, device: str, flags: str, repeats: int) -> Timing:
    words = f"train --out run --overwrite --progress none {flags} --device {device}"
    with watched(device) as timing:
        for _ in range(repeats):
            seconds, _ = lockstep.measure(words)
            run = lockstep.summary("run")
            job = run["job"]
            if run["algo"] == "gbdt":
                timing.figures.append(job["binning_seconds"] + job["learning_seconds"])
                timing.from_file.append(seconds)
                timing.rmse = run["test"]["rmse"]
            else:
                timing.figures.append(job["steps_per_second"])
    return timing


def memory_of(own: Timing, peer: Timing) -> str:
    return f"{own.gpu_mebibytes:,}, {peer.gpu_mebibytes:,}" if own.gpu_mebibytes else ""


def compare_agents(lockstep: Lockstep, device: str, name: str, work: Agent, repeats: int) -> None:
    peer = time_peer("agents", device, name, repeats)
    iterations = 100 if device == "cuda" else 10
    flags = f"{work.flags()} --data {work.write(lockstep.folder)} --iterations {iterations}"
    own = time_lockstep(lockstep, device, flags, repeats)
    print_row(
        f"`{name}`",
        f"{with_range(own.figures, 1e6)} M steps/s",
        f"{peer.peer}: {with_range(peer.figures, 1e6)}",
        f"{statistics.median(own.figures) / statistics.median(peer.figures):.2f}",
        "",
        memory_of(own, peer),
    )


def compare_trees(lockstep: Lockstep, device: str, name: str, work: Trees, repeats: int) -> None:
    data = work.write(
        lockstep.folder, importlib.import_module("cupy" if device == "cuda" else "numpy")
    )
    libraries = ["xgboost"] if device == "cuda" else ["xgboost", "lightgbm"]
    peers = [time_peer("trees", device, name, repeats, data, one) for one in libraries]
    own = time_lockstep(lockstep, device, f"{work.flags()} --data {data}", repeats)
    data.unlink()
    for peer in peers:
        for title, ours, theirs in (
            (f"`{name}`", own.figures, peer.figures),
            ("from the file", own.from_file, peer.from_file),
        ):
            print_row(
                title,
                f"{with_range(ours)} s",
                f"{peer.peer}: {with_range(theirs)}",
                f"{statistics.median(theirs) / statistics.median(ours):.2f}",
                f"{own.rmse:.5f}, {peer.rmse:.5f}",
                memory_of(own, peer),
            )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--device", choices=WORKLOADS, default="cuda")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("workloads", nargs="*", help="by default all of that device")
    args = parser.parse_args()
    known = WORKLOADS[args.device]
    if not set(args.workloads) <= set(known):
        parser.error(f"the workloads on {args.device} are {', '.join(known)}")
    print_titles(
        "workload", "Lockstep", "peer", "ratio", "RMSE, and the peer's", "GPU MiB, and the peer's"
    )
    with opened(args) as lockstep:
        for name in args.workloads or known:
            if isinstance(work := known[name], Trees):
                compare_trees(lockstep, args.device, name, work, args.repeats)
            else:
                compare_agents(lockstep, args.device, name, work, args.repeats)
