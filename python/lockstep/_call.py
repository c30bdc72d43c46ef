"""From Python's values to one call of the executable."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from numbers import Real
from pathlib import Path

from . import _process
from ._keywords import Setting, find_settings
from ._values import Frame, check_top, is_path, operand, text_of

# In these tables, an index with no name holds the symbols.
BY_SYMBOL = ("universe", "costs", "groups", "holdings", "bounds", "benchmark-weights")


def new_path(kind: str, suffix: str = "") -> Path:
    """For what the caller has given no place."""
    os.makedirs("runs", exist_ok=True)
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}{suffix}")


class Call:
    """It refuses wrong keywords at once, and holds the files that frames become."""

    def __init__(self, command: str, values: Mapping[str, object], *own: str) -> None:
        self.command = command
        self.values = dict(values)
        find_settings(command, values, own)
        self._frames: dict[str, tuple[str, Frame]] = {}
        self._folder: Path | None = None

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            shutil.rmtree(self._folder)

    def scratch(self, name: str) -> Path:
        """A path that lasts as long as the call."""
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="lockstep-"))
        return Path(tempfile.mkdtemp(dir=self._folder), name)

    def file_of(self, table: object, what: str, symbol: str | None = None) -> str:
        """A path as it is, and for a frame that of a new file."""
        if is_path(table):
            return operand(table)
        from . import _frames

        frame = _frames.as_frame(table, what)
        # A run's configuration names its files, so those must stay.
        stays = self.command in ("train", "walk-forward")
        path = new_path(what, ".feather") if stays else self.scratch(f"{what}.feather")
        _frames.write(frame, path, "symbol" if what in BY_SYMBOL else "", symbol)
        self._frames[str(path)] = (what if symbol is None else f"{what} of {symbol}", frame)
        return str(path)

    def files_of_bars(self, bars: object) -> list[str]:
        if isinstance(bars, Mapping):
            return [self.file_of(own, "bars", str(symbol)) for symbol, own in bars.items()]
        return [
            self.file_of(one, "bars")
            for one in (bars if isinstance(bars, list | tuple) else [bars])
        ]

    def run(self, *operands: str, ranks: int = 1) -> str:
        words = [self.command, *operands]
        for key, setting in find_settings(self.command, self.values, ()).items():
            value = self.values[key]
            for text in [] if value is None else self._texts(setting, value):
                flag = f"--{setting['name']}"
                words += [f"{flag}={text}"] if text else [flag, ""]
        return _process.run(words, ranks, self.values.get("progress"), self._explain)

    def _texts(self, setting: Setting, value: object) -> list[str]:
        """One for each time that the flag is given."""
        name = setting["name"]
        check_top(name, value)
        is_table = "Frame" in setting["type"] and not isinstance(value, Real)
        if name == "cash-rate" and isinstance(value, str):
            return [value]
        if is_table and name == "bars":
            return self.files_of_bars(value)
        text = (lambda one: self.file_of(one, name)) if is_table else text_of
        if not setting["type"].startswith("Repeated"):
            return [text(value)]
        if isinstance(value, Mapping):
            return [f"{key}={text(item)}" for key, item in value.items()]
        return [text(item) for item in (value if isinstance(value, list | tuple) else [value])]

    def _explain(self, message: str) -> str:
        """Speaks of a frame's rows, where the executable speaks of a file's lines."""
        for path, (what, frame) in self._frames.items():
            if path not in message:
                continue
            from ._frames import row_of

            def rows(lines: re.Match[str], frame: Frame = frame) -> str:
                names = [row_of(frame, int(line)) for line in re.findall(r"\d+", lines[2])]
                return f"{lines[1]}row{'s' * (len(names) > 1)} {' and '.join(names)}"

            before = f"{re.escape(path)}, |duplicate of "
            message = re.sub(rf"({before})lines? (\d+ and \d+\b|\d+)", rows, message)
            message = message.replace(path, f"the {what}")
        return message
