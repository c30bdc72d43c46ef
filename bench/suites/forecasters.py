"""The forecasters: their skill and their speed, beside peers.

qlib       rank IC and information ratios on qlib's task; it needs scikit-learn and lightgbm
study      the seconds of a five-fold blend
ridge      the seconds of ridge on a CPU, and of scikit-learn's
generated  the share of the true rank IC that the defaults keep on generated panels
rounds     how the trees' chosen rounds vary from seed to seed
network    rows a second of `mlp-one` and `mlp-study` on a GPU; it needs jax and optax

The first three take FILES: daily bars of the CSI 300, and its members.
"""

import argparse
import json
import shlex
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from generated_panels import write_panel
from peers import rankers
from peers.rankers import TEST, VALIDATION, Task
from program import Lockstep, make_parser, opened, print_row, print_titles

from suites.speed import time_panel_peer

BOOK = "--portfolio top --top 50 --max-replace 5 --fee 0.001 --spread 0"
QLIB_LABEL = "--label-expression 'CSRank(Ref($close, -2) / Ref($close, -1) - 1)'"
END = "2020-08-01"
SEEDS = range(1, 6)


def with_range(figures: Sequence[float], style: str) -> str:
    mean = format(statistics.mean(figures), style)
    return f"{mean} ({min(figures):{style}} to {max(figures):{style}})" if figures[1:] else mean


def import_csi(lockstep: Lockstep, args: argparse.Namespace) -> None:
    bars, members = (shlex.quote(str(path.resolve())) for path in args.files)
    lockstep.run(f"import {bars} --universe {members} --features alpha158 -o csi.h5", quiet=True)


def qlib_windows(lockstep: Lockstep) -> str:
    with h5py.File(lockstep.folder / "csi.h5") as file:
        dates = pd.to_datetime(np.unique(file["time"][:]))
    share = ((dates >= VALIDATION) & (dates < TEST)).mean()
    return f"--data csi.h5 --test-from {TEST.date()} --validation-fraction {share}"


def score(lockstep: Lockstep, task: Task, signals: pd.DataFrame) -> list[float]:
    """The rank IC on qlib's label and test, and the information ratio in that test and after."""
    rows = task.rows[task.rows["time"] < END].merge(signals).dropna()
    ranks = rows.groupby("time")[["signal", "label"]].rank().groupby(rows["time"])
    figures = [float(ranks.corr().xs("signal", level=1)["label"].mean())]
    signals.to_csv(lockstep.folder / "signals.csv", index=False)
    for period in (f"--to {END}", f"--from {END}"):
        words = f"backtest --signals signals.csv --data csi.h5 {BOOK} {period} --json"
        figures.append(json.loads(lockstep.run(words, quiet=True))["test"]["information_ratio"])
    return figures


def qlib(lockstep: Lockstep, args: argparse.Namespace) -> None:
    import_csi(lockstep, args)
    task = Task.read(lockstep.folder / "csi.h5")

    def ours(flags: str) -> pd.DataFrame:
        lockstep.train("run", f"{qlib_windows(lockstep)} {BOOK} --permutation-rows 0 {flags}")
        rows = pd.read_csv(lockstep.folder / "run/predictions.csv", float_precision="round_trip")
        rows["time"] = pd.to_datetime(rows["time"]).dt.tz_localize(None)
        return rows.loc[rows["time"] >= TEST, ["time", "symbol", "signal"]]

    def report(name: str, runs: Sequence[pd.DataFrame]) -> None:
        rank_ics, *ratios = zip(*(score(lockstep, task, one) for one in runs), strict=True)
        print_row(name, with_range(rank_ics, ".4f"), *(with_range(own, ".2f") for own in ratios))

    print_titles("", "rank IC", "information ratio", "that, from August 2020")
    report("scikit-learn's ridge", [rankers.ridge(task)])
    report("LightGBM", [rankers.lightgbm(task)])
    for title, label in (("qlib's label", QLIB_LABEL), ("by default", "")):
        for algo in args.algos:
            seeds = SEEDS[:1] if algo == "ridge" else SEEDS
            report(f"`{algo}`, {title}", [ours(f"--algo {algo} --seed {n} {label}") for n in seeds])


def study(lockstep: Lockstep, args: argparse.Namespace) -> None:
    import_csi(lockstep, args)
    words = f"walk-forward --algo blend --data csi.h5 {BOOK} --progress none"
    seconds = [lockstep.measure(f"{words} --out run{i}")[0] for i in range(args.repeats)]
    print(lockstep.run("inspect run0"), lockstep.summary("run0")["job"])
    print(f"{statistics.median(seconds):.2f} seconds ({min(seconds):.2f} to {max(seconds):.2f})")


