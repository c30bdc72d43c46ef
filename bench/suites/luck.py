"""How hard the verdict is to fool.

alarms   p-values and claims of skill on markets with no edge; FILES: hourly BTC/USD bars
power    claims of skill on generated markets whose reference has a Sharpe ratio of 2.5
books    claims of skill for long-only and neutral books, with no edge and with one
leaks    which planted leaks are named, and whether any honest feature is; FILES: real bars
bounce   claims of skill on trades that bounce between bid and ask
best     whether `compare` calls the best of 100 runs with no edge real
study    the seconds of PPO's walk forward with 99 surrogates; FILES: hourly BTC/USD bars
"""

import argparse
import json
import shlex
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np
import pandas as pd
from program import Lockstep, Summary, make_parser, opened, print_row, print_titles

# The markets are those that the tests try a few of.
sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from luck_cases import KINDS, bouncing, leaks, no_edge, stocks  # noqa: E402

FREE = "--fee 0 --spread 0 --borrow-rate 0 --permutation-rows 0"
LEVELS = (0.05, 0.1, 0.25, 0.5)
Case = TypeVar("Case")


def in_parallel(
    args: argparse.Namespace, work: Callable[[Lockstep, Case], Summary], cases: Iterable[Case]
) -> list[Summary]:
    """Each case has a folder of its own."""

    def one(case: Case) -> Summary:
        with opened(args) as lockstep:
            return work(lockstep, case)

    with ThreadPoolExecutor(args.jobs) as pool:
        return list(pool.map(one, cases))


def training(args: argparse.Namespace) -> str:
    device = "--device cpu --threads 1" if args.algo == "gbdt" else ""
    return f"--algo {args.algo} --data data.h5 {device}"


def import_frame(lockstep: Lockstep, bars: pd.DataFrame, flags: str = "") -> None:
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.run(f"import bars.csv -o data.h5 {flags}", quiet=True)


def read_real(lockstep: Lockstep, path: Path, flags: str = "") -> pd.DataFrame:
    """The first symbol's bars. All of them are left in real.h5."""
    lockstep.run(f"import {shlex.quote(str(path.resolve()))} -o real.h5 {flags}", quiet=True)
    with h5py.File(lockstep.folder / "real.h5") as file:
        rows = slice(*file["symbols/rows"][0])
        bars = pd.DataFrame(file["ohlcv"][rows], columns=["open", "high", "low", "close", "volume"])
        return bars.assign(time=pd.to_datetime(file["time"][rows]))


