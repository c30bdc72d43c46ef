"""What a run reads and keeps."""

import re
import socket

import pytest

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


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
        / (400_000 * (51 * 4 + 5 * 8))
        for rank in job.ranks()
    ]
    assert shares == pytest.approx([0.32, 0.25, 0.25, 0.25], abs=0.04)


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
