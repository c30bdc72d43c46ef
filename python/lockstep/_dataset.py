"""A data set's file, and what can be read back from it."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _process
from ._errors import InputError
from ._style import Style
from ._values import Frame, PathLike, operand

BAR_COLUMNS = ("open", "high", "low", "close", "volume")
CLOSE_IN_TARGETS = 2


class Dataset:
    """Bars and their features, in one file. It stands for its path wherever one is wanted."""

    __module__ = "lockstep"

    def __init__(self, path: PathLike, style: Style, account: str = "") -> None:
        self.path = Path(path).absolute()
        self.account = account
        """How its bars were read, and what was dropped or not used."""
        self._style = style

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{self.path}\n{self.account or _process.run(['inspect', str(self.path)])}".strip()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As `lockstep inspect --json` gives it."""
        return dict(json.loads(_process.run(["inspect", str(self.path), "--json"])))

    @cached_property
    def symbols(self) -> list[str]:
        import h5py

        with h5py.File(self.path, locking=False) as file:
            has_names = "symbols" in file
            return (
                list(file["symbols/names"].asstr("utf-8", "replace")[:])
                if has_names
                else [self.path.stem]
            )

    @property
    def features(self) -> Frame:
        """A row for each bar, the warm-up's too: time, symbol, and each feature."""
        import h5py

        with h5py.File(self.path, locking=False) as file:
            values = file["features"][:]
            has_names = "feature_names" in file
            names = (
                file["feature_names"].asstr("utf-8", "replace")
                if has_names
                else [f"f{i}" for i in range(values.shape[1])]
            )
            return self._style.frame(self._with_keys(dict(zip(names, values.T, strict=True))))

    @property
    def bars(self) -> Frame:
        """Time, symbol, and the prices as they are traded, which is after any adjustment."""
        return self._style.frame(self._bars())

    @property
    def closes(self) -> Frame:
        """In pandas, with a row for each time and a column for each symbol, as alphalens asks."""
        bars = replace(self._style, library="pandas").frame(self._bars())
        return bars.pivot(index="time", columns="symbol", values="close")

    def _bars(self) -> Frame:
        import h5py

        with h5py.File(self.path, locking=False) as file:
            if "ohlcv" in file:
                return self._with_keys(dict(zip(BAR_COLUMNS, file["ohlcv"][:].T, strict=True)))
            if "targets" not in file:
                raise InputError(f"{self.path}: it has no prices")
            volumes = {"volume": file["volume"][:]} if "volume" in file else {}
            return self._with_keys({"close": file["targets"][:, CLOSE_IN_TARGETS], **volumes})

    def _with_keys(self, columns: dict[str, Any]) -> Frame:
        import h5py
        import numpy as np
        import pyarrow as pa

        keys = {}
        with h5py.File(self.path, locking=False) as file:
            if "time" in file:
                keys["time"] = pa.array(file["time"][:].astype("datetime64[ns]"))
            if "symbols" in file:
                counts = np.diff(file["symbols/rows"]).ravel()
                keys["symbol"] = pa.array(self.symbols).take(np.arange(len(counts)).repeat(counts))
        return pa.table([*keys.values(), *columns.values()], [*keys, *columns])


def open_dataset(path: PathLike, library: str = "pandas") -> Dataset:
    """A data set that is there already. Its frames are of `library`: pandas, polars or arrow."""
    if (
        "features" not in json.loads(_process.run(["inspect", operand(path), "--json"]))
        or Path(path).is_dir()
    ):
        raise InputError(f"{path}: not a data set; open_run opens a run")
    return Dataset(path, Style(library))
