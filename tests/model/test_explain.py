"""Contributions beside XGBoost's, and forecasters in onnxruntime."""

import h5py
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost

SMALL = "--hidden 16 --batch 256 --iterations 6"


def explained(lockstep, flags=""):
    lockstep.must(f"predict run --data data.h5 --explain -o explained.csv {flags}")
    return pd.read_csv(lockstep.folder / "explained.csv", float_precision="round_trip")


def assert_onnx_agrees(lockstep, rows):
    assert "ONNX" in lockstep.must("export run -o model.onnx")
    with h5py.File(lockstep.folder / "data.h5") as data:
        features = data["features"][:].astype("f4")
    session = onnxruntime.InferenceSession(lockstep.folder / "model.onnx")
    (theirs,) = session.run(["prediction"], {"features": features})
    np.testing.assert_allclose(theirs, rows.filter(regex="^prediction"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_trees_contribute_what_xgboost_says(lockstep, objective):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 5)).astype("f4")
    x[:, 4] = rng.integers(0, 9, 1500)
    y = (x[:, 0] * x[:, 1] > 0) * 1.0 + np.isin(x[:, 4], [1, 4, 7]) * (x[:, 2] > -1)
    x[rng.random(x.shape) < 0.1] = np.nan
    lockstep.write({"features": x, "labels": np.minimum(y, 1) if "binary" in objective else y})
    lockstep.must(
        "train --algo gbdt --data data.h5 --out run --iterations 8 --seeds 2 --subsample 0.8 "
        f"--categorical 4 --objective {objective}"
    )
    rows = explained(lockstep)
    lockstep.must("export run -o model.json")
    theirs = xgboost.Booster(model_file=lockstep.folder / "model.json").predict(
        xgboost.DMatrix(x, feature_types=[*"qqqqc"], enable_categorical=True), pred_contribs=True
    )
    np.testing.assert_allclose(
        rows.filter(like="contribution_"), theirs.reshape(1500, -1), atol=2e-5
    )
    assert_onnx_agrees(lockstep, rows)


@pytest.mark.parametrize(
    "flags",
    [
        "ridge --smoothing 0.7",
        f"mlp {SMALL} --depth 3 --seeds 2 --portfolio top --smoothing 0.3",
        f"blend {SMALL} --seeds 2 --portfolio long-short",
        "gbdt --iterations 6 --label barrier --holding-limit 4 --objective multi:softprob --smoothing 0.5",
    ],
)
def test_contributions_sum_to_the_signal(lockstep, flags):
    lockstep.must("synth -o data.h5 --kind factors --symbols 8 --bars 300")
    lockstep.must(f"train --data data.h5 --out run --algo {flags}")
    rows = explained(lockstep)
    terms = rows.filter(like="contribution_")
    assert list(terms)[-3:] == ["contribution_slow", "contribution_shock", "contribution_base"]
    assert rows["signal"].std() > 0
    np.testing.assert_allclose(terms.sum(axis=1), rows["signal"], atol=1e-4 * rows["signal"].std())
    last = rows.groupby("symbol").tail(1)
    np.testing.assert_allclose(
        explained(lockstep, "--last")[list(terms)], last[list(terms)], atol=1e-9
    )
    assert_onnx_agrees(lockstep, rows)


def test_a_network_gives_the_credit_to_the_features_that_it_uses(lockstep):
    x = np.random.default_rng(1).normal(size=(3000, 3))
    lockstep.write({"features": x, "labels": 2 * x[:, 0] - np.abs(x[:, 1])})
    lockstep.must(
        "train --algo mlp --data data.h5 --out run --hidden 32 --batch 256 --iterations 30"
    )
    rows = explained(lockstep)
    for name, expected in (("f0", 2 * x[:, 0]), ("f1", -np.abs(x[:, 1])), ("f2", 0)):
        assert (rows[f"contribution_{name}"] - expected).abs().mean() < 0.15


def test_what_has_no_prediction_or_no_trees_is_refused(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 600")
    lockstep.must(f"train --data data.h5 --out run --iterations 1 {small_ppo}")
    assert "ppo gives orders" in lockstep.refusal("predict run --data data.h5 --explain")
    assert "for trees alone" in lockstep.refusal("export run -o model --format xgboost")
