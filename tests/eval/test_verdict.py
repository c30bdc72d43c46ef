"""Markets that could fool the verdict, one way or the other."""

import json

import numpy as np
import pandas as pd
import pytest
from panels import FREE, NEWS, lagged, load, noise, panel, trade, train

rng = pytest.fixture(name="rng")(lambda: np.random.default_rng(1))


def with_edge(rng, days=1000, symbols=40):
    news = rng.normal(size=(days, symbols))
    return panel(rng, noise(rng, days, symbols) + 0.0025 * lagged(news), news), news


@pytest.mark.parametrize("portfolio", ["separate", "top", "long-short", "weights"])
def test_a_true_edge_is_skill_in_every_kind_of_account(lockstep, rng, portfolio):
    bars, news = with_edge(rng)
    load(lockstep, bars)
    signals = np.tanh(news) / (1 if portfolio == "separate" else 30)
    assert trade(lockstep, bars, signals, f"--portfolio {portfolio}")["verdict"]["skill"]


def test_a_long_short_book_of_betas_is_not_skill(lockstep, rng):
    betas = np.linspace(0.3, 1.7, 40)
    returns = noise(rng, 1250, 40, common=0) + betas * rng.normal(0.0012, 0.007, (1250, 1))
    load(lockstep, bars := panel(rng, returns))
    flags = "--portfolio long-short --top 8 --rebalance month"
    summary = trade(lockstep, bars, np.tile(betas, 1250), flags)
    assert summary["test"]["sharpe_low"] > 0 and not summary["verdict"]["skill"]


def test_neutral_weights_need_not_beat_holding(lockstep, rng):
    news = rng.normal(size=(50, 30)).repeat(25, axis=0)
    load(lockstep, bars := panel(rng, noise(rng, 1250, 30) + 0.0016 + 0.0006 * lagged(news)))
    weights = news - news.mean(axis=1, keepdims=True)
    verdict = trade(lockstep, bars, weights / 24, "--portfolio weights")["verdict"]
    assert (verdict["skill"], verdict["beats_holding"], verdict["against"]) == (True, False, "cash")


def test_one_account_is_compared_with_its_eligible_symbols(lockstep, rng):
    returns = noise(rng, 780, 60)
    bars = panel(rng, returns, gaps=0)
    starts = pd.date_range("2015-01-01", periods=7, freq="6MS")
    spans = pd.DataFrame({"start": starts[:-1].repeat(10), "end": starts[1:].repeat(10)})
    spans.assign(symbol=bars["symbol"][:60]).to_csv(lockstep.folder / "spans.csv", index=False)
    load(lockstep, bars, f"{NEWS} --universe spans.csv")
    trade(lockstep, bars, rng.normal(size=len(bars)), "--portfolio top --top 5 --rebalance month")
    rows = lockstep.table("out/equity.csv")
    half = starts.searchsorted(rows["time"], "right") - 1
    eligible = returns[1:].reshape(-1, 6, 10).mean(axis=2)[np.arange(len(rows)), half]
    assert np.polyfit(eligible, rows["buy_and_hold_return"], 1)[0] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("portfolio", ["separate", "top --top 1", "weights"])
def test_a_money_market_fund_is_not_skill(lockstep, rng, portfolio):
    returns = noise(rng, 1000, 10)
    returns[:, 0] = rng.normal(0.04 / 261, 0.0001, 1000)
    load(lockstep, bars := panel(rng, returns, gaps=0))
    holding = [0.5 + 0.5 / 10] + [0.05] * 9 if portfolio == "weights" else [1] + [0] * 9
    summary = trade(lockstep, bars, holding * 1000, f"--portfolio {portfolio}")
    assert "interest" in summary["verdict"]["doubts"] and not summary["verdict"]["skill"]
    summary = trade(lockstep, bars, holding * 1000, f"--portfolio {portfolio} --cash-rate 0.042")
    assert summary["test"]["alpha_low"] < 0 and not summary["verdict"]["skill"]


