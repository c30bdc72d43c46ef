"""Stored models in use, beside onnxruntime, XGBoost and TensorBoard."""

import io
import json

import h5py
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from markets import import_bars, ragged_market, random_walk
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

TRAIN = "train --device cpu --data data.h5 --out run --iterations 6 --validate-every 2 --learning-rate 0.01"


def predict(lockstep, flags="", data="data.h5"):
    return pd.read_csv(io.StringIO(lockstep.must(f"predict run --data {data} {flags}")))


def features_of(lockstep):
    with h5py.File(lockstep.folder / "data.h5") as file:
        return file["features"][:]


@pytest.mark.parametrize("study", ["", "--folds 2 --seeds 2"])
def test_backtest_repeats_the_test_and_marks_what_was_trained_on(lockstep, learner, study):
    import_bars(lockstep, ragged_market())
    lockstep.must(f"{TRAIN} {learner} {study}")
    run = lockstep.inspect("run")
    again = json.loads(lockstep.must("backtest run --data data.h5 --window test --json", ranks=2))
    assert (again["test"], again["by_symbol"]) == (run["test"], run["by_symbol"])
    assert "trained_on" not in again
    said = lockstep.must("backtest run --data data.h5 -o all")
    assert ("was trained or chosen on" in said) == (not study)
    marks = pd.read_csv(lockstep.folder / "all/equity.csv")["trained_on"]
    assert list(marks) == sorted(marks, reverse=True)
    assert (marks == 0).sum() == 300
    assert "told from memory" in lockstep.must("backtest run --data data.h5 --to 2020-01-20")
    assert "holds no backtest" in lockstep.refusal("backtest run --data data.h5 -o run")


@pytest.mark.parametrize("seeds", [1, 2])
def test_the_export_gives_predicts_outputs(lockstep, learner, seeds):
    import_bars(lockstep, ragged_market())
    lockstep.must(f"{TRAIN} {learner} --seeds {seeds}")
    lockstep.must("export run -o model.json")
    rows, features = predict(lockstep, "--scores"), features_of(lockstep)
    if "gbdt" in learner:
        theirs = xgboost.Booster(model_file=lockstep.folder / "model.json").inplace_predict(
            features
        )
        np.testing.assert_allclose(theirs, rows["prediction"], atol=1e-5, rtol=1e-5)
        return
    session = onnxruntime.InferenceSession((lockstep.folder / "model.json").read_bytes())
    for suffix in [""] if seeds == 1 else ["_1", "_2"]:
        account = rows[[f"equity{suffix}", f"exposure{suffix}"]].assign(spread=2e-4)
        state = np.column_stack([features, account]).astype(np.float32)
        scores, actions = session.run([f"scores{suffix}", f"action{suffix}"], {"state": state})
        np.testing.assert_allclose(
            scores, rows[[f"score_{action}{suffix}" for action in range(45)]], atol=1e-5
        )
        assert (actions == rows[f"action{suffix}"]).mean() > 0.999


@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softprob"])
def test_xgboost_predicts_each_row_of_a_table_alike(lockstep, objective):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 9, 900), rng.normal(size=(900, 2))]).astype(np.float32)
    y = (x[:, 0] % 3 + (x[:, 1] > 0)) % (2 if "binary" in objective else 3)
    x[rng.random(x.shape) < 0.2] = np.nan
    lockstep.write({"features": x, "labels": y})
    lockstep.must(
        f"{TRAIN} --algo gbdt --objective {objective} --categorical 0 --eta 0.3 --seeds 2 --subsample 0.5"
    )
    lockstep.must("export run -o model.json")
    theirs = xgboost.Booster(model_file=lockstep.folder / "model.json").inplace_predict(x)
    np.testing.assert_allclose(
        theirs.reshape(900, -1), predict(lockstep).filter(like="prediction"), atol=1e-5
    )


def test_predict_follows_the_backtest_and_gives_the_next_order(lockstep, learner):
    bars = random_walk("A", 1200, 1)
    import_bars(lockstep, bars)
    lockstep.must(f"{TRAIN} {learner}")
    lockstep.must("backtest run --data data.h5 -o all")
    rows = predict(lockstep)
    assert rows["seen"].value_counts().to_dict() == {"warmup": 64, "trained": 896, "unseen": 240}
    np.testing.assert_allclose(
        rows["exposure"][65:],
        pd.read_csv(lockstep.folder / "all/equity.csv")["exposure"],
        atol=1e-9,
    )
    pd.testing.assert_frame_equal(
        predict(lockstep, "--last"), rows[-1:].reset_index(drop=True), check_dtype=False
    )
    order = predict(lockstep, "--last --position -0.25")
    assert order["exposure"][0] == -0.25
    assert order["position"][0] == pytest.approx(-0.25 + order["trade"][0])
    # A live trader needs only the newest bar and the 64 before it.
    import_bars(lockstep, bars[-65:], "live.h5")
    pd.testing.assert_frame_equal(predict(lockstep, "--last --position -0.25", "live.h5"), order)
    import_bars(lockstep, bars[-64:], "live.h5")
    assert "needs 64 before it" in lockstep.refusal("predict run --data live.h5 --last")


