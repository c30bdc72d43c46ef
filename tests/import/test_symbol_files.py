"""Files of signals, holdings, costs, groups and universes, as users save them."""

import gzip
import json

import h5py
import pandas as pd
import pytest
from markets import import_bars, stocks

BARS = stocks(4, 30, 1)
SIGNALS = BARS[["time", "symbol", "signal"]].round({"signal": 4})
COSTS = pd.DataFrame({"symbol": ["S01", "S03"], "fee": [0.0015, None], "shortable": [True, False]})
GROUPS = pd.DataFrame({"symbol": ["S00", "S01", "S02", "S03"], "group": ["a b", "a b", "c", "c"]})
BACKTEST = "backtest --data data.h5 --portfolio long-short --json --signals signals.csv"

SPELLINGS = {
    "european": lambda rows: rows.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "american": lambda rows: rows.to_csv(index=False, sep="\t", date_format="%m/%d/%Y"),
    "excel": lambda rows: "\ufeff" + rows.to_csv(index=False, quoting=1, lineterminator="\r\n"),
    "titled": lambda rows: "My list\n\n" + rows.to_csv(index=False).replace("\n", "\n\n"),
    "indexed": lambda rows: rows.rename(columns=str.upper).iloc[::-1, ::-1].to_csv(),
    "lower case": lambda rows: rows.to_csv(index=False).lower(),
}


@pytest.fixture(autouse=True)
def clean_files(lockstep):
    import_bars(lockstep, BARS)
    for name, rows in (("signals", SIGNALS), ("costs", COSTS), ("groups", GROUPS)):
        rows.to_csv(lockstep.folder / f"{name}.csv", index=False)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_gives_the_clean_result(lockstep, spelling):
    spans = GROUPS[["symbol"]].assign(
        start=pd.Timestamp("2021-01-14"), end=pd.to_datetime([None, "2021-02-01", None, None])
    )
    results = []
    for spell in (lambda rows: rows.to_csv(index=False), SPELLINGS[spelling]):
        for name, rows in (
            ("signals", SIGNALS),
            ("costs", COSTS),
            ("groups", GROUPS),
            ("spans", spans),
        ):
            (lockstep.folder / f"{name}.csv").write_bytes(spell(rows).encode())
        lockstep.must("import bars.csv -o data.h5 --universe spans.csv")
        with h5py.File(lockstep.folder / "data.h5") as file:
            assert file["eligible"][:].sum() == 3 * 22 + 12
        results.append(
            json.loads(lockstep.must(f"{BACKTEST} --costs costs.csv --groups groups.csv"))
        )
    assert results[0] == results[1] and results[0]["costs"]["symbols_with_own_costs"] == 2


def test_signals_may_be_packed_or_have_no_header(lockstep):
    expected = lockstep.must(BACKTEST)
    packed = gzip.compress(SIGNALS.to_csv(index=False, header=False).encode())
    (lockstep.folder / "signals.csv.gz").write_bytes(packed)
    SIGNALS.to_parquet(lockstep.folder / "signals.csv.parquet")
    assert lockstep.must(f"{BACKTEST}.gz") == lockstep.must(f"{BACKTEST}.parquet") == expected


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("signals", "2021-01-05,XYZ,1", 'line 122: the data has no symbol "XYZ"'),
        ("signals", "2021-01-05,S01,1", "line 122: a duplicate row"),
        ("signals", "2021-01-09,S01,1", 'line 122: "S01" has no bar at 2021-01-09'),
        ("signals", "2021-01-05,S01,high", "line 122"),
        ("costs", "S01,0.001,", 'line 4: "S01" is a duplicate of line 2'),
        ("costs", "S02,5,", "line 4: the fee is 5"),
        ("costs", "S02,0,perhaps", "line 4: shortable must be true or false"),
        ("groups", "S02,d", 'line 6: "S02" is a duplicate of line 4'),
    ],
)
def test_a_bad_row_is_refused_by_its_line(lockstep, name, row, cause):
    with (lockstep.folder / f"{name}.csv").open("a") as file:
        file.write(row + "\n")
    refusal = lockstep.refusal(f"{BACKTEST} --costs costs.csv --groups groups.csv -o out")
    assert f"{name}.csv" in refusal and cause in refusal
    assert not (lockstep.folder / "out").exists()


def test_unknown_symbols_among_costs_and_spans_are_warned_of(lockstep):
    (lockstep.folder / "costs.csv").write_text("symbol,fee\nS01,0\nXYZ,0\n")
    assert (
        'line 3: the data has no symbol "XYZ"'
        in lockstep.run(f"{BACKTEST} --costs costs.csv").stderr
    )
    (lockstep.folder / "spans.csv").write_text(
        "symbol,start,end\nXYZ,2020-01-01,\nS01,2020-01-01,\n"
    )
    result = lockstep.run("import bars.csv -o data.h5 --universe spans.csv")
    assert result.returncode == 0 and 'line 2: the data has no symbol "XYZ"' in result.stderr


def test_an_exposure_past_one_is_refused_and_folds_may_not_overlap(lockstep):
    SIGNALS.assign(signal=1.5).to_csv(lockstep.folder / "signals.csv", index=False)
    assert "line 2: the signal 1.5 is past 1" in lockstep.refusal(
        "backtest --data data.h5 --signals signals.csv"
    )
    SIGNALS.assign(fold=SIGNALS.index % 2).to_csv(lockstep.folder / "signals.csv", index=False)
    assert "folds overlap" in lockstep.refusal(BACKTEST)
