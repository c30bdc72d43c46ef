"""The user's own features, from the files that define them to live predictions."""

import gzip
import io
import json

import h5py
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from markets import random_walk, roughened, stocks

QUICK = "--progress none --iterations 8"


def features_of(lockstep, name="data.h5"):
    with h5py.File(lockstep.folder / name) as file:
        return pd.DataFrame(file["features"][:], columns=file["feature_names"].asstr()[:])


def save(lockstep, **frames):
    for name, frame in frames.items():
        frame.to_csv(lockstep.folder / f"{name}.csv", index=False)


def summary_of(lockstep, run="run"):
    return json.loads((lockstep.folder / run / "summary.json").read_text())


def daily(count=300, seed=0):
    return stocks(1, count, seed).drop(columns=["symbol", "signal"])


def test_a_printed_set_gives_the_set_itself(lockstep):
    save(lockstep, bars=daily())
    for name, count in ("builtin", 51), ("alpha158", 158):
        (lockstep.folder / "own.txt").write_text(lockstep.must("features", name))
        lockstep.must(f"import bars.csv --features {name} -o named.h5")
        lockstep.must("import bars.csv --features own.txt -o data.h5")
        assert features_of(lockstep).shape == (300, count)
        pd.testing.assert_frame_equal(features_of(lockstep), features_of(lockstep, "named.h5"))


def test_builtin_has_the_same_bits_beside_other_features(lockstep):
    save(lockstep, bars=roughened(stocks(3, 2500, 0), 0))
    lockstep.must("import bars.csv -o plain.h5")
    lockstep.must("import bars.csv --features alpha158 --features builtin -o data.h5")
    plain = features_of(lockstep, "plain.h5")
    assert np.array_equal(features_of(lockstep)[plain.columns], plain)


def test_vwap_is_the_files_own_and_is_adjusted_or_else_is_said_to_be_a_mean(lockstep):
    bars = daily()
    save(lockstep, bars=bars, own=bars.assign(VWAP=bars.open, adj_close=bars.close / 2))
    said = lockstep.must("import bars.csv --features 'v = $vwap / $close' -o data.h5")
    assert "(high + low + close) / 3" in said
    typical = (bars.high + bars.low + bars.close) / 3
    np.testing.assert_allclose(features_of(lockstep).v, typical / bars.close, rtol=1e-7)
    said = lockstep.must("import own.csv --features 'v = $vwap / $close' -o data.h5")
    assert "(high + low + close) / 3" not in said
    np.testing.assert_allclose(features_of(lockstep).v, bars.open / bars.close, rtol=1e-7)


def test_a_level_of_adjusted_prices_is_refused_and_alpha158_is_not(lockstep):
    bars = daily()
    save(lockstep, bars=bars.assign(adj_close=bars.close * np.linspace(0.8, 1, len(bars))))
    words = "import bars.csv -o data.h5 --features alpha158 --features 'level = Mean($close, 5)'"
    assert "dividends: level;" in lockstep.refusal(words)
    assert lockstep.run(words + " --no-adjust").stderr == ""


def test_inspect_gives_each_features_expression_reach_holes_and_range(lockstep):
    bars = daily(110).assign(**{"PE Ratio": [np.nan, 2, 5, 3] * 27 + [1, 1]})
    save(lockstep, bars=bars)
    lockstep.must("import bars.csv --features 'a = Ref($pe_ratio, 10) * 2' -o data.h5")
    assert lockstep.inspect("data.h5")["by_feature"] == [
        dict(name="a", expression="Ref($pe_ratio, 10) * 2", reach=10, missing=0.25, min=4, max=10)
    ]
    assert "25.0%" in lockstep.must("inspect data.h5")


def test_a_data_set_takes_other_features_as_its_bars_would(lockstep):
    save(lockstep, bars=roughened(stocks(4, 200, 0), 0))
    flags = "--features alpha158 --features 'r = CSRank($signal)'"
    lockstep.must(f"import bars.csv {flags} -o direct.h5")
    lockstep.must("import bars.csv --features 's = $signal' -o data.h5")
    lockstep.must(f"import data.h5 {flags} -o data.h5")
    pd.testing.assert_frame_equal(features_of(lockstep), features_of(lockstep, "direct.h5"))


