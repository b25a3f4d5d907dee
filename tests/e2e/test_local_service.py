"""The service that the CLI starts on demand, and `hutch serve --emulated`."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from harness import Cli, eventually, free_port

EMULATED = not re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
SERVE = ["serve", "--emulated"] if EMULATED else ["serve"]
SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]


@pytest.fixture
def home(tmp_path):
    return tmp_path / "a home, with 'odd' $characters"


@pytest.fixture
def hutch(home):
    """The CLI as a user has it: with no HUTCH_URL."""
    cli = Cli(lambda: {"HUTCH_HOME": str(home), "HUTCH_EMULATED_NETWORK": "off"})
    yield cli
    cli("shutdown")
    for log in home.glob("service.log*"):
        print(log.read_text()[-4000:])
    shutil.rmtree(home, ignore_errors=True)


def processes_using(home):
    """Those that have a file of the home open."""
    listing = ["find", "/proc", "-maxdepth", "3", "-path", "/proc/*/fd/*", "-lname", f"{home}/*"]
    found = subprocess.run(listing, capture_output=True, text=True).stdout
    return {int(path.split("/")[2]) for path in found.splitlines()}


@contextlib.contextmanager
def serving(hutch, *flags, ended_by):
    """`hutch serve` in the foreground, once it is ready."""
    reader, writer = os.pipe()
    server = hutch.popen(*SERVE, *flags, "--ready-fd", writer, pass_fds=[writer])
    os.close(writer)
    try:
        with open(reader) as ready:
            assert ready.read(), server.stderr.read()
        yield server
    finally:
        server.send_signal(ended_by)
        server.log = server.communicate()[1].decode()


def test_it_starts_once_for_racing_clients_and_keeps_its_state(hutch, home):
    with ThreadPoolExecutor(5) as pool:
        racers = list(pool.map(lambda _: hutch("ps", "--json"), range(5)))
    assert [json.loads(racer.stdout) for racer in racers] == [[]] * 5
    notices = "".join(racer.stderr for racer in racers).splitlines()
    assert ["emulated" in line for line in notices] == ([True] if EMULATED else [])

    progress = hutch("create", "kept", *SHAPE).stderr.splitlines()
    assert all("preparing minimal for 1 vCPU and 256" in line for line in progress)
    # On hardware a step may be over before a client looks.
    assert not EMULATED or "booting Linux" in "".join(progress)
    hutch("write", "kept", "/dev/shm/note", input="only in memory")
    second = hutch(*SERVE, check=False)
    assert second.returncode == 1
    assert "another service is using" in second.stderr

    hutch("shutdown")
    eventually(lambda: not processes_using(home))
    assert not (home / "hutch.sock").exists()

    # The same home again, now in the foreground and with a TCP port.
    port = free_port()
    with serving(hutch, "--listen", f"127.0.0.1:{port}", ended_by=signal.SIGTERM) as server:
        assert hutch("read", "kept", "/dev/shm/note").stdout == "only in memory"
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=None
        ) as web:
            assert web.get("/healthz").status_code == 200
            assert web.get("/v1/sandboxes").status_code == 401
        hutch("stop", "kept")
    assert "event=serving" in server.log
    assert server.returncode == 0


@pytest.mark.full
def test_a_service_that_was_killed_is_replaced_and_its_paused_sandboxes_wake(hutch, home):
    with serving(hutch, ended_by=signal.SIGKILL):
        hutch("create", "kept", *SHAPE)
        hutch("write", "kept", "note", input="paused in time")
        hutch("pause", "kept")
    assert hutch("read", "kept", "note").stdout == "paused in time"


@pytest.mark.full
def test_a_backup_is_restored_where_the_next_command_finds_it(hutch, home, tmp_path):
    hutch("create", "kept", *SHAPE)
    hutch("write", "kept", "/dev/shm/note", input="only in memory")
    hutch("backup", tmp_path / "hutch.tar")
    assert "another service" in hutch("restore", tmp_path / "hutch.tar", check=False).stderr
    hutch("shutdown")
    assert "replaces nothing" in hutch("restore", tmp_path / "hutch.tar", check=False).stderr

    shutil.rmtree(home)
    hutch("restore", tmp_path / "hutch.tar")
    assert hutch("read", "kept", "/dev/shm/note").stdout == "only in memory"


def test_shutdown_with_no_service_starts_none(hutch, home):
    assert hutch("shutdown").stderr == ""
    assert not home.exists()


def test_a_service_that_cannot_start_says_why(host):
    home = host.make_dir()
    host.run("mkdir", home / "hutch.sock")
    result = host.run("env", f"HUTCH_HOME={home}", "hutch", "ps", check=False)
    assert result.returncode == 1
    assert "did not start" in result.stderr
    assert "hutch.sock" in result.stderr


def test_with_kvm_the_service_runs_directly_and_says_nothing(host):
    home = host.make_dir()
    result = host.run(f"export HUTCH_HOME={home}; hutch ps --json && hutch shutdown; ls {home}")
    assert result.stderr == ""
    assert result.stdout.startswith("[]")
    assert "emulated" not in result.stdout


@pytest.mark.full
def test_a_stalled_emulated_host_is_booted_again_and_its_client_is_told(hutch, home):
    with serving(hutch, *([] if EMULATED else ["--emulated"]), ended_by=signal.SIGTERM) as server:
        hutch("create", "kept", *SHAPE)
        hutch("write", "kept", "note", input="paused in time")
        hutch("pause", "kept")
        qemu = subprocess.check_output(["pgrep", "--parent", str(server.pid)])
        os.kill(int(qemu), signal.SIGSTOP)

        waiting = hutch("create", *SHAPE, check=False)
        assert waiting.returncode == 1
        assert "emulated host stalled" in waiting.stderr
        assert hutch("read", "kept", "note").stdout == "paused in time"
    assert "event=emulated_host_stalled" in server.log
    assert server.returncode == 0


def test_a_client_finds_its_homes_service_on_another_socket(service, sandbox, host):
    assert sandbox.id in host.run("env", f"HUTCH_HOME={service.home}", "hutch", "ps").stdout


def test_a_service_can_end_with_its_parent(host):
    home = host.make_dir()
    serve = f"HUTCH_HOME={home} hutch serve --end-with-parent --ready-fd 3 3>&1 >&2 & wait"
    with host.spawn(serve) as parent:
        assert parent.stdout.readline()
        held = host.run("flock", "--nonblock", home / "service.lock", "true", check=False)
        assert held.returncode == 1
    host.run("flock", home / "service.lock", "true")


@pytest.mark.full
def test_doctor_tries_a_guest_as_this_machine_would_run_it_and_leaves_no_service(hutch, home):
    checks = json.loads(hutch("doctor", "--json", *SHAPE).stdout)
    assert (checks[-1]["name"], checks[-1]["verdict"]) == ("sandbox", "ok")
    assert not processes_using(home)
