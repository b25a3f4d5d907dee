"""The link itself: through pauses, forks and restarts, with its limits and its byte counts."""

import hashlib
import json
import signal

import pytest
from harness import eventually, refusal

from .guest import change, connection_has_ended, denials, fetch, hold_connection
from .world import ONE, ONE_V6, OTHER

PAGE = f"this is {ONE}"
ALLOW_ONE = {"allow": ["one.test"]}


def test_a_new_sandbox_reaches_the_public_over_both_families(world, sandbox):
    assert fetch(sandbox, "http://other.test/") == f"this is {OTHER}"
    assert fetch(sandbox, f"http://[{ONE_V6}]/") == f"this is {ONE_V6}"
    assert denials(sandbox) == []


def test_bulk_data_passes_both_ways_with_offloads_and_is_counted(
    world, service, sandbox, served_files
):
    # Checksums both ways, TSO for both families both ways, and mergeable buffers.
    features = sandbox.sh("cat /sys/class/net/eth0/device/features")
    assert [features[bit] for bit in (0, 1, 7, 8, 11, 12, 15)] == ["1"] * 7

    data = (served_files / "www/large").read_bytes()
    digest = sandbox.sh(f"wget -q http://{ONE}/large; nc {ONE_V6} 7 <large | sha256sum")
    assert digest.split()[0] == hashlib.sha256(data).hexdigest()

    def usage():
        total = service.api.call("GET", "/v1/usage", sandbox=sandbox.id)["total"]
        return total["bytesSent"], total["bytesReceived"]

    network = sandbox.call("GET", "/network")
    counted = network["bytesSent"], network["bytesReceived"]
    assert counted == pytest.approx((len(data), 2 * len(data)), abs=1000)
    service.restart(signal.SIGUSR2)
    assert usage() == counted
    sandbox.sh(f"wget -qO/dev/null http://{ONE}/large")
    sandbox.stop()
    assert usage() == pytest.approx((len(data), 3 * len(data)), abs=1000)


LARGE_DATAGRAMS = """
import os, socket, sys
for address in sys.argv[1:]:
    udp = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    udp.settimeout(60)
    data = os.urandom(8000)
    udp.sendto(data, (address, 7))
    print(udp.recv(1 << 16) == data)
"""


def test_a_large_datagram_passes_at_the_links_mtu_and_at_ethernets(world, workstation):
    assert workstation.sh("cat /sys/class/net/eth0/mtu") == "65520"
    # A guest that an earlier release booted has Ethernet's.
    for mtu in (1500, 65520):
        workstation.sh(f"sudo ip link set eth0 mtu {mtu}")
        echoes = workstation.sh(f"python3 -c '{LARGE_DATAGRAMS}' {ONE} {ONE_V6}")
        assert echoes.split() == ["True", "True"]


def test_after_a_wake_old_connections_fail_and_new_ones_work(world, service):
    sandbox = service.create(network=ALLOW_ONE)
    hold_connection(sandbox, "one.test")
    sandbox.sh("mkfifo never; nc -l -p 9000 <>never >own 2>&1 &")
    eventually(lambda: ":9000" in sandbox.sh("netstat -ltn"))
    sandbox.sh("mkfifo words; nc 192.0.0.2 9000 <>words >/dev/null 2>&1 & echo before >words")
    eventually(lambda: sandbox.read("own") == b"before\n")

    sandbox.call("POST", "/pause")
    assert fetch(sandbox, "http://one.test/") == PAGE
    assert fetch(sandbox, "http://other.test/") is None
    eventually(lambda: connection_has_ended(sandbox))
    # A connection within the guest has lost nothing.
    sandbox.sh("echo after >words")
    eventually(lambda: sandbox.read("own") == b"before\nafter\n")


def test_a_fork_has_its_parents_policy_and_connections_of_its_own(world, service):
    parent = service.create(network=ALLOW_ONE)
    hold_connection(parent, "one.test")
    child = service.sandbox(parent.call("POST", "/fork")["sandboxes"][0]["id"])

    # Its programs may remember the address that the parent looked up.
    assert child.sh(f"echo hello | nc {ONE} 7") == "hello"
    assert fetch(child, "http://other.test/") is None
    eventually(lambda: connection_has_ended(child))
    change(child, mode="none")
    assert fetch(parent, "http://one.test/") == PAGE
    assert not connection_has_ended(parent)


@pytest.mark.parametrize(
    "how", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.full)]
)
def test_a_changed_policy_and_the_link_come_back_after_a_restart(world, service, sandbox, how):
    change(sandbox, **ALLOW_ONE)
    hold_connection(sandbox, "one.test")
    service.restart(how)
    assert fetch(sandbox, "http://one.test/") == PAGE
    assert fetch(sandbox, "http://other.test/") is None
    eventually(lambda: connection_has_ended(sandbox))


def test_a_rollback_keeps_the_present_policy(world, sandbox):
    snapshot = sandbox.call("POST", "/snapshots")["id"]
    change(sandbox, **ALLOW_ONE)
    sandbox.call("POST", "/rollback", {"snapshot": snapshot})
    assert fetch(sandbox, "http://one.test/") == PAGE
    assert fetch(sandbox, "http://other.test/") is None


def test_connections_past_the_limit_are_refused(world, service):
    sandbox = service.create(network={"maxConnections": 1})
    hold_connection(sandbox, ONE)
    assert fetch(sandbox, f"http://{ONE}/") is None
    assert "limit of 1 connections" in denials(sandbox)[-1]["reason"]
    change(sandbox, maxConnections=2)
    assert fetch(sandbox, f"http://{ONE}/") == PAGE


def test_a_slow_download_is_held_to_its_limit_and_keeps_the_sandbox_awake(
    world, service, cli, served_files
):
    sandbox = service.create(network={"bytesPerSecond": "1KiB"})
    download = sandbox.call("POST", "/processes", {"argv": ["wget", "-q", f"http://{ONE}/large"]})
    eventually(lambda: sandbox.call("GET", "/network")["bytesReceived"])
    sandbox.call("PATCH", body={"idlePauseSeconds": 4})
    received = eventually(
        lambda: (count := sandbox.call("GET", "/network")["bytesReceived"]) > 8000 and count
    )
    assert received < 1 << 19
    assert json.loads(cli("usage", sandbox.id, "--json").stdout)["total"]["runs"] == 1

    cli("network", sandbox.id, "--bandwidth", "0")
    assert sandbox.call("GET", f"/processes/{download['id']}/result")["exitCode"] == 0
    assert sandbox.read("large") == (served_files / "www/large").read_bytes()


def test_an_unplugged_sandbox_fails_at_once_and_its_snapshot_can_have_a_network(world, service):
    sandbox = service.create(unplugged=True)
    assert b"Network is unreachable" in sandbox.exec(["wget", f"http://{ONE}/"]).stderr
    assert "is unplugged" in refusal(change, sandbox, mode="public").problem["detail"]
    assert "'network'" in refusal(service.create, unplugged=True, network={}).problem["detail"]

    snapshot = sandbox.call("POST", "/snapshots")["id"]
    plugged = service.create(snapshot=snapshot, network={"mode": "public"})
    assert fetch(plugged, "http://one.test/") == PAGE
