"""Trees that trade one account: their studies, files, exports and live orders."""

import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import import_bars, roughened, stocks

STUDY = "walk-forward --algo gbdt --data data.h5 --out run --overwrite --folds 2 --iterations 8 --min-child-weight 20"


@pytest.fixture
def bars(lockstep):
    bars = roughened(stocks(12, 400, 1), 1)
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    spans = [
        "S00,2020-01-01,2022-02-01",
        "S00,2022-04-04,",
        *(f"S{i:02},2020-01-01," for i in range(1, 12)),
    ]
    (lockstep.folder / "spans.csv").write_text("\n".join(["symbol,start,end", *spans]))
    lockstep.must("import bars.csv -o data.h5 --universe spans.csv")
    return bars


def csv_of(text):
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


@pytest.mark.parametrize(
    "flags",
    [
        "--portfolio top --top 3",
        "--portfolio top --top 0.4 --rebalance week --max-replace 1 --capital 1e6 --benchmark S05",
        "--portfolio long-short --top 3 --rebalance 4 --weighting inverse-volatility --delisting-loss 0.2",
    ],
)
def test_its_predictions_and_its_models_repeat_a_runs_result(lockstep, bars, flags):
    lockstep.must(f"{STUDY} {flags} --seeds 2")
    run = lockstep.inspect("run")
    for source in (f"--signals run/predictions.csv {flags}", "run --window test"):
        again = json.loads(lockstep.must(f"backtest {source} --data data.h5 --json -o again"))
        for key in ("test", "buy_and_hold", "verdict", "by_month", "contributions"):
            assert again[key] == run[key]
        assert lockstep.table("again/weights.csv").equals(lockstep.table("run/weights.csv"))
    assert run["verdict"]["against"] == ("cash" if "long-short" in flags else "buy_and_hold")
    assert run["test"]["trades"] > run["test"]["round_trips"] > 0


def test_predictions_are_of_eligible_test_bars_and_their_outcomes_follow_them(lockstep, bars):
    lockstep.must(f"{STUDY} --portfolio top --rebalance 3")
    rows = lockstep.table("run/predictions.csv")
    assert list(rows) == ["time", "symbol", "fold", "signal", "outcome"]
    own = bars.groupby("symbol")
    at_delisting = (
        own["close"].transform("last").where(own["time"].transform("last") < bars["time"].max())
    )
    earned = own["open"].shift(-4).fillna(at_delisting) / own["open"].shift(-1) - 1
    # Nothing is bought in a bar without trades, or in one that is locked at its upper limit.
    is_locked = (bars["high"] == bars["low"]) & (own["close"].pct_change() >= 0.04)
    can_buy = ((bars["volume"] > 0) & ~is_locked).shift(-1, fill_value=False)
    joined = rows.merge(bars.assign(expected=earned.where(can_buy)), on=["time", "symbol"])
    assert len(joined) == len(rows)
    np.testing.assert_allclose(joined["outcome"], joined["expected"], atol=1e-12)
    assert not rows["time"][rows["symbol"] == "S00"].between("2022-02-01", "2022-04-01").any()
    # Each time's decision is traded in the next.
    assert list(rows["time"].unique()[1:]) == list(lockstep.table("run/equity.csv")["time"][:-1])


def test_ranks_share_a_study_and_change_no_bit(lockstep, bars, device):
    study = f"{STUDY} --portfolio long-short --seeds 2 --sweep top=2,4 --sweep depth=2,3"
    files = ["run/predictions.csv", "run/weights.csv"]
    lockstep.must(f"{study} --device cpu")
    expected = lockstep.results("run"), lockstep.contents("", files)
    for ranks, sharing in ((1, "auto"), (2, "members"), (3, "lanes")):
        lockstep.must(f"{study} {device} --distribute {sharing}", ranks=ranks)
        assert (lockstep.results("run"), lockstep.contents("", files)) == expected
    lockstep.must(f"{study} {device} --stop-after 20")
    lockstep.must(f"walk-forward --resume --out run {device}", ranks=2)
    assert (lockstep.results("run"), lockstep.contents("", files)) == expected


