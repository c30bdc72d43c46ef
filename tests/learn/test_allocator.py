"""The allocator, from training to live orders."""

import io
import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from panels import flatten, lagged, load, noise, panel

TRAIN = "train --algo allocator --data data.h5 --out run --overwrite --hidden 16 --iterations 12"
CHEAP = "--spread 0 --borrow-rate 0 --margin-rate 0"


def market(edge=0.002, days=700):
    """Its news lasts for weeks, and foretells the returns."""
    rng = np.random.default_rng(1)
    news = pd.DataFrame(rng.normal(0, 4, (days, 30))).ewm(alpha=0.1, adjust=False).mean().to_numpy()
    return panel(rng, noise(rng, days, 30) + edge * lagged(news), news)


@pytest.fixture
def bars(lockstep):
    load(lockstep, bars := market())
    return bars


def trained(lockstep, flags):
    lockstep.must(f"{TRAIN} {flags}")
    return lockstep.inspect("run")


def weights_of(lockstep, folder="run"):
    rows = lockstep.table(f"{folder}/weights.csv")
    return rows.pivot(index="time", columns="symbol", values="weight").fillna(0)


def test_it_finds_the_edge_and_trades_less_as_costs_rise(lockstep, bars, device):
    runs = [trained(lockstep, f"{device} {CHEAP} --fee {fee}") for fee in (0, 0.001, 0.005)]
    free, usual, dear = (run["test"]["turnover"] for run in runs)
    assert usual < 0.8 * free and dear < 0.8 * usual
    assert runs[1]["verdict"]["skill"] and runs[1]["test"]["sharpe"] > 5


def test_it_learns_nothing_from_fills_that_the_account_would_refuse(lockstep):
    """Large news comes before a bar that is locked in its direction, and before a gap after that."""
    rng = np.random.default_rng(2)
    news = rng.choice([-1, 0, 1], (700, 30), p=[0.05, 0.9, 0.05])
    jumps = lagged(news)
    bars = panel(
        rng,
        noise(rng, 700, 30) * (jumps == 0),
        news,
        0.06 * jumps + 0.03 * lagged(jumps) * (jumps == 0),
    )
    sharpes = []
    for is_locked in (False, True):
        flatten(bars, (jumps.ravel() != 0) & is_locked)
        load(lockstep, bars)
        lockstep.must(f"{TRAIN} --fee 0 {CHEAP} --early-stopping-rounds 0")
        last = (lockstep.folder / "run/metrics.jsonl").read_text().splitlines()[-1]
        sharpes.append(json.loads(last)["sharpe"])
    assert sharpes[0] > 10 and sharpes[1] < 3


@pytest.mark.parametrize(
    ("flags", "net"),
    [("--neutral groups --leverage 0.8", 0), ("--long-only", 1), ("--net 0.3", 0.3)],
)
def test_its_weights_keep_the_limits(lockstep, bars, flags, net):
    groups = pd.Series(np.arange(30) % 3, pd.Index(bars["symbol"][:30]), name="group")
    groups.to_csv(lockstep.folder / "groups.csv")
    run = trained(lockstep, f"{flags} --max-weight 0.06 --groups groups.csv")
    weights = weights_of(lockstep)
    np.testing.assert_allclose(weights.sum(axis=1), net, atol=1e-6)
    assert weights.abs().max(axis=None) == pytest.approx(0.06)
    assert weights.abs().sum(axis=1).max() <= (1 if net else 0.8) + 1e-6
    assert (weights.min(axis=None) >= 0) == (net == 1)
    assert net or weights.T.groupby(groups).sum().abs().max(axis=None) < 1e-6
    assert run["test"]["information_ratio"] > 2


@pytest.mark.parametrize("flags", ["", "--long-only", "--net free --rebalance week"])
def test_it_meets_a_volatility_target(lockstep, bars, flags):
    run = trained(lockstep, f"{flags} --target-volatility 0.06 --leverage 5 --fee 0.001")
    assert run["test"]["volatility"] == pytest.approx(0.06, rel=0.2)


