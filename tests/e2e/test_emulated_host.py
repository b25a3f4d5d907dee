"""The emulated host as a tool: hutch-emulator, which is behind ./dev emulate and this harness."""

import os
import random
import resource
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT, eventually
from harness.emulated_host import EMULATOR, EmulatedHost

# Echoes each connection, and then says how much it got, which it can do only after a half-close.
ECHO_SERVER = """
import socket, sys, threading

def echo(connection):
    total = 0
    with connection:
        while data := connection.recv(1 << 16):
            connection.sendall(data)
            total += len(data)
        connection.sendall(b"%d" % total)

def serve(listener):
    while True:
        threading.Thread(target=echo, args=[listener.accept()[0]]).start()

threading.excepthook = lambda _: None
unix = socket.create_server(sys.argv[1], family=socket.AF_UNIX, backlog=200)
tcp = socket.create_server(("127.0.0.1", 0))
print(tcp.getsockname()[1], flush=True)
threading.Thread(target=serve, args=[tcp]).start()
serve(unix)
"""


@pytest.fixture(scope="module")
def echo(emulated):
    """The Unix socket and the TCP port of an echo server on the emulated host."""
    path = emulated.make_dir() / "echo.sock"
    with emulated.spawn("/usr/bin/python3", "-Ic", ECHO_SERVER, path) as server:
        port = int(server.stdout.readline())
        yield emulated.reach_socket(path), emulated.reach_port(port)


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return connection


def exchange(connection, data):
    def send():
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    with connection, ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        reply = connection.makefile("rb").read()
        sending.result()
    return reply


def test_it_has_kvm_a_steady_clock_and_no_way_out(emulated):
    emulated.run("test -c /dev/kvm && grep -qw svm /proc/cpuinfo && unshare --user true")
    assert emulated.run("cat /sys/devices/system/clocksource/*/current_*").stdout == "tsc\n"
    assert emulated.run("find /sys/devices -path '*/pci*' -name net").stdout == ""


def test_the_checkout_is_visible_and_cannot_be_changed(emulated):
    assert emulated.read(ROOT / "dev") == (ROOT / "dev").read_bytes()
    attempt = emulated.run("touch", ROOT / "written", check=False)
    assert "Read-only file system" in attempt.stderr


def test_a_command_has_its_arguments_streams_and_status(emulated):
    data = random.Random(1).randbytes(3_000_000)
    script = 'cat; printf "%s|" "$@" >/dev/stderr; exit 7'
    result = emulated.run(
        "sh", "-c", script, "sh", "a b", "", "$x\n'", input=data, text=False, check=False
    )
    assert (result.returncode, result.stderr) == (7, b"a b||$x\n'|")
    assert result.stdout == data


@pytest.mark.parametrize(
    ("argv", "status"),
    [(["no-such-program", "x"], 127), (["/etc/hosts", "x"], 126), (["kill -KILL $$"], 137)],
)
def test_statuses_are_those_of_a_shell(emulated, argv, status):
    assert emulated.run(*argv, check=False).returncode == status


def test_a_command_need_not_read_its_input(emulated):
    assert emulated.run("echo done", input="x" * 5_000_000).stdout == "done\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 9), (signal.SIGKILL, -9)])
def test_a_command_ends_with_its_client(emulated, number, status):
    argv = emulated.wrap(["sh", "-c", "trap 'exit 9' TERM; echo $$; while :; do sleep 0.2; done"])
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as client:
        pid = int(client.stdout.readline())
        client.send_signal(number)
    assert client.returncode == status
    eventually(lambda: emulated.run("pgrep", "--session", pid, check=False).returncode == 1)


def test_many_connections_keep_their_bytes_apart_and_half_close(echo):
    payloads = [random.Random(seed).randbytes(seed * 3001) for seed in range(60)]
    with ThreadPoolExecutor(len(payloads)) as pool:
        replies = list(pool.map(lambda data: exchange(connect(echo[0]), data), payloads))
    assert replies == [data + b"%d" % len(data) for data in payloads]