@pytest.mark.parametrize("choice", ["return", "rank-ic"])
def test_a_sweep_of_ways_to_trade_trains_once(lockstep, bars, choice):
    study = f"{STUDY} --portfolio top --horizon 2 --choose-by {choice}"
    lockstep.must(f"{study} --sweep top=2,5 --sweep rebalance=1,week")
    assert len(list((lockstep.folder / "run/members").iterdir())) == 2
    folds = lockstep.inspect("run")["by_fold"]
    for number, fold in enumerate(folds):
        best = max(fold["trials"], key=lambda trial: trial["validation"]["log_return"])
        assert len(fold["trials"]) == 4 and fold["settings"] == best["settings"]
        lockstep.must(
            f"{study} --top {best['settings']['top']} --rebalance {best['settings']['rebalance']}"
        )
        alone = lockstep.inspect("run")["by_fold"][number]
        assert alone["validation"] == fold["validation"]
        # A later fold begins with what the one before held.
        assert alone["test"]["rank_ic"] == fold["test"]["rank_ic"]
        assert number > 0 or alone["test"] == fold["test"]
    assert folds[0]["importance"] != folds[1]["importance"]


def test_validation_chooses_among_models_by_the_named_measure(lockstep, bars):
    for choice, key in (("return", "log_return"), ("rank-ic", "rank_ic")):
        lockstep.must(f"{STUDY} --portfolio top --choose-by {choice} --sweep depth=1,2,3,4")
        for fold in lockstep.inspect("run")["by_fold"]:
            assert fold["validation"][key] == max(one["validation"][key] for one in fold["trials"])


@pytest.mark.parametrize(
    "flags",
    [
        "--portfolio long-short --top 2 --max-replace 1 --seeds 2",
        "--portfolio top --top 3 --weighting rank --smoothing 0.5",
    ],
)
def test_live_orders_fed_back_as_holdings_repeat_the_backtest(lockstep, flags):
    """One symbol pays a dividend, and one is too new to trade."""
    bars = stocks(7, 260, 2)
    days = bars["time"].unique()[-9:]
    bars = bars[(bars["symbol"] != "S06") | (bars["time"] > "2021-12-01")]
    bars = bars.assign(adjclose=bars["close"] * np.where(bars["symbol"] == "S02", 0.8, 1))
    import_bars(lockstep, bars)
    lockstep.must(f"{STUDY} {flags} --borrow-rate 0 --margin-rate 0")
    source = f"run --from {days[0]:%F}"
    # Smoothing remembers the bars before `--from` only in `predict`.
    if "--smoothing" in flags:
        lockstep.must("predict run --data data.h5 -o all.csv")
        rows = lockstep.table("all.csv").query("seen != 'warmup' and time >= @days[0]")
        rows[["time", "symbol", "signal"]].to_csv(lockstep.folder / "signals.csv", index=False)
        source = f"--signals signals.csv {flags.split(' --smoothing')[0]} --borrow-rate 0 --margin-rate 0"
    lockstep.must(f"backtest {source} --data data.h5 -o out")
    cash, shares, curve = 1e6, pd.Series(0.0, sorted(set(bars["symbol"]))), []
    for today, tomorrow in zip(days[:-2], days[1:-1], strict=True):
        import_bars(lockstep, bars[bars["time"] <= today], "live.h5")
        shares[shares != 0].rename("shares").to_csv(
            lockstep.folder / "held.csv", index_label="symbol"
        )
        orders = csv_of(
            lockstep.must(f"predict run --data live.h5 --last --holdings held.csv --cash={cash}")
        )
        assert list(orders) == ["symbol", "side", "shares", "order_type", "limit"]
        latest = bars[bars["time"] <= tomorrow].groupby("symbol").last()
        for order in orders.itertuples():
            sign = 1 if order.side == "buy" else -1
            value = order.shares * latest["open"][order.symbol] * (1 + sign * 1e-4)
            cash -= sign * value + 2e-4 * value
            shares[order.symbol] += sign * order.shares
        curve.append((cash + shares @ latest["close"]) / 1e6)
    np.testing.assert_allclose(curve, lockstep.table("out/equity.csv")["equity"][:-1], rtol=1e-10)


