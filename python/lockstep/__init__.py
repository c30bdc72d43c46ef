"""Trains trading models on market bars, from DataFrames.

Each command of the `lockstep` executable is a function here, and each of its settings a keyword.
"""

from ._commands import (
    backtest,
    compare,
    doctor,
    export,
    features,
    import_bars,
    import_table,
    inspect,
    predict,
    settings,
    synth,
    train,
    walk_forward,
)
from ._dataset import Dataset, open_dataset
from ._errors import Error, InputError, Interrupted, LockstepWarning
from ._keywords import VERSION as __version__
from ._results import Backtest, Comparison, Run, open_run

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
