"""A private network, reached through the kernel's WireGuard."""

import contextlib
import signal
from dataclasses import dataclass

import pytest
from harness import refusal
from harness.api import MINIMAL

from .guest import change, create, denials, fetch
from .world import ONE, PRIVATE, Namespace

ROUTER, WIKI = "10.8.0.1", "10.8.0.7"
PAGE = f"this is {WIKI}"


@dataclass
class Office:
    namespace: Namespace
    private_key: str
    # For a sandbox, as wg-quick takes it.
    file: str


@pytest.fixture(scope="module")
def office(host, shared_world, served_files):
    with contextlib.ExitStack() as stack:
        office = Namespace(host, stack)
        # A device sends its encrypted packets from the namespace that it was made in.
        shared_world.run(f"ip link add wg0 type wireguard; ip link set wg0 netns {office.pid}")
        public_key, private_key = office.run(f"""
            umask 077; wg genkey >own; wg genkey >guests
            wg set wg0 listen-port 51820 private-key own \\
                peer $(wg pubkey <guests) allowed-ips 10.8.0.2
            ip link set lo up; ip link set wg0 up
            ip address add {ROUTER}/24 dev wg0; ip address add {WIKI} dev lo
            wg pubkey <own; cat guests
        """).split()
        office.serve(served_files, {"wiki.office": [WIKI], "api.test": [ONE]}, ROUTER)
        file = f"""# From the office's administrator
            [Interface]
            PrivateKey = {private_key}
            Address = 10.8.0.2/24
            DNS = {ROUTER}

            [Peer]
            PublicKey = {public_key}
            AllowedIPs = 10.8.0.0/24
            Endpoint = vpn.test:51820
        """
        yield Office(office, private_key, file.replace("\n", "\r\n"))


def test_a_sandbox_reaches_the_office_under_its_policy(office, world, service, cli, tmp_path):
    (tmp_path / "wg0.conf").write_text(office.file)
    sandbox = service.create()
    assert (
        "WireGuard    yes"
        in cli("network", sandbox.id, "--wireguard", tmp_path / "wg0.conf").stdout
    )
    assert fetch(sandbox, f"http://{WIKI}/") is None
    assert "a private address" in denials(sandbox)[-1]["reason"]

    change(sandbox, mode="public", allow=["10.8.0.0/24"], deny=[ROUTER])
    assert fetch(sandbox, "http://wiki.office/") == PAGE
    assert fetch(sandbox, f"http://{ROUTER}/") is None
    assert fetch(sandbox, "http://api.test/") == f"this is {ONE}"
    assert [event["address"] for event in office.namespace.take_seen("http")] == [WIKI]
    assert [event["address"] for event in world.take_seen("http")] == [ONE]


def test_the_tunnel_lasts_and_its_key_stays_hidden(office, host, service):
    sandbox = service.create(network={"allow": [WIKI], "wireguard": office.file})
    child = service.sandbox(sandbox.call("POST", "/fork")["sandboxes"][0]["id"])
    for each in (sandbox, child):
        assert fetch(each, f"http://{WIKI}/") == PAGE
    sandbox.call("POST", "/pause")
    service.restart(signal.SIGKILL)
    for each in (sandbox, child):
        assert fetch(each, f"http://{WIKI}/") == PAGE

    assert "wg" not in sandbox.sh("ip link")
    manifest = host.read(service.home / "sandboxes" / sandbox.id / "manifest").decode()
    assert WIKI in manifest
    told = manifest + str(sandbox.call("GET", "/network")) + service.log.read_text()
    assert office.private_key not in told


def test_a_bad_file_is_refused_and_the_old_tunnel_stays(office, host, service):
    sandbox = service.create(network={"allow": [WIKI], "wireguard": office.file})
    marker = office.namespace.folder / "ran"
    for old, new, message in [
        ("DNS", f"PostUp = touch {marker}\nDNS", "line 5: PostUp would run a command"),
        ("vpn.test", "nowhere.test", "cannot resolve the Endpoint nowhere.test"),
        (office.private_key, office.private_key[:-2], "line 3: a key is 44 characters"),
    ]:
        error = refusal(change, sandbox, wireguard=office.file.replace(old, new))
        assert message in error.problem["detail"]
        assert office.private_key[:20] not in error.problem["detail"]
    assert host.run("test", "-e", marker, check=False).returncode == 1
    assert fetch(sandbox, f"http://{WIKI}/") == PAGE


def test_a_tenants_tunnel_opens_its_own_network_and_not_the_hosts(office, world, service, tenants):
    ann, _ = tenants
    network = {"allow": [WIKI, "10.0.0.0/8"], "wireguard": office.file}
    sandbox = create(service, ann, **MINIMAL, network=network)
    assert fetch(sandbox, f"http://{WIKI}/") == PAGE
    assert fetch(sandbox, f"http://{PRIVATE}/") is None

    for old, new in [("vpn.test", PRIVATE), ("vpn.test", "localhost"), (ROUTER, PRIVATE)]:
        changed = network | {"wireguard": office.file.replace(old, new)}
        for reply in [
            ann.patch(f"{sandbox.path}/network", json=changed),
            ann.post("/v1/sandboxes", json=MINIMAL | {"network": changed}),
        ]:
            assert reply.status_code == 403
            assert "hutch serve --open" in reply.json()["detail"]

    # Without the tunnel, its rules would lead to the host's network.
    ann.patch(f"{sandbox.path}/network", json={"wireguard": ""}).raise_for_status()
    assert fetch(sandbox, f"http://{WIKI}/") is None
    assert "hutch serve --open" in denials(sandbox)[-1]["reason"]
    assert world.take_seen("http") == []


@pytest.mark.full
def test_a_tenants_stored_tunnel_to_a_closed_endpoint_wakes_and_sends_nothing_there(
    office, world, service, tenants, restart_with
):
    ann, _ = tenants
    # The world notes each datagram that comes to these two ports.
    file = office.file.replace("vpn.test:51820", f"{PRIVATE}:7").replace(ROUTER, PRIVATE)

    def ports_reached(sandbox):
        world.take_seen()
        sandbox.exec(f"timeout 3 wget http://{WIKI}/; timeout 3 wget http://one.test/")
        return {event.get("port") for event in world.take_seen()}

    restart_with("--listen", "127.0.0.1:7070", "--open", PRIVATE)
    sandbox = create(service, ann, **MINIMAL, network={"allow": [WIKI, "*"], "wireguard": file})
    assert ports_reached(sandbox) == {7, 53}
    sandbox.call("POST", "/pause")
    restart_with("--listen", "127.0.0.1:7070")
    # The administrator's tunnel, from the same file, is not shared with it.
    service.create(network={"wireguard": file})
    assert ports_reached(sandbox) == set()
