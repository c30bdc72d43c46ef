"""An installation works on its own, from any prefix. tests/installs tries whole machines."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markets import random_walk

BUILD = Path(os.environ["LOCKSTEP"]).parent
SOURCE = Path(__file__).parents[2]


def output_of(*command, **options):
    return subprocess.check_output(
        list(map(str, command)), text=True, stderr=subprocess.STDOUT, **options
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation, as an unpacked archive is."""
    first = tmp_path_factory.mktemp("install") / "first"
    output_of("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(first.with_name("a prefix"))


def test_it_needs_nothing_from_the_checkout(prefix):
    for program in (prefix / "bin").iterdir():
        libraries = output_of("ldd", program)
        assert "libc.so" in libraries and "not found" not in libraries
        assert f"{SOURCE}/" not in libraries and f"{BUILD}/" not in libraries
    assert not list(prefix.rglob("*.hpp"))


def test_it_imports_and_trains_through_its_own_scripts(prefix, lockstep):
    bars = random_walk("A", 2000, 0)[["time", "close"]]
    bars.to_parquet(lockstep.folder / "bars.parquet")
    bars.to_csv(lockstep.folder / "bars.csv", index=False)
    lockstep.program = prefix / "bin/lockstep"
    lockstep.must(
        f"import bars.{'parquet' if (BUILD / 'lockstep-arrow').exists() else 'csv'} -o bars.h5"
    )
    environment = {key: value for key, value in os.environ.items() if key != "LOCKSTEP"}
    scripts = prefix / "share/lockstep/launch"
    assert output_of(scripts / "which-lockstep", env=environment).strip() == str(lockstep.program)
    study = [
        "walk-forward",
        "--config",
        scripts.parent / "examples/gbdt-study.ini",
        "--device",
        "cpu",
    ]
    output_of(
        scripts / "mpirun",
        "--ranks",
        2,
        *study,
        "--data",
        "bars.h5",
        "-o",
        "run",
        cwd=lockstep.folder,
        env=environment,
    )
    assert lockstep.inspect("run")["job"]["ranks"] == 2


@pytest.mark.parametrize(
    "example", sorted((SOURCE / "examples").glob("*.ini")), ids=lambda path: path.name
)
def test_an_example_is_a_valid_configuration(lockstep, example):
    lockstep.must("synth -o bars.h5 --bars 5000")
    result = lockstep.run("train", "--config", example, "--data", "bars.h5", "--dry-run")
    assert (result.returncode, result.stderr) == (0, "")


def flags_in_help(lockstep, command):
    return set(
        re.findall(r"^ +(?:-. \[ )?(--[a-z.-]+)", lockstep.must(command, "--help"), re.MULTILINE)
    )


def test_the_man_page_has_every_flag(prefix, lockstep):
    if not shutil.which("groff"):
        pytest.skip("there is no groff")
    page = output_of(
        "groff",
        "-man",
        "-ww",
        "-Tascii",
        "-P-cbou",
        "-rLL=500n",
        prefix / "share/man/man1/lockstep.1",
    )
    assert "warning" not in page
    for command in re.findall(r"^  ([a-z-]+) ", lockstep.must("--help"), re.MULTILINE):
        assert f"lockstep {command} " in page
        assert flags_in_help(lockstep, command) - {"--help"} <= set(
            re.findall("--[a-z.-]*[a-z]", page)
        )


def test_bash_completes_commands_flags_and_choices(prefix, lockstep):
    def offered(*words):
        script = 'source "$0"; COMP_WORDS=(lockstep "$@"); COMP_CWORD=$#; _lockstep; echo "${COMPREPLY[@]}"'
        return output_of(
            "bash", "-c", script, prefix / "share/bash-completion/completions/lockstep", *words
        ).split()

    assert offered("wal") == ["walk-forward"]
    assert offered("train", "--algo", "") == [
        "ppo",
        "dqn",
        "gbdt",
        "ridge",
        "mlp",
        "blend",
        "allocator",
    ]
    assert offered("train", "--device", "=", "cu") == ["cuda"]
    assert offered("train", "--data", "ba") == []
    for command in ("train", "import", "backtest"):
        assert set(offered(command, "--")) == flags_in_help(lockstep, command)


def test_the_version_names_the_commit_and_libraries(lockstep):
    first, *rest = lockstep.must("--version").splitlines()
    assert re.fullmatch(r"lockstep [\d.]+ \((CUDA|CPU only)\)", first)
    facts = dict(line.split(": ") for line in rest)
    assert (
        ("sm_" in facts["GPU architectures"]) == ("NCCL" in facts["libraries"]) == ("CUDA" in first)
    )
    assert re.search(r"MPI.*\d, HDF5 \d", facts["libraries"])
    if (SOURCE / ".git").exists() and shutil.which("git"):
        assert (
            output_of("git", "cat-file", "-t", facts["commit"].removesuffix("-dirty"), cwd=SOURCE)
            == "commit\n"
        )
