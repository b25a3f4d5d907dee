"""libhutch with no service: the cases in tests/library/, and the examples on an installed copy."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT


def test_the_library_runs_sandboxes(service, host):
    # The service's home has the template already, and sharing a home is part of the promise.
    program = BUILD / "tests/library/library_test"
    result = host.run("env", f"HUTCH_HOME={service.home}", program)
    assert "All tests passed" in result.stdout


@pytest.mark.parametrize("rounds", [1, pytest.param(15, marks=pytest.mark.full)])
def test_ten_processes_share_a_home_and_none_is_harmed(service, host, rounds):
    sandbox = service.create(idlePauseSeconds=0)
    sandbox.sh("echo mine >/dev/shm/file")
    monitor, truth = sandbox.monitor_pid(), host.make_dir()
    sharer = ["env", f"HUTCH_HOME={service.home}", BUILD / "tests/library/sharer"]
    try:
        with ThreadPoolExecutor(10) as pool:
            ends = pool.map(
                lambda seed: host.run(*sharer, seed, rounds, truth, timeout=800), range(10)
            )
            counts = [[int(word) for word in end.stdout.split()] for end in ends]
    finally:
        host.run("sh", "-c", 'rm -rf "$0"/sandboxes/shared*', service.home)
    assert all(held == rounds and conflicts > 0 for held, conflicts in counts)
    assert (sandbox.sh("cat /dev/shm/file"), sandbox.monitor_pid()) == ("mine", monitor)


@pytest.fixture(scope="module")
def installed():
    """A prefix inside the checkout, because the emulated host can see no other folder."""
    with tempfile.TemporaryDirectory(dir=BUILD) as prefix:
        subprocess.run([ROOT / "tools/install", prefix], check=True)
        yield Path(prefix)


def build_example(prefix, name):
    query = ["pkg-config", "--cflags", "--libs", "hutch"]
    found = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = subprocess.check_output(query, env=os.environ | found, text=True).split()
    source = prefix / f"share/doc/hutch/examples/{name}.cc"
    build = ["c++", "-std=c++20", "-Wall", "-Werror", source, *flags, f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run([*build, "-o", prefix / name], check=True)
    return prefix / name


def test_a_program_runs_ten_sandboxes_from_ten_threads(installed, service, host):
    result = host.run("env", f"HUTCH_HOME={service.home}", build_example(installed, "sandboxes"))
    assert result.stdout.splitlines() == [f"number square {n * n}" for n in range(1, 11)]
    assert result.stderr == ""


def test_a_program_runs_a_bare_machine(installed, host):
    lines = host.run(build_example(installed, "machine")).stdout.splitlines()
    assert any(line.endswith("-hutch") for line in lines)
    assert lines[-1] == "the guest rebooted"


def test_the_public_headers_are_installed_and_no_others(installed):
    def headers_in(folder):
        return {header.relative_to(folder): header.read_text() for header in folder.rglob("*.h")}

    assert headers_in(installed / "include") == headers_in(ROOT / "include")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sn", "snapshot"), ("snapshot ver", "verify"), ("run --mem", "--memory"), ("run -- --m", "")],
)
def test_bash_completes_commands_and_options(installed, typed, offered):
    script = f"""
        source {installed}/share/bash-completion/completions/hutch
        COMP_WORDS=(hutch {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _hutch
        echo "${{COMPREPLY[*]}}"
    """
    path = {"PATH": f"{installed}/bin:/usr/bin"}
    assert subprocess.check_output(["bash", "-c", script], env=path, text=True).strip() == offered
