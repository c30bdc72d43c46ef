"""Measures weak scaling on your cluster: each rank adds one GPU's share of the work.

python3 bench scaling --launcher "srun --ntasks {ranks}" --ranks 1 2 4 8 --scratch SHARED
"""

from program import make_parser, opened, print_row, print_titles
from workloads import ONE_SHARE


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--launcher", default="mpirun -np {ranks} --bind-to none")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--workloads", nargs="+", choices=ONE_SHARE, default=list(ONE_SHARE))
    parser.add_argument("--flags", default="--iterations 50", help="more for lockstep train")
    args = parser.parse_args()
    print_titles("M steps/s, and efficiency", *(f"{ranks} ranks" for ranks in args.ranks))
    with opened(args) as lockstep:
        for name in args.workloads:
            rates = []
            for ranks in args.ranks:
                work = ONE_SHARE[name].times(ranks)
                flags = f"{work.flags()} --data {work.write(lockstep.folder)} {args.flags}"
                run = lockstep.train("run", flags, args.launcher.format(ranks=ranks))
                rates.append((run["job"]["steps_per_second"], ranks))
            each = rates[0][0] / rates[0][1]
            print_row(f"`{name}`", *(f"{r / 1e6:.3g}, {r / n / each:.0%}" for r, n in rates))
