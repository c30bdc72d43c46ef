"""Trees beside XGBoost's, and their scores beside scikit-learn's."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import datasets, metrics

SQUARED, LOGISTIC, SOFTMAX = "reg:squarederror", "binary:logistic", "multi:softprob"


def command(settings):
    """The settings go under XGBoost's own names."""
    flags = [f"--{name}={value}" for name, value in settings.items()]
    return [
        "train",
        "--algo=gbdt",
        "--data=data.h5",
        "--out=run",
        "--overwrite",
        "--device=cpu",
        "--threads=1",
        *flags,
    ]


def train(lockstep, arrays, settings):
    lockstep.write(arrays)
    lockstep.must(*command({"validation_fraction": 0, **settings}))
    return json.loads((lockstep.folder / "run/summary.json").read_text())


def exported(lockstep):
    lockstep.must("export", "run", "-o", "model.json")
    return xgboost.Booster(model_file=lockstep.folder / "model.json")


def peer(x, y, settings, rounds, weights=None):
    classes = {"num_class": int(y.max()) + 1} if settings["objective"] == SOFTMAX else {}
    rows = xgboost.DMatrix(x, y, weight=weights, nthread=1)
    return xgboost.train({**settings, **classes, "nthread": 1}, rows, rounds)


def loss_of(objective, y, predicted, weights=None):
    if objective == SQUARED:
        return metrics.root_mean_squared_error(y, predicted, sample_weight=weights)
    classes = range(predicted.shape[1] if objective == SOFTMAX else 2)
    return metrics.log_loss(y, predicted, labels=classes, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("diabetes", SQUARED),
        ("breast_cancer", LOGISTIC),
        ("iris", SOFTMAX),
        ("wine", SOFTMAX),
        ("digits", SOFTMAX),
    ],
)
def test_held_out_loss_is_no_worse_than_xgboosts(lockstep, name, objective):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    settings = {"objective": objective, "eta": 0.2, "max_depth": 4, "reg_lambda": 1}
    pairs = []
    for split in range(30):
        order = np.random.default_rng(split).permutation(len(y))
        test = train(
            lockstep, {"features": x[order], "labels": y[order]}, {**settings, "n_estimators": 30}
        )["test"]
        seen, unseen = order[: -test["rows"]], order[-test["rows"] :]
        theirs = peer(x[seen], y[seen], settings, 30).inplace_predict(x[unseen])
        pairs.append(
            (test.get("rmse", test.get("log_loss")), loss_of(objective, y[unseen], theirs))
        )
    ours, theirs = np.array(pairs).T
    error = (ours - theirs).std(ddof=1) / np.sqrt(len(pairs))
    print(f"{name}: {ours.mean():.5g} against {theirs.mean():.5g}, standard error {error:.2g}")
    assert ours.mean() - theirs.mean() <= max(0.01 * theirs.mean(), 2 * error)