def test_a_mistake_is_refused_and_leaves_the_old_data_set(lockstep):
    save(lockstep, bars=daily())
    lockstep.must("import bars.csv -o data.h5")
    before = lockstep.contents(".", ["data.h5"])
    (lockstep.folder / "own.txt").write_text("a = $close\nb = $a / $opne\n")
    said = lockstep.refusal("import bars.csv --features own.txt -o data.h5")
    assert "own.txt, line 2, column 10" in said and "did you mean $open?" in said
    assert "alpha158?" in lockstep.refusal("import bars.csv --features alpha185 -o data.h5")
    assert lockstep.contents(".", ["data.h5"]) == before


@pytest.mark.parametrize(
    ("flag", "lag"), [("", "7D"), ("--join-lag 0", "0D"), ("--join-lag 45d", "45D")]
)
def test_a_bar_sees_the_last_joined_value_that_is_old_enough(lockstep, flag, lag):
    bars = roughened(stocks(3, 200, 0), 0)
    weeks = pd.date_range("2021-01-20", periods=40, freq="7D")
    macro = pd.DataFrame({"date": weeks, "Rate": np.arange(40.0)})
    macro.loc[9, "Rate"] = np.nan
    books = pd.concat([macro.assign(ticker=f"S0{i}", Rate=macro.Rate + 100 * i) for i in (0, 2)])
    save(lockstep, bars=bars, macro=macro[::-1], books=books)
    result = lockstep.run(
        f"import bars.csv --join macro.csv --join own=books.csv {flag} -o data.h5 "
        "--features 'a = $macro_rate' --features 'b = $own_rate'"
    )
    assert "delay in publishing" in result.stdout and 'no rows for "S01"' in result.stderr
    asked = bars.assign(date=bars.time - pd.Timedelta(lag), ticker=bars.symbol).sort_values("date")
    for name, rows, by in ("a", macro, None), ("b", books, "ticker"):
        seen = pd.merge_asof(asked, rows.dropna().sort_values("date"), on="date", by=by)
        expected = seen.sort_values(["symbol", "time"]).Rate
        np.testing.assert_array_equal(features_of(lockstep)[name], expected)


@pytest.mark.parametrize("seed", range(3))
def test_later_rows_of_a_joined_file_change_no_earlier_value(lockstep, seed):
    rng = np.random.default_rng(seed)
    bars = stocks(3, 200, seed)
    times = np.sort(rng.choice(bars.time.unique(), 120, replace=False))
    outside = pd.DataFrame({"time": times, "x": rng.normal(size=120)})
    cut = times[70]
    later = outside[(outside.time < cut) | (rng.random(120) < 0.2)].copy()
    later.loc[later.time >= cut, "x"] = 9.0
    values = []
    for rows in outside, later:
        save(lockstep, bars=bars, outside=rows)
        lockstep.must(
            "import bars.csv --join outside.csv --join-lag 1d -o data.h5 "
            "--features 'a = CSRank(Corr($outside_x, $close, 9))' --features 'b = $outside_x'"
        )
        values.append(features_of(lockstep))
    pd.testing.assert_frame_equal(values[0][bars.time <= cut], values[1][bars.time <= cut])
    assert not values[0].equals(values[1])


def test_a_label_expression_is_learnt_and_sets_the_purge(lockstep):
    bars = daily(1200)
    save(lockstep, bars=bars)
    label = "--label-expression 'Ref($close, -30) / Ref($close, -1) - 1'"
    lockstep.must(f"import bars.csv {label} -o labelled.h5")
    with h5py.File(lockstep.folder / "labelled.h5") as file:
        expected = bars.close.shift(-30) / bars.close.shift(-1) - 1
        np.testing.assert_allclose(file["labels"], expected, rtol=1e-7)
    lockstep.must("import bars.csv -o data.h5")
    flags = f"train --algo gbdt {QUICK} --early-stopping-rounds 0 --min-child-weight 1 --purge 0"
    lockstep.must(f"{flags} --data labelled.h5 --out stored")
    lockstep.must(f"{flags} --data data.h5 {label} --out run")
    assert lockstep.fingerprint("run") == lockstep.fingerprint("stored")
    # No bar of the test reaches the model, though labels see 30 bars ahead.
    first_test = lockstep.table("run/predictions.csv").time[0]
    prices = ["open", "high", "low", "close"]
    bars.loc[bars.time > first_test, prices] *= 3
    save(lockstep, bars=bars)
    lockstep.must("import bars.csv -o data.h5")
    lockstep.must(f"{flags} --data data.h5 {label} --out changed")
    assert lockstep.fingerprint("changed") == lockstep.fingerprint("run")
    assert summary_of(lockstep, "changed")["thresholds"] == summary_of(lockstep)["thresholds"]


