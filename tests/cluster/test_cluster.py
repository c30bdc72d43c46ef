"""A real SLURM on loopback, and two hosts that are network namespaces. Both need root."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

LAUNCH = Path(__file__).parents[2] / "launch"


def shell(command, check=True):
    return subprocess.run(command, shell=True, check=check, capture_output=True, text=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(lockstep, monkeypatch):
    """The controller's job."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged"])):
        pytest.skip("it needs root, slurmctld, slurmd and munge")
    folder, host = lockstep.folder, socket.gethostname().split(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge,cred_expire=5",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "SelectType": "select/cons_tres",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:fake:4",
        "GresTypes": "gpu",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    (folder / "slurm.conf").write_text(
        "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    for number in range(4):
        (folder / f"gpu{number}").touch()
    (folder / "gres.conf").write_text(
        f"Name=gpu Type=fake File={folder}/gpu[0-3] Flags=nvidia_gpu_env\n"
    )
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    monkeypatch.chdir(folder)
    shell("mkdir state spool; mungekey --keyfile=key")
    files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed", "log")]
    munge = lockstep.start_command(
        ["munged", "--foreground", "--force", f"--socket={folder}/munge", *files]
    )
    munge.await_condition((folder / "munge").exists)
    controller = lockstep.start_command(["slurmctld", "-D"])
    lockstep.start_command(["slurmd", "-D"])
    controller.await_condition(lambda: "idle" in shell("sinfo --noheader", check=False).stdout)
    yield controller
    shell("scancel --partition=all")
    controller.await_condition(lambda: not shell("squeue --noheader").stdout)


def submit(flags, words):
    """The test's node has two cores and no GPU."""
    return shell(
        f"sbatch --parsable --gpus-per-node=0 --cpus-per-task=1 {flags} {LAUNCH}/lockstep.sbatch {words}"
    ).stdout.strip()


def test_a_signalled_job_requeues_and_ends_in_the_same_fingerprint(lockstep, slurm, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    train = f"train {small_ppo} --device cpu --data data.h5 --iterations 4000 --checkpoint-every 50 --validate-every 50"
    job = submit("--ntasks-per-node=2", f"{train} --out run")
    slurm.await_condition(lambda: lockstep.checkpoints("run"))
    shell(f"scancel --signal=USR1 {job}")
    slurm.await_condition(lambda: "PENDING" in shell(f"squeue --jobs={job} --format=%T").stdout)
    lockstep.must(f"{train} --out plain")
    slurm.await_condition(lambda: not shell("squeue --noheader").stdout)
    log = (lockstep.folder / f"slurm-{job}.out").read_text()
    assert "stopped by a signal" in log and "resuming after" in log
    assert "Restarts=1" in shell(f"scontrol show job {job}").stdout
    assert lockstep.inspect("run")["job"]["ranks"] == 2
    assert lockstep.fingerprint("run") == lockstep.fingerprint("plain")


def test_a_signalled_study_requeues_and_ends_in_the_same_results(lockstep, slurm, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    study = f"walk-forward {small_ppo} --device cpu --data data.h5 --folds 4 --seeds 2"
    study += " --iterations 1500 --validate-every 50"
    job = submit("--ntasks-per-node=2", f"{study} --out run")
    slurm.await_condition(lambda: lockstep.checkpoints("run"))
    shell(f"scancel --signal=USR1 {job}")
    slurm.await_condition(lambda: "PENDING" in shell(f"squeue --jobs={job} --format=%T").stdout)
    lockstep.must(f"{study} --out plain")
    slurm.await_condition(lambda: not shell("squeue --noheader").stdout)
    log = (lockstep.folder / f"slurm-{job}.out").read_text()
    assert "stopped by a signal" in log and "2 ranks, each with whole models" in log
    assert lockstep.results("run") == lockstep.results("plain")


def test_an_array_trains_each_seed_and_a_cancelled_job_stays_so(lockstep, slurm, small_ppo):
    lockstep.must("synth -o data.h5 --bars 3000")
    train = f"train {small_ppo} --device cpu --data data.h5 --iterations 3"
    submit("--array=1-2 --ntasks-per-node=1", f"{train} --out runs")
    job = submit(
        "--ntasks-per-node=2",
        f"{train} --iterations 10000000 --out run",
    )
    slurm.await_condition(lambda: lockstep.checkpoints("run"))
    shell(f"scancel {job}")
    slurm.await_condition(lambda: not shell("squeue --noheader").stdout)
    lockstep.must(f"{train} --seed 2 --out plain")
    assert (
        lockstep.fingerprint("runs/seed-1")
        != lockstep.fingerprint("runs/seed-2")
        == lockstep.fingerprint("plain")
    )


def test_tasks_that_mpi_has_not_joined_are_named(lockstep, slurm):
    def start(plugin, words):
        return shell(f"srun --mpi={plugin} --ntasks=2 {lockstep.program} {words}", check=False)

    doctor = "doctor --device cpu --max-size 1K"
    lone = start("none", doctor)
    assert lone.returncode == 1 and "--mpi=pmix" in lone.stdout
    warned = start("none", "features builtin")
    assert warned.returncode == 0 and "--mpi=pmix" in warned.stderr
    joined = start("pmix", doctor)
    assert joined.returncode == 0 and "--mpi=pmix" not in joined.stdout + joined.stderr


@pytest.mark.parametrize(
    "gpus", ["--gres=gpu:2", "--gpus-per-node=fake:2", "--gpus-per-node=2 --gpus-per-task=1"]
)
def test_each_rank_sees_all_the_gpus_however_they_are_asked_for(lockstep, slurm, monkeypatch, gpus):
    program = lockstep.folder / "program"
    program.write_text('#!/bin/sh\necho "sees $SLURM_GPUS_ON_NODE ${CUDA_VISIBLE_DEVICES-}"\n')
    program.chmod(0o755)
    monkeypatch.setenv("LOCKSTEP", str(program))
    shell(
        f"sbatch --output=log --cpus-per-task=1 --ntasks-per-node=2 {gpus} {LAUNCH}/lockstep.sbatch train"
    )
    slurm.await_condition(lambda: not shell("squeue --noheader").stdout)
    assert re.findall(r"sees (\d)", (lockstep.folder / "log").read_text()) == ["2", "2"]


@pytest.mark.parametrize("allocation", ["--ntasks=2", "--ntasks=1 --cpus-per-task=2"])
def test_python_starts_its_ranks_by_srun_inside_an_allocation(lockstep, slurm, allocation):
    """From 23.11 on, srun takes the job's cores for a task as it takes SRUN_CPUS_PER_TASK before."""
    (lockstep.folder / "study.py").write_text(
        "import lockstep\n"
        "run = lockstep.train(lockstep.synth(bars=2000), algo='gbdt', device='cpu', ranks=2)\n"
        "print(run.summary['job']['ranks'])\n"
    )
    job = shell(
        f"sbatch --parsable {allocation} --output=log --wrap 'SRUN_CPUS_PER_TASK=${{SLURM_CPUS_PER_TASK-1}} {sys.executable} study.py'"
    ).stdout.strip()
    slurm.await_condition(lambda: not shell("squeue --noheader").stdout)
    assert (lockstep.folder / "log").read_text().split()[-1] == "2", job


@pytest.fixture
def hosts(lockstep):
    """Two namespaces and a cable between them, and a command that starts a rank in each."""
    names = [f"lockstep{os.getpid()}{side}" for side in "ab"]
    if shell(f"ip netns add {names[0]} && ip netns add {names[1]}", check=False).returncode != 0:
        pytest.skip("network namespaces cannot be made")
    shell(f"ip link add cable netns {names[0]} type veth peer name cable netns {names[1]}")
    for number, name in enumerate(names, 1):
        shell(
            f"ip -n {name} address add 10.77.0.{number}/24 dev cable; ip -n {name} link set cable up; ip -n {name} link set lo up"
        )
    agent = lockstep.folder / "enter"
    agent.write_text(
        f'#!/bin/sh\nshift\nexec ip netns exec {names[1]} unshare --uts sh -c "hostname second; $*"\n'
    )
    agent.chmod(0o755)
    (lockstep.folder / "hosts").write_text("10.77.0.1 slots=1\n10.77.0.2 slots=1\n")
    options = {
        "plm_rsh_agent": agent,
        "btl": "self,tcp",
        "btl_tcp_if_include": "cable",
        "oob_tcp_if_include": "cable",
        "rtc": "^hwloc",
    }
    variables = [f"OMPI_MCA_{name}={value}" for name, value in options.items()]
    yield (
        names,
        [
            "ip",
            "netns",
            "exec",
            names[0],
            "env",
            *variables,
            LAUNCH / "mpirun",
            "--hostfile",
            "hosts",
        ],
    )
    shell(f"ip netns delete {names[0]}; ip netns delete {names[1]}")


def test_two_hosts_give_one_hosts_fingerprint_and_a_cut_link_ends_the_job(
    lockstep, hosts, small_ppo
):
    names, launcher = hosts
    lockstep.must("synth -o data.h5 --bars 3000")
    train = f"train {small_ppo} --device cpu --data data.h5 --threads 1 --timeout 4 --iterations 20"
    lockstep.must(f"{train} --out plain")
    status, log = lockstep.start_command([*launcher, *train.split(), "--out=both"]).end()
    assert status == 0, log
    assert lockstep.fingerprint("both") == lockstep.fingerprint("plain")

    job = lockstep.start_command([*launcher, *train.split(), "--out=run", "--iterations=10000000"])
    job.await_condition(lambda: lockstep.checkpoints("run"))
    shell(f"ip -n {names[1]} link set cable down")
    time.sleep(4 + 1)
    assert "rank 1 on second has not answered" in job.log.read_text()
    assert job.end(10)[0] != 0


def test_the_summary_counts_the_all_reduces_of_an_iteration(lockstep, small_ppo, device):
    lockstep.must("synth -o data.h5 --bars 2000")
    lockstep.must(f"train {small_ppo} {device} --data data.h5 --out run --iterations 3")
    *tallies, gradients = lockstep.inspect("run")["job"]["all_reduces"]
    parameters = sum(55 * 16 + 17 * 16 + 17 * outputs for outputs in (45, 1))
    assert gradients == {"bytes": 8 * (parameters + 2), "count": 2 * 2}
    assert sum(tally["count"] for tally in tallies) == 2
