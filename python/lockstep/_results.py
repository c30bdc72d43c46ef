"""What `backtest` and `compare` give."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._style import Style
from ._values import Frame, PathLike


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
        return self._read("predictions", "a test that trades the predictions of a forecaster")

    @cached_property
    def weights(self) -> Frame:
        return self._read("weights", "a test window, traded in one account")

    @property
    def holdings(self) -> Frame:
        """The weights of one account's newest rebalance, with their groups, signals and drivers."""
        return self._table(
            "holdings",
            "a test window, traded in one account",
            ("time", "symbol", "group", "weight", "signal", "drivers"),
        )

    @property
    def attribution(self) -> Frame:
        """The parts of one account's return: market, groups, symbols, costs and cash."""
        import pyarrow as pa

        parts = self._summarised("attribution", "a test window, traded in one account")
        return self._style.frame(pa.table({"source": list(parts), "return": list(parts.values())}))

    @property
    def group_exposures(self) -> Frame:
        """The mean long and short weights of each group, over one account's rebalances."""
        return self._table("group_exposures", "a test of one account whose symbols have groups")

    @property
    def returns(self) -> Frame:
        """Of each test bar, as a Series of pandas by time, as quantstats asks."""
        return self._read("equity", "a test that trades", "pandas").set_index("time")["return"]

    @property
    def factor(self) -> Frame:
        """The predictions, as a Series of pandas by date and asset, as alphalens asks."""
        rows = self._read(
            "predictions", "a test that trades the predictions of a forecaster", "pandas"
        )
        return rows.set_index(["time", "symbol"])["signal"].rename_axis(["date", "asset"])

    def _summarised(self, key: str, needs: str) -> Any:  # noqa: ANN401
        if key not in self.summary:
            raise InputError(f"{self.path} has no {key}, which come of {needs}")
        return self.summary[key]

    def _table(self, key: str, needs: str, columns: Sequence[str] = ()) -> Frame:
        import pyarrow as pa

        rows = self._summarised(key, needs)
        table = pa.Table.from_pylist(rows) if rows else pa.table({name: [] for name in columns})
        if "time" in table.column_names:
            table = table.set_column(0, "time", table["time"].cast(pa.timestamp("ns", "UTC")))
        return self._style.frame(table)

    def _read(self, name: str, needs: str, library: str | None = None) -> Frame:
        path = self.path / f"{name}.csv"
        if not path.exists():
            raise InputError(f"{self.path} has no {name}, which come of {needs}")
        return replace(self._style, library=library or self._style.library).read_csv(path)


class Comparison(dict[str, Any]):
    """The JSON of `lockstep compare`. A notebook shows its page."""

    __module__ = "lockstep"
    page: str | None = None

    def _repr_html_(self) -> str | None:
        return self.page
