"""The allocator: its skill, beside the optimiser and swept long-short portfolios, and its speed.

generated  Sharpe ratios and turnover on five factor markets, at three levels of costs
real       the same on real markets, by fold; for the futures beside 12-month trend following
no-edge    claims of skill on markets with no edge
speed      rows a second of `allocator-one` and `allocator-study` on a GPU

--series is as in `optimiser`, whose parts give the other books' figures on the same folds.
"""

import argparse
import json
import shlex
import statistics
from pathlib import Path

import numpy as np
from program import Lockstep, Summary, make_parser, opened, print_row, print_titles
from workloads import ALLOCATORS

from suites.optimiser import FEES, prepare, study
from suites.speed import time_panel_peer

VOLATILITY = "Std($close / Ref($close, 1), 60)"
TRENDS = {
    f"trend_{n}": f"($close / Ref($close, {n}) - 1) / {VOLATILITY}" for n in (5, 20, 60, 120, 250)
}


def generated(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("fee", "Sharpe ratio", "turnover")
    for fee in (0, 0.001, 0.005):
        tests = []
        for seed in range(1, 6):
            prepare(lockstep, args, "generated", seed)
            tests.append(study(lockstep, args, f"--data data.h5 --fee {fee} --spread 0")["test"])
        columns = ([test[key] for test in tests] for key in ("sharpe", "turnover"))
        print_row(
            fee, *(f"{np.mean(one):.2f} ({min(one):.2f} to {max(one):.2f})" for one in columns)
        )


def show(title: str, run: Summary, key: str) -> None:
    tests = [one["test"] for one in (run, *run.get("by_fold", []))]
    whole, *folds = (f"{test[key]:.2f}" if test["trades"] else "idle" for test in tests)
    p_value = run["luck"]["p_value"] if run.get("luck") else ""
    print_row(title, whole, f"{run['test']['turnover']:.0f}", ", ".join(folds), p_value)


def futures(lockstep: Lockstep, args: argparse.Namespace, flags: str) -> None:
    """The trend's positions are the sign of the last 250 bars' return, over the volatility."""
    bars = shlex.quote(str(args.series.resolve() / "futures_1d.csv.gz"))
    features = " ".join(f"--features '{name} = {text}'" for name, text in TRENDS.items())
    lockstep.run(f"import {bars} {features} -o data.h5", quiet=True)
    market = f"--data data.h5 --fee {FEES['futures']} --spread 0 --margined"
    run = study(lockstep, args, f"{market} --net free {flags}")
    show("futures", run, "sharpe")
    sizes = f"1 / Greater({VOLATILITY}, 0.0005)"
    trend = f"--signal 'Sign($trend_250) * {sizes} / CSMean({sizes}) / 100' --smoothing 0.7"
    periods = [fold["test_period"] for fold in run["by_fold"]]

    def follow(window: str) -> Summary:
        words = f"backtest {market} --portfolio weights {trend} {window} --json"
        result: Summary = json.loads(lockstep.run(words, quiet=True))
        return result

    folds = [follow(f"--from {own['first_time']} --to {own['last_time']}") for own in periods]
    whole = follow(f"--from {periods[0]['first_time']}")
    show("futures, 12-month trend", {**whole, "by_fold": folds}, "sharpe")
    blend = argparse.Namespace(algo="blend")
    book = f"{market} --net free --portfolio optimise {flags}"
    show("futures, the blend's optimiser", study(lockstep, blend, book), "sharpe")


def real(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("market", "ratio", "turnover", "by fold", "p-value")
    flags = f"--surrogates {args.surrogates}"
    for name in args.markets or ("csi300", "sp500", "futures"):
        if name == "futures":
            futures(lockstep, args, flags)
            continue
        market = f"{prepare(lockstep, args, name)} {flags}"
        show(name, study(lockstep, args, market), "sharpe")
        show(
            f"{name}, long-only",
            study(lockstep, args, f"{market} --long-only"),
            "information_ratio",
        )


def no_edge(lockstep: Lockstep, args: argparse.Namespace) -> None:
    runs = []
    for seed in range(1, 41):
        lockstep.run(
            f"synth --kind factors --symbols 50 --bars 1500 --edge 0 --seed {seed} -o data.h5"
        )
        runs.append(study(lockstep, args, "--data data.h5 --fee 0.001 --spread 0"))
    costs = statistics.median(
        -run["attribution"]["costs"] * 252 / run["test"]["bars"] for run in runs
    )
    print_titles("markets", "skill", "yearly costs at the median")
    print_row(len(runs), sum(run["verdict"]["skill"] for run in runs), f"{costs:.2%}")


def speed(lockstep: Lockstep, _: argparse.Namespace) -> None:
    print_titles("workload", "M rows/s", "JAX", "ratio")
    for name, work in ALLOCATORS.items():
        peer = time_panel_peer("allocator", work.rows(), work.models) / 1e6
        flags = f"{work.flags()} --data {work.write(lockstep.folder)} --device cuda --iterations 40"
        rate = lockstep.train("run", flags)["job"]["steps_per_second"] / 1e6
        print_row(f"`{name}`", f"{rate:.0f}", f"{peer:.0f}", f"{rate / peer:.1f}")


def main() -> None:
    named = {part.__name__.replace("_", "-"): part for part in (generated, real, no_edge, speed)}
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=named)
    parser.add_argument("--series", type=Path, default=Path())
    parser.add_argument("--markets", nargs="+", choices=FEES)
    parser.add_argument("--surrogates", type=int, default=19)
    parser.set_defaults(algo="allocator")
    args = parser.parse_args()
    with opened(args) as lockstep:
        named[args.part](lockstep, args)
