"""Times what a user waits for, from the start of the process to the report."""

import shlex
import statistics
from pathlib import Path

from program import make_parser, opened, print_row, print_titles

COMMANDS = ["train --algo ppo", "train --algo dqn", "train --algo gbdt"]
REPEATS = 5
PARTS = {
    "data_wait_seconds": "reading",
    "learning_seconds": "learning",
    "validation_and_checkpoint_seconds": "validation and checkpoints",
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("bars", type=Path, help="a file to import")
    args = parser.parse_args()
    print_titles("command", "seconds", *PARTS.values(), "start-up, scoring and report")
    with opened(args) as lockstep:
        lockstep.run(f"import {shlex.quote(str(args.bars.resolve()))} -o bars.h5")
        for command in COMMANDS:
            runs = []
            for _ in range(REPEATS):
                words = f"{command} --data bars.h5 --out run --overwrite --progress none"
                seconds, _ = lockstep.measure(words)
                job = lockstep.summary("run")["job"]
                runs.append([seconds, *(job[part] / seconds for part in PARTS)])
            seconds, *shares = map(statistics.median, zip(*runs, strict=True))
            shares.append(1 - sum(shares))
            print_row(f"`{command}`", f"{seconds:.2f}", *(f"{share:.0%}" for share in shares))
