"""Runs the built program for the benchmarks."""

import argparse
import json
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def add_program_flag(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).parent.parent / "build/lockstep"
    parser.add_argument(
        "--lockstep", type=lambda text: Path(text).resolve(), default=built.resolve()
    )


def peak_gpu_mebibytes(job: subprocess.Popen[bytes]) -> int:
    """Waits for the job, and returns the most memory that the driver showed meanwhile."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    peak = 0
    while job.poll() is None:
        peak = max(peak, int(subprocess.check_output(query)))
        time.sleep(0.05)
    if job.returncode != 0:
        raise subprocess.CalledProcessError(job.returncode, job.args)
    return peak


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
