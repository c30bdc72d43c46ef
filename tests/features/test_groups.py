"""Operators within groups, beside pandas."""

import h5py
import numpy as np
import pandas as pd
from markets import roughened, stocks

FEATURES = " ".join(
    f"--features '{name} = Group{name}($signal)'" for name in ("Rank", "Mean", "ZScore")
)


def import_grouped(lockstep):
    bars = roughened(stocks(12, 200, 3), 3).sort_values(["symbol", "time"])
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    groups = pd.Series(
        {f"S{i:02}": ["Oil", "Banks", "banks"][i % 3] for i in range(9)}, name="sector"
    )
    groups.to_csv(lockstep.folder / "groups.csv", index_label="symbol")
    lockstep.must(f"import bars.csv -o data.h5 --groups groups.csv {FEATURES}")
    return bars.assign(group=bars["symbol"].map(groups).str.lower().fillna(""))


def features_in(lockstep, name):
    with h5py.File(lockstep.folder / name) as data:
        return data["features"][:]


def test_they_agree_with_pandas(lockstep):
    bars = import_grouped(lockstep)
    own = bars.groupby(["time", "group"])["signal"]
    mean = own.transform("mean")
    expected = np.column_stack(
        [own.rank(pct=True), mean, (bars["signal"] - mean) / own.transform("std")]
    )
    np.testing.assert_allclose(features_in(lockstep, "data.h5"), expected, atol=1e-6)
    lockstep.must(f"import data.h5 -o again.h5 {FEATURES.replace('$signal', '$signal + 0')}")
    np.testing.assert_array_equal(
        features_in(lockstep, "again.h5"), features_in(lockstep, "data.h5")
    )
    assert "import with --groups" in lockstep.refusal(f"import bars.csv -o none.h5 {FEATURES}")


def test_a_run_keeps_the_groups_for_new_bars_and_surrogates(lockstep):
    import_grouped(lockstep)
    lockstep.must("train --algo ridge --data data.h5 --out run --portfolio top --surrogates 1")
    (lockstep.folder / "groups.csv").unlink()
    assert lockstep.must("predict run --bars bars.csv") == lockstep.must(
        "predict run --data data.h5"
    )
