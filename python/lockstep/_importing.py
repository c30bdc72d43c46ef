"""The commands that make a data set, and what a caller may give in place of one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from . import _process
from ._call import Call, new_path
from ._dataset import Dataset
from ._errors import InputError
from ._keywords import with_settings
from ._results import Backtest
from ._style import Style
from ._values import Frame, PathLike, is_frame, is_path, operand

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
    column for a forecaster to learn.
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
    """Makes a data set with no prices, for a forecaster: from an array or a frame, with a row for
    each case, oldest first."""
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
