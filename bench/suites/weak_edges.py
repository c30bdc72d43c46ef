"""How much of a weak edge each learner keeps on a million fresh bars, beside textbook settings.

usage: python3 bench weak-edges [--jobs N] ["FLAGS"...]
Each FLAGS is one row of the table. A cell is the mean, and range, of the shares of the reference
policy's log return over five markets.
"""

import itertools
import json
import statistics
from concurrent.futures import ThreadPoolExecutor

from program import Lockstep, make_parser, opened

KINDS = {"weak": "--edge 0.37", "switching": "--edge 0.68 --kind switching"}
MARKETS = range(1, 6)
SHAPING = ["--barrier-bonus 0.1", "--diversity 0.05", "--curiosity 0.05"]
ROWS = [
    "--algo ppo",
    "--algo ppo --weight-decay 0 --clip 0.2",
    *(f"--algo ppo {term}" for term in SHAPING),
    "--algo dqn",
    "--algo dqn --weight-decay 0",
    *(f"--algo dqn {term}" for term in SHAPING),
    "--algo gbdt",
    "--algo gbdt --depth 6 --eta 0.3 --min-child-weight 1 --subsample 1 --colsample-bytree 1",
]


def make_markets(lockstep: Lockstep, kind: str, market: int) -> None:
    lockstep.run(f"synth -o {kind}{market}.h5 {KINDS[kind]} --seed {market}")
    lockstep.run(
        f"synth -o fresh-{kind}{market}.h5 {KINDS[kind]} --seed {100 + market} --bars 1000000"
    )


def score(lockstep: Lockstep, run: str, kind: str, market: int, flags: str) -> tuple[float, float]:
    """The share, and the reference policy's Sharpe ratio."""
    lockstep.train(run, f"--data {kind}{market}.h5 --seed {market} --threads 2 {flags}")
    result = json.loads(lockstep.run(f"backtest {run} --data fresh-{kind}{market}.h5 --json"))
    reference = result["reference"]
    return result["test"]["log_return"] / reference["log_return"], reference["sharpe"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("rows", nargs="*", default=ROWS)
    args = parser.parse_args()
    with opened(args) as lockstep, ThreadPoolExecutor(args.jobs) as pool:
        cases = list(itertools.product(KINDS, MARKETS))
        list(pool.map(lambda case: make_markets(lockstep, *case), cases))
        jobs = {
            (flags, kind, market): pool.submit(
                score, lockstep, f"{row}-{kind}{market}", kind, market, flags
            )
            for row, flags in enumerate(args.rows)
            for kind, market in cases
        }
        print(f"| settings | {' | '.join(KINDS)} |\n|---|---|---|")
        for flags in args.rows:
            shares = [[jobs[flags, kind, m].result()[0] for m in MARKETS] for kind in KINDS]
            cells = [f"{statistics.mean(s):.0%} ({min(s):.0%} to {max(s):.0%})" for s in shares]
            print(f"| `{flags}` | {' | '.join(cells)} |", flush=True)
        for kind in KINDS:
            sharpe = statistics.mean(jobs[args.rows[0], kind, m].result()[1] for m in MARKETS)
            print(f"The reference policy's Sharpe on the {kind} edge is {sharpe:.1f}.")
