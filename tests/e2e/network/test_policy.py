"""What a sandbox may reach, and that root in it cannot reach more."""

import json

import pytest
from harness import eventually, refusal

from .guest import CURL, TIMED_OUT, change, connection_has_ended, denials, fetch, hold_connection
from .world import GATEWAY, HOST, LINK_LOCAL, NAMES, ONE, ONE_V6, OTHER, PRIVATE, PRIVATE_V6

# bash's own client. A denial is ECONNREFUSED.
UDP_ECHO = "exec 3<>/dev/udp/{}/7; echo ping >&3; head -n1 <&3"

# Each is tried by root under `--allow one.test`, and has its reason among the denials.
ATTEMPTS = {
    "a name that is not listed": (f"{CURL} http://other.test/", "not on the allow-list"),
    "a raw address": (f"{CURL} http://{OTHER}/", "not on the allow-list"),
    "a raw address over UDP": (UDP_ECHO.format(OTHER), "not on the allow-list"),
    "a forged SNI": (
        f"{CURL} --resolve one.test:443:{OTHER} https://one.test/",
        "does not resolve to this address",
    ),
    "a forged Host": (
        f"{CURL} -H 'Host: one.test' http://{OTHER}/",
        "does not resolve to this address",
    ),
    "another name at an allowed address": (
        f"getent hosts one.test; {CURL} --resolve api.test:443:{ONE} https://api.test/",
        "not on the allow-list",
    ),
    "an IPv4-mapped address": (f"{CURL} http://[::ffff:{PRIVATE}]/", "a private address"),
    "a private IPv6 address": (f"{CURL} http://[{PRIVATE_V6}]/", "a private address"),
    "its own DNS server": (
        f"usual=$(cat /etc/resolv.conf); echo nameserver {OTHER} >/etc/resolv.conf;"
        'getent hosts leak.test; status=$?; echo "$usual" >/etc/resolv.conf; exit $status',
        "not on the allow-list",
    ),
    "a redirect to another host": (
        f"{CURL} --location https://one.test/redirect/http://{OTHER}/",
        "not on the allow-list",
    ),
}


def reached_beyond_one(world):
    return [
        event
        for event in world.take_seen()
        if event.get("name", event.get("host")) != "one.test"
        or event.get("address", ONE) not in (ONE, ONE_V6)
    ]


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_root_is_stopped(world, workstation, attempt):
    command, reason = ATTEMPTS[attempt]
    change(workstation, allow=["one.test"])
    earlier = denials(workstation)
    assert workstation.exec(command, user="root").status not in (0, TIMED_OUT)
    assert reached_beyond_one(world) == []
    assert [d for d in denials(workstation) if d not in earlier and reason in d["reason"]]


def test_an_allowed_name_works_over_tls_and_udp_on_both_families(world, workstation):
    change(workstation, allow=["one.test"])
    both = f"{CURL} -4 https://one.test/; echo; {CURL} -6 https://one.test/"
    assert workstation.sh(both).splitlines() == [f"this is {ONE}", f"this is {ONE_V6}"]
    for address in (ONE, ONE_V6):
        assert workstation.sh(UDP_ECHO.format(address)) == "ping"


def test_a_name_that_is_rebound_to_a_private_address_gains_nothing(world, service):
    sandbox = service.create(network={"allow": ["rebound.test"]})
    try:
        world.set_names(NAMES | {"rebound.test": [ONE]})
        assert fetch(sandbox, "http://rebound.test/") == f"this is {ONE}"
        world.set_names(NAMES | {"rebound.test": [PRIVATE]})
        assert fetch(sandbox, "http://rebound.test/") is None
        assert sandbox.exec(f"wget --header 'Host: rebound.test' http://{PRIVATE}/").status != 0
    finally:
        world.set_names(NAMES)
    assert [event["address"] for event in world.take_seen("http")] == [ONE]
    assert [(d["protocol"], d["address"]) for d in denials(sandbox)] == [
        ("dns", PRIVATE),
        ("tcp", PRIVATE),
    ]


@pytest.mark.parametrize(
    "changes",
    [
        "ip link set eth0 address 02:00:00:00:00:01",
        f"ip route add {HOST} dev eth0; ip route add {OTHER} via {HOST}",
        "ip address add 198.51.100.9/24 dev eth0;"
        " ip route replace default dev eth0 src 198.51.100.9",
    ],
    ids=["mac", "route", "address"],
)
def test_rearranging_the_guests_end_opens_nothing(world, service, changes):
    sandbox = service.create(network={"allow": ["one.test"]})
    sandbox.sh(f"set -e; {changes}", user="root")
    # Packets that are not the link's own get no answer at all.
    assert sandbox.exec(f"timeout 2 wget -qO- http://{OTHER}/", user="root").status != 0
    assert int(sandbox.sh("cat /sys/class/net/eth0/statistics/tx_packets")) > 0
    assert world.take_seen() == []


