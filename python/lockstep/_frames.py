"""Hands a frame to the executable, a column at a time and with its numbers as they are.

docs/formats.md has the file's layout.
"""

import sys
from collections.abc import Iterator, Mapping
from enum import IntEnum
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import InputError
from ._values import Frame, is_frame

ROWS_AT_ONCE = 1 << 18
MISSING_INTEGER = -(1 << 63)
FIRST_ROWS_LINE = 2


class Kind(IntEnum):
    REALS, INTEGERS, WORDS, WALL_CLOCKS, UTC_TIMES = range(5)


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
    return pa.table(table.collect() if hasattr(type(table), "collect") else table)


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


def stack_symbols(frame: Frame, symbols: list[str]) -> Frame:
    """A frame with a column for each of some symbols, as one with a row for each."""
    if isinstance(frame, pd.DataFrame):
        is_wide = frame.index.nlevels == 1 and set(map(str, frame.columns)) <= set(symbols)
        wide = frame if is_wide else None
    else:
        keys = [name for name in frame.column_names if name not in set(symbols)]
        wide = frame.to_pandas().set_index(keys) if len(keys) == 1 < frame.num_columns else None
    if wide is None:
        return frame
    return wide.rename_axis(index="time", columns="symbol").unstack().rename("signal").to_frame()


def from_pandas(values: Frame) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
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


def write_numbers(file: h5py.File, name: str, values: pa.ChunkedArray) -> Kind:
    kind = values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        zone = getattr(kind, "tz", None)
        stored, steps = Kind.UTC_TIMES if zone else Kind.WALL_CLOCKS, [pa.timestamp("ns", zone)]
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        stored, steps = Kind.INTEGERS, []
    elif pa.types.is_floating(kind):
        stored, steps = Kind.REALS, []
    else:
        raise pa.ArrowTypeError(kind)
    is_real = stored == Kind.REALS
    array = file.create_dataset(name, len(values), "f8" if is_real else "i8")
    for first in range(0, len(values), ROWS_AT_ONCE):
        part = values.slice(first, ROWS_AT_ONCE)
        for step in [*steps, pa.float64() if is_real else pa.int64()]:
            part = part.cast(step)
        part = part.fill_null(np.nan if is_real else MISSING_INTEGER) if part.null_count else part
        array[first : first + len(part)] = part.to_numpy()
    return stored


def write_words(file: h5py.File, place: int, values: pa.ChunkedArray) -> Kind:
    """Lists and records hold no prices, and leave a blank column."""
    array = file.create_dataset(f"column_{place}", len(values), "i4", fillvalue=-1)
    words: list[str] = []
    for first in range(0, len(values), ROWS_AT_ONCE):
        part = values.slice(first, ROWS_AT_ONCE).combine_chunks()
        coded = part if pa.types.is_dictionary(part.type) else None
        try:
            coded = part.cast(pa.large_string()).dictionary_encode() if coded is None else coded
            own = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.large_string()))
        except pa.ArrowException:
            break
        codes = pc.add(coded.indices.cast(pa.int32()), len(words))
        array[first : first + len(part)] = codes.fill_null(-1).to_numpy()
        words += own.fill_null("").to_pylist()
    file.create_dataset(f"words_{place}", data=words, dtype=h5py.string_dtype())
    return Kind.WORDS


def write(frame: Frame, path: Path, index_title: str, symbol: str | None) -> None:
    """With a `symbol`, every row gets that."""
    if isinstance(frame, pd.DataFrame) and frame.columns.nlevels > 2:
        raise InputError("the columns may have two levels, a price and a symbol, but not more")
    titles: list[str] = []
    kinds: list[Kind] = []
    with h5py.File(path, "w") as file:

        def add(title: str, values: pa.ChunkedArray) -> None:
            place = len(titles)
            titles.append(title)
            try:
                kinds.append(write_numbers(file, f"column_{place}", values))
            except pa.ArrowException:
                # Also what no int64 holds, such as a date in the year 9999.
                file.pop(f"column_{place}", None)
                kinds.append(write_words(file, place, values))

        if symbol is not None:
            add("symbol", pa.chunked_array([pa.repeat(symbol, len(frame))]))
        for title, values in columns_of(frame, index_title):
            add(title, values)
        file.create_dataset("titles", data=titles, dtype=h5py.string_dtype())
        file["kinds"] = np.array(kinds, "i8")
        file.attrs["frame_rows"] = len(frame)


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
