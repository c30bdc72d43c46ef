"""The optimiser and its risk model: their skill and their speed, beside peers.

generated   Sharpe ratios on five factor markets, beside swept long-short portfolios
real        the same on real markets, by fold
no-edge     claims of skill and the costs paid, on markets with no edge
volatility  realised volatility over its target, on generated and real markets
variance    the volatility of `min-variance`, beside that of scikit-learn's Ledoit-Wolf covariance
speed       the seconds of a backtest, beside cvxportfolio's
growth      the seconds and the memory of ten times the symbols

--series names a folder with the bars NAME_1d.csv.gz, and NAME_members.csv for the stocks, of
csi300, sp500 and futures.
"""

import argparse
import json
import shlex
import statistics
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from generated_panels import write_factor_panel
from peers import optimisers
from program import Lockstep, Summary, make_parser, opened, print_row, print_titles

FEES = {"generated": 0.001, "csi300": 0.001, "sp500": 0.0005, "futures": 0.0002}
SWEPT = "--sweep top=10%,20%,30% --sweep rebalance=1,5,20 --sweep smoothing=0,0.5,0.8,0.95"
# 1,250 days of the factor panel follow this one.
FIRST = "2011-12-05"
SCORES = f"backtest --signal $expected --from {FIRST} --data data.h5 --portfolio optimise"
TEXTBOOK = (
    f"{SCORES} --signals-are returns --risk-aversion 100 --max-weight 0.02 --cost-weight 0.2 "
    "--fee 0.001 --spread 0 --borrow-rate 0 --min-trade 0 --fill deciding-close"
)


def prepare(lockstep: Lockstep, args: argparse.Namespace, market: str, seed: int = 1) -> str:
    """Makes data.h5, and returns the flags of its costs."""
    if market == "generated":
        lockstep.run(f"synth --kind factors --symbols 200 --bars 2500 --seed {seed} -o data.h5")
    else:
        stem = shlex.quote(str(args.series.resolve() / market))
        stocks = f"--universe {stem}_members.csv --features alpha158"
        flags = "" if market == "futures" else stocks
        lockstep.run(f"import {stem}_1d.csv.gz {flags} -o data.h5", quiet=True)
    margin = " --margined" if market == "futures" else ""
    return f"--data data.h5 --fee {FEES[market]} --spread 0{margin}"


def study(lockstep: Lockstep, args: argparse.Namespace, flags: str) -> Summary:
    quick = "--out run --overwrite --progress none --permutation-rows 0"
    lockstep.run(f"walk-forward --algo {args.algo} {quick} {flags}", quiet=True)
    return lockstep.summary("run")


