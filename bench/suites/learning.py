"""How much of a generated market's edge a learner keeps on unseen bars, seed by seed.

usage: python3 bench learning [--edge X] [--jobs N] "FLAGS"...
Each FLAGS is one row of the table, such as "--algo ppo --device cpu".
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from program import make_parser, opened

NO_COSTS = "--fee 0 --spread 0 --borrow-rate 0"


def describe(summary: dict[str, Any], has_edge: bool) -> str:
    test = summary["test"]
    if not has_edge:
        return f"Sharpe {test['sharpe']:.2f}"
    share = test["log_return"] / summary["reference"]["log_return"]
    return f"{share:.0%} (iteration {summary['chosen_iteration']})"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--edge", type=float, default=1, help="at 0, trading is free as well")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("rows", nargs="+")
    args = parser.parse_args()
    with opened(args) as lockstep, ThreadPoolExecutor(args.jobs) as pool:
        lockstep.run(f"synth -o market.h5 --edge {args.edge}")
        common = f"--data market.h5 {'' if args.edge else NO_COSTS}"
        jobs = [
            [
                pool.submit(lockstep.train, f"run-{row}-{seed}", f"{common} --seed {seed} {flags}")
                for seed in range(1, args.seeds + 1)
            ]
            for row, flags in enumerate(args.rows)
        ]
        for flags, row in zip(args.rows, jobs, strict=True):
            summaries = [job.result() for job in row]
            cells = " | ".join(describe(summary, args.edge != 0) for summary in summaries)
            seconds = max(summary["job"]["seconds"] for summary in summaries)
            print(f"| `{flags}` | {cells} | {seconds:.1f} s |", flush=True)
        print(f"The reference policy's Sharpe is {summaries[0]['reference']['sharpe']:.1f}.")
