"""Runs the built program for the benchmarks."""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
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

    def run(self, words: str, launcher: str = "", quiet: bool = False) -> str:
        """A quiet one keeps its warnings to itself."""
        command = [*shlex.split(launcher), str(self.program), *shlex.split(words)]
        errors = subprocess.PIPE if quiet else None
        return subprocess.check_output(command, cwd=self.folder, text=True, stderr=errors)

    def measure(self, words: str, launcher: str = "") -> tuple[float, int]:
        """Seconds from the start of the process to its end, and its peak host memory in MiB."""
        start = time.perf_counter()
        command = [*shlex.split(launcher), str(self.program), *shlex.split(words)]
        job = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(job.pid, 0)
        job.returncode = os.waitstatus_to_exitcode(status)
        if job.returncode != 0:
            raise subprocess.CalledProcessError(job.returncode, command)
        return time.perf_counter() - start, usage.ru_maxrss >> 10

    def summary(self, run: str) -> Summary:
        summary: Summary = json.loads((self.folder / run / "summary.json").read_text())
        return summary

    def train(self, out: str, flags: str, launcher: str = "", quiet: bool = False) -> Summary:
        self.run(f"train --out {out} --overwrite --progress none {flags}", launcher, quiet)
        return self.summary(out)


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
