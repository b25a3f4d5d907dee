"""What QEMU, and the emulated host, can reach of the real machine."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT
from harness.emulated_host import EMULATOR
from network.certificates import Authority

CAP_DAC_READ_SEARCH = 1 << 2


def test_qemu_has_no_privilege_and_none_of_its_users_variables(emulated):
    process = Path(f"/proc/{emulated.qemu_pid()}")
    status = dict(re.findall(r"(\w+):\s*(.*)", (process / "status").read_text()))
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert int(status["CapPrm"], 16) & ~CAP_DAC_READ_SEARCH == 0
    assert (process / "environ").read_bytes() == b""


def test_the_emulated_host_has_only_what_programs_need_of_etc(emulated):
    assert " /etc 9p " not in emulated.read("/proc/mounts").decode()
    emulated.run("test ! -e /etc/shadow && test ! -e /etc/hostname")
    assert emulated.run("id -un | awk '{ print $1 }'").stdout == "root\n"
    roots = Path("/etc/ssl/certs/ca-certificates.crt")
    assert emulated.read(roots).count(b"BEGIN CERTIFICATE") > 0


def test_an_overlay_can_change_a_shared_file(emulated):
    change = """cd "$0" && mkdir upper work over &&
        mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" over over &&
        echo more >>over/README.md && tail -n 1 over/README.md"""
    changed = emulated.run("unshare", "--mount", "sh", "-c", change, emulated.make_dir(), ROOT)
    assert changed.stdout == "more\n"


# Stands in for QEMU, and prints which of these work. All that it touches is the test's own.
TRY_EVERYTHING = """
import os, socket, sys

