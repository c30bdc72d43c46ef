"""Hands a frame to the executable, as a Feather file with its values as they are."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from ._errors import InputError
from ._values import Frame, is_frame

FIRST_ROWS_LINE = 2


def as_frame(table: Frame, what: str) -> Frame:
    """As a DataFrame of pandas, or a table of Arrow."""
    if isinstance(table, Mapping):
        table = pd.Series(table, dtype=None if table else float).rename_axis("symbol")
    if isinstance(table, pd.Series):
        unnamed = "shares" if what == "holdings" else "value"
        return table.to_frame(unnamed if table.name is None else table.name)
    if isinstance(table, pd.DataFrame):
        return table
    if not is_frame(table):
        raise TypeError(f"the {what} must be a DataFrame or a path, not {type(table).__name__}")
    table = table.collect() if hasattr(type(table), "collect") else table
    return pa.table(from_polars(table) if library_of(table) == "polars" else table)


def from_polars(frame: Frame) -> Frame:
    """Arrow has no integers of 128 bits and no objects, so those are read as a file's text is."""
    polars = sys.modules["polars"]
    return frame.with_columns(
        polars.Series(own.name, [None if x is None else str(x) for x in own], polars.String)
        for own in frame
        if str(own.dtype) in ("Int128", "UInt128", "Object")
    )


def library_of(frame: Frame) -> str:
    polars = sys.modules.get("polars")
    if polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        return "polars"
    return "pandas" if isinstance(frame, pd.DataFrame | pd.Series) else "arrow"


def zone_of(frame: Frame) -> str | None:
    """Of its first column of times."""
    for _, values in columns_of(
        as_frame(frame.slice(0, 1) if hasattr(type(frame), "slice") else frame, "bars")[:1], ""
    ):
        if pa.types.is_timestamp(values.type) and values.type.tz:
            return str(values.type.tz)
    return None


def row_of(frame: Frame, line: int) -> str:
    """Its index, or without one its position."""
    row = line - FIRST_ROWS_LINE
    label = frame.index[row] if isinstance(frame, pd.DataFrame) and 0 <= row < len(frame) else row
    return f"({', '.join(map(str, label))})" if isinstance(label, tuple) else str(label)


def from_pandas(values: Frame) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        # What is known of a week or a month is known on its last day.
        periods = pd.PeriodIndex(values)
        last_days = periods.end_time.normalize()
        values = periods.start_time.where(periods.start_time >= last_days, last_days)
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Objects of several types are read as a file's text would be.
        array = pa.array([None if value is None else str(value) for value in values])
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def columns_of(frame: Frame, index_title: str) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """`index_title` is for a plain index that has no name."""
    if not isinstance(frame, pd.DataFrame):
        yield from zip(frame.column_names, frame.columns, strict=True)
        return
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        is_plain = frame.index.nlevels == 1
        is_position = name is None and is_plain and values.dtype.kind in "iu"
        if name in list(frame.columns) or (
            is_position and (index_title == "" or frame.shape[1] > 1)
        ):
            continue
        array = from_pandas(values)
        unnamed = "time" if pa.types.is_temporal(array.type) else "symbol"
        yield (index_title if is_plain else unnamed) if name is None else str(name), array
    for place, name in enumerate(frame.columns):
        # The executable reads such pairs as a price and a symbol, in either order.
        title = "('{}', '{}')".format(*name) if isinstance(name, tuple) else str(name)
        yield title, from_pandas(frame.iloc[:, place])


def write(frame: Frame, path: Path, index_title: str, symbol: str | None) -> None:
    """With a `symbol`, every row gets that."""
    if isinstance(frame, pd.DataFrame) and frame.columns.nlevels > 2:
        raise InputError("the columns may have two levels, a price and a symbol, but not more")
    columns = list(columns_of(frame, index_title))
    if symbol is not None:
        columns.insert(0, ("symbol", pa.chunked_array([pa.repeat(symbol, len(frame))])))
    table = pa.table([values for _, values in columns], [title for title, _ in columns])
    options = pa.ipc.IpcWriteOptions(unify_dictionaries=True)
    with pa.ipc.new_file(str(path), table.schema, options=options) as file:
        file.write_table(table)


def write_table(path: Path, features: Frame, labels: Frame, weights: Frame) -> None:
    """A data set with no prices, for trees."""
    with h5py.File(path, "x") as file:
        if is_frame(features):
            table = as_frame(features, "features")
            features = table if isinstance(table, pd.DataFrame) else table.to_pandas()
            file["feature_names"] = list(map(str, features.columns))
        for name, values in {"features": features, "labels": labels, "weights": weights}.items():
            if values is None:
                continue
            try:
                if hasattr(values, "iloc"):
                    values = values.to_numpy("f4", na_value=np.nan)
                file[name] = np.asarray(values, "f4")
            except (TypeError, ValueError) as error:
                raise InputError(f"the {name} must be numbers: {error}") from None


def as_features(frame: Frame, run: Path) -> pd.DataFrame | None:
    """The frame's columns in the model's order, if the run learnt a plain table."""
    if not h5py.is_hdf5(run / "model.h5"):
        return None
    with h5py.File(run / "model.h5", locking=False) as file:
        model = json.loads(file["about"][:].tobytes())
    if model["settings"].get("label") != "column" or model.get("prices") or model.get("recipe"):
        return None
    table = as_frame(frame, "features")
    rows = (table if isinstance(table, pd.DataFrame) else table.to_pandas()).rename(columns=str)
    names = model.get("feature_names", [])
    return rows[names] if names and set(names) <= set(rows.columns) else rows
