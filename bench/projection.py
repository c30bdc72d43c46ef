"""Projects weak scaling from one GPU: its share's measured time, plus published latencies.

All-reduces are taken not to overlap with any work, and ranks never to wait for a slower one.
"""

import math

import numpy as np
from program import Summary, make_parser, opened, print_row, print_titles
from workloads import ONE_SHARE

GPUS = [2, 4, 8, 16, 32, 64]
GPUS_IN_NODE = 8

# Microseconds of nccl-tests' all-reduce in place on H100s, by the binary logarithm of its bytes.
SIZES = [3, 12, 15, 18, 19, 20, 21, 22, 23, 24, 25]
# Eight of one node: github.com/NVIDIA/exemplar-performance, microbenchmarks/nccl/README.md.
ONE_NODE = [13.0, 16.5, 18.7, 19.5, 19.7, 26.9, 42.1, 53.8, 82.0, 123, 199]
# Two such nodes over EFA: github.com/aws-ia/terraform-aws-eks-blueprints, patterns/nvidia-gpu-efa.
TWO_NODES = [78.1, 83.2, 99.9, 102, 110, 122, 145, 162, 198, 290, 417]
# Several ranks find a gradient's norm in a kernel that a lone rank does without.
NORM_MICROSECONDS = 3


def latency(size: int, gpus: int) -> float:
    """Fewer than eight take as long as eight. Each doubling of nodes adds what the first did."""
    one, two = (float(np.interp(size, np.exp2(SIZES), row)) for row in (ONE_NODE, TWO_NODES))
    return 1e-6 * (one + max(math.log2(gpus / GPUS_IN_NODE), 0) * (two - one))


def efficiency(run: Summary, seconds: float, gpus: int) -> float:
    extra = 0 if run["algo"] == "gbdt" else 1e-6 * NORM_MICROSECONDS
    sums = run["job"]["all_reduces"]
    waits: float = sum(one["count"] * (latency(one["bytes"], gpus) + extra) for one in sums)
    return seconds / (seconds + waits)


def main() -> None:
    args = make_parser(__doc__).parse_args()
    print_titles("share of one GPU", "ms", "all-reduces", "MiB", *map(str, GPUS))
    with opened(args) as lockstep:
        for name, work in ONE_SHARE.items():
            flags = f"{work.flags()} --data {work.write(lockstep.folder)} --device cuda"
            run = lockstep.train("run", flags)
            seconds = work.steps_per_iteration() / run["job"]["steps_per_second"]
            sums = run["job"]["all_reduces"]
            print_row(
                f"`{name}`",
                f"{seconds * 1e3:.2f}",
                sum(one["count"] for one in sums),
                f"{sum(one['count'] * one['bytes'] for one in sums) / 2**20:.1f}",
                *(f"{efficiency(run, seconds, n):.0%}" if work.serves(n) else "" for n in GPUS),
            )


if __name__ == "__main__":
    main()