def test_a_connection_that_is_not_read_holds_up_no_other(echo):
    with connect(echo[0]) as stalled:
        stalled.settimeout(1)
        with pytest.raises(TimeoutError):
            stalled.sendall(bytes(200_000_000))
        assert exchange(socket.create_connection(("127.0.0.1", echo[1])), b"tcp") == b"tcp3"


def test_a_destination_that_refuses_closes_the_connection(emulated):
    with connect(emulated.reach_socket("/run/nothing.sock")) as connection:
        assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--share", "/no/such/folder", "--", "true"], "cannot share /no/such/folder"),
        (["run", "--frobnicate", "--", "true"], "unexpected argument --frobnicate"),
        (["run", "--"], "an argument is missing"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    result = subprocess.run([EMULATOR, *arguments], capture_output=True, text=True)
    assert result.returncode == 125
    assert message in result.stderr


def test_a_damaged_emulator_is_reported_with_its_own_words(tmp_path):
    subprocess.run(["cp", "-a", EMULATOR, BUILD / "assets", tmp_path], check=True)
    kernel = Path(tmp_path, "assets/emulator/vmlinux")
    kernel.unlink()
    kernel.write_bytes(b"not a kernel")
    argv = [tmp_path / EMULATOR.name, "run", "--no-network", "--", "true"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 125
    assert "did not boot" in result.stderr
    assert "kernel" in result.stderr


def test_a_boot_that_crashes_is_tried_again():
    def find_qemu():
        pgrep = ["pgrep", "--parent", str(run.pid), "--full", "qemu-system"]
        return subprocess.run(pgrep, stdout=subprocess.PIPE).stdout

    argv = [EMULATOR, "run", "--no-network", "--", "echo", "up"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as run:
        os.kill(int(eventually(find_qemu)), signal.SIGKILL)
        assert (run.stdout.read(), run.wait()) == (b"up\n", 0)


@pytest.mark.full
def test_a_power_cut_keeps_what_was_synced(tmp_path):
    host = EmulatedHost(tmp_path / "odd, name")
    try:
        host.boot()
        host.run(f"cd {host.state_dir}; echo kept >synced; sync; echo lost >unsynced")
        host.cut_power()
        host.boot()
        assert host.run(f"cd {host.state_dir}; cat *synced").stdout == "kept\n"
    finally:
        host.cut_power()


@pytest.mark.full
def test_a_write_that_the_real_disk_refuses_waits_and_damages_nothing(emulated):
    folder = emulated.make_dir()
    qemu = emulated.qemu_pid()
    usual = resource.prlimit(qemu, resource.RLIMIT_FSIZE)
    waits = emulated.log().count("emulated_host_waits")
    write = emulated.wrap(["sh", "-c", f"cd {folder}; seq 9999 >file && sync file"])
    resource.prlimit(qemu, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        writer = subprocess.Popen(write, stdin=subprocess.DEVNULL)
        eventually(lambda: emulated.log().count("emulated_host_waits") > waits)
    finally:
        resource.prlimit(qemu, resource.RLIMIT_FSIZE, usual)
    assert writer.wait() == 0
    read = f"dd if={folder}/file iflag=direct bs=1M status=none | wc -l"
    assert emulated.run(read).stdout == "9999\n"


# Runs in a network namespace of its own, where the only server is this one, on loopback.
FETCH_THROUGH_THE_EMULATOR = """
import socket, subprocess, sys

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = socket.create_server(("127.0.0.1", 7000))
fetch = ["bash", "-c", "cat </dev/tcp/10.0.2.2/7000"]
with subprocess.Popen([sys.argv[1], "run", "--", *fetch]), server.accept()[0] as connection:
    connection.sendall(b"from the real machine")
"""


@pytest.mark.full
def test_by_default_it_can_connect_out():
    alone = ["unshare", "--map-root-user", "--net"]
    argv = [*alone, sys.executable, "-c", FETCH_THROUGH_THE_EMULATOR, EMULATOR]
    assert subprocess.check_output(argv, stdin=subprocess.DEVNULL) == b"from the real machine"


def test_no_program_runs_on_cpu_0(emulated):
    allowed = emulated.run("grep", "Cpus_allowed_list", "/proc/self/status").stdout.split()[1]
    assert allowed.split("-")[0] == "1"
