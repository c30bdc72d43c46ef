"""Says where an iteration's time goes on the GPU, and how near that is to the card's limits.

Nsight Compute times each kernel alone, so the times add up to more than an iteration takes.
"""

import csv
import importlib
import re
from collections import Counter
from dataclasses import replace

from program import Lockstep, make_parser, opened, print_row, print_titles
from workloads import ALLOCATORS, WORKLOADS, Agent, Allocator, Trees

TIME, BYTES = "gpu__time_duration.sum", "dram__bytes.sum"
PROFILER = (
    "ncu --clock-control none --cache-control none --graph-profiling node --csv --print-units base "
    f"--metrics {TIME},{BYTES} --kernel-name-base demangled --kernel-name regex:^(?!.*PackCodes)"
)
# An H100 SXM's data sheet: dense bf16, and memory.
FLOPS, BYTES_PER_SECOND = 989e12, 3.35e12


def short_name(kernel: str) -> str:
    """A general kernel goes by its task."""
    words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\((int|bool)\)", "", kernel).split("(")[0])
    name = [word for word in words if word.lower().endswith("kernel")][-1][: -len("kernel")]
    return str(
        words[-1] if name in ("ForwardSteps", "ForEach", "Crew", "reduce_") else name.rstrip("_")
    )


def profile(lockstep: Lockstep, flags: str) -> tuple[Counter[str], float]:
    """Nanoseconds by kernel, and the bytes to and from memory."""
    words = f"train {flags} --iterations 1 --device cuda --out run --overwrite --progress none"
    lines = [line for line in lockstep.run(words, PROFILER).splitlines() if line.startswith('"')]
    totals: dict[str, Counter[str]] = {TIME: Counter(), BYTES: Counter()}
    for row in csv.DictReader(lines):
        value = round(float(row["Metric Value"].replace(",", "")))
        totals[row["Metric Name"]][short_name(row["Kernel Name"])] += value
    return totals[TIME], totals[BYTES].total()


def main() -> None:
    parser = make_parser(__doc__)
    known: dict[str, Agent | Trees | Allocator] = {
        **WORKLOADS["cuda"],
        "allocator-one": replace(ALLOCATORS["allocator-one"], updates=2),
    }
    parser.add_argument("workloads", nargs="*", default=list(known))
    args = parser.parse_args()
    print_titles("workload", "ms", "where", "of the tensor cores", "of the memory's rate")
    with opened(args) as lockstep:
        for name in args.workloads:
            work = known[name]
            if isinstance(work, Trees):
                data = work.write(lockstep.folder, importlib.import_module("cupy"))
            else:
                data = work.write(lockstep.folder)
            times, moved = profile(lockstep, f"{work.flags()} --data {data}")
            seconds = times.total() / 1e9
            print_row(
                f"`{name}`",
                f"{seconds * 1e3:.2f}",
                ", ".join(
                    f"{kernel} {t / times.total():.0%}" for kernel, t in times.most_common(7)
                ),
                "" if isinstance(work, Trees) else f"{work.flops() / seconds / FLOPS:.0%}",
                f"{moved / seconds / BYTES_PER_SECOND:.0%}",
            )
