"""The commands that use a trained run, or signals."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ._call import Call
from ._importing import give_data, import_bars, import_table, is_hdf5, output_of, style_of
from ._keywords import with_settings
from ._results import Backtest, Comparison, framed
from ._values import Frame, PathLike, is_frame, is_path, operand

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _settings


def give_market(call: Call, data: Frame, run: PathLike | None) -> None:
    """Without a run, bars are imported first. A model of a table takes a frame as its features."""
    if run is None and data is not None and not (is_path(data) and is_hdf5(data)):
        data = import_bars(data, call.scratch("bars.h5"))
    if run is not None and is_frame(data):
        from ._frames import as_features

        if (features := as_features(data, Path(run))) is not None:
            data = import_table(features, out=call.scratch("table.h5"))
    give_data(call, data)


@with_settings("backtest")
def backtest(
    data: Frame = None,
    run: PathLike | None = None,
    *,
    out: PathLike | None = None,
    **settings: Unpack[_settings.Backtest],
) -> Backtest:
    """Trades a `run`, a frame of `signals` or the expression `signal`, over a data set or bars.

    Signals have a row for each time and symbol, or a column for each symbol.
    """
    with Call("backtest", settings, "run", "out") as call:
        signals = settings.get("signals")
        if isinstance(data, Backtest):
            data, run = run, data
        give_market(call, data, run)
        path = call.values["output"] = output_of(out, settings.get("output"), "backtest")
        printed = call.run(*([] if run is None else [operand(run)]))
    return Backtest(path, style_of(data, signals, settings.get("bars"), run), printed)


@with_settings("predict")
def predict(
    run: PathLike | None = None, data: Frame = None, **settings: Unpack[_settings.Predict]
) -> Frame:
    """A model's output for each row, or with `holdings` or `cash` its orders.

    `data` is a data set, bars, or an array of features. For orders, a frame of `signals` or the
    expression `signal` may take the place of a run.
    """
    with Call("predict", settings, "run") as call:
        if data is None and {"signals", "signal"} & {
            k for k, v in settings.items() if v is not None
        }:
            data, run = run, None
        give_market(call, data, run)
        path = Path(settings.get("output") or call.scratch("predictions.csv"))
        call.values["output"] = path
        call.run(*([] if run is None else [operand(run)]))
        return style_of(data, settings.get("bars"), run).read_csv(path)


@with_settings("compare")
def compare(
    *runs: PathLike | Sequence[PathLike], **settings: Unpack[_settings.Compare]
) -> Comparison:
    """Sets runs or backtests side by side, and says whether the best is luck."""
    with Call("compare", settings) as call:
        paths = [
            path
            for some in runs
            for path in ([some] if isinstance(some, str | os.PathLike) else some)
        ]
        page = Path(settings.get("output") or call.scratch("comparison.html"))
        call.values.update(output=page, json=True)
        comparison = Comparison(json.loads(call.run(*map(operand, paths))))
        comparison.page = framed(page)
        return comparison


@with_settings("export")
def export(run: PathLike, output: PathLike, **settings: Unpack[_settings.Export]) -> Path:
    """Writes a model as ONNX, or trees as XGBoost's JSON."""
    with Call("export", {**settings, "output": output}, "run") as call:
        call.run(operand(run))
    return Path(output)
