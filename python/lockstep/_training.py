"""The commands that train, and the run that they leave."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _process
from ._call import Call, new_path
from ._errors import InputError
from ._importing import import_bars, import_table, is_hdf5, style_of
from ._keywords import with_settings
from ._results import Backtest
from ._style import Style
from ._using import backtest, export, predict
from ._values import Frame, PathLike, is_path, text_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _settings


class Run(Backtest):
    """Trained models, and their test. It stands for its folder wherever a path is wanted."""

    __module__ = "lockstep"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Every figure, and the verdict; of an unfinished run, how far it is."""
        return dict(json.loads(_process.run(["inspect", str(self.path), "--json"])))

    @cached_property
    def metrics(self) -> Frame:
        """The learning curves: a row for each iteration of each model."""
        import pyarrow.json

        return self._style.frame(pyarrow.json.read_json(self.path / "metrics.jsonl").flatten())

    def predict(self, data: Frame = None, **settings: Unpack[_settings.Predict]) -> Frame:
        """As `lockstep.predict`."""
        return predict(self, data, **settings)

    def orders(self, data: Frame = None, **settings: Unpack[_settings.Predict]) -> Frame:
        """The orders of a rebalance at the newest bar, from `holdings` and `cash`."""
        if settings.get("holdings") is None and settings.get("cash") is None:
            raise InputError("orders need the cash, or the holdings, or both")
        settings["last"] = True
        return self.predict(data, **settings)

    def backtest(self, data: Frame = None, **settings: Unpack[_settings.Backtest]) -> Backtest:
        """As `lockstep.backtest`."""
        return backtest(data, self, **settings)

    def export(self, output: PathLike, **settings: Unpack[_settings.Export]) -> Path:
        """As `lockstep.export`."""
        return export(self, output, **settings)


def open_run(path: PathLike, library: str = "pandas") -> Run:
    """A run that is there already. Its frames are of `library`: pandas, polars or arrow."""
    run = Run(path, Style(library))
    if (run.path / "backtest.json").exists():
        run.summary = Backtest(path, Style()).summary
    elif not run.summary or not run.path.is_dir():
        raise InputError(f"{path}: not a run; open_dataset opens a data set")
    return run


def run_training(command: str, data: Frame, ranks: int, settings: Mapping[str, object]) -> Run:
    with Call(command, settings, "ranks") as call:
        _process.launcher(ranks)
        values = call.values
        if values.get("resume") and values.get("out") is None:
            raise InputError("resume needs out, the folder of the run that is to go on")
        if isinstance(data, tuple) and not is_path(data[0]):
            data = import_table(*data)
        elif data is not None and not (is_path(data) and is_hdf5(data)):
            data = import_bars(data)
        values["data"] = data
        out = values["out"] = text_of(
            values["out"] if values.get("out") is not None else new_path("run")
        )
        if values.get("progress") in (None, "auto"):
            values["progress"] = "bar" if _process.is_watched() else "none"
        try:
            return Run(out, style_of(data), call.run(ranks=ranks))
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"stopped; resume=True with out={out!r} goes on") from None


@with_settings("train")
def train(data: Frame = None, *, ranks: int = 1, **settings: Unpack[_settings.Train]) -> Run:
    """Trains, and scores on the end of the data. Without `out`, the run gets a folder under runs/.

    `data` is a data set, bars as `import_bars` takes them, or a tuple as `import_table` does.
    More `ranks` than one are started by mpirun, or inside a SLURM allocation by srun.
    """
    return run_training("train", data, ranks, settings)


@with_settings("walk-forward")
def walk_forward(data: Frame = None, *, ranks: int = 1, **settings: Unpack[_settings.Train]) -> Run:
    """Trains and scores fold by fold. It takes what `train` does."""
    return run_training("walk-forward", data, ranks, settings)
