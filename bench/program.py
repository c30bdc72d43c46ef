"""Runs the built program for the benchmarks."""

import argparse
import json
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Summary = dict[str, Any]


@dataclass(frozen=True)
class Lockstep:
    program: Path
    folder: Path

    def run(self, words: str, launcher: str = "") -> str:
        command = [*shlex.split(launcher), str(self.program), *shlex.split(words)]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def train(self, out: str, flags: str, command: str = "train", launcher: str = "") -> Summary:
        self.run(f"{command} --out {out} --overwrite --progress none {flags}", launcher)
        summary: Summary = json.loads((self.folder / out / "summary.json").read_text())
        return summary


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """With the flags that `opened` needs."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--lockstep", type=Path, default=Path(__file__).parents[1] / "build/lockstep"
    )
    parser.add_argument("--scratch", type=Path, help="where to make the folder for data and runs")
    return parser


@contextmanager
def opened(args: argparse.Namespace) -> Iterator[Lockstep]:
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        yield Lockstep(args.lockstep.resolve(), Path(folder).resolve())


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_titles(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