def test_an_account_in_cash_has_nothing_over_it(lockstep, rng):
    bars = panel(rng, noise(rng, 100, 4))
    load(lockstep, bars := bars[(bars["symbol"] != "S01") | bars["day"].isin(range(20, 70, 2))])
    test = trade(lockstep, bars, np.zeros(len(bars)), "--cash-rate 0.05")["test"]
    assert test["sharpe"] == test["alpha"] == 0
    assert test["annual_return"] == pytest.approx(np.expm1(0.05), rel=0.02)


def test_a_true_reversal_in_closes_is_skill(lockstep, rng):
    own = noise(rng, 1000, 40, common=0)
    expected = -0.06 * pd.DataFrame(own).rolling(4, 1).sum().to_numpy()
    bars = panel(rng, own + lagged(expected) + rng.normal(0, 0.007, (1000, 1)), gaps=0)
    load(lockstep, bars[["time", "symbol", "close"]], "")
    assert trade(lockstep, bars, expected, "--portfolio long-short --top 8")["verdict"]["skill"]


def test_copied_opens_seldom_cast_doubt_on_a_true_edge(lockstep, rng):
    doubted = 0
    for _ in range(12):
        news = rng.normal(size=(300, 30))
        bars = panel(rng, noise(rng, 300, 30, common=0.02) + 0.002 * lagged(news), gaps=0)
        load(lockstep, bars)
        verdict = trade(lockstep, bars, news, "--portfolio long-short --top 6")["verdict"]
        doubted += "stale_prices" in verdict["doubts"]
    assert doubted <= 1


@pytest.mark.parametrize("has_opens", [False, True])
def test_catching_up_with_another_symbol_is_not_skill(lockstep, rng, has_opens):
    returns = noise(rng, 1000, 11, 0.01, 0)
    returns[:, :10] += 0.2 * lagged(returns[:, 10:])
    bars = panel(rng, returns, gaps=0)
    feature = "--features \"lead = ChangeInstrument('S10', $close / Ref($close, 1))\""
    load(lockstep, bars if has_opens else bars[["time", "symbol", "close"]], feature)
    for flags in ("", "--fill deciding-close"):
        summary = train(lockstep, f"--benchmark S10 {flags}")
        is_stale = has_opens or flags != ""
        assert (summary["test"]["sharpe"] > 3) == is_stale and not summary["verdict"]["skill"]
        assert ("stale_prices" in summary["verdict"]["doubts"]) == is_stale


def test_surrogates_of_one_account_lose_lasting_differences(lockstep, rng):
    bars = panel(rng, noise(rng, 1250, 30) + np.linspace(-0.0025, 0.0025, 30))
    momentum = "CSRank($close / Ref($close, 250))"
    load(lockstep, bars, f"--features 'momentum = {momentum}'")
    flags = "--portfolio long-short --top 6 --rebalance 5 --surrogates 19"
    backtest = f"backtest --data data.h5 --json {flags} --signal"
    for summary in (
        train(lockstep, f"{flags} --test-fraction 0.4 --iterations 30"),
        json.loads(lockstep.must(f"{backtest} '{momentum}'")),
        json.loads(lockstep.must(f"{backtest} '$momentum'")),
        trade(lockstep, bars, np.tile(np.arange(30), 1250), flags),
    ):
        assert abs(np.mean(summary["luck"]["sharpes"])) < 0.6
        assert summary["luck"]["p_value"] == 0.05 and summary["verdict"]["skill"]
    assert "--surrogates N" in lockstep.refusal("backtest run --data data.h5 --surrogates 19")


def test_surrogates_give_a_quiet_symbol_no_edge(lockstep, rng):
    """With the drift of the others, its Sharpe ratio would be about 50."""
    returns = noise(rng, 1000, 6) + 0.002
    returns[:, 0] = rng.normal(0, 0.0005, 1000)
    bars = panel(rng, returns)
    load(lockstep, bars)
    flags = "--portfolio top --top 1 --surrogates 19"
    sharpes = trade(lockstep, bars, np.tile(-np.arange(6), 1000), flags)["luck"]["sharpes"]
    assert abs(np.mean(sharpes)) < 0.5


