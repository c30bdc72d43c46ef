"""--portfolio optimise in studies and backtests: its limits, its defaults and its refusals."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from markets import roughened
from panels import FREE, lagged, load, noise, panel, trade

STUDY = "walk-forward --algo ridge --data data.h5 --out run --overwrite --folds 2"
OPTIMISE = "--portfolio optimise"
SYMBOLS = [f"S{i:02}" for i in range(30)]
GROUPS = pd.Series(np.arange(30) % 3, pd.Index(SYMBOLS, name="symbol"), name="group")


def market(days=500, edge=0.002, seed=1):
    """Its news lasts for weeks, and foretells the returns."""
    rng = np.random.default_rng(seed)
    news = pd.DataFrame(rng.normal(0, 4, (days, 30))).ewm(alpha=0.1, adjust=False).mean()
    returns = noise(rng, days, 30) + rng.normal(0, 0.006, (days, 3))[:, GROUPS]
    news = news.to_numpy().clip(-3, 3)
    return panel(rng, returns + edge * lagged(news), news).assign(signal=news.ravel())


@pytest.fixture
def bars(lockstep):
    load(lockstep, bars := market())
    GROUPS.to_csv(lockstep.folder / "groups.csv")
    return bars


def weights_of(lockstep, folder):
    rows = lockstep.table(f"{folder}/weights.csv")
    return (
        rows.pivot(index="time", columns="symbol", values="weight")
        .reindex(columns=SYMBOLS)
        .fillna(0)
    )


def wide(bars, column):
    return bars.pivot(index="time", columns="symbol", values=column)


def test_every_limit_holds_in_the_weights(lockstep, bars):
    (lockstep.folder / "bounds.csv").write_text("symbol,min,max\nS00,0.01,0.02\nS01,,0\n")
    (lockstep.folder / "costs.csv").write_text("symbol,shortable\nS02,no\n")
    flags = (
        f"{OPTIMISE} --net 0.2 --leverage 1.2 --max-weight 0.07 --max-group-weight 0.1 --groups groups.csv "
        f"--bounds bounds.csv --costs costs.csv --max-turnover 0.1 --risk-aversion 1 {FREE} "
        "--margin-rate 0 --min-trade 0 --fill deciding-close"
    )
    lockstep.must(f"{STUDY} {flags}")
    weights = weights_of(lockstep, "run")
    growth = (1 + wide(bars, "close").pct_change()).loc[weights.index]
    drifted = (weights.shift() * growth).div(
        1 + (weights.shift() * (growth - 1)).sum(axis=1), axis=0
    )
    largest = {
        0.2: weights.sum(axis=1).max(),
        -0.2: (-weights.sum(axis=1)).max(),
        1.2: weights.abs().sum(axis=1).max(),
        0.07: weights.abs().max(axis=None),
        0.1: weights.T.groupby(GROUPS).sum().abs().max(axis=None),
        0.02: weights["S00"].max(),
        -0.01: -weights["S00"].min(),
        0: max(weights["S01"].max(), -weights["S02"].min()),
    }
    np.testing.assert_allclose(list(largest.values()), list(largest), atol=1e-6)
    assert (weights - drifted)[1:].abs().sum(axis=1).max() == pytest.approx(0.1, abs=1e-6)
    assert lockstep.inspect("run")["test"]["missed_limits"] == 0


def test_a_long_only_book_keeps_to_its_benchmarks_groups_and_tracking_error(lockstep, bars):
    index = pd.Series(np.arange(1.0, 31), GROUPS.index, name="weight")
    index.to_csv(lockstep.folder / "index.csv")
    flags = "--long-only --benchmark-weights index.csv --neutral groups --groups groups.csv"
    lockstep.must(f"{STUDY} {OPTIMISE} {flags} --max-tracking-error 0.02")
    weights = weights_of(lockstep, "run")
    assert weights.min(axis=None) >= 0
    np.testing.assert_allclose(
        (weights - index / index.sum()).T.groupby(GROUPS).sum(), 0, atol=1e-6
    )
    curves = lockstep.table("run/equity.csv")[["equity", "buy_and_hold"]].pct_change()
    assert curves.diff(axis=1).iloc[:, 1].std() * 261**0.5 == pytest.approx(0.02, rel=0.2)
    assert lockstep.inspect("run")["test"]["information_ratio"] > 3


def test_a_book_that_is_neutral_to_its_only_feature_has_no_bet_left(lockstep, bars):
    summary = trade(lockstep, bars, bars["signal"], f"{OPTIMISE} --neutral news")
    weights = weights_of(lockstep, "out")
    assert (weights * wide(bars, "signal")).sum(axis=1).abs().max() < 1e-6
    assert not summary["verdict"]["skill"]


@pytest.mark.parametrize(
    "book", ["optimise", "optimise --long-only", "long-short --top 5", "top --top 5", "weights"]
)
def test_the_volatility_meets_its_target(lockstep, bars, book):
    flags = f"--portfolio {book} --target-volatility 0.08 --leverage 5"
    test = trade(lockstep, bars, bars["signal"] / 30, flags)["test"]
    returns = lockstep.table("out/equity.csv")["equity"].pct_change()
    assert test["volatility"] == pytest.approx(returns.std() * 261**0.5, rel=0.01)
    assert [test["volatility"], test["expected_volatility"]] == pytest.approx([0.08] * 2, rel=0.2)
    assert test["held_down"] == 0


@pytest.mark.parametrize("command", [STUDY, "backtest --signal $news --data data.h5 --json"])
def test_a_target_is_met_where_the_signal_is_a_factor_that_no_covariance_shows(lockstep, command):
    rng = np.random.default_rng(4)
    news = rng.normal(size=(700, 30))
    style = rng.normal(0.002, 0.006, (700, 1))
    load(lockstep, panel(rng, noise(rng, 700, 30) + style * lagged(news), news))
    text = lockstep.must(
        f"{command} --portfolio long-short --top 5 --target-volatility 0.1 --leverage 5"
    )
    test = (lockstep.inspect("run") if command == STUDY else json.loads(text))["test"]
    assert [test["volatility"], test["expected_volatility"]] == pytest.approx([0.1] * 2, rel=0.15)


def test_with_no_forecast_a_long_only_book_tracks_its_comparison(lockstep, bars):
    trade(lockstep, bars, 0 * bars["signal"], f"{OPTIMISE} --long-only {FREE}")
    np.testing.assert_allclose(weights_of(lockstep, "out"), 1 / 30, atol=1e-9)


def test_a_target_that_the_leverage_holds_down_says_what_it_needs(lockstep, bars):
    flags = f"{OPTIMISE} --target-volatility 0.2"
    low = trade(lockstep, bars, bars["signal"], flags)["test"]
    assert low["held_down"] > 0.9 * low["rebalances"] and low["volatility"] < 0.1
    assert weights_of(lockstep, "out").abs().sum(axis=1).max() <= 1 + 1e-6
    text = lockstep.must(f"backtest --signals signals.csv --data data.h5 {flags}")
    assert f"leverage of {np.ceil(10 * low['leverage_needed']) / 10}" in " ".join(text.split())
    enough = trade(lockstep, bars, bars["signal"], f"{flags} --leverage {low['leverage_needed']}")
    assert enough["test"]["volatility"] == pytest.approx(0.2, rel=0.2)


@pytest.mark.parametrize("book", ["optimise", "top --top 5", "optimise --long-only"])
def test_a_target_that_other_limits_keep_out_of_reach_is_told_apart(lockstep, bars, book):
    flags = f"--portfolio {book} --target-volatility 0.5 --leverage 20 --max-weight 0.04"
    test = trade(lockstep, bars, bars["signal"], flags)["test"]
    assert test["under_target"] == test["rebalances"] and test["missed_limits"] == 0


@pytest.mark.parametrize("flags", ["", "--long-only"])
def test_a_book_with_a_free_net_uses_its_leverage(lockstep, bars, flags):
    test = trade(lockstep, bars, bars["signal"], f"{OPTIMISE} --net free {flags}")["test"]
    assert 0.7 < test["gross_exposure"] < 1.01


def test_a_tiny_risk_aversion_buys_the_best_and_sells_the_worst(lockstep, bars):
    flags = f"{OPTIMISE} --signals-are returns --risk-aversion 1e-6 {FREE}"
    trade(lockstep, bars, bars["signal"] / 100, flags)
    weights = weights_of(lockstep, "out")
    signals = wide(bars, "signal").loc[weights.index]
    best = (signals.max(axis=1) - signals.min(axis=1)) / 2
    np.testing.assert_allclose((weights * signals).sum(axis=1), best, rtol=1e-4)


def test_it_trades_less_as_costs_rise_and_beats_deciles_after_them(lockstep, bars):
    tests = []
    for flags in (
        f"{OPTIMISE} --fee 0",
        f"{OPTIMISE} --fee 0.002",
        "--portfolio long-short --fee 0.002",
    ):
        lockstep.must(f"{STUDY} {flags}")
        tests.append(lockstep.inspect("run")["test"])
    free, dear, deciles = tests
    assert dear["turnover"] < 0.6 * free["turnover"]
    assert dear["sharpe"] > 1.3 * deciles["sharpe"] > 0


def test_with_no_edge_it_spends_next_to_nothing(lockstep):
    costs = []
    for seed in range(5):
        load(lockstep, market(edge=0, seed=seed))
        lockstep.must(f"{STUDY} {OPTIMISE} --fee 0.001")
        run = lockstep.inspect("run")
        assert not run["verdict"]["skill"]
        costs.append(-run["attribution"]["costs"] * 261 / run["test"]["bars"])
    assert np.median(costs) < 0.01


def test_a_target_with_no_edge_is_spread_over_many_symbols(lockstep):
    """Borrowing at 10% a year is ten times the least forecast."""
    bars = market(edge=0)
    load(lockstep, bars)
    flags = f"{OPTIMISE} --target-volatility 0.05 --leverage 3 --borrow-rate 0.1 --fee 0.001"
    trade(lockstep, bars, bars["signal"], flags)
    weights = weights_of(lockstep, "out")
    effective = weights.abs().sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    assert effective.median() > 30 / 6


def test_lots_that_undo_a_hedge_are_warned_of(lockstep, bars):
    words = f"predict --data data.h5 --signal $news {OPTIMISE} --cash 30000"
    result = lockstep.run(f"{words} --lot 20")
    orders = pd.read_csv(io.StringIO(result.stdout), index_col="symbol")
    values = orders["shares"] * wide(bars, "close").iloc[-1] / 300
    net = (values * orders["side"].map({"buy": 1, "sell": -1})).sum()
    assert f"gross exposure of {values.sum():.1f}% and a net one of {net:+.1f}%" in result.stderr
    assert "whole lots" not in lockstep.run(words).stderr


def test_the_scale_of_scores_and_the_names_of_symbols_decide_nothing(lockstep, bars):
    trade(lockstep, bars, bars["signal"], OPTIMISE)
    expected = weights_of(lockstep, "out")
    bars["symbol"] = bars["symbol"].map(dict(zip(SYMBOLS, SYMBOLS[::-1], strict=True)))
    load(lockstep, bars)
    trade(lockstep, bars, 1000 * bars["signal"], OPTIMISE)
    np.testing.assert_allclose(weights_of(lockstep, "out").iloc[:, ::-1], expected, atol=1e-7)


def test_later_bars_change_no_earlier_weight(lockstep):
    bars, found = roughened(market(300), 3), []
    bars = bars[bars.groupby("symbol")["day"].transform("max") == 299]
    for known in (bars, bars[bars["day"] < 200]):
        load(lockstep, known)
        trade(
            lockstep, known, known["signal"], f"{OPTIMISE} --neutral beta --target-volatility 0.05"
        )
        found.append(weights_of(lockstep, "out"))
    assert len(found[1]) > 120
    pd.testing.assert_frame_equal(found[0][: len(found[1])], found[1], check_exact=True)


def test_a_halted_holding_is_not_traded_and_counts_within_the_limits(lockstep, bars):
    bars = bars[~(bars["symbol"].isin(SYMBOLS[:6]) & bars["day"].between(300, 320))]
    load(lockstep, bars)
    trade(lockstep, bars, bars["signal"], f"{OPTIMISE} --risk-aversion 1 --max-weight 0.04")
    days = pd.bdate_range("2015-01-05", periods=321)[300:]
    weights = weights_of(lockstep, "out").loc[days]
    assert (weights[SYMBOLS[:6]].abs().sum(axis=1) > 0.01).all()
    np.testing.assert_allclose(weights.sum(axis=1), 0, atol=1e-6)
    assert weights.abs().sum(axis=1).max() <= 1 + 1e-6
    fills = lockstep.table("out/trades.csv")
    assert not (fills["symbol"].isin(SYMBOLS[:6]) & fills["time"].isin(days)).any()


def test_ranks_threads_and_a_resume_change_no_bit(lockstep, bars, device):
    flags = f"{OPTIMISE} --neutral beta --seeds 2 --sweep max-weight=0.05,0.1 --iterations 12"
    study = f"{STUDY.replace('ridge', 'gbdt')} {flags}"
    files = ["run/predictions.csv", "run/weights.csv"]
    lockstep.must(f"{study} --device cpu --threads 1")
    expected = lockstep.results("run"), lockstep.contents("", files)
    for ranks, more in ((1, "--threads 3"), (2, "--distribute members"), (3, "--distribute lanes")):
        lockstep.must(f"{study} {device} {more}", ranks=ranks)
        assert (lockstep.results("run"), lockstep.contents("", files)) == expected
    lockstep.run(f"{study} {device} --stop-after 5")
    lockstep.must("walk-forward --resume --out run")
    assert (lockstep.results("run"), lockstep.contents("", files)) == expected


def test_a_stored_run_repeats_its_test_without_its_files(lockstep, bars):
    (lockstep.folder / "bounds.csv").write_text("symbol,max\nS00,0\n")
    lockstep.must(f"{STUDY} {OPTIMISE} --bounds bounds.csv --groups groups.csv --neutral groups")
    for name in ("bounds.csv", "groups.csv"):
        (lockstep.folder / name).unlink()
    again = json.loads(lockstep.must("backtest run --window test --data data.h5 --json -o again"))
    assert again["test"] == lockstep.inspect("run")["test"]
    assert weights_of(lockstep, "again").equals(weights_of(lockstep, "run"))


@pytest.mark.parametrize("source", ["run", "--signal $news"])
@pytest.mark.parametrize("book", ["optimise --neutral beta", "long-short --target-volatility 0.05"])
def test_live_orders_are_those_of_the_backtest(lockstep, bars, source, book):
    flags = f"--portfolio {book} --fee 0.001 --borrow-rate 0 --margin-rate 0 --min-trade 0"
    lockstep.must(f"train --algo ridge --data data.h5 --out run {flags}")
    source += "" if source == "run" else f" {flags}"
    days = np.array([0, 2, -9] if source == "run" else [300, -9])
    lockstep.must(f"backtest {source} --data data.h5 -o out" + " --window test" * (source == "run"))
    equity = lockstep.table("out/equity.csv").set_index("time")["equity"]
    fills = lockstep.table("out/trades.csv")
    fills["shares"] = (
        fills["value"] * fills["time"].map(equity.shift(fill_value=1)) / fills["price"]
    )
    for today, tomorrow in zip(equity.index[days], equity.index[days + 1], strict=True):
        load(lockstep, bars[bars["time"] <= today], name="live.h5")
        shares = fills[fills["time"] <= today].groupby("symbol")["shares"].sum()
        shares.to_csv(lockstep.folder / "held.csv")
        cash = equity[today] - (shares * wide(bars, "close").loc[today]).sum()
        words = f"predict {source} --data live.h5 --last --holdings held.csv --cash={cash}"
        orders = pd.read_csv(io.StringIO(lockstep.must(words)), index_col="symbol")
        ours = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
        filled = fills[fills["time"] == tomorrow].groupby("symbol")["shares"].sum()
        assert len(filled) > 0 and ours.sub(filled, fill_value=0).abs().max() < 1e-9


def test_surrogates_are_traded_by_the_optimiser_too(lockstep, bars):
    lockstep.must(f"{STUDY} {OPTIMISE} --surrogates 19")
    assert lockstep.inspect("run")["luck"]["p_value"] == 0.05


@pytest.mark.parametrize(
    ("flags", "named", "innocent"),
    [
        ("--long-only --max-weight 0.01", ["--max-weight 0.01", "--net 1"], "--leverage"),
        ("--net 2 --max-weight 0.5", ["--net 2", "--leverage 1"], "--max-weight"),
        (
            "--net 0.5 --neutral groups --groups groups.csv",
            ["--neutral groups", "--net 0.5"],
            "--leverage",
        ),
        (
            "--net 1 --max-group-weight 0.2 --groups groups.csv",
            ["--max-group-weight 0.2"],
            "--leverage",
        ),
        ("--net 1 --neutral beta", ["--neutral beta", "--net 1", "--leverage 1"], "--max-weight"),
        ("--net 0.5 --target-volatility 0.03", ["--target-volatility", "--net 0.5"], "--neutral"),
        ("--long-only --net 0", ["--long-only", "--net 0"], "--leverage"),
        ("--bounds bounds.csv --max-weight 0.1", ["--bounds", "--max-weight", "S03"], "--net"),
        ("--neutral groups", ["--groups"], "--net"),
        ("--neutral beta,nwes", ['"nwes"', "news"], "--net"),
        ("--max-tracking-error 0.02", ["--max-tracking-error", "--long-only"], "--leverage"),
    ],
)
def test_impossible_limits_are_refused_by_name_before_training(
    lockstep, bars, flags, named, innocent
):
    (lockstep.folder / "bounds.csv").write_text("symbol,min,max\nS03,0.2,0.3\n")
    for command in (STUDY, "backtest --signal $news --data data.h5"):
        refusal = lockstep.refusal(f"{command} {OPTIMISE} {flags}")
        assert all(word in refusal for word in named) and innocent not in refusal
    assert not (lockstep.folder / "run").exists()


def test_a_limit_of_the_optimiser_is_not_ignored_under_another_portfolio(lockstep, bars):
    result = lockstep.run("backtest --signal $news --data data.h5 --portfolio top --neutral beta")
    assert "--neutral" in result.stderr


def test_bounds_and_benchmark_weights_may_be_percentages_and_change_with_time(lockstep, bars):
    (lockstep.folder / "bounds.csv").write_text("My limits\n\nTicker;Max (%)\ns01;2,5\n")
    (lockstep.folder / "index.csv").write_text(
        "date,symbol,weight\n2015-01-05,S00,60%\n2015-01-05,S02,40%\n2016-01-04,S01,100%\n"
    )
    flags = f"{OPTIMISE} --long-only {FREE} --bounds bounds.csv --benchmark-weights index.csv"
    trade(lockstep, bars, 0 * bars["signal"], flags)
    weights = weights_of(lockstep, "out")
    np.testing.assert_allclose(weights.loc[:"2015", ["S00", "S02"]] - [0.6, 0.4], 0, atol=1e-7)
    np.testing.assert_allclose(weights.loc["2016-01-04":, "S01"], 0.025)
    (lockstep.folder / "bounds.csv").write_text("symbol,max\nS01,2.5\n")
    assert "2.5%" in lockstep.run(f"backtest --signal $news --data data.h5 {flags}").stderr


def test_python_takes_the_limits_as_frames(lockstep, bars):
    import lockstep as package

    data = package.open_dataset(lockstep.folder / "data.h5")
    bounds = pd.DataFrame({"min": 0.01, "max": 0.05}, SYMBOLS)
    limits = {"neutral": ["beta", "groups"], "groups": GROUPS, "bounds": bounds, "long_only": True}
    index = dict.fromkeys(SYMBOLS, 1) | {"S00": 1.4}
    out = lockstep.folder / "run"
    run = package.train(
        data, algo="ridge", portfolio="optimize", benchmark_weights=index, out=out, **limits
    )
    weights = weights_of(lockstep, "run")
    assert 0.01 <= weights.min(axis=None) < weights.max(axis=None) <= 0.05
    np.testing.assert_allclose(weights.T.groupby(GROUPS).sum().loc[0], 10.4 / 30.4, atol=1e-6)
    orders = run.orders(data, holdings={}, cash=1e6).set_index("symbol")
    assert (orders["shares"] * wide(bars, "close").iloc[-1]).sum() == pytest.approx(1e6, rel=1e-3)