def ridge(lockstep: Lockstep, args: argparse.Namespace) -> None:
    """Both go from the file to the test's predictions. Lockstep also trades and reports them."""
    import_csi(lockstep, args)
    flags = f"{qlib_windows(lockstep)} --portfolio top --fill close --device cpu --progress none"
    seconds = []
    for _ in range(args.repeats):
        ours = lockstep.measure(f"train --algo ridge {flags} --out run --overwrite")[0]
        start = time.perf_counter()
        task = Task.read(lockstep.folder / "csi.h5")
        read = time.perf_counter()
        rankers.ridge(task)
        seconds.append([ours, time.perf_counter() - start, time.perf_counter() - read])
    print_titles("Lockstep's whole command", "scikit-learn", "that, without reading")
    print_row(*(with_range(own, ".2f") for own in zip(*seconds, strict=True)))


def generated(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("edge", "true rank IC", *(f"`{algo}`" for algo in args.algos))
    for edge in ("momentum", "factors", "linear", "product"):
        kept: dict[str, list[float]] = {algo: [] for algo in args.algos}
        true = []
        for seed in SEEDS:
            if edge in ("linear", "product"):
                write_panel(lockstep.folder / f"{edge}.h5", edge, seed)
            else:
                lockstep.run(f"synth --symbols 200 --kind {edge} --seed {seed} -o {edge}.h5")
            for algo, shares in kept.items():
                flags = f"--algo {algo} --data {edge}.h5 --portfolio top --permutation-rows 0"
                run = lockstep.train("run", flags)
                shares.append(run["test"]["rank_ic"] / run["reference"]["rank_ic"])
            true.append(run["reference"]["rank_ic"])
        print_row(edge, with_range(true, ".3f"), *(with_range(one, ".0%") for one in kept.values()))


def rounds(lockstep: Lockstep, _: argparse.Namespace) -> None:
    print_titles("`--early-stopping-window`", "fewest rounds", "most over fewest, on one panel")
    for window in (1, 20):
        chosen = []
        for panel in range(1, 11):
            lockstep.run(f"synth --kind factors --symbols 50 --bars 1000 --seed {panel} -o p.h5")
            flags = f"--algo gbdt --data p.h5 --portfolio top --early-stopping-window {window}"
            runs = [lockstep.train("run", f"{flags} --seed {seed}") for seed in SEEDS]
            chosen.append([run["chosen_iteration"] for run in runs])
        spreads = [max(own) / min(own) for own in chosen]
        print_row(window, min(map(min, chosen)), with_range(spreads, ".1f"))


def network(lockstep: Lockstep, args: argparse.Namespace) -> None:
    """The peer's rows, batch and network. Lockstep also averages, logs and validates once."""
    rng = np.random.default_rng(0)
    features = rng.standard_normal((1_044_898, 158), np.float32)
    with h5py.File(lockstep.folder / "table.h5", "w") as file:
        file["features"] = features
        file["labels"] = rng.standard_normal(len(features)) + 0.05 * features[:, 0]
    flags = (
        "--algo mlp --data table.h5 --device cuda --validation-fraction 0.01 --test-fraction 0.01 "
        "--batch 8192 --lanes 32 --updates 50 --iterations 400 --validate-every 400 "
        "--early-stopping-rounds 0 --permutation-rows 0"
    )
    print_titles("workload", "M rows/s", "JAX", "ratio")
    for name, models in (("mlp-one", 1), ("mlp-study", 40)):
        peer = time_panel_peer("mlp", 8192, models) / 1e6
        runs = [lockstep.train("run", f"{flags} --seeds {models}") for _ in range(args.repeats)]
        rates = [run["job"]["steps_per_second"] / 1e6 for run in runs]
        ratio = statistics.mean(rates) / peer
        print_row(f"`{name}`", with_range(rates, ".0f"), f"{peer:.0f}", f"{ratio:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (qlib, study, ridge, generated, rounds, network)}
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--algos", nargs="+", default=["ridge", "mlp", "gbdt", "blend"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if len(args.files) != (2 if args.part in ("qlib", "study", "ridge") else 0):
        parser.error("`qlib`, `study` and `ridge` take two files, and the other parts none")
    with opened(args) as lockstep:
        parts[args.part](lockstep, args)