def test_validation_may_choose_not_to_trade(lockstep, bars):
    """The edge turns round where the training window ends."""
    late = market(edge=-0.002)
    prices = ["open", "high", "low", "close"]
    scale = (
        bars.loc[bars["day"] == 400, "close"].to_numpy()
        / late.loc[late["day"] == 400, "close"].to_numpy()
    )
    late[prices] = late[prices].mul(np.tile(scale, 700), axis=0)
    load(lockstep, pd.concat([bars[bars["day"] <= 400], late[late["day"] > 400]]))
    run = trained(lockstep, "--test-fraction 0.2 --validation-fraction 0.2")
    assert run["test"]["trades"] == 0 and "no edge" in lockstep.must("inspect run")


def test_seeds_trade_the_mean_of_their_first_weights(lockstep, bars):
    firsts = []
    for flags in ("--seed 1", "--seed 2", "--seeds 2"):
        trained(lockstep, f"{flags} --rule-learning-rate 0")
        firsts.append(weights_of(lockstep).iloc[0])
    assert (firsts[0] - firsts[1]).abs().max() > 1e-4
    np.testing.assert_allclose((firsts[0] + firsts[1]) / 2, firsts[2], atol=1e-9)


def test_a_sweep_of_its_limits_trains_a_model_for_each(lockstep, bars):
    alone = trained(lockstep, "--rebalance 5")
    run = trained(lockstep, "--sweep rebalance=1,5 --surrogates 3")
    assert run["by_fold"][0]["trials"][1]["validation"] == alone["by_fold"][0]["validation"]
    assert run["luck"]["p_value"] == 0.25


def test_live_orders_are_those_of_the_test(lockstep, bars):
    run = trained(lockstep, f"{CHEAP} --fee 0.001 --seeds 2 --refit")
    again = json.loads(lockstep.must("backtest run --data data.h5 --window test --json"))
    assert again["test"] == run["test"]
    equity = lockstep.table("run/equity.csv").set_index("time")["equity"]
    fills = lockstep.table("run/trades.csv")
    fills["shares"] = (
        fills["value"] * fills["time"].map(equity.shift(fill_value=1)) / fills["price"]
    )
    for today, tomorrow in zip(equity.index[[0, 30]], equity.index[[1, 31]], strict=True):
        load(lockstep, known := bars[bars["time"] <= today], name="live.h5")
        shares = fills[fills["time"] <= today].groupby("symbol")["shares"].sum()
        shares.to_csv(lockstep.folder / "held.csv")
        cash = equity[today] - (shares * known.groupby("symbol")["close"].last()).sum()
        words = f"predict run --data live.h5 --last --holdings held.csv --cash={cash}"
        orders = pd.read_csv(io.StringIO(lockstep.must(words)), index_col="symbol")
        ours = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
        filled = fills[fills["time"] == tomorrow].groupby("symbol")["shares"].sum()
        assert len(filled) > 0 and ours.sub(filled, fill_value=0).abs().max() < 1e-9


def test_python_trains_it_and_its_export_gives_its_scores(lockstep, bars):
    import lockstep as package

    data = package.open_dataset(lockstep.folder / "data.h5")
    run = package.train(data, algo="allocator", iterations=3, out=lockstep.folder / "run")
    session = onnxruntime.InferenceSession(str(run.export(lockstep.folder / "model.onnx")))
    rows = data.features[["news"]].to_numpy(np.float32)
    theirs = session.run(None, {session.get_inputs()[0].name: rows})[0].ravel()
    ours = run.predict(data)["signal"]
    np.testing.assert_allclose(theirs, ours, atol=1e-4 * ours.abs().max())
    assert '"rate"' in "".join(session.get_modelmeta().custom_metadata_map.values())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"{TRAIN} --portfolio top", "go together"),
        ("train --algo ridge --data data.h5 --out run --portfolio learnt", "go together"),
        ("backtest --signal $news --data data.h5 --portfolio learnt", "--algo allocator"),
        (f"{TRAIN} --horizon 5", "no setting --horizon"),
        (f"{TRAIN} --episodes 12", "multiple of --lanes"),
        (f"{TRAIN} --episode-length 2", "at least 3"),
        (f"{TRAIN} --long-only --net free", "not free"),
        (f"{TRAIN} --episodes 4096 --episode-length 200", "past the limit"),
        (f"{TRAIN} --lanes 1000 --episodes 1000", "too few bars"),
        (f"{TRAIN} --long-only --max-weight 0.01", "contradict"),
    ],
)
def test_what_it_cannot_do_is_refused(lockstep, bars, words, cause):
    assert cause in lockstep.refusal(words)