os.umask(0o77)
folder, bystander = sys.argv[1], int(sys.argv[2])
attempts = {
    "read a share": lambda: os.open(f"{folder}/share/file", os.O_RDONLY),
    "write the disk": lambda: os.open(f"{folder}/disk", os.O_RDWR),
    "make an IPv4 socket": lambda: socket.socket(socket.AF_INET),
    "read another file": lambda: os.open(f"{folder}/private", os.O_RDONLY),
    "list another folder": lambda: os.listdir(folder),
    "write a share": lambda: os.open(f"{folder}/share/file", os.O_WRONLY),
    "empty a share": lambda: os.open(f"{folder}/share/file", os.O_RDONLY | os.O_TRUNC),
    "make a file": lambda: os.open(f"{folder}/share/new", os.O_CREAT),
    "remove a file": lambda: os.unlink(f"{folder}/private"),
    "change a mode": lambda: os.chmod(f"{folder}/private", 0o666),
    "use a Unix socket": lambda: socket.socket(socket.AF_UNIX).connect(f"{folder}/socket"),
    "signal a process": lambda: os.kill(bystander, 0),
    "fork": lambda: os.fork() or os._exit(0),
    "run a program": lambda: os.execv("/usr/bin/false", ["false"]),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except OSError:
        pass
"""


@pytest.mark.parametrize("network", [[], ["--network"]], ids=["unplugged", "network"])
def test_a_program_confined_as_qemu_is_reaches_only_what_it_was_given(tmp_path, network):
    (tmp_path / "share").mkdir()
    for name in ("share/file", "disk", "private"):
        (tmp_path / name).write_text("text")
    rules = ["--read", "/usr", "--read", tmp_path / "share", "--write", tmp_path / "disk", *network]
    python = ["/lib64/ld-linux-x86-64.so.2", "/usr/bin/python3", "-ISc", TRY_EVERYTHING]
    with (
        socket.create_server(str(tmp_path / "socket"), family=socket.AF_UNIX),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        argv = [EMULATOR, "confine", *rules, "--", *python, tmp_path, str(bystander.pid)]
        worked = subprocess.check_output(argv, text=True, stdin=subprocess.DEVNULL).splitlines()
    assert worked == ["read a share", "write the disk", *["make an IPv4 socket"] * len(network)]


def run_alone(script, *arguments):
    """In namespaces with no route out, where the script plays the real machine."""
    prelude = """
import subprocess, sys

def sh(line):
    subprocess.run(line, shell=True, check=True)

sh("ip link set lo up; ip address add 11.0.0.1 dev lo; ip address add 192.168.0.1 dev lo")
"""
    alone = ["unshare", "--map-root-user", "--net", "--mount"]
    argv = [*alone, sys.executable, "-c", prelude + script, *arguments]
    return subprocess.check_output(argv, stdin=subprocess.DEVNULL, text=True, timeout=600)


FOLLOW_ADDRESSES = """
def has(address):
    return f"/.boot/bin/ip route get {address} | grep -q ^local"

script = f"{has('11.0.0.1')} && ! {has('192.168.0.1')}; echo $?; "
script += f"until {has('11.0.0.2')} && ! {has('11.0.0.1')}; do sleep 0.2; done"
host = subprocess.Popen([sys.argv[1], "run", "--", "sh", "-c", script], stdout=subprocess.PIPE)
print(int(host.stdout.readline()))
sh("ip address add 11.0.0.2 dev lo; ip address delete 11.0.0.1/32 dev lo")
print(host.wait())
"""


def test_the_real_machines_public_addresses_are_the_emulated_hosts_own():
    assert run_alone(FOLLOW_ADDRESSES, EMULATOR).split() == ["0", "0"]


ASK_THE_NAME_SERVER = """
import socket

emulator, folder, address = sys.argv[1:]
sh(f"echo nameserver {address} >{folder}/resolv.conf")
sh(f"mount --bind {folder}/resolv.conf /etc/resolv.conf")
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind((address, 53))
host = subprocess.Popen([emulator, "run", "--", "getent", "hosts", "wanted.test"])
print(b"wanted" in server.recv(512))
host.kill()
"""


@pytest.mark.full
@pytest.mark.parametrize("address", ["127.0.0.53", "192.168.0.1", "11.0.0.1"])
def test_the_real_machines_name_server_is_asked(tmp_path, address):
    assert run_alone(ASK_THE_NAME_SERVER, EMULATOR, tmp_path, address) == "True\n"


FETCH_FROM_THE_REAL_MACHINE = """
import http.server, os, threading

hutch, folder = sys.argv[1:]
os.environ |= {"HUTCH_HOME": f"{folder}/home", "HUTCH_URL": ""}
os.chdir(folder)
server = http.server.HTTPServer(("11.0.0.1", 7000), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
reader, writer = os.pipe()
tls = ["--tls-cert", f"{folder}/server.pem", "--tls-key", f"{folder}/server.pem"]
serve = [hutch, "serve", "--emulated", "--listen", "127.0.0.1:7443", *tls]
service = subprocess.Popen([*serve, "--ready-fd", str(writer)], pass_fds=[writer])
try:
    os.close(writer)
    assert os.read(reader, 1)
    sh(f"curl -fso /dev/null --noproxy '*' --cacert {folder}/ca.pem https://localhost:7443/healthz")
    sh(f"! grep -qa share.*,string={folder} /proc/$(pgrep --parent {service.pid})/cmdline")
    sh(f"{hutch} create box --image minimal --cpus 1 --memory 256M >/dev/null")
    sh(f"! {hutch} exec box -- wget -O /dev/null http://11.0.0.1:7000/ca.pem")
    denials = "http://localhost/v1/sandboxes/box/network/denials"
    sh(f"curl -fs --noproxy '*' --unix-socket {folder}/home/hutch.sock {denials}")
finally:
    service.kill()
"""


@pytest.mark.full
def test_a_service_closes_the_real_machine_to_sandboxes_and_shares_no_folder_of_keys(tmp_path):
    authority = Authority()
    (tmp_path / "ca.pem").write_text(authority.root)
    (tmp_path / "server.pem").write_text(authority.issue("localhost"))
    reply = run_alone(FETCH_FROM_THE_REAL_MACHINE, BUILD / "hutch", tmp_path)
    [denial] = json.loads(reply)["denials"]
    assert "11.0.0.1 is the host itself" in denial["reason"]
