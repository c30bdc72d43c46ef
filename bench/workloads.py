"""The workloads that Lockstep and its peers are timed on, and the rows that they read.

Speed only: the bars are a random walk, so nothing can be learnt from them.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
import numpy as np
from generated_panels import write_factor_panel

Array = Any  # Of NumPy, CuPy or JAX.

SPREAD, TAKER_FEE, IMPACT = 1e-4, 1e-4, 1e-4
VALIDATION_BARS = 10_000
MOST_BATCH_ROWS = 1 << 22


@dataclass(frozen=True)
class Agent:
    algo: str
    envs: int
    steps: int
    lanes: int = 128
    bars: int = 1_000_000
    features: int = 51
    hidden: int = 128
    epochs: int = 4
    minibatches: int = 32
    updates: int = 16
    batch: int = 16_384
    replay: int = 1 << 22
    priority: float = 0
    models: int = 1

    def flags(self) -> str:
        """The peers never validate, so Lockstep does so once, after the timed iterations."""
        own = {
            "ppo": f"--epochs {self.epochs} --minibatches {self.minibatches}",
            "dqn": f"--updates {self.updates} --batch {self.batch} --replay {self.replay} "
            f"--n-step 1 --priority {self.priority} --target-rate 0.05",
        }
        return (
            f"--algo {self.algo} --lanes {self.lanes} --envs {self.envs} --steps {self.steps} "
            f"--hidden {self.hidden} {own[self.algo]} --barrier-exits --spread {SPREAD} "
            f"--fee {TAKER_FEE} --maker-fee 0 --impact {IMPACT} --bars-per-year 8760 "
            f"--validation-fraction {VALIDATION_BARS / (self.bars + VALIDATION_BARS)} "
            f"--test-fraction 0 --validate-every 1000000 --seeds {self.models}"
        )

    def steps_per_iteration(self) -> int:
        return self.envs * self.steps

    def flops(self) -> int:
        """Of an iteration's products, without padding."""

        def forward(outputs: int) -> int:
            return 2 * self.hidden * (self.features + 3 + self.hidden + outputs)

        def update(outputs: int) -> int:
            return 3 * forward(outputs) - 2 * self.hidden * (self.features + 3)

        steps = self.steps_per_iteration()
        if self.algo == "ppo":
            return steps * sum(forward(n) + self.epochs * update(n) for n in (45, 1))
        return 2 * steps * forward(46) + self.updates * self.batch * (2 * forward(46) + update(46))

    def times(self, ranks: int) -> "Agent":
        grown = {key: ranks * getattr(self, key) for key in ("envs", "lanes", "batch", "replay")}
        return replace(self, **grown)

    def serves(self, ranks: int) -> bool:
        """Lockstep limits a batch's rows."""
        rows = self.batch if self.algo == "dqn" else self.steps_per_iteration() // self.minibatches
        return ranks * rows <= MOST_BATCH_ROWS

    def write(self, folder: Path) -> Path:
        path = folder / f"bars-{self.bars}x{self.features}.h5"
        if path.exists():
            return path
        features, moves = make_bars(self.bars + VALIDATION_BARS, self.features)
        closes = np.cumprod(moves[:, 3], dtype=np.float64)
        prices = moves[:, [0, 1, 2, 3, 3]] * (closes / moves[:, 3])[:, None]
        with h5py.File(path, "w") as file:
            file["features"], file["ohlcv"] = features, prices
        return path


@dataclass(frozen=True)
class Trees:
    rows: int
    columns: int
    trees: int
    depth: int
    colsample: float = 1
    levels: int = 0  # Of whole-numbered features; 0 for normal ones.
    held_out: int = 500_000
    eta: float = 0.1

    def flags(self) -> str:
        return (
            f"--algo gbdt --eta {self.eta} --iterations {self.trees} --depth {self.depth} "
            f"--colsample-bytree {self.colsample} --validation-fraction 0 "
            f"--test-fraction {self.held_out / (self.rows + self.held_out)}"
        )

    def steps_per_iteration(self) -> int:
        return self.rows

    def times(self, ranks: int) -> "Trees":
        return replace(self, rows=ranks * self.rows)

    def serves(self, ranks: int) -> bool:
        return ranks * self.rows < 2_000_000_000

    def write(self, folder: Path, xp: ModuleType = np) -> Path:
        """A weak non-linear signal under unit noise. `xp` is NumPy, or CuPy to be quick."""
        path = folder / f"table-{self.rows}x{self.columns}.h5"
        if path.exists():
            return path
        random = xp.random.RandomState(0)
        count, at_once = self.rows + self.held_out, 50_000_000 // self.columns
        with h5py.File(path, "w") as file:
            features = file.create_dataset(
                "features", (count, self.columns), "u1" if self.levels else "f4"
            )
            labels = file.create_dataset("labels", (count,), "f4")
            for first in range(0, count, at_once):
                shape = min(at_once, count - first), self.columns
                if self.levels:
                    x = random.randint(0, self.levels, shape).astype("u1")
                    z = (x[:, :48] - (self.levels - 1) / 2) / ((self.levels**2 - 1) / 12) ** 0.5
                else:
                    x = z = random.standard_normal(shape).astype("f4")
                signal = xp.tanh(z[:, :16]).sum(1) + (z[:, 16:32] * (z[:, 32:48] > 0)).sum(1)
                y = 0.1 * signal + random.standard_normal(len(x))
                features[first : first + len(x)] = x if xp is np else x.get()
                labels[first : first + len(x)] = y if xp is np else y.get()
        return path


