"""What a run reads and keeps."""

import re
import socket
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# A small parent, since a child's peak begins at its parent's size.
PEAK = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


def test_the_estimate_is_near_the_peak(lockstep, learner, device):
    lockstep.must("synth -o data.h5 --bars 20000")
    train = f"train {learner} {device} --data data.h5 --out run --iterations 3"
    size, unit = re.search(
        r"at the peak +([\d.]+) (\w+)", lockstep.must(f"{train} --dry-run")
    ).groups()
    assert not (lockstep.folder / "run").exists()
    lockstep.must(train)
    assert float(size) * UNITS[unit] == pytest.approx(
        lockstep.inspect("run")["job"]["peak_device_bytes"], rel=0.1
    )


def test_data_four_times_the_cap_streams_from_the_host(lockstep, learner, gpu):
    # The training rows have 25 MB of features in bf16, and twice that in the file.
    lockstep.must("synth -o data.h5 --bars 250000")
    train = f"train {learner} {gpu} --data data.h5 --iterations 3 --test-fraction 0.05 --validation-fraction 0.05"
    cap = "11M" if "gbdt" in learner else "2M"
    lockstep.must(f"{train} --out plain")
    assert (
        "from pinned host memory"
        in lockstep.run(f"{train} --out run --max-gpu-memory {cap}").stderr
    )
    assert lockstep.fingerprint("run") == lockstep.fingerprint("plain")
    assert lockstep.inspect("run")["job"]["peak_device_bytes"] <= int(cap[:-1]) << 20
    assert "does not fit" in lockstep.refusal(f"{train} --out none --max-gpu-memory 10K")


