"""A long table of daily bars in qlib's own format."""

from pathlib import Path

import numpy as np
import pandas as pd
import qlib


def open_store(bars: pd.DataFrame, fields: list[str], folder: Path, cores: int) -> None:
    """Writes the bars for qlib, and starts it. A file begins with its first date's index."""
    dates = pd.DatetimeIndex(np.unique(bars.date))
    listed = []
    for symbol, own in bars.groupby("symbol"):
        span = dates[dates.slice_indexer(own.date.min(), own.date.max())]
        values = own.set_index("date").reindex(span)
        (folder / "features" / symbol.lower()).mkdir(parents=True)
        for field in fields:
            numbers = np.append(dates.get_loc(span[0]), values[field]).astype("<f4")
            numbers.tofile(folder / "features" / symbol.lower() / f"{field}.day.bin")
        listed.append(f"{symbol}\t{span[0]}\t{span[-1]}")
    for name, lines in ("calendars/day.txt", dates.astype(str)), ("instruments/all.txt", listed):
        (folder / name).parent.mkdir()
        (folder / name).write_text("\n".join(lines))
    qlib.init(provider_uri=str(folder), region="us", kernels=cores, logging_level="ERROR")
