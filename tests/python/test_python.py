"""The Python package, against the executable on the same data."""

import inspect
import io
import json
import os
import signal
import sys
from pathlib import Path

import h5py
import lockstep as ls
import nbclient
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest
from markets import import_bars, stocks

QUICK = {"algo": "gbdt", "iterations": 5, "device": "cpu"}
NAMES = ["007", "=1+1", "NA", "a; echo $(b)", 'c,"d"']


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def bars():
    frame = stocks(5, 400, 1).drop(columns="signal")
    return frame.assign(
        symbol=frame["symbol"].map({f"S{i:02}": name for i, name in enumerate(NAMES)})
    )


def arrays_of(path):
    with h5py.File(path) as file:
        return [file[name][:].tobytes() for name in ("time", "ohlcv", "features", "symbols/names")]


def as_yfinance(bars):
    wide = bars.rename(columns=str.title).pivot(index="Time", columns="Symbol")
    return wide.rename_axis(index="Date", columns=["Price", "Ticker"])


SHAPES = {
    "long": lambda bars: bars.sample(frac=1, random_state=0),
    "indexed": lambda bars: bars.set_index(["symbol", "time"]),
    "unnamed index": lambda bars: bars.set_index(["time", "symbol"]).rename_axis([None, None]),
    "wide": as_yfinance,
    "wide by ticker": lambda bars: as_yfinance(bars).swaplevel(axis=1),
    "dict": lambda bars: {
        name: own.drop(columns="symbol").set_index("time") for name, own in bars.groupby("symbol")
    },
    "zoned seconds": lambda bars: bars.assign(
        time=bars["time"].dt.as_unit("s").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates": lambda bars: bars.assign(time=bars["time"].dt.date),
    "periods": lambda bars: bars.assign(time=bars["time"].dt.to_period("D")),
    "texts": lambda bars: bars.astype(str),
    "epoch": lambda bars: bars.assign(time=bars["time"].dt.as_unit("ns").astype("int64")),
    "odd types": lambda bars: bars.astype(
        {"symbol": "category", "volume": "Int32", "close": "Float64"}
    ).assign(tags=[[1]] * len(bars), mixed=[1, "a"] * 1000),
    "polars": pl.from_pandas,
    "lazy": lambda bars: pl.from_pandas(bars)
    .lazy()
    .with_columns(pl.col("symbol").cast(pl.Categorical)),
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_any_frame_gives_the_bits_of_its_file(lockstep, bars, shape):
    import_bars(lockstep, bars)
    assert arrays_of(ls.import_bars(shape(bars))) == arrays_of("data.h5")
    assert not list(Path().glob("lockstep-*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_study_has_the_executables_results(lockstep, bars, ranks):
    import_bars(lockstep, bars)
    lockstep.must(
        "walk-forward --algo gbdt --iterations 5 --data data.h5 --out run --folds 2 --portfolio top --top 2 --sweep depth=2,3 --lambda 3"
    )
    data = ls.import_bars(bars)
    run = ls.walk_forward(
        data,
        **QUICK,
        folds=2,
        portfolio="top",
        top=2,
        sweep={"depth": [2, 3]},
        lambda_=3,
        ranks=ranks,
    )
    assert (
        run.summary["fingerprint"] == lockstep.fingerprint("run")
        and run.summary["job"]["ranks"] == ranks
    )
    assert run.path.parent == Path("runs").absolute()
    np.testing.assert_array_equal(run.returns, lockstep.table("run/equity.csv")["return"])
    assert (
        set(run.predictions["symbol"])
        == set(NAMES)
        >= set(run.weights["symbol"]) | set(run.trades["symbol"])
    )
    assert set(run.equity["time"]) < set(bars["time"]) and "validation.rmse" in run.metrics
    assert ls.open_run(run).summary == run.summary and "&lt;html" in run._repr_html_()

    again = ls.backtest(data, signals=run.predictions, portfolio="top", top=2)
    assert again.summary["test"]["sharpe"] == pytest.approx(run.summary["test"]["sharpe"])
    assert ls.compare(run, again)["bars"] == len(run.equity)

    orders = run.orders(bars, holdings={"007": 10, "=1+1": 5}, cash=1e4)
    Path("held.csv").write_text("symbol,shares\n007,10\n=1+1,5\n")
    theirs = pd.read_csv(
        io.StringIO(
            lockstep.must("predict run --data data.h5 --last --holdings held.csv --cash 1e4")
        ),
        float_precision="round_trip",
    )
    assert list(orders["shares"]) == list(theirs["shares"]) and len(orders) > 1


def test_results_come_in_the_library_and_zone_that_were_given(bars):
    zoned = bars.assign(time=bars["time"].dt.tz_localize("America/New_York"))
    for frame, kind in [
        (zoned, pd.DataFrame),
        (pl.from_pandas(zoned), pl.DataFrame),
        (pa.table(zoned), pa.Table),
    ]:
        data = ls.import_bars(frame, features={"move": "$close / Ref($close, 1)"})
        run = ls.train(data, **QUICK)
        for result in (
            data.features,
            data.bars,
            run.equity,
            run.trades,
            run.predictions,
            run.predict(data, last=True),
        ):
            assert (
                isinstance(result, kind) and pa.table(result)["time"].type.tz == "America/New_York"
            )
        moves = zoned["close"] / zoned.groupby("symbol")["close"].shift()
        np.testing.assert_array_equal(np.asarray(data.features["move"]), moves.astype("f4"))


def test_signals_long_wide_or_as_a_series(bars):
    data = ls.import_bars(bars)
    series = bars.set_index(["time", "symbol"])["close"].rename(None)
    shapes = [
        series,
        series.unstack(),
        pl.from_pandas(series.unstack().reset_index()),
        series.reset_index(name="signal"),
    ]
    tests = [
        ls.backtest(data, signals=shape, portfolio="long-short", top=2).summary["test"]
        for shape in shapes
    ]
    assert (
        tests
        == [ls.backtest(data, signal="$close", portfolio="long-short", top=2).summary["test"]] * 4
    )


def test_own_features_labels_and_tables(bars):
    mine = bars.assign(**{"my x": np.sin(bars.index), "my y": np.cos(bars.index)})
    members = pd.DataFrame(
        {"symbol": NAMES[:4], "start": pd.Timestamp("2021-02-01"), "end": pd.NaT}
    )
    index = bars[bars["symbol"] == "NA"].set_index("time")[["close"]]
    data = ls.import_bars(
        mine,
        features="level = $index_close",
        extra=["my x"],
        label="my y",
        universe=members,
        join={"index": index},
        join_lag=pd.Timedelta(0),
    )
    np.testing.assert_array_equal(data.features["my x"], mine["my x"].astype("f4"))
    np.testing.assert_array_equal(data.features["level"], np.tile(index["close"], 5).astype("f4"))
    with h5py.File(data) as file:
        np.testing.assert_array_equal(file["labels"], mine["my y"].astype("f4"))
        assert file["eligible"][:].sum() == 4 * 380


def test_arrays_for_trees():
    features = np.random.default_rng(0).normal(size=(3000, 3))
    run = ls.train((features, features[:, 1]), algo="gbdt")
    assert run.summary["test"]["rmse"] < 0.2
    assert np.corrcoef(run.predict(features[:50]).iloc[:, -1], features[:50, 1])[0, 1] > 0.98
    with pytest.raises(ls.InputError, match="labels"):
        ls.import_table(features, features[:10, 0])


def test_a_model_of_a_table_predicts_a_frame():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=["a", "b", "c"])
    run = ls.train((table, table["b"]), algo="gbdt")
    expected = run.predict(table.to_numpy())["prediction"].to_list()
    for frame in (table, table[["c", "a", "b"]].assign(name="x"), pl.from_pandas(table)):
        assert run.predict(frame)["prediction"].to_list() == expected


def test_a_wrong_keyword_is_refused_before_any_work(bars):
    for function in (ls.train, ls.walk_forward):
        with pytest.raises(TypeError, match="did you mean 'iterations'"):
            function(bars, algo="gbdt", iteratons=3)
    with pytest.raises(TypeError, match="did you mean 'features'"):
        ls.import_bars(bars, featurs="alpha158")
    assert not os.listdir()
    with pytest.raises(ValueError, match="--fee must be"):
        ls.train(ls.synth(bars=500), fee=7)


def test_bad_data_is_named_by_its_column_and_index(bars):
    bad = bars.set_index(bars.index * 10 + 3)
    bad.loc[7003, "low"] = -1
    with pytest.raises(ls.InputError, match='^the bars, row 7003: .*negative.*"low"'):
        ls.import_bars(bad)
    texts = bars.set_index(["symbol", "time"]).astype({"close": object})
    texts.iloc[801, 3] = "oops"
    with pytest.raises(ls.InputError, match=r'row \(NA, 2021-01-05 00:00:00\): .*"oops".*"close"'):
        ls.import_bars(texts)
    signals = pd.DataFrame(
        {"time": bars["time"][0], "symbol": ["NA", "ZZ"], "signal": 1}, index=["a", "b"]
    )
    with pytest.raises(ls.InputError, match='^the signals, row b: .*"ZZ"'):
        ls.backtest(bars, signals=signals)


def test_warnings_are_pythons(bars):
    with pytest.warns(ls.LockstepWarning, match="ahead") as caught:
        ls.import_bars(bars.assign(ahead=bars["close"].shift(-1)), extra="ahead")
    assert caught[0].filename == __file__


def test_signatures_docstrings_and_types_come_from_the_table(lockstep):
    assert {"max_gpu_memory", "lambda_", "ranks"} <= set(inspect.signature(ls.train).parameters)
    assert "standard deviation of a bar's return" in ls.walk_forward.__doc__
    assert ls.__version__ in lockstep.must("--version") and len(ls.features("alpha158")) == 158
    stubs = Path(ls.__file__).with_name("_settings.pyi").read_text()
    assert (
        "    algo: Literal['ppo', 'dqn', 'gbdt', 'ridge', 'mlp', 'blend', 'allocator'] | None\n"
        in stubs
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_stops_at_a_checkpoint_and_leaves_no_process(lockstep, ranks):
    lockstep.must("synth -o data.h5 --bars 2000")
    script = (
        "import signal, lockstep; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"lockstep.train('data.h5', out='run', algo='ppo', device='cpu', hidden=16, steps=16, iterations=10**7, progress='bar', ranks={ranks})"
    )
    job = lockstep.start_command([sys.executable, "-c", script])
    job.await_condition(lambda: "steps/s" in job.log.read_text())
    children = job.process.children(recursive=True)
    job.known.update(children)
    job.process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt: stopped; resume=True" in job.end()[1]
    assert len(children) >= ranks
    for child in psutil.wait_procs(children, 1)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE
    assert lockstep.checkpoints("run") and not ls.open_run("run").summary["finished"]


def test_files_and_frames_of_arrow_give_their_values_as_they_are(lockstep, bars):
    frame = pl.from_pandas(bars).with_columns(
        pl.col("symbol").cast(pl.Categorical),
        pl.col("open", "high", "low", "close").cast(pl.Float32),
        id=pl.lit(b"\xff"),
        tags=pl.lit([1]),
        note=pl.lit('two\nlines, "quoted"' * 1000),
    )
    frame.write_parquet("bars.parquet")
    frame.write_ipc("bars.feather")
    odd = frame.with_columns(
        pl.col("volume").cast(pl.Int128), pl.Series("thing", [object()] * len(frame), pl.Object)
    )
    expected = frame.sort(pl.col("symbol").cast(pl.String), "time")["close", "volume"].to_numpy()
    for source in ("bars.parquet", "bars.feather", frame, odd):
        with h5py.File(ls.import_bars(source)) as file:
            assert (file["ohlcv"][:, 3:] == expected).all()


def test_a_frames_zone_gives_its_bars_their_dates(bars):
    """The market trades every day, so no weekend shows the dates."""
    days = dict(
        zip(np.unique(bars["time"]), pd.date_range("2021-01-01", periods=9999), strict=False)
    )
    daily = bars.assign(time=bars["time"].map(days))
    zoned = daily.assign(time=daily["time"].dt.tz_localize("Asia/Tokyo"))
    signals = daily.set_index(["time", "symbol"])["close"].rename(None)
    tests = [
        ls.backtest(own, signals=signals, portfolio="top", top=2).summary["test"]["total_return"]
        for own in (daily, zoned)
    ]
    assert tests[0] == tests[1]


def test_the_example_notebook_runs():
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/portfolio.ipynb", 4)
    # Its kernel talks over files in this folder, and opens no port.
    client = nbclient.NotebookClient(notebook, kernel_name="python3")
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", "kernel"
    client.execute(cleanup_kc=True)
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "<iframe" in shown and "[################]" in shown and "order_type" in shown


def test_the_book_of_one_account_comes_as_frames():
    data = ls.synth(kind="factors", symbols=16, bars=700)
    run = ls.train(data, algo="ridge", portfolio="long-short", top=3)
    newest = run.weights[run.weights["time"] == run.weights["time"].max()]
    pd.testing.assert_frame_equal(
        run.holdings.sort_values("symbol", ignore_index=True)[list(newest)],
        newest.reset_index(drop=True),
    )
    assert run.attribution["return"].sum() == pytest.approx(run.summary["test"]["total_return"])
    assert run.group_exposures[["long", "short"]].sum().tolist() == pytest.approx([0.5, -0.5])
    with pytest.raises(ls.InputError, match="one account"):
        _ = ls.train(data, algo="ridge").holdings


def test_a_period_stands_for_its_last_day():
    data = ls.import_bars(stocks(2, 90, 1), features={"move": "$close / $open"})
    weights = pd.DataFrame({"S00": [1, 0.5]}, pd.period_range("2021-02", periods=2, freq="M"))
    run = ls.backtest(data, signals=weights, portfolio="weights", signal_times="as-of")
    assert list(run.weights["time"].dt.strftime("%F")) == ["2021-02-26", "2021-03-31"]
