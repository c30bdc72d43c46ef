"""Weights from the risk model alone, and the attribution of a return."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import plain_risk
import pytest
from panels import FREE, load, noise, panel, trade
from sklearn.covariance import ledoit_wolf

GROUPS = np.arange(24) % 4


@pytest.fixture
def bars(lockstep):
    rng = np.random.default_rng(2)
    returns = noise(rng, 700, 24, own=np.linspace(0.008, 0.03, 24))
    bars = panel(rng, returns + rng.normal(0, 0.008, (700, 4))[:, GROUPS], gaps=0)
    load(lockstep, bars)
    return bars


def closes_of(bars):
    return bars.pivot(index="time", columns="symbol", values="close")


def hold_all(lockstep, flags):
    """The summary and the weights of a book that needs no signal."""
    words = f"backtest --data data.h5 --portfolio top --top 100% -o out --json {flags}"
    summary = json.loads(lockstep.must(words))
    rows = lockstep.table("out/weights.csv")
    return summary, rows.pivot(index="time", columns="symbol", values="weight").fillna(0)


def least_variance(risk, most=1):
    weights = cp.Variable(len(risk), nonneg=True)
    variance = cp.quad_form(weights, cp.psd_wrap(1e4 * risk))
    cp.Problem(cp.Minimize(variance), [cp.sum(weights) == 1, weights <= most]).solve(cp.CLARABEL)
    return weights.value


def test_risk_parity_gives_each_symbol_the_same_share_of_the_variance(lockstep, bars):
    _, weights = hold_all(lockstep, "--weighting risk-parity")
    for time, row in weights[100::150].iterrows():
        parts = row * (plain_risk.covariance(closes_of(bars)[:time], 20, 500) @ row)
        np.testing.assert_allclose(parts / parts.sum(), 1 / 24, rtol=1e-6)
        assert row.sum() == pytest.approx(1)


def test_min_variance_is_the_least_within_the_largest_weight(lockstep, bars):
    _, weights = hold_all(lockstep, "--weighting min-variance --max-weight 0.1")
    best = least_variance(plain_risk.covariance(closes_of(bars)[: weights.index[-1]], 20, 500), 0.1)
    np.testing.assert_allclose(
        weights.iloc[-1].reindex(closes_of(bars).columns).fillna(0), best, atol=1e-5
    )


def test_min_variance_is_as_calm_out_of_sample_as_ledoit_and_wolfs(lockstep, bars):
    returns = closes_of(bars).pct_change()[1:]
    summary, _ = hold_all(
        lockstep, f"--weighting min-variance --rebalance 20 --from {returns.index[249]:%F}"
    )
    theirs = [
        returns[day : day + 20] @ least_variance(ledoit_wolf(returns[:day].tail(500))[0])
        for day in range(250, len(returns), 20)
    ]
    assert summary["test"]["volatility"] < 1.05 * pd.concat(theirs).std() * 261**0.5


@pytest.mark.parametrize(
    ("weights", "source"),
    [
        (np.full(24, 1 / 24), "market"),
        (np.select([GROUPS == 0, GROUPS == 1], [1, -1]) / 12, "groups"),
        (np.select([np.arange(24) == 20, np.arange(24) == 16], [1, -1]) / 2, "symbols"),
    ],
)
def test_the_attribution_finds_where_a_return_came_from(lockstep, weights, source):
    rng = np.random.default_rng(3)
    drift = 0.002 * np.sign(weights)
    load(lockstep, bars := panel(rng, noise(rng, 400, 24, own=0.002, common=0.01) + drift))
    groups = pd.Series(GROUPS, closes_of(bars).columns, name="group")
    groups.to_csv(lockstep.folder / "groups.csv")
    flags = "--portfolio weights --groups groups.csv --cash-rate 0.02"
    summary = trade(lockstep, bars, np.tile(weights, 400), flags)
    parts = summary["attribution"]
    assert sum(parts.values()) == pytest.approx(summary["test"]["total_return"], abs=1e-9)
    moves = parts["market"] + parts["groups"] + parts["symbols"]
    assert parts[source] == pytest.approx(moves, rel=0.1) and parts["costs"] < 0
    assert (parts["cash"] > 0.02) == (source != "market")
    assert summary["test"]["net_exposure"] == pytest.approx(weights.sum(), abs=0.02)
    assert (
        trade(lockstep, bars, np.tile(weights, 400), f"--portfolio weights {FREE} --margin-rate 0")[
            "attribution"
        ]["costs"]
        == 0
    )
