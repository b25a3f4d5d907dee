"""libhutch with no service: the cases in tests/library/, and the examples on an installed copy."""

import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT


def test_the_library_runs_sandboxes(service, host):
    # The service's home has the template already, and sharing a home is part of the promise.
    program = BUILD / "tests/library/library_test"
    # The durations name each case as it ends, and so show which one hangs.
    result = host.run("env", f"HUTCH_HOME={service.home}", program, "--durations", "yes")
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


EXAMPLES = "share/doc/hutch/examples"
FLAGS = "$(pkg-config --cflags --libs hutch)"


def build(prefix, name, line):
    """Runs a shell line in a folder of the examples. The line writes the program to $OUT."""
    program = prefix / f"built-{name}"
    found = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "CMAKE_PREFIX_PATH": str(prefix)}
    environment = os.environ | found | {"OUT": str(program)}
    subprocess.run(line, shell=True, cwd=prefix / EXAMPLES, env=environment, check=True)
    return program


def with_cmake(folder, target):
    return f"cmake -S {folder} -B $OUT.d && cmake --build $OUT.d && cp $OUT.d/{target} $OUT"


def build_example(prefix, name):
    return build(prefix, name, f"c++ -std=c++20 -Wall -Werror {name}.cc {FLAGS} -o $OUT")


def test_every_call_of_the_c_api_works(installed, service, host):
    source = ROOT / "tests/library/c_api_test.c"
    line = f"cc -std=c99 -Wall -Wextra -Wpedantic -Werror {source} {FLAGS} -o $OUT"
    program = build(installed, "c-api", line)
    assert "passed with" in host.run("env", f"HUTCH_HOME={service.home}", program).stdout


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("c", with_cmake("c", "answer")),
        ("go", "go build -o $OUT go/answer.go"),
        (
            "rust",
            'rustc --edition 2021 rust/answer.rs -C link-args="$(pkg-config --libs hutch)" -o $OUT',
        ),
        ("python", "sed '1i#!/usr/bin/python3' python/answer.py >$OUT && chmod +x $OUT"),
    ],
    ids=["c", "go", "rust", "python"],
)
def test_an_example_in_another_language_runs_and_leaves_nothing(
    installed, service, host, language, line
):
    program = build(installed, language, line)
    before = host.run("ls", service.home / "sandboxes").stdout
    path = [f"LD_LIBRARY_PATH={installed}/lib"] if language == "python" else []
    result = host.run("env", f"HUTCH_HOME={service.home}", *path, program)
    assert (result.stdout, result.stderr) == ("42\n", "")
    assert host.run("ls", service.home / "sandboxes").stdout == before


@pytest.mark.full
@pytest.mark.timeout(2400)
def test_the_judge_tells_verdicts_apart_and_goes_on_after_a_kill(installed, service, host):
    count = 100
    program = build(installed, "judge", with_cmake("judge", "judge"))
    problem = host.make_dir() / "problem"
    host.run("cp", "-r", installed / EXAMPLES / "judge/problem", problem)
    verdicts = {"right.py": "accepted", "wrong.py": "wrong answer"}
    verdicts |= {"slow.py": "time limit", "greedy.py": "memory limit"}
    kinds = ["right.py"] * 6 + ["wrong.py"] * 4 + ["greedy.py", "slow.py"]
    copies = {f"{n}.py": kinds[n % len(kinds)] for n in range(count - len(verdicts))}
    verdicts |= {name: verdicts[kind] for name, kind in copies.items()}
    host.run("".join([f"cd {problem}/submissions", *(f"; cp {a} {b}" for b, a in copies.items())]))
    before = host.run("ls", service.home / "sandboxes").stdout

    def is_running_one():
        return host.run(
            f"grep -l submissions/ {service.home}/sandboxes/*/manifest", check=False
        ).stdout

    judge = ["env", f"HUTCH_HOME={service.home}", program, problem]
    with host.spawn(*judge) as first:
        judged = [first.stdout.readline().decode().split(":")[0] for _ in range(count // 4)]
        # It is stopped first, so that a fork is still there when it is killed.
        while True:
            first.signal(signal.SIGSTOP)
            if is_running_one():
                break
            first.signal(signal.SIGCONT)
    second = host.run(*judge, timeout=2000)
    assert "taking up the sandbox for forking" in second.stderr
    assert "taking up the sandbox for submissions/" in second.stderr
    assert not {line.split(":")[0] for line in second.stdout.splitlines()} & set(judged)
    written = host.run(f"cd {problem}/verdicts && grep . *").stdout.splitlines()
    assert dict(line.split(":") for line in written) == verdicts
    assert host.run("ls", service.home / "sandboxes").stdout == before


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
