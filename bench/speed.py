"""Times Lockstep and its peers, one after the other on one device, and prints the table.

The peers need jax, optax, xgboost and h5py, and on a GPU cupy.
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
    rmse: float | None = None
    gpu_mebibytes: int = 0
    peer: str = ""

    def text(self, unit: float) -> str:
        least, most = min(self.figures) / unit, max(self.figures) / unit
        return f"{statistics.median(self.figures) / unit:.3g} ({least:.3g} to {most:.3g})"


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


def time_peer(script: str, device: str, *words: object) -> Timing:
    command = [sys.executable, str(Path(__file__).with_name(script)), device, *map(str, words)]
    # Otherwise JAX takes most of the GPU's memory, whatever it needs.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with watched(device) as timing:
        result = json.loads(subprocess.check_output(command, env=environment))
    return Timing(**result, gpu_mebibytes=timing.gpu_mebibytes)


def time_lockstep(lockstep: Lockstep, device: str, flags: str, repeats: int) -> Timing:
    with watched(device) as timing:
        runs = [lockstep.train("run", f"{flags} --device {device}") for _ in range(repeats)]
    for run in runs:
        job = run["job"]
        if run["algo"] == "gbdt":
            timing.figures.append(job["binning_seconds"] + job["learning_seconds"])
            timing.rmse = run["test"]["rmse"]
        else:
            timing.figures.append(job["steps_per_second"])
    return timing


def compare(lockstep: Lockstep, device: str, name: str, repeats: int) -> None:
    work = WORKLOADS[device][name]
    if isinstance(work, Trees):
        arrays = importlib.import_module("cupy" if device == "cuda" else "numpy")
        data = work.write(lockstep.folder, arrays)
        peer = time_peer("peer_xgboost.py", device, name, repeats, data)
        flags, unit, scale = f"--data {data}", "s", 1.0
    else:
        peer = time_peer("peer_jax.py", device, name, repeats)
        iterations = 100 if device == "cuda" else 10
        flags = f"--data {work.write(lockstep.folder)} --iterations {iterations}"
        unit, scale = "M steps/s", 1e6
    own = time_lockstep(lockstep, device, f"{work.flags()} {flags}", repeats)
    ratio = statistics.median(own.figures) / statistics.median(peer.figures)
    print_row(
        f"`{name}`",
        f"{own.text(scale)} {unit}",
        f"{peer.peer}: {peer.text(scale)}",
        f"{ratio if isinstance(work, Agent) else 1 / ratio:.1f}",
        f"{own.rmse:.5f}, {peer.rmse:.5f}" if own.rmse else "",
        f"{own.gpu_mebibytes:,}, {peer.gpu_mebibytes:,}" if device == "cuda" else "",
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
            compare(lockstep, args.device, name, args.repeats)


if __name__ == "__main__":
    main()
