"""Times Lockstep and its peers on the reference workloads, one after the other on one GPU.

usage: python3 bench/speed.py [--lockstep PATH] [--peer SCRIPT] [WORKLOAD...]
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from program import Lockstep, add_program_flag, peak_gpu_mebibytes

REPEATS = 3
MARKET = "--barrier-exits --spread 1e-4 --fee 1e-4 --maker-fee 0 --impact 1e-4"
# The peers train on a million bars, and never validate.
WINDOWS = "--validation-fraction 0.01 --test-fraction 0 --validate-every 1000"
BARS = 1_010_200
WORKLOADS = {
    "ppo-wide": "--algo ppo --lanes 128 --envs 16384 --steps 64 --epochs 4 --minibatches 32",
    "ppo-small": "--algo ppo --lanes 16 --envs 128 --steps 500 --epochs 4 --minibatches 32",
    "dqn-wide": "--algo dqn --lanes 128 --envs 16384 --steps 16 --updates 16 --batch 16384 "
    "--replay 4194304 --n-step 1 --priority 0 --target-rate 0.05",
}


def time_lockstep(lockstep: Lockstep, flags: str) -> tuple[float, int]:
    """Steps a second in the median iteration, and the most memory that the driver showed."""
    words = f"train --data bars.h5 --out run --overwrite --device cuda --progress none {flags}"
    with lockstep.start(
        f"{words} {MARKET} {WINDOWS} --iterations 100 --checkpoint-every 1000"
    ) as job:
        peak = peak_gpu_mebibytes(job)
    summary = json.loads((lockstep.folder / "run/summary.json").read_text())
    return summary["job"]["steps_per_second"], peak


def time_peer(script: Path, names: list[str]) -> dict[str, float]:
    printed = subprocess.check_output([sys.executable, str(script), *names], text=True)
    rates = re.findall(r"^\S+ (\S+): .* ([\d.]+) M steps/s$", printed, re.MULTILINE)
    return {name: float(rate) * 1e6 for name, rate in rates}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_flag(parser)
    parser.add_argument(
        "--peer", type=Path, help="a script that prints `NAME WORKLOAD: ... N M steps/s`"
    )
    parser.add_argument("--flags", default="", help="more flags for lockstep train")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    args = parser.parse_args()
    peer = time_peer(args.peer, args.workloads) if args.peer else {}
    print("| workload | M steps/s | range | peer | ratio | GPU MiB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        lockstep = Lockstep(args.lockstep, Path(folder))
        lockstep.run(f"synth -o bars.h5 --edge 0 --bars {BARS}")
        for name in args.workloads:
            runs = [
                time_lockstep(lockstep, f"{WORKLOADS[name]} {args.flags}") for _ in range(REPEATS)
            ]
            rates = [rate / 1e6 for rate, _ in runs]
            median = statistics.median(rates)
            versus = f"{peer[name] / 1e6:.2f} | {median * 1e6 / peer[name]:.2f}" if peer else "|"
            memory = max(peak for _, peak in runs)
            spread = f"{min(rates):.2f} to {max(rates):.2f}"
            print(f"| {name} | {median:.2f} | {spread} | {versus} | {memory} |", flush=True)


if __name__ == "__main__":
    main()
