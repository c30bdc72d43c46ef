"""The table of settings, which the build takes from the executable, as Python's keywords."""

import inspect
import json
import keyword
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypedDict, TypeVar


class Setting(TypedDict):
    name: str
    type: str
    description: str
    aliases: list[str]


_TABLE = json.loads(Path(__file__).with_name("_settings.json").read_text("utf-8"))
VERSION: str = _TABLE["version"]
COMMANDS: dict[str, list[Setting]] = _TABLE["commands"]

Function = TypeVar("Function", bound=Callable[..., Any])


def keyword_of(name: str) -> str:
    return name.replace("-", "_").replace(".", "_") + "_" * keyword.iskeyword(name)


def find_settings(command: str, keywords: Iterable[str], own: Iterable[str]) -> dict[str, Setting]:
    """Refuses a keyword that is none of the command's, nor of the function's `own`."""
    known = {
        keyword_of(name): setting
        for setting in COMMANDS[command]
        for name in (setting["name"], *setting["aliases"])
    }
    found: dict[str, Setting] = {}
    for word in keywords:
        setting = known.get(keyword_of(word))
        if setting is None:
            from difflib import get_close_matches

            near = get_close_matches(word.lower(), [*known, *own], 1, 0.7)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"{command} got an unexpected keyword argument {word!r}{hint}")
        if setting in found.values():
            raise TypeError(f"{command} got two values for {keyword_of(setting['name'])!r}")
        found[word] = setting
    return found


def with_settings(command: str) -> Callable[[Function], Function]:
    """Lists a command's settings in a function's signature and docstring."""

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = {k: p for k, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Settings", "--------"]
        for setting in COMMANDS[command]:
            name = keyword_of(setting["name"])
            kind = inspect.Parameter.KEYWORD_ONLY
            hint = setting["type"] + " | None"
            parameters.setdefault(
                name, inspect.Parameter(name, kind, default=None, annotation=hint)
            )
            lines += [name, textwrap.indent(setting["description"], "    ")]
        function.__doc__ = "\n".join(lines)
        setattr(function, "__signature__", signature.replace(parameters=list(parameters.values())))  # noqa: B010
        return function

    return describe
