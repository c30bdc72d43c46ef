"""The commands that describe an allocation, a file or the settings."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _process
from ._call import Call
from ._keywords import COMMANDS, Setting, with_settings
from ._values import PathLike, operand

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _settings


@with_settings("doctor")
def doctor(*, ranks: int = 1, **settings: Unpack[_settings.Doctor]) -> dict[str, Any]:
    """Checks the ranks, GPUs and collectives of an allocation. It raises `Error` on a fault."""
    with Call("doctor", {**settings, "json": True}, "ranks") as call:
        return dict(json.loads(call.run(ranks=ranks)))


def inspect(path: PathLike) -> dict[str, Any]:
    """Describes a data set or a run."""
    return dict(json.loads(_process.run(["inspect", operand(path), "--json"])))


def features(of: PathLike) -> dict[str, str]:
    """The expressions of "builtin", "alpha158" or a data set, as `import_bars` takes them."""
    lines = _process.run(["features", operand(of)]).splitlines()
    pairs = (line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))
    return {name.strip(): expression.strip() for name, expression in pairs}


def settings() -> dict[str, list[Setting]]:
    """Every command's settings."""
    return COMMANDS
