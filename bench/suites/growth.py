"""Shows how a whole command's time and memory grow with ten times the work."""

from program import Lockstep, make_parser, opened, print_row, print_titles

AGENT = "--lanes 128 --steps 64 --iterations 20"
TREES = "--algo gbdt --early-stopping-rounds 0"
BARS = 200_000


def cases(n: int) -> dict[str, tuple[int, str]]:
    """Bars and flags, with `n` times the work."""
    envs = f"{AGENT} --envs {16384 * n}"
    return {
        "bars, PPO": (BARS * n, "--algo ppo"),
        "rows, trees": (BARS * n, TREES),
        "environments, PPO": (BARS, f"--algo ppo {envs}"),
        "environments, DQN": (BARS, f"--algo dqn {envs} --batch {16384 * n} --replay {n << 20}"),
        "rounds, trees": (BARS, f"{TREES} --depth 6 --iterations {200 * n}"),
    }


def measure(lockstep: Lockstep, bars: int, flags: str) -> list[float]:
    if not (lockstep.folder / f"{bars}.h5").exists():
        lockstep.run(f"synth -o {bars}.h5 --bars {bars}")
    words = f"train {flags} --data {bars}.h5 --out run --overwrite --progress none"
    seconds, host = lockstep.measure(words)
    job = lockstep.summary("run")["job"]
    return [seconds, job["learning_seconds"], job["peak_device_bytes"] / 2**20, host]


def main() -> None:
    args = make_parser(__doc__).parse_args()
    print_titles("ten times the", "seconds", "of them learning", "device MiB", "host MiB")
    with opened(args) as lockstep:
        for name in cases(1):
            small, large = (measure(lockstep, *cases(n)[name]) for n in (1, 10))
            pairs = zip(small, large, strict=True)
            print_row(name, *(f"{a:.{2 if a < 10 else 0}f} × {b / a:.1f}" for a, b in pairs))
