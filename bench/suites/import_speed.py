"""Times `lockstep import` on generated minute bars, and measures its peak memory.

usage: python3 bench import-speed [--lockstep PATH] [--features SET] [BARS...]
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from program import make_parser, opened, print_row, print_titles

ROWS_AT_ONCE = 100_000


def write_bars(path: Path, count: int) -> None:
    """In pieces, because a child starts with the peak memory of this process."""
    rng = np.random.default_rng(0)
    level = 0.0
    with path.open("wb") as file:
        for first in range(0, count, ROWS_AT_ONCE):
            rows = np.arange(first, min(first + ROWS_AT_ONCE, count))
            levels = level + rng.normal(0, 2e-4, len(rows)).cumsum()
            level = levels[-1]
            prices = (1000 * np.exp(levels[:, None] + rng.normal(0, 2e-4, (len(rows), 4)))).round(4)
            table = pa.table(
                {
                    "time": np.datetime64("2000-01-01", "s") + 60 * rows,
                    "open": prices[:, 0],
                    "high": prices.max(1),
                    "low": prices.min(1),
                    "close": prices[:, 1],
                    "volume": rng.integers(0, 10_000, len(rows)),
                }
            )
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=first == 0))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("bars", nargs="*", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--features", default="builtin")
    args = parser.parse_args()
    print_titles("bars", "seconds", "peak MiB")
    for count in args.bars:
        with opened(args) as lockstep:
            write_bars(lockstep.folder / "bars.csv", count)
            seconds, mebibytes = lockstep.measure(
                f"import bars.csv --features {args.features} -o bars.h5"
            )
        print_row(f"{count:,}", f"{seconds:.1f}", mebibytes)