def test_what_cannot_fit_is_refused_with_the_numbers(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 20000")
    refusal = lockstep.refusal(
        f"train {small_ppo} --device cpu --data data.h5 --out run --max-host-memory 1M"
    )
    assert "2.3 MiB for features on top of 0 B, where 1.0 MiB are left" in refusal


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_refusal_for_memory_names_the_rank_and_host(lockstep, learner, ranks):
    lockstep.must("synth -o data.h5 --bars 20000")
    refusal = lockstep.refusal(
        f"train {learner} --device cpu --data data.h5 --out run --max-host-memory 200K", ranks=ranks
    )
    assert "does not fit" in refusal and f"(rank 0 on {socket.gethostname()})" in refusal


def test_each_of_four_ranks_reads_a_quarter(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 400000")
    flags = "--test-fraction 0 --validation-fraction 0.001 --iterations 100000 --checkpoint-every 1"
    job = lockstep.start(
        f"train {small_ppo} --device cpu --data data.h5 --out run {flags}", ranks=4
    )
    job.await_condition(lambda: lockstep.checkpoints("run"))
    # Each also reads the program, to compare builds, and the root reads the times.
    shares = [
        (rank.io_counters().read_chars - lockstep.program.stat().st_size)
        / (400_000 * (51 * 4 + 5 * 8 + 8))
        for rank in job.ranks()
    ]
    assert shares == pytest.approx([0.34, 0.25, 0.25, 0.25], abs=0.04)


def test_memory_stays_flat_over_ten_thousand_iterations(lockstep, small_ppo, device):
    lockstep.must("synth -o data.h5 --bars 1000")
    flags = "--steps 4 --epochs 1 --iterations 1000000 --checkpoint-every 500 --threads 1"
    job = lockstep.start(f"train {small_ppo} {device} --data data.h5 --out run {flags}")
    sizes = []
    for iteration in (2000, 12000):
        job.await_condition(
            lambda past=iteration: any(
                int(path.stem) >= past for path in lockstep.checkpoints("run")
            )
        )
        sizes.append(job.process.memory_info().rss)
    assert sizes[1] - sizes[0] < 2**20


def peak_mebibytes(lockstep, words, ranks=1):
    """Of the largest rank."""
    job = lockstep.start(words, ranks=ranks, before=[sys.executable, "-S", "-c", PEAK])
    status, log = job.end(300)
    assert status == 0, log
    return int(log.split()[-1]) / 1024


def test_memory_does_not_grow_with_the_members(lockstep, small_ppo):
    lockstep.must("synth -o data.h5 --bars 2000")
    # A model takes 200 KB, so the larger study's come to 120 MB.
    study = f"walk-forward {small_ppo} --device cpu --data data.h5 --hidden 128 --iterations 1"
    study += " --steps 2 --epochs 1 --seeds 20 --at-once 2 --threads 2 --progress none --resume"
    fewer = peak_mebibytes(lockstep, f"{study} --folds 5 --out fewer")
    assert peak_mebibytes(lockstep, f"{study} --folds 30 --out more --stop-after 300") < fewer + 25
    assert peak_mebibytes(lockstep, f"{study} --folds 30 --out more") < fewer + 25


def test_dealing_a_fold_to_another_rank_does_not_copy_its_decisions_whole(lockstep):
    lockstep.must("synth -o data.h5 --bars 150000")
    # The seeds' signals come to 41 MiB.
    study = "train --algo gbdt --device cpu --data data.h5 --iterations 1 --seeds 40 --threads 1"
    study += " --test-fraction 0.9 --validation-fraction 0.01 --permutation-rows 0 --at-once 1"
    alone = peak_mebibytes(lockstep, f"{study} --out alone")
    assert peak_mebibytes(lockstep, f"{study} --out run", ranks=2) < alone + 10
    assert lockstep.inspect("run")["job"]["scoring_ranks"] == 1


def test_a_backtest_streams_its_bars(lockstep):
    peaks = []
    for bars in (200_000, 600_000):
        lockstep.must(f"synth -o data{bars}.h5 --bars {bars}")
        lockstep.must("train --algo gbdt --data data200000.h5 --out run --iterations 3 --resume")
        peaks.append(peak_mebibytes(lockstep, f"backtest run --data data{bars}.h5 -o all"))
    assert (peaks[1] - peaks[0]) * 2**20 / 400_000 < 120


def test_a_run_keeps_to_the_host_limit_that_its_refusal_asks_for(lockstep, learner):
    lockstep.must("synth -o data.h5 --bars 400000")
    lockstep.must("synth -o small.h5 --bars 1000")
    study = f"walk-forward {learner} --device cpu --folds 2 --seeds 2 --iterations 2 --threads 2"
    program = peak_mebibytes(lockstep, f"{study} --data small.h5 --out small")
    refusal = lockstep.refusal(f"{study} --data data.h5 --out run --max-host-memory 20M")
    assert not (lockstep.folder / "run").exists()
    needed = int(re.search(r"it needs (\d+)M", refusal)[1])
    used = peak_mebibytes(lockstep, f"{study} --data data.h5 --out run --max-host-memory {needed}M")
    assert needed / 3 < used - program <= needed


def bytes_read(lockstep, words):
    """By the program, whose counts its parent takes over."""
    script = '"$@" > out.txt; grep rchar /proc/$$/io'
    status, log = lockstep.start(words, before=["sh", "-ec", script, "sh"]).end()
    assert status == 0, log
    return int(log.split()[-1])


def test_the_next_order_needs_only_the_last_bars(lockstep, learner):
    lockstep.must("synth -o data.h5 --bars 150000")
    lockstep.must(f"train {learner} --device cpu --data data.h5 --out run --iterations 20")
    for flags in ("--position 0.5", ""):
        lockstep.must(f"predict run --data data.h5 -o all.csv {flags}")
        read = bytes_read(lockstep, f"predict run --data data.h5 --last {flags}")
        assert read < (lockstep.folder / "data.h5").stat().st_size / 10
        every, last = (pd.read_csv(lockstep.folder / name) for name in ("all.csv", "out.txt"))
        pd.testing.assert_frame_equal(
            last, every[-1:].reset_index(drop=True), check_dtype=False, atol=1e-10, rtol=0
        )


def test_a_compressed_chunk_is_not_read_again_for_each_symbol(lockstep):
    symbols, bars = 100, 200
    rng = np.random.default_rng(0)
    closes = np.exp(rng.normal(0, 0.01, symbols * bars).cumsum())
    arrays = {
        "features": rng.normal(size=(symbols * bars, 51)).astype(np.float32),
        "ohlcv": np.column_stack([closes] * 5),
        "time": np.tile(np.arange(bars) + 18_000, symbols) * 86_400 * 10**9,
    }
    with h5py.File(lockstep.folder / "data.h5", "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, chunks=values.shape, compression="gzip")
        file["symbols/names"] = [f"S{number}" for number in range(symbols)]
        file["symbols/rows"] = (np.arange(symbols)[:, None] + [0, 1]) * bars
    read = bytes_read(lockstep, "train --algo gbdt --data data.h5 --out run --iterations 2")
    assert read < 2 * (lockstep.folder / "data.h5").stat().st_size
