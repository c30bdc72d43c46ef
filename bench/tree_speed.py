"""Times Lockstep's trees and a peer's on the reference workloads, on the same rows and one GPU.

usage: python3 bench/tree_speed.py --peer SCRIPT [WORKLOAD...]
`SCRIPT --write FOLDER WORKLOAD` writes WORKLOAD.h5, whose last 500,000 rows are held out, and
`SCRIPT WORKLOAD` prints "binning A s, boosting B s, held-out RMSE C".
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from program import Lockstep, add_program_flag, peak_gpu_mebibytes

COMMON = "--algo gbdt --device cuda --eta 0.1 --validation-fraction 0 --checkpoint-every 9999"
WORKLOADS = {
    "gbdt-bars": f"--test-fraction {0.5 / 10.5} --iterations 200 --depth 8",
    "gbdt-wide": "--test-fraction 0.2 --iterations 500 --depth 6 --colsample-bytree 0.1",
}


def time_peer(script: Path, name: str) -> tuple[float, float, int]:
    """Seconds, RMSE and peak memory."""
    with subprocess.Popen([sys.executable, script, name], stdout=subprocess.PIPE) as job:
        peak = peak_gpu_mebibytes(job)
        printed = job.communicate()[0].decode()
    found = re.findall(r"binning ([\d.]+) s, boosting ([\d.]+) s, held-out RMSE ([\d.]+)", printed)
    binning, boosting, rmse = map(float, found[0])
    return binning + boosting, rmse, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_flag(parser)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    args = parser.parse_args()
    print("| workload | seconds | peer | ratio | RMSE | peer | GPU MiB | peer | whole command |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name in args.workloads:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, args.peer, "--write", folder, name], check=True)
            peer_seconds, peer_rmse, peer_peak = time_peer(args.peer, name)
            words = f"train {COMMON} {WORKLOADS[name]} --data {name}.h5 --out run --progress none"
            with Lockstep(args.lockstep, Path(folder)).start(words) as job:
                peak = peak_gpu_mebibytes(job)
            run = json.loads(Path(folder, "run/summary.json").read_text())
        seconds = run["job"]["binning_seconds"] + run["job"]["learning_seconds"]
        print(
            f"| {name} | {seconds:.2f} | {peer_seconds:.2f} | {peer_seconds / seconds:.1f} "
            f"| {run['test']['rmse']:.5f} | {peer_rmse:.5f} | {peak} | {peer_peak} "
            f"| {run['job']['seconds']:.1f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
