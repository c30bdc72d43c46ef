"""How a study of default PPO models scales with its ranks and with its members.

cpu         measures two ranks of one thread against one, on members and on surrogates.
gpus        projects 2,000 members on 8 and 64 GPUs, from measurements on one.
memory      measures the peak host memory of 300 and of 3,000 members, stopped halfway and resumed.
surrogates  times forecasters with 99 surrogates on a GPU. It takes a panel, with its --universe.

A projected job takes as long as one rank's share does, as a whole command. Then rank 0 writes and
records the members of the last round, and other ranks score a fold each. All the writing counts,
though a member's folder is made while it trains. It is timed on twelve ranks whose members have
next to nothing to train, and the recording on the real study, resumed on two ranks. Messages
between hosts, and the launcher's own start, are not counted.
"""

import math
import shlex
import shutil
import statistics
from pathlib import Path

from program import Lockstep, Summary, make_parser, opened, print_row, print_titles

STUDY = "walk-forward --algo ppo --data bars.h5 --progress none"
MEMBERS, FOLDS = 2000, 10
NO_WORK = (
    "--device cpu --at-once 1 --iterations 1 --lanes 1 --envs 1 --steps 2 "
    "--epochs 1 --minibatches 1 --validation-fraction 0.001 --test-fraction 0.002"
)


def timed(lockstep: Lockstep, flags: str, launcher: str = "") -> tuple[float, Summary]:
    seconds, _ = lockstep.measure(f"{STUDY} {flags} --out run", launcher)
    job: Summary = lockstep.summary("run")["job"]
    shutil.rmtree(lockstep.folder / "run")
    return seconds, job


def measure_cpu(lockstep: Lockstep) -> None:
    lockstep.run("synth --kind factors --symbols 30 --bars 800 -o panel.h5")
    trees = "walk-forward --algo gbdt --data panel.h5 --portfolio top --progress none"
    print_titles("work", "one rank", "two ranks", "ratio")
    for title, words in (
        ("eight members", f"{STUDY} --folds 4 --seeds 2 --iterations 5"),
        ("19 surrogates", f"{trees} --surrogates 19"),
        ("99 surrogates", f"{trees} --surrogates 99"),
    ):
        times: dict[int, list[float]] = {1: [], 2: []}
        for _ in range(3):
            for ranks, seconds in times.items():
                launcher = f"mpirun -np {ranks}" if ranks > 1 else ""
                flags = "--device cpu --threads 1 --out run"
                seconds.append(lockstep.measure(f"{words} {flags}", launcher)[0])
                shutil.rmtree(lockstep.folder / "run")
        one, two = map(statistics.median, times.values())
        print_row(title, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}")


def time_surrogates(lockstep: Lockstep) -> None:
    print_titles("study", "seconds", "of them surrogates", "host MiB")
    for flags in ("--algo gbdt --portfolio top", "--algo blend --portfolio optimise"):
        words = f"walk-forward {flags} --data bars.h5 --device cuda --surrogates 99 --progress none"
        seconds, memory = lockstep.measure(f"{words} --out run --overwrite")
        own = lockstep.summary("run")["job"]["surrogate_seconds"]
        print_row(f"`{flags}`", f"{seconds:.1f}", f"{own:.1f}", memory)


def one_ranks_share(members: int) -> str:
    """Flags for so many members or one more, with tests as long as the study's."""
    return f"--folds 2 --test-fraction 0.1 --seeds {math.ceil(members / 2)}"


def time_writing(lockstep: Lockstep, flags: str) -> float:
    """Rank 0 has sixteen threads, as beside a GPU, and each other rank one."""
    root = f"{shlex.quote(str(lockstep.program))} {STUDY} {flags} --out run --threads 16"
    launcher = f"mpirun --oversubscribe --bind-to none -np 1 {root}"
    _, job = timed(lockstep, f"{flags} --threads 1", f"{launcher} : -np 11")
    return float(job["training_seconds"])


def project_gpus(lockstep: Lockstep) -> None:
    study = f"--device cuda --folds {FOLDS} --seeds {MEMBERS // FOLDS}"
    alone, _ = lockstep.measure(f"{STUDY} {study} --out run")
    job = lockstep.summary("run")["job"]
    fold = job["scoring_seconds"] / FOLDS
    two_ranks = "mpirun --oversubscribe --bind-to none -np 2"
    recording = timed(lockstep, f"{study} --share-gpu --resume", two_ranks)[1]["scoring_seconds"]
    writing = time_writing(lockstep, f"{study} {NO_WORK}")
    root = writing + recording
    print_titles("one GPU", "rank 0's writing", "and recording", "a fold's scoring")
    print_row(f"{alone:.1f} s", f"{writing:.2f} s", f"{recording:.2f} s", f"{fold:.2f} s")
    print()
    print_titles("GPUs", "members each", "their seconds", "seconds after them", "efficiency")
    for gpus in (8, 64):
        share = math.ceil(MEMBERS / gpus)
        share_seconds, _ = timed(lockstep, f"--device cuda {one_ranks_share(share)}")
        after = fold + root / math.ceil(share / job["at_once"])
        efficiency = alone / gpus / max(share_seconds + after, root)
        print_row(gpus, share, f"{share_seconds:.2f}", f"{after:.2f}", f"{efficiency:.0%}")


def measure_memory(lockstep: Lockstep) -> None:
    flags = "--iterations 2 --envs 16 --steps 8 --epochs 1 --minibatches 1 --at-once 2 --seeds 30"
    print_titles("members", "MiB until halfway", "MiB from there")
    for folds in (10, 100):
        words = f"{STUDY} {flags} --folds {folds} --out run{folds} --resume"
        peaks = [lockstep.measure(f"{words} --stop-after {stop}")[1] for stop in (30 * folds, 0)]
        print_row(30 * folds, *peaks)


def main() -> None:
    parts = {
        "cpu": measure_cpu,
        "gpus": project_gpus,
        "memory": measure_memory,
        "surrogates": time_surrogates,
    }
    parser = make_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("bars", type=Path, help="a file to import")
    parser.add_argument("--universe", type=Path, help="with it, the features are Alpha158")
    args = parser.parse_args()
    universe = shlex.quote(str(args.universe.resolve())) if args.universe else ""
    flags = f"--universe {universe} --features alpha158" if universe else ""
    with opened(args) as lockstep:
        lockstep.run(f"import {shlex.quote(str(args.bars.resolve()))} {flags} -o bars.h5")
        parts[args.part](lockstep)
