"""The trees' peer: XGBoost's `hist`, with the rows already in the device's memory.

usage: python3 bench/peer_xgboost.py DEVICE WORKLOAD REPEATS DATA.h5
It prints a line of JSON with the seconds of binning and boosting in each repeat.
"""

import importlib
import json
import sys
import time

import h5py
import xgboost
from workloads import WORKLOADS, Array, Trees


def fit(work: Trees, device: str, x: Array, y: Array, trees: int) -> xgboost.Booster:
    settings = {
        "objective": "reg:squarederror",
        "tree_method": "hist",
        "device": device,
        "eta": work.eta,
        "max_depth": work.depth,
        "colsample_bytree": work.colsample,
    }
    return xgboost.train(settings, xgboost.QuantileDMatrix(x[: work.rows], y[: work.rows]), trees)


def main() -> None:
    device, name, repeats, path = sys.argv[1:]
    work = WORKLOADS[device][name]
    assert isinstance(work, Trees)
    xp = importlib.import_module("cupy" if device == "cuda" else "numpy")
    with h5py.File(path) as file:
        x, y = xp.asarray(file["features"][:]), xp.asarray(file["labels"][:])
    fit(work, device, x, y, 5)  # To warm up.
    seconds = []
    for _ in range(int(repeats)):
        before = time.perf_counter()
        model = fit(work, device, x, y, work.trees)
        seconds.append(time.perf_counter() - before)
    rmse = float(((model.inplace_predict(x[work.rows :]) - y[work.rows :]) ** 2).mean() ** 0.5)
    print(json.dumps({"peer": f"XGBoost {xgboost.__version__}", "figures": seconds, "rmse": rmse}))


if __name__ == "__main__":
    main()
