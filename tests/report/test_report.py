"""The report, as a browser builds it."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import h5py
import pandas as pd
import pytest
from markets import import_bars, random_walk


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        if not shutil.which("chromium"):
            pytest.skip("there is no chromium")
        self.tags, self.texts = [], []
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = [
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            *offline,
            f"--user-data-dir={path.parent}/browser",
        ]
        self.feed(
            subprocess.run(
                [*browser, "--dump-dom", path.as_uri()], capture_output=True, text=True, check=True
            ).stdout.split("</style>")[1]
        )

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)


def test_a_study_of_many_symbols(lockstep, small_ppo):
    names = ["<script>alert(1)</script>", "=1+1", *(f"S{i}" for i in range(27))]
    import_bars(
        lockstep,
        pd.concat(random_walk(name, 500, i, i) for i, name in enumerate(names)),
        "<img src=x>.h5",
    )
    lockstep.must(
        f"walk-forward {small_ppo} --data '<img src=x>.h5' --out run --folds 2 --seeds 2 --iterations 2 --sweep clip=0.1,0.2"
    )
    page, run = Page(lockstep.folder / "run/report.html"), lockstep.inspect("run")
    assert page.texts[0] == run["verdict"]["sentence"]
    assert {
        *names,
        "Folds",
        "Trials",
        "Seeds",
        "Actions",
        "Drawdown",
        run["fingerprint"],
        f"{run['test']['sharpe']:.2f}",
    } <= set(page.texts)
    assert page.count("svg") == 4
    assert page.count("script") == page.count("img") == 0
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    assert all(
        re.fullmatch(r"(\d+\.\d,\d+\.\d )+", attributes["points"])
        for tag, attributes in page.tags
        if tag == "polyline"
    )


def test_a_million_bars_make_a_small_page(lockstep):
    lockstep.must("synth -o data.h5 --bars 1020000")
    lockstep.must(
        "train --algo gbdt --data data.h5 --out run --iterations 5 --test-fraction 0.981 --validation-fraction 0.005"
    )
    assert (lockstep.folder / "run/report.html").stat().st_size < 1e6
    page = Page(lockstep.folder / "run/report.html")
    assert page.texts[0].startswith(
        "The result is better than luck explains, and it is better than simply holding"
    )
    assert {"Features, by their share of the gain", "return_lag_0"} <= set(page.texts)
    shutil.rmtree(lockstep.folder)


def test_the_page_of_one_account_agrees_with_its_files(lockstep):
    lockstep.must("synth --kind factors --symbols 24 --bars 900 --edge 2 -o data.h5")
    lockstep.must(
        "train --algo ridge --data data.h5 --out run --portfolio long-short --top 4 --target-volatility 0.05 --fee 0.0002"
    )
    page, run = Page(lockstep.folder / "run/report.html"), lockstep.inspect("run")
    assert {"Newest holdings", "net: long less short", "target", "Attribution"} <= set(page.texts)

    weights = lockstep.table("run/weights.csv")
    newest = weights[weights["time"] == weights["time"].max()].set_index("symbol")["weight"]
    held = pd.DataFrame(run["holdings"]).set_index("symbol")
    assert held["weight"].to_dict() == pytest.approx(newest.to_dict())
    assert {f"{100 * weight:+.2f}%" for weight in newest} <= set(page.texts)

    with h5py.File(lockstep.folder / "data.h5") as file:
        groups = dict(
            zip(file["symbols/names"].asstr(), file["symbols/groups"].asstr(), strict=True)
        )
    longs = weights["weight"].clip(0).groupby(weights["symbol"].map(groups)).sum()
    assert {one["group"]: one["long"] for one in run["group_exposures"]} == pytest.approx(
        (longs / run["test"]["rebalances"]).to_dict()
    )

    lockstep.must("predict run --data data.h5 --explain -o explained.csv")
    explained = lockstep.table("explained.csv").set_index(["time", "symbol"])
    for symbol, drivers in held["drivers"].items():
        terms = explained.loc[(weights["time"].max(), symbol)]
        assert len(drivers) == 3
        assert [one["contribution"] for one in drivers] == pytest.approx(
            [terms["contribution_" + one["feature"]] for one in drivers]
        )
