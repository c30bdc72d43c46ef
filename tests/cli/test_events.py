"""The stream of JSON that takes the place of messages on standard error."""

import json

import pytest


@pytest.fixture(autouse=True)
def as_events(lockstep, monkeypatch):
    lockstep.must("synth -o data.h5 --bars 3000")
    monkeypatch.setenv("LOCKSTEP_EVENTS", "1")


@pytest.mark.parametrize("style", ["lines", "bar"])
def test_progress_counts_up_to_its_total(lockstep, small_ppo, style):
    words = (
        f"train {small_ppo} --data data.h5 --out run --iterations 7 --seeds 2 --progress {style}"
    )
    events = [json.loads(line) for line in lockstep.run(words).stderr.splitlines()]
    done = [event["done"] for event in events if event["event"] == "progress"]
    last = [event for event in events if event["event"] == "progress"][-1]
    assert done == sorted(done) and (last["done"], last["total"], last["models"]) == (14, 14, 2)
    assert last["seconds_left"] == 0 and last["steps_per_second"] > 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_error_is_one_event_whatever_its_text(lockstep, ranks):
    name = 'no\nwarning: "such".h5'
    result = lockstep.run("train", "--algo", "gbdt", "--data", name, "--out", "run", ranks=ranks)
    (event,) = [json.loads(line) for line in result.stderr.splitlines() if line.startswith("{")]
    assert (event["event"], event["status"], result.returncode) == ("error", 2, 2)
    assert name in event["message"]


def test_a_warning_says_what_its_plain_line_does(lockstep, monkeypatch):
    words = "import data.h5 --no-adjust -o again.h5"
    event = json.loads(lockstep.run(words).stderr)
    monkeypatch.delenv("LOCKSTEP_EVENTS")
    assert event["event"] == "warning"
    assert lockstep.run(words).stderr == f"warning: {event['message']}\n"
