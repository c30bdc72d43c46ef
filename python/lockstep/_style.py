"""Results come back in the caller's own library and zone."""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._values import Frame

# The executable's other numbers are real, even where a file has only whole ones.
COUNTS = re.compile(r"(time|row|fold|seed|trial|trades|action|class)(_\d+)?")


@dataclass(frozen=True)
class Style:
    library: str = "pandas"
    zone: str | None = "UTC"  # None for times without one.

    def __post_init__(self) -> None:
        if self.library not in ("pandas", "polars", "arrow"):
            raise ValueError(f"library must be pandas, polars or arrow, not {self.library!r}")

    def frame(self, table: Any) -> Frame:  # noqa: ANN401
        """From a table of Arrow whose times are in UTC."""
        import pyarrow as pa

        for place, field in enumerate(table.schema):
            if pa.types.is_timestamp(field.type):
                times = table[place].cast(pa.timestamp("ns", self.zone))
                table = table.set_column(place, field.name, times)
        if self.library == "polars":
            return importlib.import_module("polars").from_arrow(table)
        return table.to_pandas() if self.library == "pandas" else table

    def read_csv(self, path: Path) -> Frame:
        import pyarrow as pa
        import pyarrow.compute as pc
        from pyarrow import csv

        options = csv.ConvertOptions(column_types={"symbol": pa.string()}, null_values=[""])
        table = csv.read_csv(path, None, csv.ParseOptions(newlines_in_values=True), options)
        for place, field in enumerate(table.schema):
            values = table[place]
            if field.name == "symbol":
                # In the file, an apostrophe keeps a symbol from being a formula.
                values = pc.replace_substring_regex(values, r"^'(\s*[=+@-])", r"\1")
            elif field.name == "time" and field.type == pa.null():
                values = values.cast(pa.timestamp("ns"))
            elif field.type in (pa.int64(), pa.null()) and not COUNTS.fullmatch(field.name):
                values = values.cast(pa.float64(), safe=False)
            table = table.set_column(place, field.name, values)
        return self.frame(table)
