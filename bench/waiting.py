"""Times what a user waits for, and says where the time goes.

usage: python3 bench/waiting.py [--bars FILE.csv]
"""

import argparse
import json
import shlex
import tempfile
import time
from pathlib import Path

from program import Lockstep, add_program_flag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_flag(parser)
    parser.add_argument("--bars", type=Path, help="real bars, for the first rows")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lockstep = Lockstep(args.lockstep, Path(folder))
        commands = ["walk-forward --algo ppo --data long.h5 --folds 10"]
        lockstep.run("synth -o long.h5 --bars 5000000 --edge 0.37")
        if args.bars:
            lockstep.run(f"import {shlex.quote(str(args.bars.resolve()))} -o real.h5")
            commands[:0] = [
                f"train --algo {algo} --data real.h5" for algo in ("ppo", "dqn", "gbdt")
            ]
            commands.insert(3, "walk-forward --algo ppo --data real.h5 --folds 10 --seeds 5")
        print("| command | seconds | learning | validation and checkpoints | waiting for data |")
        print("|---|---|---|---|---|")
        for command in commands:
            start = time.perf_counter()
            lockstep.run(f"{command} --out run --overwrite --progress none")
            seconds = time.perf_counter() - start
            job = json.loads(Path(folder, "run/summary.json").read_text())["job"]
            parts = ("learning", "validation_and_checkpoint", "data_wait")
            shares = " | ".join(f"{job[f'{part}_seconds'] / seconds:.1%}" for part in parts)
            print(f"| `{command}` | {seconds:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
