"""The service that the CLI starts on demand, `hutch serve --emulated`, and `hutch doctor`."""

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
from harness import BUILD, Cli, eventually, free_port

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

    assert hutch("create", "kept", *SHAPE).stderr == ""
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


def without_kvm_permission(host, *arguments):
    """Runs hutch where /dev/kvm belongs to another user and to group 4242."""
    folder = host.make_dir()
    script = f"""
        mknod -m 660 {folder}/kvm c 10 232 && chown 4242:4242 {folder}/kvm &&
        mount --bind {folder}/kvm /dev/kvm &&
        HUTCH_HOME={folder}/home setpriv --bounding-set=-dac_override hutch "$@"
    """
    return host.run("unshare", "--mount", "sh", "-c", script, "sh", *arguments, check=False)


@pytest.mark.parametrize("command", ["ps", "doctor"])
def test_a_user_who_may_not_open_kvm_gets_the_remedy_and_no_emulator(host, command):
    result = without_kvm_permission(host, command)
    assert result.returncode == 1
    assert "may not open /dev/kvm" in result.stdout + result.stderr
    assert "usermod -aG 4242" in result.stdout + result.stderr
    assert "emulated host" not in result.stderr


def checks_by_name(result):
    return {check["name"]: check for check in json.loads(result.stdout)}


def test_doctor_passes_a_host_with_kvm(host):
    checks = checks_by_name(host.run("hutch", "doctor", "--json"))
    for name in ["virtualization", "/dev/kvm", "host kernel", "user namespaces", "io_uring"]:
        assert checks[name]["verdict"] == "ok"
    assert "Node.js v" in checks["JavaScript"]["finding"]


def test_doctor_notices_that_user_namespaces_are_off(host):
    # The limit is each user namespace's own, so the host's stays as it is.
    script = "echo 0 >/proc/sys/user/max_user_namespaces && hutch doctor --json"
    result = host.run("unshare", "--map-root-user", "sh", "-c", script, check=False)
    check = checks_by_name(result)["user namespaces"]
    assert (result.returncode, check["verdict"]) == (1, "failed")
    assert "max_user_namespaces" in check["remedy"]


def test_doctor_says_whether_this_machine_emulates(hutch, home):
    check = checks_by_name(hutch("doctor", "--json"))["virtualization"]
    assert check["verdict"] == ("warning" if EMULATED else "ok")
    assert not home.exists()


def test_doctor_names_what_is_not_built(hutch, tmp_path):
    alone = shutil.copy(BUILD / "hutch", tmp_path)
    result = subprocess.run(
        [alone, "doctor"], capture_output=True, text=True, env=hutch.environment()
    )
    assert result.returncode == 1
    assert f"{tmp_path}/assets/vmlinux" in result.stdout
    assert "./dev build" in result.stdout