def alarms(lockstep: Lockstep, args: argparse.Namespace) -> None:
    real = read_real(lockstep, args.files[0])

    def study(own: Lockstep, case: tuple[str, int]) -> Summary:
        import_frame(own, no_edge(*case, 6000, real))
        return own.train("run", f"{training(args)} {FREE} --surrogates 19 --seed {case[1]}")

    def show(name: str, runs: list[Summary]) -> None:
        shares = (sum(run["luck"]["p_value"] <= level for run in runs) for level in LEVELS)
        print_row(name, len(runs), *shares, sum(run["verdict"]["skill"] for run in runs))

    print_titles("market", "count", *(f"p ≤ {level}" for level in LEVELS), "skill")
    everything = []
    for kind in KINDS:
        runs = in_parallel(args, study, ((kind, i) for i in range(args.markets // len(KINDS))))
        show(kind, runs)
        everything += runs
    show("all", everything)


def power(_: Lockstep, args: argparse.Namespace) -> None:
    """Five years of test bars follow 12.5 of training and validation, or for daily bars 20."""

    def study(own: Lockstep, case: tuple[str, int]) -> Summary:
        is_hourly, seed = case[0] == "hourly", case[1]
        market = "--bars 153405 --edge 0.141" if is_hourly else "--bars 9331 --edge 0.688"
        own.run(f"synth -o data.h5 {market} --seed {seed}")
        if not is_hourly:
            with h5py.File(own.folder / "data.h5", "r+") as file:
                file["time"][:] = file["time"][0] + 24 * (file["time"][:] - file["time"][0])
            own.run("import data.h5 -o data.h5")
        share = 2 / 7 if is_hourly else 0.2
        return own.train("run", f"{training(args)} {FREE} --test-fraction {share} --surrogates 19")

    print_titles("bars", "markets", "reference's Sharpe", "model's", "skill")
    for bars in ("hourly", "daily"):
        runs = in_parallel(args, study, ((bars, seed) for seed in range(args.markets)))
        means = (np.mean([run[key]["sharpe"] for run in runs]) for key in ("reference", "test"))
        claims = sum(run["verdict"]["skill"] for run in runs)
        print_row(bars, len(runs), *(f"{mean:.2f}" for mean in means), claims)


def books(_: Lockstep, args: argparse.Namespace) -> None:
    """Ten years of daily bars, of which the last five are the test."""

    def study(own: Lockstep, case: tuple[str, float, int]) -> Summary:
        book, edge, seed = case
        features = [
            "'news = Log($volume)'",
            "'trend = $close / Ref($close, 60)'",
            "'volatility = Std($close / Ref($close, 1), 60)'",
        ]
        import_frame(own, stocks(seed, 2600, edge), " ".join(f"--features {f}" for f in features))
        flags = f"--portfolio {book} --top 8 --test-fraction 0.5 --validation-fraction 0.1"
        return own.train("run", f"{training(args)} {FREE} {flags}", quiet=True)

    print_titles("book", "edge", "markets", "information ratio", "skill")
    for book, edge in (("top", 0), ("long-short", 0), ("top", 0.046), ("long-short", 0.03)):
        runs = in_parallel(args, study, ((book, edge, seed) for seed in range(args.markets)))
        ratio = np.mean([run["test"]["information_ratio"] for run in runs])
        print_row(book, edge, len(runs), f"{ratio:.2f}", sum(r["verdict"]["skill"] for r in runs))


def named_leaks(lockstep: Lockstep) -> set[str]:
    run = lockstep.train("run", "--algo gbdt --data data.h5 --iterations 1", quiet=True)
    return {leak["feature"] for leak in run["leaks"]}


def leak_part(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("bars", "planted", "missed", "honest", "named")
    for path in args.files:
        bars = read_real(lockstep, path, "--features builtin --features alpha158")
        planted = leaks(bars, 1)
        import_frame(lockstep, bars.join(planted), f"--extra {','.join(planted)}")
        missed = set(planted) - named_leaks(lockstep)
        (lockstep.folder / "real.h5").replace(lockstep.folder / "data.h5")
        with h5py.File(lockstep.folder / "data.h5", "r+") as file:
            honest = [f"outside_{name}" for name in file["feature_names"].asstr()]
            del file["recipe"], file["feature_names"]
            file["feature_names"] = honest
        named = named_leaks(lockstep)
        print_row(path.name, planted.shape[1], ", ".join(missed), len(honest), ", ".join(named))


def bounce(_: Lockstep, args: argparse.Namespace) -> None:
    def study(own: Lockstep, case: tuple[str, int]) -> Summary:
        spread = (0.001, 0.002, 0.004, 0.008)[case[1] % 4]
        import_frame(own, bouncing(case[1], 20_000, spread), case[0])
        fill = "--fill deciding-close" if case[0] else ""
        return own.train("run", f"{training(args)} {fill} {FREE if case[1] % 8 < 4 else ''}")

    print_titles("bars", "markets", "highest Sharpe", "`stale_prices`", "skill")
    for name, flags in (("copied opens", ""), ("closes alone", "--closes-only")):
        runs = in_parallel(args, study, ((flags, seed) for seed in range(args.markets)))
        highest = max(run["test"]["sharpe"] for run in runs)
        stale = sum("stale_prices" in run["verdict"]["doubts"] for run in runs)
        print_row(
            name, len(runs), f"{highest:.1f}", stale, sum(r["verdict"]["skill"] for r in runs)
        )


def best(lockstep: Lockstep, args: argparse.Namespace) -> None:
    for seed in range(100):
        lockstep.run(f"synth -o data.h5 --edge 0 --bars 10000 --seed {seed}")
        lockstep.train(f"run{seed}", f"{training(args)} {FREE} --threshold 0 --iterations 20")
    found = json.loads(lockstep.run(f"compare {' '.join(f'run{i}' for i in range(100))} --json"))
    print(found["verdict"]["sentence"], "Overfitting:", found["overfitting_probability"])


def study(lockstep: Lockstep, args: argparse.Namespace) -> None:
    read_real(lockstep, args.files[0])
    words = "walk-forward --algo ppo --data real.h5 --surrogates 99 --progress none --out run"
    seconds, mebibytes = lockstep.measure(words)
    print(
        lockstep.run("inspect run"), lockstep.summary("run")["job"], lockstep.summary("run")["luck"]
    )
    print(f"{seconds:.1f} seconds, {mebibytes} MiB")


def main() -> None:
    parts = {part.__name__: part for part in (alarms, power, books, bounce, best, study)}
    parts["leaks"] = leak_part
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--algo", default="gbdt")
    parser.add_argument("--markets", type=int, default=40)
    parser.add_argument("--jobs", type=int, default=2, help="markets at a time")
    args = parser.parse_args()
    if args.part in ("alarms", "leaks", "study") and not args.files:
        parser.error("that part needs a file of bars")
    with opened(args) as lockstep:
        parts[args.part](lockstep, args)