def test_other_features_are_refused(lockstep):
    random_walk("A", 600, 1).assign(a=1, b=2).to_csv(lockstep.folder / "bars.csv")
    lockstep.must("import bars.csv -o data.h5 --extra a,b")
    lockstep.must(f"{TRAIN} --algo gbdt")
    for extra, cause in (
        ("a", "it has 52 features, and the model takes 53"),
        ("b,a", 'feature 51 is "b", where the model takes "a"'),
    ):
        lockstep.must(f"import bars.csv -o other.h5 --extra {extra}")
        assert cause in lockstep.refusal("predict run --data other.h5")
        assert cause in lockstep.refusal("backtest run --data other.h5")
    assert "not replaced" in lockstep.refusal("predict run --data data.h5 -o data.h5")


def test_tensorboard_reads_the_events_across_a_resume(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 1000")
    lockstep.must(f"{TRAIN} {small_ppo} --checkpoint-every 3")
    lockstep.checkpoints("run")[-1].unlink()
    lockstep.must("train --out run --resume")
    events = EventAccumulator(str(lockstep.folder / "run")).Reload()
    metrics = pd.read_json(lockstep.folder / "run/metrics.jsonl", lines=True, precise_float=True)
    assert [event.step for event in events.Scalars("training/entropy")] == [1, 2, 3, 4, 5, 6]
    np.testing.assert_allclose(
        [event.value for event in events.Scalars("training/reward")], metrics["reward"], rtol=1e-6
    )
    assert events.Scalars("validation/sharpe")[-1].value == pytest.approx(
        metrics["validation"][5]["sharpe"]
    )


def test_tensorboard_follows_a_run_through_resumes(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    lockstep.must(f"{TRAIN} {small_ppo} --checkpoint-every 2 --stop-after 4")
    (path,) = (lockstep.folder / "run").glob("events.*")
    live = EventAccumulator(str(lockstep.folder / "run")).Reload()
    lockstep.checkpoints("run")[-1].unlink()
    with path.open("rb") as held:
        held.read()
        path.write_bytes(path.read_bytes() + b"\x40\0\0")
        lockstep.must("train --out run --resume")
        assert held.read()
    for events in (live, EventAccumulator(str(lockstep.folder / "run"))):
        assert [one.step for one in events.Reload().Scalars("training/entropy")] == [
            1,
            2,
            3,
            4,
            5,
            6,
        ]


def test_the_summarys_threshold_gives_the_orders_of_trees(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000")
    assert "Threshold: " in lockstep.must("train --algo gbdt --data data.h5 --out run --fee 0.001")
    (threshold,) = lockstep.inspect("run")["thresholds"]
    lockstep.must("predict run --data data.h5 --position 0 -o orders.csv")
    orders = pd.read_csv(lockstep.folder / "orders.csv")
    expected = np.sign(orders["prediction"]) * (orders["prediction"].abs() > threshold)
    assert set(expected) == {-1, 0, 1} and (orders["position"] == expected).all()


def test_bars_of_another_length_are_warned_of(lockstep):
    lockstep.must("synth -o data.h5 --bars 1000")
    lockstep.must("train --algo gbdt --data data.h5 --out run")
    assert lockstep.run("predict run --data data.h5 --last").stderr == ""
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["time"][:] = np.arange(10_000, 11_000) * 86_400 * 10**9
    warning = lockstep.run("predict run --data data.h5 --last").stderr
    assert "bars of 1 day, and the model learnt from bars of 1 hour" in warning
    assert lockstep.run("backtest run --data data.h5", ranks=2).stderr.count("bars of 1 day") == 1
    # A symbol of one bar has no length to go by.
    daily = random_walk("B", 100, 2).assign(time=pd.date_range("2020-01-01", periods=100))
    import_bars(lockstep, pd.concat([daily[:1].assign(symbol="A"), daily]))
    assert "bars of 1 day" in lockstep.run("predict run --data data.h5").stderr
