"""Separate accounts: what a model may not earn, and how trees size their positions."""

import h5py
import numpy as np
import pandas as pd
import pytest
from markets import import_bars, random_walk, stocks

TRAIN = "train --algo gbdt --data data.h5 --out run --overwrite"


def padded_bounce():
    """Trades bounce about a random walk. Half the bars are flat at the last close, with no volume."""
    rng = np.random.default_rng(0)
    bars = random_walk("A", 6000, 0)
    traded = rng.random(6000) < 0.5
    traded[0] = True
    middle = 100 * np.exp(rng.normal(0, 0.001, 6000).cumsum())
    opens, closes = (middle * (1 + rng.choice([-0.004, 0.004], 6000)) for _ in range(2))
    bars["close"] = pd.Series(closes).where(traded).ffill()
    bars["open"] = np.where(traded, opens, bars["close"])
    ends = bars[["open", "close"]]
    return bars.assign(high=ends.max(axis=1), low=ends.min(axis=1), volume=100 * traded)


def test_nothing_fills_in_padding_unless_there_never_was_volume(lockstep, learner, device):
    bars = padded_bounce()
    padding = bars["time"][bars["volume"] == 0]
    for has_volume in (True, False):
        import_bars(lockstep, bars if has_volume else bars.drop(columns="volume"))
        rule = "--threshold 0" if "gbdt" in learner else ""
        lockstep.must(
            f"train {learner} {device} {rule} --data data.h5 --out run --overwrite --iterations 3"
        )
        fills = lockstep.table("run/trades.csv").query("kind == 'order'")
        assert len(fills) > 0 and fills["time"].isin(padding).any() != has_volume


def test_padding_is_not_taken_for_skill(lockstep):
    import_bars(lockstep, padded_bounce())
    lockstep.must(TRAIN)
    assert not lockstep.inspect("run")["verdict"]["skill"]


def test_trees_decline_to_trade_where_nothing_gains(lockstep):
    lockstep.must("synth -o data.h5 --bars 5000 --edge 0")
    assert "never trades" in lockstep.must(f"{TRAIN} --fee 0.05")
    run = lockstep.inspect("run")
    assert run["thresholds"] == [1e39] and run["test"]["trades"] == run["test"]["total_return"] == 0
    lockstep.must(f"{TRAIN} --threshold {run['thresholds'][0]}")


def test_trees_lose_nothing_on_minutes_of_real_futures(lockstep, real_bars):
    lockstep.must("import", real_bars / "series/cme_6eh4_1m.csv.gz", "-o", "data.h5")
    lockstep.must(TRAIN)
    assert lockstep.inspect("run")["test"]["total_return"] == 0


def test_linear_sizing_and_exits_follow_the_summary(lockstep):
    lockstep.must("synth -o data.h5 --bars 5000")

    def orders(flags):
        lockstep.must(f"{TRAIN} --min-trade 0 {flags}")
        lockstep.must("predict run --data data.h5 --position 0.25 -o orders.csv")
        return lockstep.inspect("run"), lockstep.table("orders.csv")

    run, rows = orders("--sizing linear")
    full = 2 * np.sqrt(np.mean(rows["prediction"][3000:4000] ** 2))
    assert run["full_signals"] == [pytest.approx(full)]
    np.testing.assert_allclose(
        rows["position"][64:], (rows["prediction"][64:] / full).clip(-1, 1), atol=1e-6
    )
    run, rows = orders("--threshold 10 --exit-threshold 4")
    size = rows["prediction"].abs()
    expected = np.select([size > 10, size < 4], [np.sign(rows["prediction"]), 0], 0.25)[64:]
    assert (rows["position"][64:] == expected).all() and len(set(expected)) == 4
    assert run["exit_thresholds"] == run["by_fold"][0]["exit_thresholds"] == [4]
    run, _ = orders("--threshold 10 --exit-threshold auto")
    assert 0 <= run["exit_thresholds"][0] <= 10 and run["test"]["trades"] > 0


