"""Trains trading models on market bars, from DataFrames.

Each command of the `lockstep` executable is a function here, and each of its settings a keyword.
"""

from ._dataset import Dataset, open_dataset
from ._describing import doctor, features, inspect, settings
from ._errors import Error, InputError, Interrupted, LockstepWarning
from ._importing import import_bars, import_table, synth
from ._keywords import VERSION as __version__
from ._results import Backtest, Comparison
from ._training import Run, open_run, train, walk_forward
from ._using import backtest, compare, export, predict

__all__ = [
    "Backtest",
    "Comparison",
    "Dataset",
    "Error",
    "InputError",
    "Interrupted",
    "LockstepWarning",
    "Run",
    "__version__",
    "backtest",
    "compare",
    "doctor",
    "export",
    "features",
    "import_bars",
    "import_table",
    "inspect",
    "open_dataset",
    "open_run",
    "predict",
    "settings",
    "synth",
    "train",
    "walk_forward",
]
