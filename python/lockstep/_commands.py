"""A function for each command. docs/python.md says what their keywords take."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _process
from ._call import Call, Frame, PathLike, is_frame, is_path, new_path, operand, text_of
from ._dataset import Dataset
from ._errors import InputError
from ._keywords import COMMANDS, Setting, with_settings
from ._results import Backtest, Comparison, Run, framed
from ._style import Style

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _settings


def style_of(*sources: object) -> Style:
    """That of the first which has one."""
    for source in sources:
        if isinstance(source, Dataset | Backtest):
            return source._style
        many = list(source.values()) if isinstance(source, Mapping) else source
        frame = many[0] if isinstance(many, list | tuple) and many else many
        if is_frame(frame):
            from ._frames import library_of, zone_of

            return Style(library_of(frame), zone_of(frame))
    return Style()


def output_of(
    out: PathLike | None, output: PathLike | None, kind: str, suffix: str = ""
) -> PathLike:
    if out is not None and output is not None:
        raise TypeError("out and output are one setting")
    return out if out is not None else output if output is not None else new_path(kind, suffix)


def is_hdf5(path: PathLike) -> bool:
    if not os.path.isfile(path):
        return Path(path).suffix in (".h5", ".hdf5")
    with open(path, "rb") as file:
        return file.read(4) == b"\x89HDF"


def give_data(call: Call, data: object) -> None:
    """As a data set, as bars, or for an array as a table."""
    if data is None:
        return
    if is_path(data) and is_hdf5(data):
        call.values["data"] = data
    elif is_path(data) or is_frame(data) or isinstance(data, Mapping | list | tuple):
        call.values["bars"] = data
    else:
        call.values["data"] = import_table(data, out=call.scratch("table.h5"))


@with_settings("import")
def import_bars(
    bars: Frame,
    out: PathLike | None = None,
    *,
    label: str | None = None,
    output: PathLike | None = None,
    **settings: Unpack[_settings.Import],
) -> Dataset:
    """Makes a data set, at `out` or under runs/.

    `bars` is a frame, a path, a list of those, or a dict of frames by symbol. `label` names a
    column for trees to learn.
    """
    with Call("import", settings, "bars", "out", "label") as call:
        if label is not None:
            if settings.get("label_expression") is not None:
                raise InputError("label and label_expression contradict each other")
            call.values["label_expression"] = f"Feature({label!r})"
        files = call.files_of_bars(bars)
        path = call.values["output"] = output_of(out, output, "data", ".h5")
        account = call.run(*files)
    style = style_of(bars)
    # Times that had no zone come back without one, unless they were read in another than UTC.
    is_moved = style.zone is None and "taken as UTC" not in account
    return Dataset(path, replace(style, zone="UTC") if is_moved else style, account)


def import_table(
    features: Frame, labels: Frame = None, weights: Frame = None, out: PathLike | None = None
) -> Dataset:
    """Makes a data set with no prices, for trees: from an array or a frame, with a row for each
    case, oldest first."""
    from ._frames import library_of, write_table

    path = Path(out) if out is not None else new_path("data", ".h5")
    if path.exists():
        raise InputError(f"{path}: it exists, and is not replaced")
    try:
        write_table(path, features, labels, weights)
        account = _process.run(
            ["inspect", operand(path)],
            explain=lambda text: text.replace(operand(path), "the table"),
        )
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return Dataset(path, Style(library_of(features) if is_frame(features) else "pandas"), account)


@with_settings("synth")
def synth(
    out: PathLike | None = None,
    *,
    output: PathLike | None = None,
    **settings: Unpack[_settings.Synth],
) -> Dataset:
    """Makes a data set from a generated market, at `out` or under runs/."""
    with Call("synth", settings, "out") as call:
        path = call.values["output"] = output_of(out, output, "data", ".h5")
        return Dataset(path, Style(), call.run())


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
        if isinstance(data, Run):
            data, run = run, data
        if run is None and data is not None and not (is_path(data) and is_hdf5(data)):
            data = import_bars(data, call.scratch("bars.h5"))
        give_data(call, data)
        if is_frame(signals) and is_path(data) and os.path.isfile(data):
            from ._frames import as_frame, stack_symbols

            symbols = Dataset(data, Style()).symbols
            call.values["signals"] = stack_symbols(as_frame(signals, "signals"), symbols)
        path = call.values["output"] = output_of(out, settings.get("output"), "backtest")
        printed = call.run(*([] if run is None else [operand(run)]))
    return Backtest(path, style_of(data, signals, settings.get("bars"), run), printed)


@with_settings("predict")
def predict(run: PathLike, data: Frame = None, **settings: Unpack[_settings.Predict]) -> Frame:
    """A model's output for each row, or with `holdings` or `cash` its orders.

    `data` is a data set, bars, or an array of features.
    """
    with Call("predict", settings, "run") as call:
        give_data(call, data)
        path = Path(settings.get("output") or call.scratch("predictions.csv"))
        call.values["output"] = path
        call.run(operand(run))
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
    """Writes a policy as ONNX, or trees as XGBoost's JSON."""
    with Call("export", {**settings, "output": output}, "run") as call:
        call.run(operand(run))
    return Path(output)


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