@dataclass(frozen=True)
class Allocator:
    episodes: int
    models: int = 1
    length: int = 64
    symbols: int = 512
    dates: int = 2100
    features: int = 158
    hidden: int = 128
    updates: int = 50

    def flags(self) -> str:
        return (
            f"--algo allocator --lanes {self.episodes} --episodes {self.episodes} "
            f"--seeds {self.models} --hidden {self.hidden} --depth 2 --risk-factors 10 "
            f"--episode-length {self.length} --updates {self.updates} --fee 0.001 --spread 0 "
            "--validate-every 1000000 --early-stopping-rounds 0 --validation-fraction 0.02 "
            "--test-fraction 0.02"
        )

    def rows(self) -> int:
        """Of one model's update."""
        return self.episodes * self.length * self.symbols

    def steps_per_iteration(self) -> int:
        return self.rows() * self.updates * self.models

    def flops(self) -> int:
        """Of an iteration's products, without padding: two passes forward, and one backward."""
        forward = 2 * self.hidden * (self.features + self.hidden + 1)
        return self.steps_per_iteration() * (4 * forward - 2 * self.hidden * self.features)

    def times(self, ranks: int) -> "Allocator":
        return replace(self, episodes=ranks * self.episodes)

    def serves(self, ranks: int) -> bool:
        return ranks * self.rows() <= MOST_BATCH_ROWS

    def write(self, folder: Path) -> Path:
        path = folder / f"panel-{self.symbols}x{self.dates}.h5"
        if path.exists():
            return path
        write_factor_panel(path, self.symbols, self.dates)
        shape = self.symbols * self.dates, self.features
        with h5py.File(path, "r+") as file:
            del file["features"], file["feature_names"]
            file["features"] = np.random.default_rng(0).standard_normal(shape, np.float32)
        return path


def make_bars(count: int, features: int) -> tuple[Array, Array]:
    """Features, and each bar's open, high, low and close over the close before."""
    random = np.random.default_rng(0)
    gap, move = random.normal(0, 1e-4, count), random.normal(0, 2e-3, count)
    wick = np.abs(random.normal(0, 1e-3, (2, count)))
    high, low = np.maximum(gap, move) + wick[0], np.minimum(gap, move) - wick[1]
    moves = np.exp(np.stack([gap, high, low, move], 1)).astype(np.float32)
    return random.standard_normal((count, features), np.float32), moves


PPO_WIDE = Agent("ppo", 16_384, 64)
PPO_SMALL = Agent("ppo", 128, 500, lanes=16)
DQN_WIDE = Agent("dqn", 16_384, 16)
GBDT_BARS = Trees(10_000_000, 51, trees=200, depth=8)
GBDT_WIDE = Trees(2_000_000, 2000, trees=500, depth=6, colsample=0.1, levels=5)
ALLOCATORS = {"allocator-one": Allocator(16), "allocator-study": Allocator(4, models=20)}

WORKLOADS: dict[str, dict[str, Agent | Trees]] = {
    "cuda": {
        "ppo-wide": PPO_WIDE,
        "ppo-small": PPO_SMALL,
        "dqn-wide": DQN_WIDE,
        "dqn-prioritised": replace(DQN_WIDE, priority=0.6),
        "ppo-20-features": replace(PPO_WIDE, features=20),
        "ppo-100-features": replace(PPO_WIDE, features=100),
        "ppo-158-features": replace(PPO_WIDE, features=158),
        "ppo-hidden-64": replace(PPO_WIDE, hidden=64),
        "ppo-hidden-256": replace(PPO_WIDE, hidden=256),
        "gbdt-bars": GBDT_BARS,
        "gbdt-wide": GBDT_WIDE,
        "gbdt-continuous": Trees(2_000_000, 500, trees=200, depth=6),
    },
    "cpu": {
        "ppo-small": PPO_SMALL,
        "gbdt-bars": replace(GBDT_BARS, rows=1_000_000, trees=100),
        "gbdt-wide": replace(GBDT_WIDE, rows=200_000, trees=100, held_out=100_000),
    },
}

# What each GPU takes in weak scaling. With 64 lanes each, 64 GPUs stay within the limit on lanes.
ONE_SHARE: dict[str, Agent | Trees | Allocator] = {
    "allocator-one": Allocator(16),
    "ppo-small": PPO_SMALL,
    "ppo-wide": replace(PPO_WIDE, lanes=64),
    "ppo-wide, two seeds": replace(PPO_WIDE, lanes=64, models=2),
    "ppo-8-minibatches": replace(PPO_WIDE, lanes=64, minibatches=8),
    "dqn-wide": replace(DQN_WIDE, lanes=64),
    "dqn-wide, two seeds": replace(DQN_WIDE, lanes=64, models=2),
    "dqn-4-updates": replace(DQN_WIDE, lanes=64, updates=4, batch=65_536),
    "gbdt-bars": GBDT_BARS,
}