def test_an_expression_trades_as_a_file_of_its_values(lockstep):
    bars = roughened(stocks(12, 200, 0), 0)
    own = bars.groupby("symbol").close
    signals = bars.assign(signal=own.shift(5) / bars.close)[["time", "symbol", "signal"]]
    save(lockstep, bars=bars, signals=signals.dropna())
    lockstep.must("import bars.csv --features 'a = $close' -o data.h5")
    words = "backtest --data data.h5 --portfolio long-short --top 3 --json"
    by_file = json.loads(lockstep.must(f"{words} --signals signals.csv"))["test"]
    by_text = json.loads(lockstep.must(f"{words} --signal 'Ref($close, 5) / $close'"))["test"]
    assert by_text["trades"] > 100 and by_text == by_file
    assert "future" in lockstep.refusal(f"{words} --signal 'Ref($close, -1)'")


def test_closes_of_later_hours_are_kept_from_separate_accounts(lockstep):
    bars = stocks(3, 400, 0)
    bars["time"] += pd.to_timedelta(bars.symbol.map({"S00": 6, "S01": 16, "S02": 21}), "h")
    save(lockstep, bars=bars)
    across = "CSMean($close / Ref($close, 1))"
    lockstep.must(f"import bars.csv --features 'a = {across}' --features 'b = Ref($a, 1)' -o d.h5")
    words = f"train --algo gbdt --data d.h5 {QUICK} --overwrite --out run"
    assert "yet to come" in lockstep.refusal(words)
    lockstep.must(f"{words} --drop-features a")
    lockstep.must(f"{words} --portfolio top")


@pytest.mark.parametrize("flags", ["--portfolio top --top 3", "--seeds 2"])
def test_the_latest_bars_give_the_bits_of_the_whole_data_set(lockstep, flags):
    bars = roughened(stocks(10, 900, 0), 0)
    outside = bars[bars.symbol == "S00"][["time", "close"]]
    recent = bars[bars.time >= bars.time.max() - pd.Timedelta("400D")]
    universe = pd.DataFrame({"symbol": bars.symbol.unique()[1:], "start": "2021-06-01", "end": ""})
    save(lockstep, bars=bars, index=outside, universe=universe, recent=recent, today=outside[-300:])
    (lockstep.folder / "own.txt").write_text(
        "rank = CSRank(EMA($close, 10) / $close)\nbeta = Corr($close, $index_close, 20)\n"
    )
    lockstep.must(
        "import bars.csv --features alpha158,own.txt --extra signal --join index.csv "
        "--universe universe.csv -o data.h5"
    )
    lockstep.must(
        f"train --algo gbdt --data data.h5 --out run {QUICK} {flags} --min-child-weight 5 "
        "--early-stopping-rounds 0 --use-features rank,beta,signal,MA*,QTL*"
    )
    tables = [
        pd.read_csv(io.StringIO(lockstep.must(f"predict run {source}")), dtype=str)
        .query("time >= '2024-03'")
        .filter(regex="time|symbol|signal")
        .reset_index(drop=True)
        for source in ("--data data.h5", "--bars recent.csv --join today.csv")
    ]
    assert tables[0].iloc[:, -1].nunique() > 10
    pd.testing.assert_frame_equal(*tables)
    assert "--join index=FILE" in lockstep.refusal("predict run --bars recent.csv")
    tests = [
        json.loads(lockstep.must(f"backtest run {source} --window test --json"))["test"]
        for source in ("--data data.h5", "--bars bars.csv --join index.csv")
    ]
    assert tests[0] == tests[1]


def test_bars_are_read_as_they_were_at_import(lockstep, learner):
    bars = random_walk("A", 900, 0).drop(columns="symbol")
    text = bars.to_csv(index=False, date_format="%d.%m.%Y %Hh%M")
    (lockstep.folder / "bars.csv.gz").write_bytes(gzip.compress(text.encode()))
    lockstep.must("import bars.csv.gz --time-format '%d.%m.%Y %Hh%M' --timezone Asia/Tokyo -o d.h5")
    lockstep.must(f"train {learner} --data d.h5 --out run --iterations 2 --progress none")
    assert lockstep.must("predict run --bars bars.csv.gz") == lockstep.must(
        "predict run --data d.h5"
    )


