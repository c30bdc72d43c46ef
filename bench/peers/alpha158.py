"""Alpha158 by pyqlib and by KunQuant, on a long table of daily bars."""

import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output
from KunQuant.predefined.Alpha158 import AllData
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function
from qlib.contrib.data.loader import Alpha158DL
from qlib.data import D

from peers.qlib_store import open_store

BAR = ["open", "high", "low", "close", "volume"]


def by_qlib(bars: pd.DataFrame, folder: Path, cores: int) -> tuple[pd.DataFrame, float]:
    """The features by symbol and date, and the seconds to read its store and compute them."""
    open_store(bars, [*BAR, "vwap"], folder, cores)
    expressions, names = Alpha158DL.get_feature_config()
    start = time.perf_counter()
    values = D.features(D.instruments("all"), expressions)
    return values.set_axis(names, axis="columns"), time.perf_counter() - start


def kunquant_seconds(bars: pd.DataFrame, cores: int) -> float:
    """In double precision, from memory into buffers that exist. No symbol may lack a date."""
    wide = bars.assign(amount=bars.vwap * bars.volume).pivot(index="date", columns="symbol")
    inputs = {field: np.ascontiguousarray(wide[field], np.float64) for field in [*BAR, "amount"]}
    builder = Builder()
    with builder:
        data = AllData(**{field: Input(field) for field in inputs})
        prices = [(name.upper(), getattr(data, name)) for name in ("open", "high", "low", "vwap")]
        groups = {"kbar": {}, "price": {"windows": [0], "feature": prices}, "rolling": {}}
        for value, name in zip(*data.build(groups), strict=True):
            Output(value, name)
    layout = KunCompilerConfig(dtype="double", input_layout="TS", output_layout="TS")
    graphs = [("alpha158", Function(builder.ops), layout)]
    library = cfake.compileit(graphs, "alpha158", cfake.CppCompilerConfig())
    module = library.getModule("alpha158")
    executor = (
        KunRunner.createMultiThreadExecutor(cores)
        if cores > 1
        else KunRunner.createSingleThreadExecutor()
    )
    outputs = {name: np.empty_like(inputs["close"]) for name in module.getOutputNames()}
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        KunRunner.runGraph(executor, module, inputs, 0, len(wide), outputs)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])
