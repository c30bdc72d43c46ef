"""Surrogates, and the doubts that a verdict raises."""

import json
import signal

import h5py
import numpy as np
import pandas as pd
import pytest
from luck_cases import bars_of, bouncing, no_edge
from markets import import_bars, ragged_market, roughened, stocks

TREES = "--algo gbdt --device cpu --data data.h5 --iterations 10"
FREE = "--fee 0 --spread 0 --borrow-rate 0"


def trained(lockstep, flags, out="run", command="train", ranks=1):
    lockstep.must(f"{command} {flags} --out {out} --overwrite", ranks=ranks)
    return lockstep.inspect(out)


def test_surrogates_change_no_other_result_and_leave_only_their_scores(lockstep, learner, device):
    import_bars(lockstep, ragged_market())
    study = f"{learner} {device} --data data.h5 --iterations 3 --folds 2 --seeds 2 {FREE}"
    study += " --threshold 0" if "gbdt" in learner else ""
    trained(lockstep, study, "plain", "walk-forward")
    run = trained(lockstep, f"{study} --surrogates 4", "run", "walk-forward")
    assert lockstep.results("run") == lockstep.results("plain")
    luck = run["luck"]
    assert len(set(luck["sharpes"])) == 4 and run["finished"]
    assert luck["p_value"] == (1 + sum(s >= run["test"]["sharpe"] for s in luck["sharpes"])) / 5
    assert "Fewer than 19 can never reach 0.05" in run["verdict"]["sentence"]
    names = lambda folder: {
        p.relative_to(lockstep.folder / folder).as_posix() for p in lockstep.contents(folder)
    }
    assert names("run") - names("plain") == {"members/surrogates.json"}
    assert len(json.loads((lockstep.folder / "run/study.json").read_text())["members"]) == 20
    for ranks, flags in [
        (1, "--at-once 1"),
        (3, "--distribute members"),
        (2, "--distribute lanes"),
    ]:
        other = trained(lockstep, f"{study} --surrogates 4 {flags}", "other", "walk-forward", ranks)
        assert other["luck"] == luck


@pytest.mark.parametrize(
    "flags", ["", "--sweep depth=1,2 --refit", "--portfolio long-short --sweep top=2,3"]
)
def test_a_resume_goes_on_with_surrogates_and_may_add_more(lockstep, flags):
    import_bars(lockstep, roughened(stocks(8, 600, 1), 1))
    study = f"{TREES} {FREE} --threshold 0 --early-stopping-rounds 0 {flags}"
    whole = trained(lockstep, f"{study} --surrogates 5", "whole")
    real = trained(lockstep, study)["iteration"]
    for _ in range(2):
        lockstep.must(f"train --resume --out run --surrogates 3 --stop-after {real * 5 // 2}")
    part = lockstep.inspect("run")
    assert not part["finished"] and part["luck"]["p_value"] is None
    assert part["luck"]["sharpes"] == whole["luck"]["sharpes"][: len(part["luck"]["sharpes"])]
    assert (
        1 <= len(part["luck"]["sharpes"]) < 3 and "--resume goes on" in part["verdict"]["sentence"]
    )
    assert "unfinished" in lockstep.refusal("compare run whole")
    assert "not lower" in lockstep.refusal("train --resume --out run --surrogates 2")
    lockstep.must("train --resume --out run --surrogates 5", ranks=2)
    assert lockstep.inspect("run")["luck"] == whole["luck"]


def test_surrogates_are_done_again_once_the_real_model_trains_on(lockstep):
    lockstep.must("synth -o data.h5 --bars 3000")
    study = (
        f"{TREES} {FREE} --threshold 0 --early-stopping-rounds 0 --surrogates 3 --validate-every 1"
    )
    before = trained(lockstep, study)["luck"]
    lockstep.must("train --resume --out run --iterations 30")
    longer = trained(lockstep, study.replace("--iterations 10", "--iterations 30"), "longer")
    assert lockstep.inspect("run")["luck"] == longer["luck"] != before


