"""Portfolios: their speed, and how well they learn.

account  times `backtest --signals` at three sizes, less the reading of the signals
study    times a five-fold study of STOCKS, in the universe of MEMBERS, and prints its result
choice   choosing a trial by rank IC, beside choosing by return
"""

import argparse
import json
import shlex
import statistics
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
from program import Lockstep, make_parser, opened, print_row, print_titles

SIZES = [(750, 5000), (3000, 1250), (3000, 5000)]
RANKED = "--algo gbdt --data panel.h5"
SWEEP = "--sweep depth=1,3,6 --sweep min-child-weight=10,3000"


def write_market(folder: Path, symbols: int, days: int) -> None:
    """Random walks with random signals, so that every rebalance replaces most of the names."""
    rng = np.random.default_rng(0)
    dates = np.busday_offset(np.datetime64("2000-01-03"), np.arange(days))
    names = [f"S{symbol}" for symbol in range(symbols)]
    texts = list(map(str, dates))
    with h5py.File(folder / "wide.h5", "w") as file, (folder / "signals.csv").open("w") as out:
        file.create_dataset("features", (symbols * days, 1), "f4")
        file["time"] = np.tile(dates.astype("datetime64[ns]").view("i8"), symbols)
        file["symbols/names"] = names
        file["symbols/rows"] = days * (np.arange(symbols)[:, None] + [0, 1])
        bars = file.create_dataset("ohlcv", (symbols * days, 5), "f8")
        out.write("time,symbol,signal\n")
        for i, name in enumerate(names):
            ends = 100 * np.exp(rng.normal(0, 0.01, 2 * days).cumsum()).reshape(days, 2)
            columns = [ends[:, 0], ends.max(1), ends.min(1), ends[:, 1], np.full(days, 1e6)]
            bars[i * days : (i + 1) * days] = np.column_stack(columns)
            rows = zip(texts, rng.normal(size=days).tolist(), strict=True)
            out.writelines(f"{text},{name},{signal:.6f}\n" for text, signal in rows)


def account(lockstep: Lockstep, args: argparse.Namespace) -> None:
    words = "backtest --signals signals.csv --data wide.h5 --portfolio long-short"
    print_titles("symbols", "days", "seconds", "without reading", "and with `-o`", "MiB")
    for symbols, days in SIZES:
        write_market(lockstep.folder, symbols, days)
        runs = []
        for _ in range(args.repeats):
            # No signal is so late, which it finds once it has read them all.
            start = time.perf_counter()
            late = [str(lockstep.program), *words.split(), "--from", "2100-01-01"]
            refusal = subprocess.run(late, cwd=lockstep.folder, capture_output=True, text=True)
            reading = time.perf_counter() - start
            if "no signals between" not in refusal.stderr:
                raise RuntimeError(refusal.stderr)
            seconds, _ = lockstep.measure(words)
            writing, memory = lockstep.measure(f"{words} -o out")
            runs.append([seconds, seconds - reading, writing - reading, memory])
        *times, peak = map(statistics.median, zip(*runs, strict=True))
        print_row(symbols, days, *(f"{one:.1f}" for one in times), peak)


def study(lockstep: Lockstep, args: argparse.Namespace) -> None:
    stocks, members = (shlex.quote(str(path.resolve())) for path in args.files)
    lockstep.run(f"import {stocks} --universe {members} -o stocks.h5")
    words = "walk-forward --algo gbdt --data stocks.h5 --portfolio top --progress none"
    times = [lockstep.measure(f"{words} --out run{i}")[0] for i in range(args.repeats)]
    print(lockstep.run("inspect run0"), lockstep.summary("run0")["job"]["device"])
    print(f"{statistics.median(times):.2f} seconds ({min(times):.2f} to {max(times):.2f})")


def choice(lockstep: Lockstep, _: argparse.Namespace) -> None:
    """Each model is then traded on a fresh panel."""
    shares: dict[str, list[float]] = {"rank-ic": [], "return": []}
    lockstep.run("synth --symbols 100 --bars 5000 --seed 100 -o fresh.h5")
    for seed in range(1, 21):
        lockstep.run(f"synth --symbols 100 --bars 1000 --seed {seed} -o panel.h5")
        for way, own in shares.items():
            lockstep.train("run", f"{RANKED} --portfolio long-short {SWEEP} --choose-by {way}")
            run = json.loads(lockstep.run("backtest run --data fresh.h5 --json"))
            own.append(run["test"]["log_return"] / run["reference"]["log_return"])
    shares["difference"] = [a - b for a, b in zip(*shares.values(), strict=True)]
    print_titles("`--choose-by`", "share of the reference's log return", "standard error")
    for way, own in shares.items():
        error = statistics.stdev(own) / len(own) ** 0.5
        print_row(way, f"{statistics.mean(own):.1%}", f"{error:.1%}")


def main() -> None:
    parts = {part.__name__: part for part in (account, study, choice)}
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", type=Path, nargs="*", help="for `study`: STOCKS and MEMBERS")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if len(args.files) != (2 if args.part == "study" else 0):
        parser.error("`study` takes two files, and the other parts none")
    with opened(args) as lockstep:
        parts[args.part](lockstep, args)