def awkward_table(objective):
    """Categories, missing values, a constant column and an empty one."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 8)).astype(np.float32)
    x[:, 0], x[:, 1], x[:, 2] = 5 * rng.integers(0, 12, 3000), rng.integers(0, 3, 3000), 1
    x[-100:, 0] = 7  # A category that only the test has.
    x[rng.random(x.shape) < 0.15] = x[:, 3] = np.nan
    clean = np.nan_to_num(x, nan=0.7)
    y = np.sin(clean[:, 0]) + (clean[:, 1] == 1) + clean[:, 4] * clean[:, 5] + np.isnan(x[:, 2])
    y = {SQUARED: y + 3, LOGISTIC: y > 1, SOFTMAX: np.digitize(y, [-0.5, 0.5, 2])}[objective]
    return {"features": x, "labels": y.astype(np.float32), "weights": rng.exponential(size=3000)}


@pytest.mark.parametrize("objective", [SQUARED, LOGISTIC, SOFTMAX])
def test_xgboost_loads_the_export_and_scikit_learn_gives_the_same_scores(lockstep, objective):
    table = awkward_table(objective)
    run = train(lockstep, table, {"objective": objective, "categorical": "0,1", "iterations": 25})
    model = exported(lockstep)
    x, y, weights = (table[name][-600:] for name in ("features", "labels", "weights"))
    predicted = model.inplace_predict(x)
    expected = {
        "rmse" if objective == SQUARED else "log_loss": loss_of(objective, y, predicted, weights)
    }
    if objective != SQUARED:
        guesses = predicted > 0.5 if objective == LOGISTIC else predicted.argmax(1)
        expected["accuracy"] = metrics.accuracy_score(y, guesses, sample_weight=weights)
    if objective == LOGISTIC:
        expected["auc"] = metrics.roc_auc_score(y, predicted, sample_weight=weights)
    assert run["test"] == pytest.approx({**expected, "rows": 600}, abs=1e-5)
    gains = model.get_score(importance_type="total_gain")
    shares = {name: gain / sum(gains.values()) for name, gain in gains.items()}
    assert {row["name"]: row["gain"] for row in run["importance"]} == pytest.approx(
        shares, rel=1e-4
    )


@pytest.mark.parametrize("objective", [SQUARED, LOGISTIC])
def test_with_a_bin_for_each_value_the_trees_are_xgboosts(lockstep, objective):
    table = awkward_table(objective)
    x = table["features"] = np.round(table["features"], 1)
    settings = {
        "objective": objective,
        "max_depth": 3,
        "alpha": 0.5,
        "lambda": 3,
        "gamma": 0.2,
        "min_child_weight": 20,
    }
    train(lockstep, table, {**settings, "iterations": 10, "test_fraction": 0})
    settings["base_score"] = np.average(table["labels"], weights=table["weights"])
    theirs = peer(x, table["labels"], settings, 10, table["weights"])
    np.testing.assert_allclose(
        exported(lockstep).inplace_predict(x), theirs.inplace_predict(x), atol=1e-5
    )


def test_early_stopping_keeps_the_best_round(lockstep):
    x, y = datasets.load_diabetes(return_X_y=True)
    settings = {"validation_fraction": 0.3, "early_stopping_rounds": 7}
    run = train(lockstep, {"features": x, "labels": y}, settings)
    lines = (lockstep.folder / "run/metrics.jsonl").read_text().splitlines()
    losses = [json.loads(line)["validation"]["rmse"] for line in lines]
    assert run["finished"]
    assert run["iteration"] - 7 == run["chosen_iteration"] == np.argmin(losses) + 1
    assert run["validation"]["rmse"] == pytest.approx(min(losses))
    assert exported(lockstep).num_boosted_rounds() == run["chosen_iteration"]
    lockstep.must("train", "--out=run", "--resume")
    assert lockstep.inspect("run")["fingerprint"] == run["fingerprint"]


@pytest.mark.parametrize(
    ("objective", "array", "place", "value", "cause"),
    [
        (SQUARED, "labels", 17, np.inf, "/labels row 17 is infinite"),
        (LOGISTIC, "labels", 2999, -1, "/labels row 2999 is -1; logistic labels lie from 0 to 1"),
        (SOFTMAX, "labels", 5, 1.5, "/labels row 5 is 1.5; softmax labels are whole numbers"),
        (SOFTMAX, "labels", 2900, 1.5, "/labels row 2900 is 1.5"),
        (SQUARED, "weights", 2000, -2, "/weights row 2000 is -2"),
        (SQUARED, "weights", slice(None), 0, "all the training rows have a weight of 0"),
        (SQUARED, "features", (8, 1), -1, "row 8, column 1 is -1; a category is a whole number"),
        (SQUARED, "features", (2990, 0), 0.5, "row 2990, column 0 is 0.5"),
        (SQUARED, "features", (9, 5), np.inf, "row 9, column 5 is infinite"),
        (SQUARED, "features", (slice(None), 0), np.arange(3000), "more than 255 categories"),
    ],
)
def test_a_bad_row_is_named(lockstep, objective, array, place, value, cause):
    table = awkward_table(objective)
    table[array][place] = value
    lockstep.write(table)
    assert cause in lockstep.refusal(*command({"objective": objective, "categorical": "0, 1"}))
    assert not (lockstep.folder / "run").exists()


def test_bitcoins_volatility_is_predicted_as_well_as_by_xgboost(lockstep, real_bars):
    lockstep.must("import", real_bars / "series/btcusd_1h.csv", "-o", "btc.h5")
    with h5py.File(lockstep.folder / "btc.h5") as file:
        x, returns = file["features"][64:-24], np.diff(np.log(file["ohlcv"][64:, 3]))
    y = np.log(np.lib.stride_tricks.sliding_window_view(returns**2, 24).mean(1)) / 2
    settings = {"objective": SQUARED, "eta": 0.05, "max_depth": 4, "min_child_weight": 50}
    test = train(lockstep, {"features": x, "labels": y}, {**settings, "iterations": 200})["test"]
    cut = -test["rows"]
    theirs = loss_of(
        SQUARED, y[cut:], peer(x[:cut], y[:cut], settings, 200).inplace_predict(x[cut:])
    )
    print(f"btcusd_1h: {test['rmse']:.5f} against {theirs:.5f}; a constant has {y[cut:].std():.5f}")
    assert test["rmse"] < min(1.01 * theirs, y[cut:].std())


def extreme_fit(lockstep, features, labels):
    """The test's RMSE. XGBoost must load the export, and agree with `predict`."""
    lockstep.write({"features": np.float32(features), "labels": np.float32(labels)})
    lockstep.must("train --algo gbdt --data data.h5 --out run --overwrite")
    lockstep.must("export run -o model.json")
    lockstep.must("predict run --data data.h5 -o rows.csv")
    assert "null" not in (lockstep.folder / "model.json").read_text().replace('"null"', "")
    theirs = xgboost.Booster(model_file=lockstep.folder / "model.json").inplace_predict(
        np.float32(features)
    )
    ours = pd.read_csv(lockstep.folder / "rows.csv").iloc[:, -1]
    np.testing.assert_allclose(theirs, ours, atol=1e-5 * np.std(labels))
    return lockstep.inspect("run")["test"]["rmse"]


