"""The folders that training, `backtest` and `compare` write."""

from __future__ import annotations

import html
import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _process
from ._call import Frame, PathLike
from ._errors import InputError
from ._style import Style

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _settings


def framed(page: Path) -> str | None:
    """For a notebook. The page keeps its own styles, and may run no script."""
    if not page.exists():
        return None
    text = html.escape(page.read_text("utf-8", "replace"))
    return f'<iframe sandbox srcdoc="{text}" style="width:100%;height:48em;border:0"></iframe>'


class Backtest:
    """What trading gave. docs/formats.md has the columns of its frames."""

    __module__ = "lockstep"

    def __init__(self, path: PathLike, style: Style, printed: str = "") -> None:
        self.path = Path(path).absolute()
        self._style = style
        self._printed = printed

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return self._printed.strip() or f"{type(self).__name__}({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        return framed(self.path / "report.html")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Every figure, and the verdict."""
        return dict(json.loads((self.path / "backtest.json").read_bytes()))

    @cached_property
    def equity(self) -> Frame:
        return self._read("equity", "a test that trades")

    @cached_property
    def equity_by_symbol(self) -> Frame:
        return self._read("equity_by_symbol", "separate accounts of several symbols")

    @cached_property
    def trades(self) -> Frame:
        return self._read("trades", "a test that trades")

    @cached_property
    def predictions(self) -> Frame:
        return self._read("predictions", "a test that trades the predictions of trees")

    @cached_property
    def weights(self) -> Frame:
        return self._read("weights", "a portfolio of one account")

    @property
    def returns(self) -> Frame:
        """Of each test bar, as a Series of pandas by time, as quantstats asks."""
        return self._read("equity", "a test that trades", "pandas").set_index("time")["return"]

    @property
    def factor(self) -> Frame:
        """The predictions, as a Series of pandas by date and asset, as alphalens asks."""
        rows = self._read("predictions", "a test that trades the predictions of trees", "pandas")
        return rows.set_index(["time", "symbol"])["signal"].rename_axis(["date", "asset"])

    def _read(self, name: str, needs: str, library: str | None = None) -> Frame:
        path = self.path / f"{name}.csv"
        if not path.exists():
            raise InputError(f"{self.path} has no {name}, which come of {needs}")
        return replace(self._style, library=library or self._style.library).read_csv(path)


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
        from ._commands import predict

        return predict(self, data, **settings)

    def orders(self, data: Frame = None, **settings: Unpack[_settings.Predict]) -> Frame:
        """The orders of a rebalance at the newest bar, from `holdings` and `cash`."""
        if settings.get("holdings") is None and settings.get("cash") is None:
            raise InputError("orders need the cash, or the holdings, or both")
        settings["last"] = True
        return self.predict(data, **settings)

    def backtest(self, data: Frame = None, **settings: Unpack[_settings.Backtest]) -> Backtest:
        """As `lockstep.backtest`."""
        from ._commands import backtest

        return backtest(data, self, **settings)

    def export(self, output: PathLike, **settings: Unpack[_settings.Export]) -> Path:
        """As `lockstep.export`."""
        from ._commands import export

        return export(self, output, **settings)


class Comparison(dict[str, Any]):
    """The JSON of `lockstep compare`. A notebook shows its page."""

    __module__ = "lockstep"
    page: str | None = None

    def _repr_html_(self) -> str | None:
        return self.page


def open_run(path: PathLike, library: str = "pandas") -> Run:
    """A run that is there already. Its frames are of `library`: pandas, polars or arrow."""
    run = Run(path, Style(library))
    if (run.path / "backtest.json").exists():
        run.summary = Backtest(path, Style()).summary
    elif not run.summary or not run.path.is_dir():
        raise InputError(f"{path}: not a run; open_dataset opens a data set")
    return run
