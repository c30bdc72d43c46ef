import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_of_settings_is_up_to_date(lockstep):
    assert lockstep.must("settings") == (DOCS / "settings.md").read_text()


def test_the_commands_of_a_study_run(lockstep):
    commands = re.search(r"```sh\n(.*?)```", (DOCS / "studies.md").read_text(), re.DOTALL)[1]
    for command in commands.splitlines():
        lockstep.must(command.removeprefix("lockstep "))
    assert (lockstep.folder / "model.json").exists()