def test_the_host_and_private_ranges_are_closed_until_named(world, service, restart_with):
    restart_with("--listen", "0.0.0.0:7070", "--no-tls", "--close", LINK_LOCAL)
    sandbox = service.create()
    urls = {
        "127.0.0.1:7070": f"http://{GATEWAY}:7070/healthz",
        f"{HOST}:7070": f"http://{HOST}:7070/healthz",
        "10.9.0.0/16": f"http://{PRIVATE}/",
        LINK_LOCAL: f"http://{LINK_LOCAL}/",
    }

    def open_ones():
        return [rule for rule, url in urls.items() if fetch(sandbox, url)]

    assert open_ones() == []
    change(sandbox, allow=["0.0.0.0/0", "*"])
    assert open_ones() == []
    assert world.take_seen() == []
    change(sandbox, allow=list(urls))
    assert open_ones() == [rule for rule in urls if rule != LINK_LOCAL]
    assert "operator has closed" in denials(sandbox)[-1]["reason"]


def test_a_sandbox_cannot_reach_another(service):
    server, client = service.create(), service.create()
    server.sh("echo private >index.html; httpd -p 8080")
    address = server.sh("ip -4 -o address show eth0").split()[3].split("/")[0]
    assert fetch(server, f"http://{address}:8080/") == "private\n"
    assert fetch(client, f"http://{address}:8080/") is None
    assert fetch(client, f"http://{GATEWAY}:8080/") is None


def test_the_command_line_sets_changes_and_explains_a_policy(world, service, cli):
    shape = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
    rules = ["--allow", "*.Other.test:80, one.test", "--deny", "one.test:80"]
    sandbox = service.sandbox(cli("create", *shape, *rules).stdout.strip())
    assert fetch(sandbox, "http://www.other.test/") == f"this is {OTHER}"
    assert fetch(sandbox, "http://other.test/") is None
    assert fetch(sandbox, "http://one.test/") is None
    assert "deny rule one.test:80" in cli("denials", sandbox.id).stdout
    assert "allow-list" in cli("network", sandbox.id).stdout

    hold_connection(sandbox, "one.test")
    cli("network", sandbox.id, "--deny", "")
    assert fetch(sandbox, "http://one.test/") == f"this is {ONE}"
    assert not connection_has_ended(sandbox)
    cli("network", sandbox.id, "--network", "none")
    eventually(lambda: connection_has_ended(sandbox))
    assert fetch(sandbox, "http://one.test/") is None
    last = json.loads(cli("denials", sandbox.id, "--json").stdout)[-1]
    assert (last["name"], last["reason"]) == ("one.test", "the sandbox's network mode is none")


def test_a_change_to_a_paused_sandbox_holds_when_it_wakes(world, sandbox):
    sandbox.call("POST", "/pause")
    change(sandbox, deny=[f"{OTHER}/32"])
    assert sandbox.info()["state"] == "paused"
    assert fetch(sandbox, "http://other.test/") is None
    assert fetch(sandbox, "http://api.test/") == f"this is {ONE}"


def test_bad_settings_are_named_and_the_old_ones_stay(world, service, authority):
    sandbox = service.create(network={"allow": ["one.test"]})
    before = sandbox.call("GET", "/network")
    damaged = authority.root + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    for settings, message in [
        ({"allow": ["other.test", "https://one.test/"]}, "allow[1]"),
        ({"deny": ["10.0.0.1/8"]}, "deny[0]"),
        ({"caRoots": damaged}, f"CA roots, line {authority.root.count(chr(10)) + 1}"),
        ({"wireguard": "[Interface]\n\nAddress = nowhere\n"}, "wireguard, line 3"),
        ({"secrets": ["MISSING"]}, "no secret MISSING"),
        ({"maxConnections": 0}, "maxConnections"),
        ({"bytesPerSecond": 5}, "bandwidth"),
        ({"alow": []}, "alow"),
    ]:
        assert message in refusal(change, sandbox, mode="public", **settings).problem["detail"]
        assert message in refusal(service.create, network=settings).problem["detail"]
    assert sandbox.call("GET", "/network") == before
    assert fetch(sandbox, "http://other.test/") is None
    assert fetch(sandbox, "http://one.test/") == f"this is {ONE}"


def test_get_or_create_gives_no_sandbox_that_is_less_confined_than_it_asks(service):
    def obtain(**fields):
        return service.create(name="chat", getOrCreate=True, **fields)

    network = {"allow": ["*.one.test", "other.test"], "deny": [OTHER]}
    sandbox = obtain(network=network)
    change(sandbox, allow=["www.one.test:443"])
    for fields in [{}, {"network": network}, {"network": {"mode": "public"}}]:
        assert obtain(**fields).id == sandbox.id
    for fields, field in [
        ({"network": {"mode": "none"}}, "mode"),
        ({"network": {"allow": ["other.test"]}}, "allow"),
        ({"network": {"deny": [ONE]}}, "deny"),
        ({"network": {"bytesPerSecond": "1MiB"}}, "bytesPerSecond"),
        ({"unplugged": True}, "unplugged"),
    ]:
        error = refusal(obtain, leaseSeconds=60, **fields)
        assert error.code == "conflict"
        assert f"'{field}'" in error.problem["detail"]
    assert sandbox.info()["lease"] is None
