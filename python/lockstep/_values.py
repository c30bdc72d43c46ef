"""Python's values, as the executable takes them."""

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeGuard

from ._errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
# A DataFrame of pandas or Polars, a Series, or anything else with Arrow's interface.
Frame: TypeAlias = Any


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def is_frame(value: object) -> bool:
    return any(hasattr(type(value), name) for name in ("__arrow_c_stream__", "iloc", "collect"))


def operand(path: PathLike) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def text_of(value: object) -> str:
    """A float keeps its bits, and several values have commas between them."""
    if is_path(value):
        return os.fspath(value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return ",".join(f"{key}={text_of(item)}" for key, item in value.items())
    return ",".join(map(text_of, value)) if isinstance(value, Iterable) else str(value)


def check_top(name: str, value: object) -> None:
    """Refuses a `top` of 1.0, also in a sweep, since it could be a count or a share."""
    if name == "sweep" and isinstance(value, Mapping):
        tried = value.get("top", ())
        for one in tried if isinstance(tried, Iterable) else [tried]:
            check_top("top", one)
    is_float = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    if name == "top" and is_float and value == 1:
        raise InputError('top=1.0 could mean one symbol or all of them; give top=1, or top="100%"')