def test_a_slow_surrogate_goes_on_from_its_checkpoints(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    study = f"{small_ppo} --device cpu --data data.h5 --iterations 150 --surrogates 2 --refit"
    job = lockstep.start(f"train {study} --checkpoint-every 5 --out run")
    job.await_condition(lambda: any(lockstep.folder.glob("run/members/surrogate*/*/0*.h5")))
    job.process.kill()
    job.end()
    lockstep.must("train --resume --out run", ranks=2)
    assert lockstep.inspect("run")["luck"] == trained(lockstep, study, "whole")["luck"]
    assert not any(lockstep.folder.glob("run/members/surrogate0*"))


@pytest.mark.parametrize(
    "flags", ["--algo gbdt --portfolio top", "--algo ridge --portfolio optimise"]
)
def test_surrogates_have_the_same_bits_on_any_device(lockstep, device, flags):
    stocks(12, 700, 1).to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import bars.csv --features alpha158 -o data.h5")
    study = f"{flags} --data data.h5 --folds 2 --iterations 4 --surrogates 3"
    plain = trained(lockstep, f"{study} --device cpu --at-once 1", "plain", "walk-forward")
    assert trained(lockstep, f"{study} {device}", "run", "walk-forward")["luck"] == plain["luck"]


def test_a_blends_surrogates_score_the_same_in_a_team(lockstep, gpu):
    """Alone, their features and predictions are made on the GPU, and in a team on the host."""
    stocks(12, 700, 1).to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must("import bars.csv --features alpha158 -o data.h5")
    study = f"walk-forward --algo blend --portfolio top --top 3 --data data.h5 {gpu} --folds 2"
    study += " --iterations 4 --surrogates 3"
    lockstep.must(f"{study} --out alone")
    lockstep.must(f"{study} --team-size 2 --out team", ranks=2)
    luck = lockstep.inspect("alone")["luck"]
    assert len(set(luck["sharpes"])) == 3 and lockstep.inspect("team")["luck"] == luck


def test_a_signal_among_the_surrogates_loses_nothing(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    study = f"{small_ppo} --device cpu --data data.h5 --iterations 40 --surrogates 24"
    job = lockstep.start(f"train {study} --out run")
    scores = lockstep.folder / "run/members/surrogates.json"
    job.await_condition(
        lambda: scores.exists() and len(json.loads(scores.read_text())["scores"]) > 1
    )
    job.process.send_signal(signal.SIGTERM)
    assert job.end()[0] == 75
    assert not lockstep.inspect("run")["verdict"]["skill"]
    lockstep.must("train --resume --out run")
    assert lockstep.inspect("run")["luck"] == trained(lockstep, study, "whole")["luck"]


@pytest.mark.parametrize(
    ("importing", "training"),
    [
        ("", ""),
        (
            "--features 'r = $close / Ref($close, 1)' --label-expression 'Ref($close, -1) / $close - 1'",
            "",
        ),
        ("--features 'r = $vwap / $close'", "--label-expression 'Ref($close, -1) / $close - 1'"),
        ("--closes-only", "--fill deciding-close"),
    ],
)
def test_an_edge_is_skill_and_its_surrogates_have_none(lockstep, importing, training):
    lockstep.must("synth -o made.h5 --bars 12000 --edge 1.5")
    with h5py.File(lockstep.folder / "made.h5") as file:
        bars = pd.DataFrame(file["ohlcv"][:], columns=["open", "high", "low", "close", "volume"])
        bars = bars.assign(time=file["time"][:], vwap=(bars["open"] + bars["close"]) / 2)
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must(f"import bars.csv -o data.h5 {importing}")
    run = trained(lockstep, f"{TREES} {FREE} {training} --threshold 0 --surrogates 19")
    assert run["verdict"]["skill"] and run["luck"]["p_value"] == 0.05
    error = np.sqrt(run["test"]["bars_per_year"] / run["test"]["bars"])
    assert abs(np.mean(run["luck"]["sharpes"])) < error < run["test"]["sharpe"] / 4
    assert "Markets with no edge" in (lockstep.folder / "run/report.html").read_text()


def test_p_values_are_rarely_small_where_there_is_no_edge(lockstep):
    values = []
    for kind in ("plain", "rising", "clustered", "panel"):
        for seed in range(3):
            import_bars(lockstep, no_edge(kind, seed, 2400))
            run = trained(lockstep, f"{TREES} {FREE} --threshold 0 --surrogates 19 --seed {seed}")
            values.append(run["luck"]["p_value"])
            assert not run["verdict"]["skill"]
    assert sum(p <= 0.1 for p in values) <= 3 and 0.3 < np.mean(values) < 0.75


def test_surrogates_that_cannot_be_are_refused(lockstep):
    rng = np.random.default_rng(0)
    lockstep.write({"features": rng.normal(size=(500, 3)), "labels": rng.normal(size=500)})
    assert "mirrors prices" in lockstep.refusal(f"train {TREES} --surrogates 19 --out run")
    lockstep.must("synth -o data.h5 --bars 2000")
    assert "--test-fraction is 0" in lockstep.refusal(
        f"train {TREES} --surrogates 19 --test-fraction 0 --out run"
    )
    assert "limit" in lockstep.refusal(f"train {TREES} --surrogates 9999 --seeds 200  --out run")
    assert not (lockstep.folder / "run").exists()
    said = lockstep.run(f"train {TREES} --surrogates 2 --out run --progress lines").stderr
    assert "fewer than 19" in said and "steps/s" not in said.split("surrogates 1 to 2")[1]


@pytest.mark.parametrize(
    ("importing", "seed", "spread"),
    [
        *(
            (way, *case)
            for way in ("", "--closes-only")
            for case in ((0, 1e-3), (4, 1e-3), (1, 4e-3))
        ),
        ("", 32, 1e-3),  # Its trades meet little reversal; the model reads each bar's range.
    ],
)
def test_a_bounce_is_not_skill(lockstep, importing, seed, spread):
    bouncing(seed, 20_000, spread).to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.must(f"import bars.csv -o data.h5 {importing}")
    fill = "--fill deciding-close" if importing else ""
    run = trained(lockstep, f"--algo gbdt --device cpu --data data.h5 {FREE} {fill}")
    assert run["test"]["sharpe_low"] > 0 and not run["verdict"]["skill"]
    assert "stale_prices" in run["verdict"]["doubts"]
    assert run["verdict"]["sentence"].startswith("The result cannot be trusted")


def test_a_bounce_is_not_skill_in_one_account_either(lockstep):
    import_bars(lockstep, pd.concat(bouncing(i, 600).assign(symbol=f"S{i}") for i in range(12)))
    words = f"backtest --data data.h5 --signal 'Ref($close, 1) / $close' --portfolio long-short {FREE} --json"
    run = json.loads(lockstep.must(words))
    assert run["test"]["sharpe"] > 20 and run["verdict"]["doubts"][0] == "stale_prices"


@pytest.mark.parametrize("kind", ["momentum", "switching"])
def test_a_generated_edge_is_not_stale(lockstep, kind):
    lockstep.must(f"synth -o data.h5 --bars 60000 --kind {kind}")
    assert trained(lockstep, "--algo gbdt --device cpu --data data.h5")["verdict"]["skill"]


def backtest(lockstep, bars, signals, flags=""):
    import_bars(lockstep, bars.assign(symbol="A"))
    bars.assign(symbol="A", signal=signals)[["time", "symbol", "signal"]].to_csv(
        lockstep.folder / "s.csv", index=False
    )
    return json.loads(
        lockstep.must(f"backtest --signals s.csv --data data.h5 -o test --json {flags}")
    )


def test_holding_a_rising_market_is_told_first_and_is_not_better_than_luck(lockstep):
    bars = no_edge("rising", 1, 20_000)
    run = backtest(lockstep, bars, np.where(np.arange(len(bars)) % 200 < 195, 1, 0))
    test, verdict = run["test"], run["verdict"]
    assert test["sharpe_low"] > 0 and not verdict["beats_luck"]
    assert verdict["sentence"].startswith("The model is long in 98% of the bars")
    equity = lockstep.table("test/equity.csv")
    (slope, intercept), spread = np.polyfit(
        equity["buy_and_hold_return"], equity["return"], 1, cov=True
    )
    assert test["alpha"] == pytest.approx(intercept * test["bars_per_year"]) and test[
        "beta"
    ] == pytest.approx(slope)
    width = 2 * 1.96 * np.sqrt(spread[1, 1]) * test["bars_per_year"]
    assert test["alpha_high"] - test["alpha_low"] == pytest.approx(width, rel=0.2)


def test_each_doubt_of_a_result_by_its_rule(lockstep):
    rng = np.random.default_rng(3)
    sides = np.repeat(rng.choice([-1, 1], 400), 20)
    bars = bars_of(0.002 * np.roll(sides, 1) + rng.normal(0, 0.005, len(sides)), rng)
    doubts = lambda signals, flags="": backtest(lockstep, bars, signals, flags)["verdict"]["doubts"]
    assert doubts(sides) == []
    assert doubts(sides, "--fee 0.014") == ["costs"]
    assert doubts(np.sign(bars["close"].shift(-1) - bars["open"].shift(-1)).fillna(0), FREE) == [
        "delay"
    ]
    assert doubts(np.where(np.arange(len(sides)) % 800 < 40, sides, 0)) == ["few_trades"]
    assert "one_period" in doubts(np.where(np.arange(len(sides)) < 1300, sides, 0))


def test_a_panel_in_which_nothing_ends_is_doubted(lockstep):
    for bars, is_doubted in [(stocks(12, 400, 1), True), (roughened(stocks(12, 400, 1), 1), False)]:
        import_bars(lockstep, bars)
        run = json.loads(
            lockstep.must("backtest --data data.h5 --signal '$close' --portfolio top --json")
        )
        assert ("survivors" in run["verdict"]["doubts"]) == is_doubted


def test_an_agent_is_compared_with_its_own_orders_at_market(lockstep, small_ppo):
    import_bars(lockstep, no_edge("plain", 0, 3000))
    flags = f"{small_ppo} --device cpu --data data.h5 --iterations 2"
    run = trained(lockstep, f"{flags} --fee 0.001 --maker-fee -0.004 --margined --spread 0")
    assert sum(run["orders"]["by_action"][i] for i in range(45) if i % 9 // 3 == 1) > 0
    market = run["market_orders"]
    years = market["bars"] / market["bars_per_year"]
    assert market["costs"] == pytest.approx(0.001 * market["turnover"] * years)
    assert run["test"]["costs"] < 0 and "passive_fills" in run["verdict"]["doubts"]
    assert "market_orders" not in trained(lockstep, TREES)
