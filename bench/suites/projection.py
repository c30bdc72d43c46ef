"""Projects weak scaling from one GPU, which trains its share beside a stand-in for the link.

The stand-in is a kernel that holds its stream for the published latency of each all-reduce.
Ranks are taken never to wait for a slower one, and the host's one message an iteration is left out.
It needs `cmake --build build --target lockstep-link`.
"""

import json
import math
import re
import subprocess

from program import make_parser, opened, print_row, print_titles
from workloads import ONE_SHARE

GPUS = [8, 16, 32, 64]
GPUS_IN_NODE = 8

# Microseconds of nccl-tests' all-reduce in place on H100s, by the binary logarithm of its bytes.
SIZES = [3, 12, 15, 18, 19, 20, 21, 22, 23, 24, 25]
# Eight of one node: github.com/NVIDIA/exemplar-performance, microbenchmarks/nccl/README.md.
ONE_NODE = [13.0, 16.5, 18.7, 19.5, 19.7, 26.9, 42.1, 53.8, 82.0, 123, 199]
# Two such nodes over EFA: github.com/aws-ia/terraform-aws-eks-blueprints, patterns/nvidia-gpu-efa.
TWO_NODES = [78.1, 83.2, 99.9, 102, 110, 122, 145, 162, 198, 290, 417]


def latencies(gpus: int) -> list[tuple[int, float]]:
    """Each doubling of nodes adds what the first did."""
    doublings = math.log2(gpus / GPUS_IN_NODE)
    rows = zip(SIZES, ONE_NODE, TWO_NODES, strict=True)
    return [(2**size, one + doublings * (two - one)) for size, one, two in rows]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("workloads", nargs="*", default=list(ONE_SHARE))
    args = parser.parse_args()
    print_titles("share of one GPU", "ms", "all-reduces", "MiB", *map(str, GPUS))
    with opened(args) as lockstep:
        for name in args.workloads:
            work = ONE_SHARE[name]
            flags = f"{work.flags()} --data {work.write(lockstep.folder)} --device cuda --out run"
            pairs = re.findall(r"--(\S+)(?: ([^-\s]\S*))?", flags)
            job = {
                "settings": {key: value or "true" for key, value in pairs},
                "links": [[], *(latencies(gpus) for gpus in GPUS if work.serves(gpus))],
            }
            output = subprocess.check_output([f"{lockstep.program}-link", json.dumps(job)])
            alone, *linked = map(json.loads, output.splitlines())
            sums = linked[0]["all_reduces"]
            print_row(
                f"`{name}`",
                f"{alone['seconds'] * 1e3:.2f}",
                sum(count for _, count in sums),
                f"{sum(size * count for size, count in sums) / 2**20:.1f}",
                *(f"{alone['seconds'] / one['seconds']:.0%}" for one in linked),
            )
