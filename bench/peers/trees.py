"""The trees' peers: XGBoost's `hist`, and LightGBM with the same trees.

usage: python3 -m peers.trees DEVICE WORKLOAD REPEATS DATA.h5 xgboost|lightgbm
It prints a line of JSON. Its `figures` are the seconds of binning and boosting, with the rows
already in the device's memory. Those `from_file` add reading the rows and saving the model, but
not the start of Python, of its libraries or of the GPU.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
from workloads import WORKLOADS, Array, Trees

Model = Any


def fit_xgboost(
    library: ModuleType, work: Trees, device: str, x: Array, y: Array, trees: int
) -> Model:
    settings = {
        "objective": "reg:squarederror",
        "tree_method": "hist",
        "device": device,
        "eta": work.eta,
        "max_depth": work.depth,
        "colsample_bytree": work.colsample,
    }
    return library.train(settings, library.QuantileDMatrix(x, y), trees)


def fit_lightgbm(
    library: ModuleType, work: Trees, device: str, x: Array, y: Array, trees: int
) -> Model:
    settings = {
        "objective": "regression",
        "device_type": device,
        "learning_rate": work.eta,
        "max_depth": work.depth,
        "num_leaves": 2**work.depth,
        "feature_fraction": work.colsample,
        "lambda_l2": 1,
        "verbose": -1,
    }
    return library.train(settings, library.Dataset(x, y), trees)


def main() -> None:
    device, name, repeats, path, peer = sys.argv[1:]
    work = WORKLOADS[device][name]
    assert isinstance(work, Trees)
    xp = importlib.import_module("cupy" if device == "cuda" else "numpy")
    library = importlib.import_module(peer)
    title, fit, predict = {
        "xgboost": ("XGBoost", fit_xgboost, "inplace_predict"),
        "lightgbm": ("LightGBM", fit_lightgbm, "predict"),
    }[peer]

    def read(rows: slice) -> tuple[Array, Array]:
        with h5py.File(path) as file:
            return xp.asarray(file["features"][rows]), xp.asarray(file["labels"][rows])

    fit(library, work, device, *read(slice(work.rows // 10)), 5)  # To warm up.
    seconds, from_file = [], []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        x, y = read(slice(work.rows))
        before = time.perf_counter()
        model = fit(library, work, device, x, y, work.trees)
        seconds.append(time.perf_counter() - before)
        model.save_model(Path(path).with_name("model.ubj"))
        from_file.append(time.perf_counter() - start)
        del x, y
    x, y = read(slice(work.rows, None))
    rmse = float(((getattr(model, predict)(x) - y) ** 2).mean() ** 0.5)
    result = {"figures": seconds, "from_file": from_file, "rmse": rmse}
    print(json.dumps({"peer": f"{title} {library.__version__}", **result}))


if __name__ == "__main__":
    main()
