"""What programs expect of the guest's kernel, and of its /etc."""

import struct

from harness.api import DEFAULT
from network.certificates import Authority

# mov eax, 1; mov ebx, 42; int 0x80, in an ELF file for i386.
CODE = bytes.fromhex("b801000000 bb2a000000 cd80")
HEADER = struct.pack("<2H5I6H", 2, 3, 1, 0x8048054, 52, 0, 0, 52, 32, 1, 0, 0, 0)
SEGMENT = struct.pack("<8I", 1, 0, 0x8048000, 0x8048000, 84 + len(CODE), 84 + len(CODE), 5, 4096)
I386_PROGRAM = b"\x7fELF\1\1\1".ljust(16, b"\0") + HEADER + SEGMENT + CODE

SYSTEM_CALLS = """
import ctypes, struct
call = ctypes.CDLL(None).syscall
print("landlock", call(444, None, 0, 1) > 0)
print("bpf", call(321, 0, struct.pack("4I", 1, 4, 4, 1), 16) > 0)
print("userfaultfd", call(323, 0) > 0)
print("perf", call(298, struct.pack("2I", 1, 128).ljust(128, b"\\0"), 0, -1, -1, 0) > 0)
"""


def test_a_program_for_i386_runs(sandbox):
    sandbox.write("old", I386_PROGRAM, mode="755")
    assert sandbox.exec("./old").status == 42


def test_root_adds_swap_a_bridge_and_a_rule_for_routes(service):
    box = service.create(**DEFAULT)
    script = """set -e
        fallocate -l 64M /swapfile; chmod 600 /swapfile; mkswap -q /swapfile; swapon /swapfile
        ip link add br0 type bridge; ip rule add fwmark 1 table 7
        tc qdisc add dev br0 root netem delay 1ms
        cat /proc/self/io >/dev/null; grep -c swapfile /proc/swaps; ls /sys/class/net
        swapoff /swapfile"""
    assert box.sh(script, user="root").split() == ["1", "br0", "eth0", "lo"]
    answers = box.sh(["python3", "-c", SYSTEM_CALLS], user="root")
    assert answers == "landlock True\nbpf True\nuserfaultfd True\nperf True"


def test_etc_hosts_is_an_ordinary_file_whose_lines_last(service, sandbox):
    sandbox.sh("echo '10.0.0.1 first' >>/etc/hosts; sed -i s/first/mine/ /etc/hosts", user="root")
    [copy] = sandbox.call("POST", "/fork", {})["sandboxes"]
    sandbox.call("POST", "/pause")
    sandbox.call("POST", "/wake", {"cold": True})
    for box in (sandbox, service.sandbox(copy["id"])):
        lines = [line.split()[:2] for line in box.sh("grep -v localhost /etc/hosts").splitlines()]
        assert lines == [["127.0.1.1", box.id], ["10.0.0.1", "mine"]]
        assert box.sh("cat /etc/hostname") == box.id


def test_added_roots_leave_the_usual_ones_trusted(service, host, sandbox):
    root = Authority().root
    sandbox.call("PATCH", "/network", {"caRoots": root})
    bundle = sandbox.sh("cat $SSL_CERT_FILE") + "\n"
    assert bundle == host.read("/etc/ssl/certs/ca-certificates.crt").decode() + root

    red_hat, path = service.create(), "/etc/pki/tls/certs/ca-bundle.crt"
    red_hat.write(path, "usual\n", user="root")
    red_hat.call("PATCH", "/network", {"caRoots": root})
    assert red_hat.sh(f"cat {path} $SSL_CERT_FILE") + "\n" == 2 * ("usual\n" + root)
