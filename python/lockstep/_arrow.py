"""lockstep-arrow FILE CSV: writes a Parquet or Feather file as CSV, for `lockstep import` to read.

It stands in for the program of that name, which needs Arrow's headers to be built. After a
failure, the second file holds the cause.
"""

import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, ipc, parquet


def writable(column: pa.Array) -> pa.Array:
    """Lists, records and bytes that are no text hold no prices, and leave a blank column."""
    if pa.types.is_dictionary(column.type):
        return writable(column.dictionary).take(column.indices)
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return pa.nulls(len(column), pa.string())


def convert(source: str, target: str) -> None:
    with pa.OSFile(source) as file, pa.OSFile(target, "w") as out:
        if file.read_at(4, 0) == b"PAR1":
            batches = parquet.ParquetFile(file).iter_batches()
        else:
            reader = ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        for batch in batches:
            batch.validate(full=True)
            flat = pa.record_batch(list(map(writable, batch.columns)), batch.schema.names)
            csv.write_csv(flat, out, csv.WriteOptions(include_header=out.tell() == 0))


def main() -> int:
    source, target = sys.argv[1:]
    try:
        convert(source, target)
    except (pa.ArrowException, OSError) as error:
        Path(target).write_text(str(error))
        return 1
    return 0
