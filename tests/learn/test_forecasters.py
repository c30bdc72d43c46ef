"""Ridge, the network and the blend: beside scikit-learn, on awkward features, and their settings."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import import_bars, random_walk
from panels import lagged, load, noise, panel
from sklearn.linear_model import Ridge

QUICK = {
    "ridge": "--algo ridge",
    "mlp": "--algo mlp --hidden 32 --batch 256 --iterations 20",
    "gbdt": "--algo gbdt --iterations 30",
    "blend": "--algo blend --hidden 32 --batch 256 --iterations 20",
}
each_forecaster = pytest.mark.parametrize("forecaster", QUICK.values(), ids=QUICK)


def train(lockstep, flags, data="data.h5"):
    lockstep.must(f"train --data {data} --out run --overwrite {flags}")
    return lockstep.inspect("run")


def predictions(lockstep):
    lockstep.must("predict run --data data.h5 -o predicted.csv")
    return pd.read_csv(lockstep.folder / "predicted.csv")["prediction"].to_numpy()


def robust_scores(x, training):
    median = np.nanmedian(x[training], axis=0)
    spread = 1.4826 * np.nanmedian(np.abs(x[training] - median), axis=0)
    return np.nan_to_num(np.clip((x - median) / spread, -3, 3)).astype(float)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_ridge_agrees_with_scikit_learn(lockstep, device, is_weighted):
    rng = np.random.default_rng(0)
    x = (rng.standard_t(3, (3000, 40)) * 10.0 ** rng.integers(-3, 4, 40)).astype("f4")
    x[rng.random(x.shape) < 0.05] = np.nan
    training, validation = slice(1800), slice(1800, 2400)
    scores = robust_scores(x, training)
    y = (100 + scores @ rng.normal(0, 0.1, 40) + rng.normal(size=3000)).astype("f4")
    weights = rng.uniform(0.1, 3, 3000).astype("f4") if is_weighted else np.ones(3000)
    lockstep.write({"features": x, "labels": y} | ({"weights": weights} if is_weighted else {}))

    def peer(alpha):
        return Ridge(alpha).fit(scores[training], y[training], weights[training]).predict(scores)

    def loss(alpha):
        return np.average((peer(alpha) - y)[validation] ** 2, weights=weights[validation]) ** 0.5

    train(lockstep, f"--algo ridge --lambda 250 {device}")
    np.testing.assert_allclose(predictions(lockstep), peer(250), atol=1e-4)
    summary = train(lockstep, f"--algo ridge {device}")
    best = min((digit * 10**power for digit in (1, 3) for power in range(5)), key=loss)
    assert float(summary["choices"][0]["lambda"]) == best
    assert summary["validation"]["rmse"] == pytest.approx(loss(best), rel=1e-5)


@each_forecaster
def test_awkward_features_train_without_nan(lockstep, device, forecaster):
    rng = np.random.default_rng(1)
    a = rng.normal(size=2000)
    huge = np.finfo("f4").max * rng.choice([-1, 1], 2000)
    rare = np.where(rng.random(2000) < 0.01, 1e30, 0)
    x = np.column_stack(
        [a, a, 0 * a + 7, np.nan * a, huge, rare, 1e-42 * rng.random(2000), 1e37 * a]
    )
    lockstep.write({"features": x.astype("f4"), "labels": a + 0.1 * rng.normal(size=2000)})
    assert train(lockstep, f"{forecaster} {device}")["test"]["rmse"] < 0.2
    assert np.isfinite(predictions(lockstep)).all()


@each_forecaster
def test_constant_labels_are_predicted(lockstep, forecaster):
    lockstep.write(
        {"features": np.random.default_rng(2).normal(size=(300, 3)), "labels": [5.0] * 300}
    )
    train(lockstep, forecaster)
    np.testing.assert_allclose(predictions(lockstep), 5, atol=0.01)


def test_a_blend_is_the_mean_of_its_models_as_each_trains_alone(lockstep):
    lockstep.must("synth -o data.h5 --kind factors --symbols 20 --bars 400")
    alone = []
    for flags in ("ridge --lambda 90", "mlp --hidden 16 --batch 256 --depth 1", "gbdt --depth 2"):
        train(lockstep, f"--portfolio top --iterations 60 --algo {flags}")
        alone.append(predictions(lockstep))
    blend = (
        "--portfolio top --iterations 60 --algo blend --ridge.lambda 90 "
        "--hidden 16 --mlp.batch 256 --mlp.depth 1 --gbdt.max-depth 2"
    )
    train(lockstep, f"{blend} --blend-weights 1,1,2")
    np.testing.assert_allclose(predictions(lockstep), np.average(alone, 0, [1, 1, 2]), atol=1e-6)


def test_a_blend_leaves_out_a_model_that_cannot_learn_the_edge(lockstep):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(6000, 4))
    lockstep.write({"features": x, "labels": x[:, 0] * x[:, 1] + 0.5 * rng.normal(size=6000)})
    summary = train(lockstep, f"{QUICK['blend']} --refit")
    chosen = summary["choices"][0]
    assert chosen["blend-weights"].startswith("0,")
    assert summary["test"]["rmse"] < 0.56
    refit = (lockstep.folder / "run/members/fold01-trial01-seed01-refit/config.ini").read_text()
    assert all(f"{name} = {value}\n" in refit for name, value in chosen.items())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("ridge --depth 3", "ridge has no setting --depth"),
        ("ridge --sweep hidden=2,3", "ridge has no setting --hidden"),
        ("mlp --subsample 0.5", "mlp has no setting --subsample; it is for gbdt, blend"),
        ("gbdt --mlp.depth 3", "gbdt has no setting --mlp.depth"),
        ("blend --depth 3", "--gbdt.depth or --mlp.depth"),
        ("blend --objective binary:logistic", "blend has no setting --objective"),
        (
            "blend --blend ridge,gbdt --hidden 8",
            "a setting of mlp, which --blend ridge,gbdt leaves",
        ),
        ("blend --blend ridge,ppo", '--blend takes gbdt, ridge, mlp, not "ppo"'),
        ("blend --blend ridge,ridge", "--blend has ridge twice"),
        ("blend --blend-weights 1,2", "--blend-weights must be"),
        ("mlp --batch 100", "a multiple of --lanes"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused_by_name(lockstep, flags, cause):
    lockstep.must("synth -o data.h5 --bars 400")
    assert cause in lockstep.refusal(f"train --data data.h5 --out run --algo {flags}")
    assert not (lockstep.folder / "run").exists()


def test_python_takes_a_models_prefix_with_a_dot_or_an_underscore(lockstep, monkeypatch):
    import lockstep as package

    monkeypatch.chdir(lockstep.folder)
    x = np.random.default_rng(4).normal(size=(500, 3))
    run = package.train(
        (x, x[:, 0]), algo="blend", blend=["ridge", "gbdt"], gbdt_depth=2, **{"ridge.lambda": 1}
    )
    assert "gbdt.depth = 2\n" in (run.path / "config.ini").read_text()
    np.testing.assert_allclose(run.predict(x)["prediction"], x[:, 0], atol=0.5)


@each_forecaster
def test_a_live_model_has_seen_the_newest_bars(lockstep, forecaster):
    bars = random_walk("A", 600, 1)
    prices = ["open", "high", "low", "close"]
    changed = bars.copy()
    changed.loc[590:, prices] *= 1.001
    fingerprints = []
    for name, own in (("data.h5", bars), ("changed.h5", changed)):
        import_bars(lockstep, own, name)
        assert train(lockstep, f"{forecaster} --test-fraction 0", name)["refit"]
        lockstep.must("predict run --data data.h5 -o predicted.csv")
        fingerprints.append(lockstep.fingerprint("run/members/fold01-trial01-seed01-refit"))
    assert fingerprints[0] != fingerprints[1]


def test_thresholds_and_smoothings_share_one_model(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000")
    swept = train(lockstep, "--algo gbdt --sweep threshold=0,8 --sweep smoothing=0,0.6")
    assert not (lockstep.folder / "run/members").exists()
    for trial in swept["by_fold"][0]["trials"]:
        flags = " ".join(f"--{name} {value}" for name, value in trial["settings"].items())
        alone = train(lockstep, f"--algo gbdt {flags}")
        assert (alone["fingerprint"], alone["validation"]) == (
            swept["fingerprint"],
            trial["validation"],
        )
        assert (alone["test"] == swept["test"]) == (
            trial["settings"] == swept["by_fold"][0]["settings"]
        )


def test_noise_does_not_leave_a_single_tree(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000 --edge 0")
    assert (
        min(train(lockstep, f"--algo gbdt --seed {n}")["chosen_iteration"] for n in range(4)) >= 20
    )


@pytest.mark.parametrize("algo", ["gbdt", "blend --hidden 16 --batch 256"])
def test_an_edge_in_two_percent_of_the_rows_is_found_and_traded(lockstep, algo):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(30_000, 8))
    expected = np.where(x[:, 3] > 2.054, 0.006, 0)
    returns = rng.normal(0, 0.01, len(x))
    returns[1:] += expected[:-1]
    close = 100 * np.cumprod(1 + returns)
    opens = close / (1 + returns)
    ohlcv = [opens, np.maximum(opens, close), np.minimum(opens, close), close, 0 * close + 1]
    lockstep.write({"features": x, "ohlcv": np.column_stack(ohlcv)})
    test = train(lockstep, f"--algo {algo} --bars-per-year 252")["test"]
    assert test["exposure"] < 0.05
    assert test["log_return"] > 0.6 * expected[24_000:].sum()


@pytest.mark.parametrize(
    ("flags", "horizon"),
    [("", 1), ("--rebalance 3", 3), ("--max-replace 1", 5), ("--max-replace 3 --rebalance 2", 4),
     ("--max-replace 0", 12), ("--max-replace 1 --horizon 2", 2)],
)  # fmt: skip
def test_the_default_horizon_follows_how_long_positions_are_held(lockstep, flags, horizon):
    lockstep.must("synth -o data.h5 --symbols 12 --bars 600")
    train(lockstep, f"--algo ridge --portfolio top --top 9 {flags}")
    with h5py.File(lockstep.folder / "run/model.h5") as model:
        about = json.loads(model["about"][:].tobytes())
    assert about["folds"][0]["settings"]["horizon"] == str(horizon)


def test_a_label_column_on_bars_keeps_the_defaults_for_bars(lockstep):
    random_walk("A", 400, 1).to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import bars.csv -o data.h5 --label-expression 'Ref($close, -1) / $close'")
    train(lockstep, "--algo gbdt --label column")
    assert "\ndepth = 3\n" in (lockstep.folder / "run/config.ini").read_text()


@pytest.mark.parametrize("drift", [-0.002, 0.002])
def test_a_rare_event_alone_is_traded_however_the_market_moved_in_validation(lockstep, drift):
    rng = np.random.default_rng(0)
    events = 1.0 * (rng.random((1500, 20)) < 0.02)
    returns = noise(rng, 1500, 20) + 0.02 * lagged(events)
    returns[900:1200] += drift
    load(lockstep, panel(rng, returns, events))
    test = train(lockstep, "--algo gbdt")["test"]
    assert test["exposure"] < 0.05 and test["sharpe"] > 4