def test_an_expression_is_worked_out_again_on_each_surrogate(lockstep, rng):
    """The real signal on mirrored bars would bear no relation to their own last moves."""
    load(lockstep, panel(rng, noise(rng, 100, 10)), "--features 'move = $close / Ref($close, 1)'")
    words = "backtest --data data.h5 --json --portfolio top --surrogates 3 --signal"
    lucks = [
        json.loads(lockstep.must(f"{words} '{signal}'"))["luck"]["sharpes"]
        for signal in ("$move", "$close / Ref($close, 1)")
    ]
    assert lucks[0] == pytest.approx(lucks[1])


def test_an_interval_keeps_its_coverage_in_a_short_sample(lockstep, rng):
    load(lockstep, bars := panel(rng, noise(rng, 61, 3000, common=0), gaps=0))
    summary = trade(lockstep, bars, np.ones(len(bars)), FREE)
    above = np.mean([one["test"]["sharpe_low"] > 0 for one in summary["by_symbol"]])
    assert 0.015 < above < 0.033


MEMORISING = "--depth 8 --min-child-weight 1 --learning-rate 0.3"


@pytest.mark.parametrize("flags", ["--portfolio long-short --top 4", "--threshold 0"])
def test_a_backtest_of_a_walk_forward_is_its_own_test_and_what_follows(lockstep, rng, flags):
    bars = panel(rng, noise(rng, 760, 20))
    load(lockstep, bars, "", "longer.h5")
    load(lockstep, bars[bars["day"] < 700], "")
    own = train(lockstep, f"{flags} --folds 3 {MEMORISING}", "walk-forward")
    again = json.loads(lockstep.must("backtest run --data data.h5 --json"))
    assert again["test"] == own["test"] and "trained_on" not in again
    longer = json.loads(lockstep.must("backtest run --data longer.h5 --json -o out"))
    assert longer["test"]["bars"] == own["test"]["bars"] + 60
    returns = [lockstep.table(f"{run}/equity.csv")["return"][:349] for run in ("run", "out")]
    np.testing.assert_allclose(*returns, atol=1e-14)


def test_bars_that_a_model_has_seen_are_no_test(lockstep, rng):
    load(lockstep, panel(rng, noise(rng, 700, 20)), "")
    book = "--portfolio long-short --top 4"
    own = train(lockstep, f"{book} {MEMORISING}")
    lockstep.must("predict run --data data.h5 -o all.csv")
    for source in (
        "run -o out",
        f"--signals all.csv {book}",
        f"--signals out/predictions.csv {book}",
    ):
        summary = json.loads(lockstep.must(f"backtest {source} --data data.h5 --json"))
        assert summary["trained_on"]["sharpe"] > 5 and not summary["verdict"]["skill"]
        assert summary["test"]["bars"] - own["test"]["bars"] in (0, 1)
        assert summary["test"]["rank_ic"] == pytest.approx(own["test"]["rank_ic"], abs=0.005)
        assert summary["zero_costs"]["bars"] == summary["test"]["bars"]
    words = "backtest run --data data.h5 --to 2016-01-01 -o seen"
    assert "cannot be told from memory" in lockstep.must(words)
    assert json.loads(lockstep.must(f"{words} --json"))["test"] is None


@pytest.mark.parametrize("portfolio", ["long-short", "top --top 30", "separate"])
def test_a_gain_from_splits_that_were_not_adjusted_is_not_skill(lockstep, rng, portfolio):
    """A long book gains by being out of a symbol when it splits."""
    will_split = rng.random((750, 40)) < 0.004
    bars = panel(rng, noise(rng, 750, 40), gaps=-0.5 * lagged(lagged(will_split * 1.0)))
    assert "looks like a split" in load(lockstep, bars)
    signals = rng.uniform(0, 0.1, will_split.shape) - will_split
    summary = trade(lockstep, bars, signals, f"--portfolio {portfolio} {FREE}")
    assert summary["test"]["alpha_low"] > 0 and not summary["verdict"]["skill"]
    assert summary["verdict"]["doubts"][0] == "splits"


def test_a_split_that_no_gain_rests_on_leaves_an_edge_alone(lockstep, rng):
    bars, news = with_edge(rng)
    bars.loc[(bars["symbol"] == "S03") & (bars["day"] > 500), ["open", "high", "low", "close"]] /= 2
    load(lockstep, bars)
    assert trade(lockstep, bars, news, "--portfolio long-short")["verdict"]["skill"]


