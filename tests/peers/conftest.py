import json
import os
import subprocess

import pytest


class Lockstep:
    """Runs the built program in a test's folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words):
        command = [os.environ["LOCKSTEP"], *map(str, words)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def must(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *words):
        result = self.run(*words)
        assert result.returncode == 2, result.stderr
        return result.stderr

    def inspect(self, path):
        return json.loads(self.must("inspect", path, "--json"))


@pytest.fixture
def lockstep(tmp_path):
    return Lockstep(tmp_path)
