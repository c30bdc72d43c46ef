"""Times whole studies on a GPU, from the start of the process to the report.

The peer is JAX with `vmap` over as many default PPO models. It only trains: its time is that of 100
iterations at its median rate, without compiling, validating or scoring.
"""

import shlex
import shutil
import statistics
from pathlib import Path

import h5py
import numpy as np
from program import Lockstep, make_parser, opened, print_row, print_titles
from workloads import PPO_SMALL

from suites.speed import time_peer

ITERATIONS = 100
STUDIES = [  # Flags, data, and the peer's models.
    ("--algo ppo --folds 10 --seeds 5", "bars", 50),
    ("--algo ppo --folds 10 --seeds 25", "bars", 250),
    ("--algo dqn --folds 10 --seeds 5", "bars", 0),
    ("--algo gbdt --folds 10 --seeds 5", "bars", 0),
    ("--algo gbdt", "stocks", 0),
    ("--algo ppo --folds 3", "long", 0),
]
PARTS = ["start_up_seconds", "training_seconds"]


def write_long_symbol(lockstep: Lockstep) -> None:
    """Five million generated bars. `synth` cuts so long a walk into symbols, which this joins."""
    lockstep.run("synth --bars 5000000 -o long.h5")
    with h5py.File(lockstep.folder / "long.h5", "r+") as file:
        prices = file["ohlcv"][:, :4]
        prices /= prices[:, :1]
        returns = np.log(prices[:, 3])
        levels = np.cumsum(returns - returns.mean()) - returns
        file["ohlcv"][:, :4] = prices * np.exp(levels)[:, None]
        del file["symbols"], file["expected_return"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("bars", type=Path, help="a file of one symbol's hourly bars")
    parser.add_argument("stocks", type=Path, help="a file of many symbols' daily bars")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print_titles("walk-forward", "data", "seconds", "start-up", "training", "JAX", "ratio")
    with opened(args) as lockstep:
        for name in ("bars", "stocks"):
            lockstep.run(f"import {shlex.quote(str(getattr(args, name).resolve()))} -o {name}.h5")
        write_long_symbol(lockstep)
        for flags, data, models in STUDIES:
            runs = []
            for _ in range(args.repeats):
                words = f"{flags} --data {data}.h5 --device cuda --out run --progress none"
                seconds, _ = lockstep.measure(f"walk-forward {words}")
                runs.append([seconds, *map(lockstep.summary("run")["job"].get, PARTS)])
                shutil.rmtree(lockstep.folder / "run")
            seconds, *parts = map(statistics.median, zip(*runs, strict=True))
            spread = f"{seconds:.2f} ({min(runs)[0]:.2f} to {max(runs)[0]:.2f})"
            beside = ["", ""]
            if models:
                peer = time_peer("agents", "cuda", "ppo-small", 3, models)
                steps = ITERATIONS * models * PPO_SMALL.steps_per_iteration()
                theirs = steps / statistics.median(peer.figures)
                beside = [f"{theirs:.1f}", f"**{theirs / seconds:.1f}**"]
            print_row(f"`{flags}`", data, spread, *(f"{part:.2f}" for part in parts), *beside)
