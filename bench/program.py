"""Runs the built program for the benchmarks."""

import argparse
import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def add_program_flag(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).parent.parent / "build/lockstep"
    parser.add_argument(
        "--lockstep", type=lambda text: Path(text).resolve(), default=built.resolve()
    )


@dataclass(frozen=True)
class Lockstep:
    program: Path
    folder: Path

    def start(self, words: str) -> subprocess.Popen[bytes]:
        command = [str(self.program), *shlex.split(words)]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def run(self, words: str) -> str:
        command = [str(self.program), *shlex.split(words)]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def train(self, out: str, flags: str) -> dict[str, Any]:
        """The run's summary."""
        self.run(f"train --out {out} --overwrite --progress none {flags}")
        summary: dict[str, Any] = json.loads(self.run(f"inspect {out} --json"))
        return summary
