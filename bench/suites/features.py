"""Alpha158 on STOCKS, a CSV file of symbol,date,open,high,low,close,volume.

agree  compares each feature with pyqlib's
speed  times it beside pyqlib and KunQuant, on the cores that this process may use
live   times `predict --bars --last` on each symbol's latest bars

The first two need `pip install pyqlib KunQuant h5py`.
"""

import os
import statistics
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from program import Lockstep, make_parser, opened, print_row, print_titles

WARMUP = 60
RELATIVE, ABSOLUTE = 1e-4, 1e-6
LIVE_BARS = 300


def without_gaps(bars: pd.DataFrame) -> pd.DataFrame:
    """The symbols that have every date, with the numbers that qlib's floats make of theirs."""
    whole = bars[bars.groupby("symbol").date.transform("size") == bars.date.nunique()]
    whole = whole.assign(vwap=(whole.high + whole.low + whole.close) / 3)
    numbers = whole.columns.drop(["symbol", "date"])
    return whole.astype(dict.fromkeys(numbers, "f4")).astype(dict.fromkeys(numbers, "f8"))


def agree(lockstep: Lockstep, bars: pd.DataFrame) -> None:
    from peers.alpha158 import by_qlib

    bars = without_gaps(bars).sort_values(["symbol", "date"])
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.run("import bars.csv --features alpha158 -o data.h5")
    theirs, _ = by_qlib(bars, lockstep.folder / "qlib", 2)
    is_past = bars.groupby("symbol").cumcount().to_numpy() >= WARMUP
    with h5py.File(lockstep.folder / "data.h5") as file:
        names = list(file["feature_names"].asstr())
        own = file["features"][:][is_past]
    expected = theirs[names].to_numpy()[is_past]
    differs = ~np.isclose(own, expected, RELATIVE, ABSOLUTE, equal_nan=True)
    is_missing = np.isnan(own) != np.isnan(expected)
    print(f"{own.shape[0]:,} rows of {own.shape[1]} features; {differs.sum():,} values differ")
    print_titles("feature", "differ", "of them missing in qlib alone", "or here", "largest gap")
    for i in np.flatnonzero(differs.any(0)):
        gaps = np.nan_to_num(np.abs(own[:, i] - expected[:, i]))[differs[:, i]]
        lacking = [(is_missing[:, i] & np.isnan(one[:, i])).sum() for one in (expected, own)]
        print_row(names[i], differs[:, i].sum(), *lacking, f"{gaps.max():.2g}")


def speed(lockstep: Lockstep, bars: pd.DataFrame) -> None:
    from peers.alpha158 import by_qlib, kunquant_seconds

    cores = len(os.sched_getaffinity(0))
    bars = without_gaps(bars)
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.run("import bars.csv --features 'x = $vwap' -o bars.h5")
    runs = []
    for _ in range(5):
        runs.append(lockstep.measure("import bars.h5 --features alpha158 -o data.h5")[0])
        (lockstep.folder / "data.h5").unlink()
    own = statistics.median(runs)
    print_titles(f"{len(bars):,} rows, {cores} cores", "seconds a million rows", "over Lockstep's")
    for name, seconds in (
        ("Lockstep", own),
        ("KunQuant", kunquant_seconds(bars, cores)),
        ("qlib", by_qlib(bars, lockstep.folder / "qlib", cores)[1]),
    ):
        print_row(name, f"{seconds / len(bars) * 1e6:.2f}", f"{seconds / own:.1f}")


def live(lockstep: Lockstep, bars: pd.DataFrame) -> None:
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    recent = bars[bars.date >= np.unique(bars.date)[-LIVE_BARS]]
    recent.to_csv(lockstep.folder / "recent.csv", index=False)
    lockstep.run("import bars.csv --features alpha158 -o data.h5")
    lockstep.train("run", "--algo gbdt --data data.h5 --portfolio top --early-stopping-rounds 0")
    words = "predict run --last --bars recent.csv"
    whole = lockstep.run("predict run --last --data data.h5").splitlines()
    latest = lockstep.run(words).splitlines()
    same = len(set(latest[1:]) & set(whole))
    seconds = statistics.median(lockstep.measure(words)[0] for _ in range(5))
    print(f"{len(latest) - 1} symbols in {seconds:.2f} s; {same} lines are those of the data set")


def main() -> None:
    parts = {part.__name__: part for part in (agree, speed, live)}
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("stocks", type=Path)
    args = parser.parse_args()
    bars = pd.read_csv(args.stocks, parse_dates=["date"], keep_default_na=False, na_values=[""])
    with opened(args) as lockstep:
        parts[args.part](lockstep, bars)
