"""What Python adds: a DataFrame's import beside its CSV file's, and a call beside its command.

usage: PYTHONPATH=build/python python3 bench frames [--rows N]
"""

import statistics
import time
import tracemalloc
from collections.abc import Callable

import lockstep as package
import pandas as pd
import pyarrow as pa
from program import make_parser, opened, print_row, print_titles

from suites.import_speed import write_bars


def seconds_of(works: list[Callable[[], object]], repeats: int) -> list[float]:
    """Medians. The works take turns."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, own in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    args = parser.parse_args()
    with opened(args) as lockstep:
        folder = lockstep.folder
        write_bars(folder / "bars.csv", args.rows)
        frame = pd.read_csv(folder / "bars.csv", parse_dates=["time"])
        pool = pa.proxy_memory_pool(pa.default_memory_pool())
        pa.set_memory_pool(pool)
        tracemalloc.start()
        package.import_bars(frame, folder / "data.h5")
        added = tracemalloc.get_traced_memory()[1] + pool.max_memory()
        tracemalloc.stop()
        print(f"The frame has {frame.memory_usage().sum() >> 20} MiB; Python adds {added >> 20}.")
        print_titles("work", "from Python, in seconds", "by the command")
        imports = [
            lambda: package.import_bars(frame, folder / "data.h5"),
            lambda: lockstep.run("import bars.csv -o data.h5"),
        ]
        print_row(f"importing {args.rows:,} rows", *(f"{s:.2f}" for s in seconds_of(imports, 3)))
        data = package.synth(folder / "small.h5", bars=2000)
        calls = [
            lambda: package.train(data, algo="gbdt", out=folder / "run", overwrite=True),
            lambda: lockstep.train("run", "--algo gbdt --data small.h5"),
        ]
        print_row("a small run", *(f"{s:.3f}" for s in seconds_of(calls, 21)))