def generated(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("market", "optimiser", "its turnover", "swept long-short", "its turnover")
    rows = []
    for seed in range(1, 6):
        market = prepare(lockstep, args, "generated", seed)
        ours = study(lockstep, args, f"{market} --portfolio optimise")["test"]
        swept = study(lockstep, args, f"{market} --portfolio long-short --horizon 3 {SWEPT}")
        rows.append([one[key] for one in (ours, swept["test"]) for key in ("sharpe", "turnover")])
        print_row(seed, *(f"{cell:.2f}" for cell in rows[-1]))
    print_row("mean", *(f"{cell:.2f}" for cell in np.mean(rows, axis=0)))


def real(lockstep: Lockstep, args: argparse.Namespace) -> None:
    """The figure is the Sharpe ratio, and for a long-only book the information ratio."""
    neutral = {"long-short, swept": f"long-short --horizon 3 {SWEPT}", "optimiser": "optimise"}
    long_only = {"top, swept": f"top --horizon 3 {SWEPT}", "long-only": "optimise --long-only"}
    print_titles("market", "book", "ratio", "turnover", "by fold")
    for name in args.markets or ("csi300", "sp500", "futures"):
        market = prepare(lockstep, args, name)
        others = {"`--net free`": "optimise --net free"} if name == "futures" else long_only
        for title, book in (neutral | others).items():
            run = study(lockstep, args, f"{market} --portfolio {book}")
            key = "information_ratio" if title in long_only else "sharpe"
            tests = [one["test"] for one in (run, *run["by_fold"])]
            whole, *folds = (f"{test[key]:.2f}" if test["trades"] else "idle" for test in tests)
            print_row(name, title, whole, f"{run['test']['turnover']:.0f}", ", ".join(folds))


def no_edge(lockstep: Lockstep, args: argparse.Namespace) -> None:
    print_titles("book", "markets", "traded", "skill", "yearly costs: median", "largest")
    for book in ("optimise", "optimise --long-only"):
        runs = []
        for seed in range(1, 41):
            panel = "--kind factors --symbols 100 --bars 1500 --edge 0"
            lockstep.run(f"synth {panel} --seed {seed} -o data.h5")
            flags = f"--data data.h5 --fee 0.001 --spread 0 --portfolio {book}"
            runs.append(study(lockstep, args, flags))
        costs = [-run["attribution"]["costs"] * 252 / run["test"]["bars"] for run in runs]
        traded = sum(run["test"]["trades"] > 0 for run in runs)
        claims = sum(run["verdict"]["skill"] for run in runs)
        spent = (f"{cost:.2%}" for cost in (statistics.median(costs), max(costs)))
        print_row(f"`{book}`", len(runs), traded, claims, *spent)


def volatility(lockstep: Lockstep, args: argparse.Namespace) -> None:
    books = ("optimise", "optimise --long-only", "long-short", "top")
    print_titles("market", *(f"`{book}`" for book in books))
    for name in args.markets or FEES:
        flags = f"{prepare(lockstep, args, name)} --target-volatility 0.08 --leverage 10"
        runs = [study(lockstep, args, f"{flags} --portfolio {book}") for book in books]
        print_row(name, *(f"{run['test']['volatility'] / 0.08:.2f}" for run in runs))


def read_closes(path: Path) -> pd.DataFrame:
    """By time and symbol."""
    with h5py.File(path) as file:
        counts = np.diff(file["symbols/rows"][:]).ravel()
        columns = {
            "time": pd.to_datetime(file["time"][:]),
            "symbol": np.repeat(file["symbols/names"].asstr()[:], counts),
            "close": file["ohlcv"][:, 3] if "ohlcv" in file else file["targets"][:, 2],
        }
    return pd.DataFrame(columns).pivot(index="time", columns="symbol", values="close")


def variance(lockstep: Lockstep, args: argparse.Namespace) -> None:
    """Both are long-only and monthly, among the symbols that have 95% of the last 2,000 bars."""
    print_titles("market", "symbols", "`min-variance`", "Ledoit-Wolf", "ratio")
    for name in args.markets or FEES:
        prepare(lockstep, args, name)
        closes = read_closes(lockstep.folder / "data.h5").tail(2000)
        closes = closes.loc[:, closes.notna().mean() >= 0.95].ffill().bfill()
        closes.stack().rename("close").to_csv(lockstep.folder / "closes.csv")
        lockstep.run("import closes.csv --features 'one = 1' -o closes.h5", quiet=True)
        months = closes.index[501:].to_series().resample("MS").first().dropna()
        weights = optimisers.ledoit_wolf_weights(closes.pct_change(), months, 500)
        weights.stack().rename("signal").to_csv(lockstep.folder / "weights.csv")
        words = f"backtest --data closes.h5 --from {months.iloc[0].date()} --json --portfolio"
        books = ("top --top 100% --weighting min-variance", "weights --signals weights.csv")
        ours, theirs = (
            json.loads(lockstep.run(f"{words} {book} --rebalance month", quiet=True))["test"][
                "volatility"
            ]
            for book in books
        )
        print_row(name, closes.shape[1], f"{ours:.2%}", f"{theirs:.2%}", f"{ours / theirs:.3f}")


def write_forecasts(lockstep: Lockstep, symbols: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Makes data.h5 and groups.csv. Gives the returns, and the forecasts from FIRST on."""
    returns, expected = write_factor_panel(lockstep.folder / "data.h5", symbols, 1751)
    groups = pd.Series(np.arange(symbols) % 8, returns.columns, name="group")
    groups.to_csv(lockstep.folder / "groups.csv")
    return returns, expected[expected.index >= FIRST]


def speed(lockstep: Lockstep, args: argparse.Namespace) -> None:
    """Lockstep's time is that of the whole command, and cvxportfolio's begins with frames."""
    returns, forecasts = write_forecasts(lockstep, 500)
    ours = statistics.median(lockstep.measure(TEXTBOOK)[0] for _ in range(args.repeats))
    test = json.loads(lockstep.run(f"{TEXTBOOK} --json"))["test"]
    print_titles("", "seconds", "ratio", "Sharpe ratio")
    print_row("Lockstep", f"{ours:.2f}", "", f"{test['sharpe']:.2f}")
    for own, title in ((True, "its own factor model"), (False, "factors from scikit-learn")):
        seconds, sharpe = optimisers.time_cvxportfolio(returns, forecasts, lockstep.folder, own)
        print_row(
            f"cvxportfolio, {title}", f"{seconds:.0f}", f"{seconds / ours:.0f}", f"{sharpe:.2f}"
        )


def growth(lockstep: Lockstep, args: argparse.Namespace) -> None:
    limited = f"{SCORES} --neutral beta,groups --groups groups.csv --target-volatility 0.05"
    print_titles("symbols", "signals", "seconds", "MiB")
    for symbols in (500, 5000):
        write_forecasts(lockstep, symbols)
        for title, words in (("returns", TEXTBOOK), ("scores", SCORES), ("with limits", limited)):
            seconds, memory = min(lockstep.measure(words) for _ in range(args.repeats))
            print_row(symbols, title, f"{seconds:.2f}", memory)


def main() -> None:
    parts = (generated, real, no_edge, volatility, variance, speed, growth)
    named = {part.__name__.replace("_", "-"): part for part in parts}
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=named)
    parser.add_argument("--series", type=Path, default=Path())
    parser.add_argument("--markets", nargs="+", choices=FEES)
    parser.add_argument("--algo", default="ridge")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with opened(args) as lockstep:
        named[args.part](lockstep, args)