def test_trials_that_are_not_given_spread_as_chance_has_it(lockstep, rng):
    bars, news = with_edge(rng, symbols=10)
    load(lockstep, bars)
    weights = rng.normal(0, 0.1, news.shape)
    for name, signals in (("a", weights), ("b", weights + 0.001), ("edge", news / 10)):
        trade(lockstep, bars, signals, f"--portfolio weights {FREE}", name)
    alike = json.loads(lockstep.must("compare a b --trials 100 --json"))
    assert alike["expected_best_sharpe"] == pytest.approx(1.29, abs=0.01)
    assert json.loads(lockstep.must("compare a edge --trials 100 --json"))["deflated_sharpe"] > 0.95


def test_compare_goes_by_what_took_effect_and_what_files_held(lockstep, rng):
    def differing(*runs):
        compared = json.loads(lockstep.must(f"compare {' '.join(runs)} --json"))
        return set(compared["runs"][0]["settings"])

    bars, news = with_edge(rng, 300, 10)
    load(lockstep, bars)
    for name in ("costs.csv", "copy.csv"):
        (lockstep.folder / name).write_text("symbol,fee\nS01,0.001\n")
    (lockstep.folder / "groups.csv").write_text("symbol,group\nS01,a\nS02,a\n")
    train(lockstep, "--portfolio top --costs costs.csv --sweep top=2,3")
    lockstep.must("backtest run --data data.h5 --window test -o again")
    assert differing("run", "again") == set()
    cases = {"plain": "", "costs": "--costs costs.csv", "copy": "--costs copy.csv --fill open"}
    for name, flags in (cases | {"groups": "--groups groups.csv"}).items():
        trade(lockstep, bars, news, f"--portfolio top {flags}", name)
    trade(lockstep, bars, -news, "--portfolio top --horizon 1 --borrow-rate 0.5", "signals")
    assert differing("costs", "copy") == set()
    for name in ("costs", "groups", "signals"):
        assert differing("plain", name) == {name}


def test_a_ruined_account_is_not_skill(lockstep, rng):
    news = rng.normal(size=(1000, 20))
    gaps = rng.normal(0, 0.002, news.shape)
    gaps[995, news[993].argmin()] = 5
    load(lockstep, bars := panel(rng, noise(rng, 1000, 20) + 0.004 * lagged(news), news, gaps))
    summary = trade(lockstep, bars, news, "--portfolio long-short --top 2")
    assert summary["test"]["total_return"] == -1 and summary["test"]["sharpe_low"] > 0
    assert not summary["verdict"]["skill"] and "ruined" in summary["verdict"]["sentence"]


def test_prices_that_were_carried_forward_are_not_skill(lockstep, rng):
    bars = panel(rng, noise(rng, 1000, 30, 0.01, 0.012))
    closes = bars.pivot(index="day", columns="symbol", values="close")
    traded = rng.random(closes.shape) < 0.5
    traded[0] = traded[:, 0] = True
    bars["close"] = closes.where(traded).ffill().to_numpy().ravel()
    market = 0 * closes + closes[["S00"]].to_numpy()
    missed = market / market.where(traded).ffill() - 1
    load(lockstep, bars[["time", "symbol", "close"]], "--features 'move = $close / Ref($close, 1)'")
    summary = trade(lockstep, bars, (50 * missed).clip(-1, 1), "")
    assert summary["test"]["sharpe_low"] > 2
    assert not summary["verdict"]["skill"] and "stale_prices" in summary["verdict"]["doubts"]


def test_a_leak_travels_with_the_predictions(lockstep, rng):
    returns = noise(rng, 400, 20)
    bars = panel(rng, returns).assign(tip=np.roll(returns, -1, axis=0).ravel())
    load(lockstep, bars, NEWS + " --extra tip")
    train(lockstep, "--portfolio long-short")
    lockstep.must("predict run --data data.h5 -o predicted.csv")
    for path in ("predicted.csv", "run/predictions.csv"):
        words = f"backtest --signals {path} --data data.h5 --portfolio long-short --json"
        assert json.loads(lockstep.must(words))["verdict"]["doubts"][0] == "leak"
        assert json.loads(lockstep.must(words + " --trust-features signal"))["verdict"]["skill"]