def test_live_orders_say_what_they_leave_out(lockstep, bars):
    lockstep.must(f"{STUDY} --portfolio top --top 2 --rebalance month")
    live = "predict run --data data.h5 --last --holdings held.csv"
    (lockstep.folder / "held.csv").write_text("symbol,shares\nS02,10\nS03,0.5\n")
    result = lockstep.run(f"{live} --cash 1e5 --lot 100")
    assert (
        "would not rebalance at 2022-07-15" in result.stderr
        and "last did at 2022-07-01" in result.stderr
    )
    assert 'stay, and count at their last close: "S02"' in result.stderr
    exact = csv_of(lockstep.must(f"{live} --cash 1e5")).set_index("symbol")["shares"]
    rounded = csv_of(result.stdout).set_index("symbol")["shares"]
    assert rounded.to_dict() == {"S03": 0.5, **(exact // 100 * 100)[exact > 100]}
    assert "less than one --lot" in lockstep.run(f"{live} --cash 10 --lot 100").stderr
    assert "needs --cash" in lockstep.refusal(live)
    (lockstep.folder / "held.csv").write_text("symbol,shares\nS03,1\nGONE,5\n")
    assert 'line 3: the data has no symbol "GONE"' in lockstep.refusal(f"{live} --cash 0")
    (lockstep.folder / "held.csv").write_text("")
    assert "the file is empty" in lockstep.refusal(f"{live} --cash 1e5")


def test_predict_last_has_a_row_for_each_symbol_new_or_ended(lockstep, bars):
    listing = stocks(1, 400, 9)[-5:].assign(symbol="NEW")
    import_bars(lockstep, pd.concat([bars, listing]), "live.h5")
    for portfolio in ("top --top 3", "separate"):
        lockstep.must(f"{STUDY} --portfolio {portfolio}")
        result = lockstep.run("predict run --data live.h5 --last")
        rows = csv_of(result.stdout).set_index("symbol")
        assert len(rows) == 13 and rows["seen"]["NEW"] == "warmup"
        assert '"NEW" has 5' in result.stderr and 'end before it: "S02"' in result.stderr
        if "weight" in rows:
            best = rows["signal"][rows["time"] == rows["time"].max()].drop("NEW").nlargest(3)
            assert rows["weight"][best.index].sum() == pytest.approx(1) == rows["weight"].sum()


def test_an_export_carries_its_features_and_its_rule(lockstep, bars):
    xgboost = pytest.importorskip("xgboost")
    lockstep.must(f"{STUDY} --portfolio long-short --top 2 --rebalance week")
    with h5py.File(lockstep.folder / "data.h5") as file:
        names = list(file["feature_names"].asstr())
    for flag in ("", "--named-features"):
        lockstep.must(f"export run -o model.json {flag}")
        model = xgboost.Booster(model_file=lockstep.folder / "model.json")
        assert json.loads(model.attr("feature_names")) == names
        assert model.feature_names == (names if flag else None)
    rule = json.loads(model.attr("trading_rule"))
    assert (rule["label"], rule["horizon"], rule["portfolio"]["top"]) == ("rank", 5, 2)


def test_a_run_keeps_its_costs_and_groups_and_spares_a_users_file(lockstep, bars):
    (lockstep.folder / "costs.csv").write_text("symbol,fee\nS01,0.01\nS04,0.02\n")
    (lockstep.folder / "groups.csv").write_text("symbol,group\nS01,a\nS03,a\nS04,a.\n")
    study = f"{STUDY} --portfolio top --top 4 --costs costs.csv --groups groups.csv"
    assert (
        'one symbol, which is thus compared with itself alone: "a."' in lockstep.run(study).stderr
    )
    (lockstep.folder / "run/predictions.csv").write_text("mine\n")
    lockstep.must(study)
    assert (lockstep.folder / "run/predictions.1.csv").read_text() == "mine\n"
    for name in ("costs.csv", "groups.csv"):
        (lockstep.folder / name).unlink()
    again = json.loads(lockstep.must("backtest run --data data.h5 --window test --json"))
    assert again["test"] == lockstep.inspect("run")["test"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--portfolio top --top 13", "--top 13 is more than the 12 symbols"),
        ("--portfolio top --sweep top=2,13", "--top 13 is more than the 12 symbols"),
        ("--portfolio top --top 2.5", "--top must be a whole number"),
        ("--portfolio weights", "for `backtest --signals` alone"),
        ("--portfolio top --benchmark SPY", '--benchmark: data.h5 has no symbol "SPY"'),
        ("--portfolio top --rebalance year", "--rebalance must be"),
        ("--sweep portfolio=top,separate", "cannot set separate accounts beside one"),
    ],
)
def test_an_impossible_portfolio_is_refused(lockstep, bars, flags, cause):
    assert cause in lockstep.refusal(f"{STUDY} {flags}")
    assert not (lockstep.folder / "run").exists()


def test_an_agent_is_told_why_it_has_no_portfolio(lockstep, bars):
    refusal = lockstep.refusal("train --algo ppo --data data.h5 --out run --portfolio top")
    assert "needs a prediction to rank each symbol by" in refusal


def test_the_defaults_find_the_edge_of_a_generated_panel(lockstep):
    lockstep.must("synth --symbols 60 --bars 1500 --edge 2 -o data.h5")
    lockstep.must("train --algo gbdt --data data.h5 --out run --portfolio long-short")
    run = lockstep.inspect("run")
    assert run["test"]["rank_ic"] > 0.85 * run["reference"]["rank_ic"] > 0.07
    assert run["quantile_returns"] == sorted(run["quantile_returns"])
    assert run["verdict"]["skill"]
