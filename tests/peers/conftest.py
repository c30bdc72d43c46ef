import json
import os
import subprocess
from pathlib import Path

import h5py
import pytest


class Lockstep:
    """Runs the built program in a test's folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = Path(os.environ["LOCKSTEP"])

    def run(self, *words):
        command = [self.program, *map(str, words)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def must(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *words):
        result = self.run(*words)
        assert result.returncode == 2, result.stderr
        return result.stderr

    def write(self, arrays, name="data.h5"):
        with h5py.File(self.folder / name, "w") as file:
            for key, values in arrays.items():
                file[key] = values

    def inspect(self, path):
        return json.loads(self.must("inspect", path, "--json"))


@pytest.fixture
def lockstep(tmp_path):
    return Lockstep(tmp_path)


@pytest.fixture
def real_bars():
    """The folder of public market data, which is no part of the project."""
    folder = Path(os.environ.get("LOCKSTEP_REAL_BARS", Path(__file__).parents[3] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("there are no real bars; LOCKSTEP_REAL_BARS names their folder")
    return folder
