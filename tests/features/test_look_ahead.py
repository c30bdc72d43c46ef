"""What a feature may know at its bar, and what a label may teach."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from panels import lagged, load, noise, panel, train

rng = pytest.fixture(name="rng")(lambda: np.random.default_rng(1))
PRICES = ["open", "high", "low", "close"]


@pytest.fixture
def splitting(rng):
    """Martingales that split or merge by 2, so that the traded price stays between 35 and 70."""
    bars = panel(rng, noise(rng, 500, 30, 0.025, 0))
    shares = 2 ** np.floor(np.log2(bars["close"] / 35))
    adjusted = bars["close"] / shares.groupby(bars["symbol"]).transform("last")
    return bars.assign(adjclose=adjusted, **bars[PRICES].div(shares, axis=0))


@pytest.mark.parametrize(
    "level",
    ["$close", "$close * $volume", "CSRank($open)", "$factor", "Std($close, 5)", "$low > 30"],
)
def test_the_level_of_adjusted_prices_is_refused(lockstep, splitting, level):
    load(lockstep, splitting, "--features 'trend = $close / Mean($close, 20)'")
    for words in (
        f"import bars.csv -o other.h5 --features 'level = {level}'",
        f"backtest --data data.h5 --portfolio top --signal '{level}'",
        f"predict --data data.h5 --portfolio top --cash 1 --signal '{level}'",
    ):
        assert "$close / $factor" in lockstep.refusal(words)
    assert not (lockstep.folder / "other.h5").exists()
    lockstep.must(f"import bars.csv -o other.h5 --no-adjust --features 'level = {level}'")


def test_the_close_over_its_factor_is_the_price_as_it_traded(lockstep, splitting):
    load(lockstep, splitting, "--features 'price = $close / $factor' --features alpha158")
    with h5py.File(lockstep.folder / "data.h5") as file:
        traded = splitting.sort_values(["symbol", "time"])["close"]
        np.testing.assert_allclose(file["features"][:, 0], traded, rtol=1e-6)
    lockstep.must("backtest --data data.h5 --portfolio top --signal 'Neg($close / $factor)'")


def test_a_stored_level_is_a_leak_that_orders_and_exports_repeat(lockstep, splitting):
    load(lockstep, splitting, "--features 'level = $close' --trust-features level")
    assert "leak" not in train(lockstep, "--portfolio long-short")["verdict"]["doubts"]
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        recipe = file["recipe"].asstr()[0].replace("trust features = level\n", "")
        del file["recipe"]
        file["recipe"] = [recipe]
    assert train(lockstep, "--portfolio long-short")["verdict"]["doubts"][0] == "leak"
    for words in ("predict run --data data.h5 --last --cash 100", "export run -o trees.json"):
        assert "the doubt leak" in lockstep.run(words).stderr
    exported = json.loads((lockstep.folder / "trees.json").read_text())
    assert "level" in exported["learner"]["attributes"]["leak"]


@pytest.mark.parametrize(
    ("flags", "lags"),
    [("", [1, 31]), ("--join-lag 2d", [2, 2]), ("--join-lag macro_monthly=45d", [1, 45])],
)
def test_each_joined_column_has_its_own_lag(lockstep, rng, flags, lags):
    days = pd.date_range("2014-09-01", "2016-01-01")
    number = pd.Series(np.arange(len(days)), days)
    macro = pd.DataFrame({"daily": number, "monthly": number.where(days.day == 1)})
    macro.to_csv(lockstep.folder / "macro.csv", index_label="time")
    bars = panel(rng, noise(rng, 250, 1))
    features = "--features 'a = $macro_daily' --features 'b = $macro_monthly'"
    load(lockstep, bars, f"--join macro=macro.csv {features} {flags}")
    with h5py.File(lockstep.folder / "data.h5") as file:
        ages = number[bars["time"]].to_numpy()[:, None] - file["features"][:]
    assert list(ages.min(axis=0)) == lags
    train(lockstep, "--iterations 2")
    again = lockstep.must("predict run --bars bars.csv --join macro.csv")
    assert again == lockstep.must("predict run --data data.h5")


def test_a_gap_that_no_order_can_earn_is_not_learnt(lockstep, rng):
    news = rng.normal(size=(1200, 10))
    returns = noise(rng, 1200, 10, 0.01, 0) - 0.004 * lagged(news)
    load(lockstep, panel(rng, returns, news, gaps=0.008 * lagged(news)))
    assert train(lockstep, "")["test"]["sharpe"] > 10


def test_a_model_learns_the_loss_of_a_delisting(lockstep, rng):
    ends = np.r_[np.linspace(30, 595, 60).astype(int), [9999] * 40]
    left = ends - np.arange(600)[:, None]
    bars = panel(rng, noise(rng, 600, 100), (left < 5) * 1.0).assign(left=left.ravel())
    load(lockstep, bars := bars[bars["left"] >= 0])
    train(lockstep, "--portfolio top --rebalance 5 --delisting-loss 0.5 --min-child-weight 20")
    rows = lockstep.table("run/predictions.csv").merge(bars, on=["time", "symbol"])
    doomed = rows[rows["left"].between(1, 4)]
    assert len(doomed) > 20 and doomed["outcome"].between(-0.56, -0.44).all()
    assert doomed["signal"].max() < rows["signal"][rows["left"] > 4].min()


def test_a_level_is_found_behind_a_filter_that_one_symbol_never_passes(lockstep, splitting):
    splitting.loc[splitting["symbol"] == "S00", "volume"] = 1000
    load(lockstep, splitting, "--features 'trend = $close / Mean($close, 20)'")
    words = "backtest --data data.h5 --portfolio top --signal 'If($volume > 5000, $close, 50)'"
    assert "level of adjusted prices" in lockstep.refusal(words)


def test_a_column_of_adjusted_closes_is_a_leak(lockstep, splitting):
    bars = splitting.assign(level=np.log(splitting["adjclose"]), traded=splitting["close"])
    warned = load(lockstep, bars, "--features none --extra level,traded")
    assert '"level" seems to see the future' in warned and '"traded"' not in warned