def test_several_seeds_hold_in_predict_what_they_hold_in_the_backtest(lockstep, learner):
    lockstep.must("synth -o data.h5 --bars 1500 --edge 2")
    lockstep.must(f"train {learner} --data data.h5 --out run --seeds 3 --iterations 4")
    lockstep.must("backtest run --data data.h5 -o all")
    lockstep.must("predict run --data data.h5 -o rows.csv")
    lockstep.must("predict run --data data.h5 --last -o last.csv")
    rows = lockstep.table("rows.csv")
    # The backtest's seeds pay to close at its last bar, which moves their shares of the money.
    np.testing.assert_allclose(
        rows["exposure"][65:-1], lockstep.table("all/equity.csv")["exposure"][:-1], atol=1e-12
    )
    assert lockstep.table("last.csv").iloc[0].equals(rows.iloc[-1])
    assert rows["exposure"].nunique() > 100


def test_a_separate_account_gives_live_orders_too(lockstep):
    lockstep.must("synth -o data.h5 --bars 1500")
    lockstep.must(f"{TRAIN} --threshold 0")
    lockstep.must("predict run --data data.h5 --last --position 0 -o last.csv")
    close = lockstep.inspect("data.h5")["last_close"]
    (lockstep.folder / "held.csv").write_text("symbol,shares\nSYNTH,3\n")
    lockstep.must("predict run --data data.h5 --last --holdings held.csv --cash 1000 -o orders.csv")
    (order,) = pd.read_csv(lockstep.folder / "orders.csv").itertuples()
    target = lockstep.table("last.csv")["target"][0] * (3 + 1000 / close)
    assert 3 + order.shares * (1 if order.side == "buy" else -1) == pytest.approx(target)


def test_a_label_column_trades_and_pays_and_may_have_blanks(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000")
    with h5py.File(lockstep.folder / "data.h5", "r+") as file:
        file["labels"] = np.where(np.arange(3000) % 3, 1e4 * file["expected_return"][:], np.nan)
    runs = []
    for fee in (0, 0.0005):
        result = lockstep.run(f"{TRAIN} --label column --fee {fee}")
        assert result.returncode == 0 and "warning" not in result.stderr
        runs.append(lockstep.inspect("run")["test"])
    assert runs[0]["total_return"] > runs[1]["total_return"] > 0 and runs[0]["rows"] == 400
    assert len(lockstep.table("run/predictions.csv")) == 599


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--top 3", "--top has no effect, as --portfolio is separate"),
        ("--portfolio top --threshold 1", "--threshold has no effect"),
        ("--max-participation 0.5", "--capital is not given"),
        ("--stop-slippage 0.001", "without --barrier-exits"),
        ("--depth 2 --sweep depth=1,3", "--sweep takes its place"),
    ],
)
def test_a_flag_with_no_effect_is_warned_of_but_not_in_a_stored_configuration(
    lockstep, flags, warning
):
    lockstep.must("synth -o data.h5 --symbols 5 --bars 400")
    result = lockstep.run(f"{TRAIN} --iterations 2 {flags}")
    assert result.returncode == 0 and warning in result.stderr
    result = lockstep.run("train --config run/config.ini --out again")
    assert result.returncode == 0 and "warning" not in result.stderr


def test_a_year_is_as_long_in_any_window_of_sessions(lockstep):
    days = pd.bdate_range("2021-01-04 14:30", periods=40, normalize=False)
    times = [day + pd.Timedelta(minutes=15 * bar) for day in days for bar in range(26)]
    import_bars(lockstep, random_walk("A", len(times), 0).assign(time=times))
    for flags in ("--test-fraction 0.05", "--test-fraction 0.02", "--folds 7"):
        lockstep.must(f"{TRAIN} {flags}")
        for fold in lockstep.inspect("run")["by_fold"]:
            assert fold["test"]["bars_per_year"] == pytest.approx(26 * 5 * 365.25 / 7)


def test_the_hours_of_daily_stamps_change_no_figure(lockstep):
    bars, runs = stocks(3, 500, 1), []
    for hours in ([0, 0, 0], [6, 16.5, 21]):
        import_bars(
            lockstep, bars.assign(time=bars["time"] + pd.to_timedelta(np.repeat(hours, 500), "h"))
        )
        lockstep.must(TRAIN)
        runs.append(lockstep.inspect("run")["buy_and_hold"])
    assert runs[0] == runs[1] and 250 < runs[0]["bars_per_year"] < 270
