"""A page's `sh` and `python` blocks run in order, in one folder. Others install, or need a cluster."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markets import random_walk, stocks

SOURCE = Path(__file__).parents[2]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def write_users_files(folder):
    bars = random_walk("A", 3000, 0).drop(columns="symbol").assign(volume=1000)
    bars.to_csv(folder / "bars.csv", index=False)
    panel = stocks(10, 400, 1).drop(columns="signal")
    panel.to_csv(folder / "stocks.csv", index=False)
    symbols = panel[["symbol"]].drop_duplicates()
    symbols.assign(start="2020-01-01", end="").to_csv(folder / "members.csv", index=False)
    symbols.assign(group=["banks", "cars"] * 5).to_csv(folder / "sectors.csv", index=False)
    symbols[:2].assign(shares=[300, -200]).to_csv(folder / "holdings.csv", index=False)


def test_the_page_of_settings_is_up_to_date(lockstep):
    assert lockstep.must("settings") == (SOURCE / "docs/settings.md").read_text()


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run(lockstep, page):
    write_users_files(lockstep.folder)
    (lockstep.folder / "build").symlink_to(lockstep.program.parent)
    (lockstep.folder / "launch").symlink_to(SOURCE / "launch")
    environment = {**os.environ, "PATH": f"{lockstep.program.parent}:{os.environ['PATH']}"}
    for language, block in blocks_of(page):
        command = ["bash", "-ec", block] if language == "sh" else [sys.executable, "-c", block]
        result = subprocess.run(
            command, cwd=lockstep.folder, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, block + result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^:)#]*)#?([^):]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles
        ]
