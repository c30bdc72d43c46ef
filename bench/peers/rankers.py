"""The forecasters' peers on qlib's Alpha158 task: scikit-learn's ridge, and LightGBM.

Both are set up as in qlib's benchmark. Ridge learns the label's rank among each day's members from
robust z-scores, and LightGBM its z-score from the features as they are.
"""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating]
VALIDATION, TEST = pd.Timestamp("2015-01-01"), pd.Timestamp("2017-01-01")
# Those of qlib's workflow_config_lightgbm_Alpha158.yaml.
LIGHTGBM = {
    "objective": "mse",
    "learning_rate": 0.2,
    "colsample_bytree": 0.8879,
    "subsample": 0.8789,
    "lambda_l1": 205.6999,
    "lambda_l2": 580.9768,
    "max_depth": 8,
    "num_leaves": 210,
    "verbosity": -1,
}


@dataclass
class Task:
    """The members' rows after their warm-up."""

    features: Floats
    rows: pd.DataFrame  # Time, symbol and label.

    @staticmethod
    def read(path: Path) -> "Task":
        with h5py.File(path) as file:
            counts = np.diff(file["symbols/rows"][:]).ravel()
            symbols = np.repeat(file["symbols/names"].asstr()[:], counts)
            closes = pd.Series(file["ohlcv"][:, 3]).groupby(symbols)
            rows = pd.DataFrame({"time": pd.to_datetime(file["time"][:]), "symbol": symbols})
            rows["label"] = closes.shift(-2) / closes.shift(-1) - 1
            kept = (file["eligible"][:] > 0) & (closes.cumcount() >= file.attrs["warmup"])
            return Task(file["features"][:][kept], rows[kept].reset_index(drop=True))

    def windows(self, labels: pd.Series) -> list[tuple[Floats, Floats]]:
        """Training and validation, with the labels as z-scores among each day's."""
        day = labels.groupby(self.rows["time"])
        scores = ((labels - day.transform("mean")) / day.transform("std")).to_numpy()
        known = ~np.isnan(scores) & (self.rows["time"] < TEST)
        is_early = self.rows["time"] < VALIDATION
        return [(self.features[own], scores[own]) for own in (known & is_early, known & ~is_early)]

    def with_signals(self, signals: Floats) -> pd.DataFrame:
        return self.rows[self.rows["time"] >= TEST][["time", "symbol"]].assign(signal=signals)

    def test_features(self) -> Floats:
        return np.asarray(self.features[self.rows["time"] >= TEST])


def fit_ridge(task: Task) -> tuple[Floats, Floats, Floats]:
    """The features' medians and spreads, and the coefficients whose validation loss is least."""
    from sklearn.linear_model import Ridge

    (x, y), (held, held_y) = task.windows(task.rows.groupby("time")["label"].rank())
    median = np.nanmedian(x, axis=0)
    spread = 1.4826 * np.nanmedian(np.abs(x - median), axis=0) + 1e-12
    penalties = 10.0 ** np.arange(7)
    # With a copy of the labels for each penalty, one fit serves them all.
    labels = np.tile(y[:, None], len(penalties))
    model = Ridge(penalties, fit_intercept=False).fit(scaled(x, median, spread), labels)
    errors = model.predict(scaled(held, median, spread)) - held_y[:, None]
    return median, spread, model.coef_[(errors**2).mean(axis=0).argmin()]


def scaled(features: Floats, median: Floats, spread: Floats) -> Floats:
    scores: Floats = np.nan_to_num(np.clip((features - median) / spread, -3, 3))
    return scores.astype(float)


def ridge(task: Task) -> pd.DataFrame:
    median, spread, coefficients = fit_ridge(task)
    return task.with_signals(scaled(task.test_features(), median, spread) @ coefficients)


def lightgbm(task: Task) -> pd.DataFrame:
    import lightgbm as lgb

    training, validation = (lgb.Dataset(*own) for own in task.windows(task.rows["label"]))
    stop = lgb.early_stopping(50, verbose=False)
    model = lgb.train(LIGHTGBM, training, 1000, [validation], callbacks=[stop])
    return task.with_signals(np.asarray(model.predict(task.test_features())))