@pytest.mark.parametrize("unit", [2.0**-40, 2.0**-20, 2.0**66])
def test_the_unit_of_the_labels_does_not_matter(lockstep, unit):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 3))
    labels = features[:, 0] + rng.normal(0, 0.1, 2000)
    right = extreme_fit(lockstep, features, labels)
    assert extreme_fit(lockstep, features, labels * unit) / unit == pytest.approx(right, rel=0.02)


def test_the_largest_float_is_told_from_a_missing_value(lockstep):
    largest = np.finfo("f4").max
    features = np.random.default_rng(0).choice([-largest, 0, largest, np.nan], (2000, 1))
    labels = np.where(np.isnan(features[:, 0]), 10, np.sign(features[:, 0]))
    assert extreme_fit(lockstep, features, labels) < 0.05


@pytest.mark.parametrize("command", ["train", "walk-forward"])
def test_a_class_that_first_comes_in_a_test(lockstep, command):
    features = np.random.default_rng(0).normal(size=(1000, 2))
    lockstep.write({"features": features, "labels": np.r_[features[:-5, 0] > 0, [4] * 5]})
    for run, flags in [("found", ""), ("given", "--num-class 5")]:
        lockstep.must(
            f"{command} --algo gbdt --objective multi:softprob --data data.h5 --out {run} {flags}"
        )
    assert lockstep.fingerprint("found") == lockstep.fingerprint("given")