def test_chosen_features_train_as_a_data_set_of_those_alone(lockstep, learner, device):
    save(lockstep, bars=random_walk("A", 900, 0))
    lines = [f"r{n} = $close / Ref($close, {n})\n" for n in (9, 1, 2, 3)]
    for name, own in ("all", lines), ("some", lines[::2]):
        (lockstep.folder / "own.txt").write_text("".join(own))
        lockstep.must(f"import bars.csv --features own.txt -o {name}.h5")
    words = f"train {learner} {device} --iterations 3 --progress none"
    lockstep.must(f"{words} --data some.h5 --out alone")
    lockstep.must(f"{words} --data all.h5 --out run --drop-features r1,r3", ranks=2)
    assert lockstep.results("run") == lockstep.results("alone")
    assert lockstep.must("predict run --data all.h5") == lockstep.must(
        "predict alone --data some.h5"
    )
    lockstep.must(f"{words} --data all.h5 --out swept --sweep use-features=r9+r2,r1,all")
    members = sorted((lockstep.folder / "swept/members").iterdir())
    first = (members[0] / "metrics.jsonl").read_text()
    assert len(members) == 3 and first == (lockstep.folder / "alone/metrics.jsonl").read_text()


def test_an_agent_takes_a_missing_value_as_the_training_mean(lockstep, small_ppo, device):
    bars = random_walk("A", 900, 0)
    save(lockstep, bars=bars.assign(x=np.where(bars.index % 3 == 0, np.nan, 5 + bars.index % 2)))
    lockstep.must("import bars.csv --features 'a = $x' --features alpha158 -o data.h5")
    lockstep.must(f"train {small_ppo} {device} --data data.h5 --out run --iterations 3")
    lockstep.must("export run -o model.onnx")
    state = np.float32([[*features_of(lockstep).iloc[-1].fillna(0), 1, 0, 0]] * 3)
    state[:, 0] = np.nan, 5.5, 6
    session = onnxruntime.InferenceSession(lockstep.folder / "model.onnx")
    missing, mean, other = session.run(["scores"], {"state": state})[0]
    assert np.abs(missing - mean).max() < 0.02 * np.abs(missing - other).max()


@pytest.mark.parametrize("algo", ["gbdt", "ppo --iterations 20 --lanes 4 --steps 64 --hidden 16"])
def test_permutation_importance_finds_the_feature_with_the_edge(lockstep, algo):
    lockstep.must("synth --bars 20000 --edge 2 -o synth.h5")
    lockstep.must(
        "import synth.h5 -o data.h5 --features 'hour = Hour()' --features 'one = 1' "
        "--features 'edge = $close / Ref($close, 1)'"
    )
    lockstep.must(f"train --algo {algo} --data data.h5 --out run --progress none")
    first, *others = summary_of(lockstep)["permutation_importance"]
    assert first["name"] == "edge" and first["importance"] > 4 * first["standard_error"]
    assert all(abs(other["importance"]) < first["importance"] / 5 for other in others)
    assert [other["importance"] for other in others if other["name"] == "one"] == [0]
    assert "shuffling" in (lockstep.folder / "run/report.html").read_text()


def test_the_importance_of_trees_is_scikit_learns(lockstep):
    import xgboost
    from sklearn.inspection import permutation_importance

    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 4)).astype("f4")
    y = 2 * x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=len(x))
    lockstep.write({"features": x, "labels": y})
    lockstep.must("train --algo gbdt --data data.h5 --out run --iterations 40 --progress none")
    lockstep.must("export run -o model.json")
    model = xgboost.XGBRegressor()
    model.load_model(lockstep.folder / "model.json")
    x, y = x[40_000:], y[40_000:]
    rises = permutation_importance(model, x, y, scoring="neg_mean_squared_error", random_state=0)
    expected = rises.importances_mean / np.mean((model.predict(x) - y) ** 2)
    own = sorted(summary_of(lockstep)["permutation_importance"], key=lambda one: one["column"])
    np.testing.assert_allclose([one["importance"] for one in own], expected, rtol=0.06, atol=0.01)
