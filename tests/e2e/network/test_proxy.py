"""A host with no route out, whose only way to the world is a real Squid."""

import contextlib
import json
import signal
from urllib.parse import quote

import pytest
from harness import refusal
from harness.api import DEFAULT
from harness.paths import TEST_IMAGES
from hutch import Hutch, PermissionDeniedError

from . import squid as squids
from .certificates import Authority
from .guest import CURL, WITH_TOKEN, change, create, denials, fetch
from .squid import CREDENTIALS, INTERCEPTING_PORT, PASSWORD, PORT, USER, Squid, squid_files
from .test_installs import INSTALLS, SET_UP
from .world import GATEWAY, HOST, NAME_SERVER, NAMES, ONE, OTHER, PRIVATE, Namespace

LOGIN = f"{USER}:{quote(PASSWORD, safe='')}"
PROXY = f"http://{LOGIN}@{NAME_SERVER}:{PORT}"
DEPOT = "192.0.2.2"
# Squid knows all of these. What the host's name server knows is up to each test.
SQUIDS_NAMES = NAMES | {
    "inner.test": [PRIVATE],
    "both.test": [PRIVATE, ONE],
    "registry.test": [DEPOT],
}
INSIDE_NAMES = {"inner.test": [PRIVATE], "vpn.test": [NAME_SERVER]}
STATUS = f"{CURL} --output /dev/null --write-out '%{{http_code}}'"


@contextlib.contextmanager
def route(host, change, undo):
    host.run(f"ip route {change}")
    try:
        yield
    finally:
        host.run(f"ip route {undo}")


@pytest.fixture(scope="module", autouse=True)
def no_route_out(host, shared_world):
    with contextlib.ExitStack() as stack:
        for way in (f"default via {NAME_SERVER}", "default via 2001:db8::2"):
            stack.enter_context(route(host, f"delete {way}", f"add {way}"))
        yield


@pytest.fixture(scope="module")
def shared_squid(host, shared_world):
    with contextlib.ExitStack() as stack:
        yield Squid(host, shared_world, stack, squid_files(SQUIDS_NAMES))


@pytest.fixture
def squid(shared_squid, world):
    """It has seen nothing yet, and the host can resolve all that it can."""
    world.set_names(SQUIDS_NAMES)
    shared_squid.take_requests()
    yield shared_squid
    world.set_names(NAMES)


@pytest.fixture
def other_squid(host, world):
    """Starts one more, on a port of its own and with more rules."""
    with contextlib.ExitStack() as stack:

        def start(port, first="", more="", **files):
            settings = squid_files(SQUIDS_NAMES, first, more)
            settings["squid.conf"] = settings["squid.conf"].replace(f"{PORT}\n", f"{port}\n")
            return Squid(host, world, stack, settings | files, port)

        yield start


@pytest.fixture
def token(cli):
    cli("secret", "set", "TOKEN", "--host", "api.test", input="sk-the-real-value")
    yield "sk-the-real-value"
    cli("secret", "delete", "TOKEN")


@pytest.fixture(scope="module")
def registry(host, shared_world):
    """Debian's docker-registry as registry.test, which only the world has a route to. Its root."""
    with contextlib.ExitStack() as stack:
        depot, authority = Namespace(host, stack), Authority()
        shared_world.run(f"""ip link add depot type veth peer name world netns {depot.pid}
            ip address add 192.0.2.1/24 dev depot; ip link set depot up""")
        stack.callback(shared_world.run, "ip link delete depot")
        depot.run(f"ip address add {DEPOT}/24 dev world; ip link set world up")
        settings = {
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {
                "filesystem": {"rootdirectory": str(TEST_IMAGES / "storage")},
                "maintenance": {"uploadpurging": {"enabled": False}},
            },
            "http": {"addr": ":443", "tls": dict.fromkeys(("certificate", "key"), "server.pem")},
        }
        host.write(depot.folder / "server.pem", authority.issue("registry.test"))
        host.write(depot.folder / "settings.yml", json.dumps(settings))
        libraries = TEST_IMAGES / "registry/lib"
        loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
        command = [*loader, TEST_IMAGES / "registry/docker-registry", "serve", "settings.yml"]
        depot.await_listener(stack.enter_context(depot.spawn(*command)), 443)
        yield authority.root


@pytest.fixture
def pull(cli, service, registry, tmp_path):
    (tmp_path / "root.pem").write_text(registry)
    earlier = service.sandbox_ids()
    trusting = ["--ca-roots", tmp_path / "root.pem"]
    yield lambda name, *flags: cli("image", "pull", name, *(flags or trusting), check=False)
    service.stop_sandboxes(keep=earlier)
    service.api.call("POST", "/v1/image-prunes", {"all": True})


def build(cli, folder, steps):
    """Its log. The image is named app."""
    (folder / "Dockerfile").write_text(f"FROM registry.test/busybox\n{steps}")
    shape = ["--cpus", DEFAULT["cpus"], "--memory", DEFAULT["memory"]]
    return cli("image", "build", folder, "--tag", "app", *shape).stderr


def reasons(sandbox):
    return "\n".join(denial["reason"] for denial in denials(sandbox))


def test_squid_carries_what_is_allowed_and_never_sees_what_is_denied(
    world, squid, service, restart_with, workstation, token, pull
):
    world.set_names(INSIDE_NAMES)
    restart_with("--proxy", PROXY, "--proxy-dns")
    allowed = ["one.test", "api.test:443", "inner.test"]
    change(workstation, allow=allowed, secrets=["TOKEN"])

    for denied in (
        "https://other.test/",
        "http://api.test/",
        "http://inner.test/",
        f"http://{PRIVATE}/",
        "--header 'Host: other.test' http://one.test/",
        "--connect-to other.test::one.test: https://other.test/",
        f"--proxy {NAME_SERVER}:{PORT} http://one.test/",
    ):
        assert workstation.exec(f"{CURL} {denied}").status != 0, denied
    assert workstation.sh(f"{CURL} https://one.test/") == f"this is {ONE}"
    # The second request is sent on the connection of the first.
    twice = f"{STATUS} http://one.test/ --next {STATUS.removeprefix('curl')} http://one.test/"
    assert workstation.sh(f"{twice} --header 'Host: inner.test'") == "200421"
    echoed = workstation.sh(f"{WITH_TOKEN} https://api.test/echo")
    assert echoed == "you sent Bearer " + "*" * len(token)

    assert squid.take_requests() == [
        "CONNECT api.test:443 200",
        "CONNECT one.test:443 200",
        "GET http://one.test/ 200",
    ]
    assert [event["credentials"] for event in world.take_seen("http")][-1] == f"Bearer {token}"

    assert pull("registry.test/busybox").returncode == 0
    assert set(squid.take_requests()) == {"CONNECT registry.test:443 200"}
    assert PASSWORD not in service.log.read_text()


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--proxy-dns"]], ids=["host_resolves", "proxy_resolves"])
def test_unchanged_programs_install_packages(world, squid, restart_with, workstation, flags):
    if flags:
        world.set_names(INSIDE_NAMES)
    restart_with("--proxy", PROXY, *flags)
    workstation.sh(f"{SET_UP}\nrm -rf greeting; pip uninstall --yes greeting", timeoutSeconds=0)
    for tool in ("git", "pip"):
        install, use = INSTALLS[tool]
        workstation.sh(install, timeoutSeconds=0)
        assert workstation.sh(use) == f"hello from {tool}"
    assert set(squid.take_requests()) == {"CONNECT mirror.test:443 200"}

    for scheme in ("http", "https"):
        large = f"{CURL} {scheme}://one.test/large"
        digests = workstation.sh(f"{large} | sha256sum; {large} | {CURL} --data-binary @- one.test")
        assert digests[:64] == digests[-64:]
    assert len(squid.take_requests()) == 6


@pytest.mark.full
def test_closed_addresses_stay_closed(world, squid, service, restart_with, workstation):
    restart_with("--proxy", PROXY)
    for denied, reason in {
        f"http://{PRIVATE}/": "is a private address",
        "https://inner.test/": "is a private address",
        f"--connect-to inner.test::{ONE}: http://inner.test/": "wherever its Host leads",
        f"--header 'Host: 0x0a090005' {ONE}": "wherever its Host leads",
        # The guest is told only of the public address, but Squid would dial the private one.
        "http://both.test/": "both.test must be allowed",
        f"--proxy {NAME_SERVER}:{PORT} http://inner.test/": "it is the service's proxy",
        f"--fail --request-target http://inner.test/ {ONE}": "for another host",
        "--fail --request TRACE --header 'Max-Forwards: 0' http://one.test/": "TRACE and CONNECT",
    }.items():
        assert workstation.exec(f"{CURL} {denied}").status != 0, denied
        assert reason in reasons(workstation), denied

    # A name that has come to lead elsewhere since the guest looked it up.
    assert workstation.sh("getent ahostsv4 impostor.test").startswith(ONE)
    world.set_names(SQUIDS_NAMES | {"impostor.test": [PRIVATE]})
    assert workstation.exec(f"{CURL} --resolve impostor.test:80:{ONE} impostor.test").status != 0

    # A tunnel does not depend on its name, and so goes to the address that was judged.
    assert workstation.sh(f"{CURL} --insecure https://both.test/") == f"this is {ONE}"
    assert workstation.sh(f"{CURL} http://{OTHER}/") == f"this is {OTHER}"
    seen = [line for line in squid.take_requests() if not line.startswith("- error:")]
    assert seen == [f"CONNECT {ONE}:443 200", f"GET http://{OTHER}/ 200"]
    assert {event["address"] for event in world.take_seen("http")} == {ONE, OTHER}


@pytest.mark.full
def test_names_are_left_to_the_proxy_only_on_request_and_outlast_a_restart(
    world, squid, other_squid, service, restart_with, tenants, authority, pull
):
    world.set_names({})
    listen = ["--listen", "127.0.0.1:7070"]
    restart_with(*listen, "--proxy", PROXY)
    sandbox = create(service, tenants[0], **DEFAULT, network={"caRoots": authority.root})
    assert sandbox.exec(f"{CURL} http://one.test/").status != 0
    assert "--proxy-dns" in reasons(sandbox)
    assert "--proxy-dns" in pull("registry.test/busybox").stderr
    world.set_names({"both.test": SQUIDS_NAMES["both.test"]})
    key = tenants[0].headers["Authorization"].removeprefix("Bearer ")
    with pytest.raises(PermissionDeniedError, match="is a closed address"):
        Hutch(str(tenants[0].base_url), api_key=key).pull_image("both.test/busybox")
    assert squid.take_requests() == []

    strict = other_squid(3130, first=squids.documented_rules())
    restart_with(*listen, "--proxy", PROXY.replace(str(PORT), "3130"), "--proxy-dns")
    for local in ("intranet", "metadata.google.internal", "a.localhost.localdomain", "10.0x90005"):
        assert sandbox.exec(f"{CURL} --resolve {local}:80:240.0.0.1 http://{local}/").status != 0
    stand_in = sandbox.sh("getent ahostsv4 one.test").split()[0]
    service.restart(signal.SIGUSR2)
    remembered = f"--resolve one.test:443:{stand_in} https://one.test/"
    assert sandbox.sh(f"{CURL} {remembered}") == f"this is {ONE}"
    assert sandbox.sh(f"{STATUS} http://inner.test/") == "403"
    assert strict.take_requests() == ["CONNECT one.test:443 200", "GET http://inner.test/ 403"]


@pytest.mark.full
@pytest.mark.parametrize("server", [HOST, ONE], ids=["silent", "unreachable"])
def test_a_host_needs_no_name_server_that_answers(squid, host, service, restart_with, server):
    silent = (
        f"import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('{HOST}', 53)); "
        "input('\\n')"
    )
    restart_with("--proxy", PROXY, "--proxy-dns", "--name-server", server)
    with host.spawn("/usr/bin/python3", "-uc", silent) as process:
        process.stdout.readline()
        assert fetch(service.create(), "http://other.test/") == f"this is {OTHER}"
    assert squid.take_requests() == ["GET http://other.test/ 200"]


@pytest.mark.full
def test_what_the_proxy_cannot_carry_is_denied_unless_it_is_listed_to_go_direct(
    world, squid, host, service, restart_with, workstation
):
    def echoed(kind, address):
        script = (
            f"import socket; s = socket.socket(type=socket.SOCK_{kind});"
            f"s.connect(('{address}', 7)); s.send(b'hello'); print(s.recv(9).decode())"
        )
        return workstation.exec(["python3", "-c", script]).stdout == b"hello\n"

    peer = "A" * 43 + "="
    tunnel = f"""[Interface]\nPrivateKey = {peer}\nAddress = 10.8.0.2/24
        [Peer]\nPublicKey = {peer}\nAllowedIPs = 10.8.0.0/24\nEndpoint = {ONE}:51820"""
    world_wide = f"203.0.113.0/24 via {NAME_SERVER}"
    # With a route, only the gateway keeps traffic from going around the proxy.
    with route(host, f"add {world_wide}", f"delete {world_wide}"):
        restart_with("--proxy", PROXY, "--no-proxy", "localhost, .other.test,10.0.0.0/8")
        assert not echoed("DGRAM", ONE)
        assert "UDP cannot go through the service's proxy" in reasons(workstation)
        assert "UDP cannot go through" in str(refusal(change, workstation, wireguard=tunnel))
        assert not echoed("STREAM", ONE)
        assert "the service's proxy answered 403 Forbidden" in reasons(workstation)
        assert world.take_seen() == []
        assert squid.take_requests() == [f"CONNECT {ONE}:7 403"]

        assert echoed("DGRAM", "other.test") and echoed("STREAM", "www.other.test")
        assert workstation.sh(f"{CURL} https://other.test/") == f"this is {OTHER}"
        change(workstation, allow=["127.0.0.1:8099"], mode="public")
        local = ["/usr/bin/python3", "-um", "http.server", "--bind", "127.0.0.1", "8099"]
        with host.spawn(*local) as server:
            assert server.stdout.readline()
            assert workstation.sh(f"{STATUS} http://{GATEWAY}:8099/") == "200"
        assert workstation.sh(f"{CURL} http://one.test/") == f"this is {ONE}"
        assert squid.take_requests() == ["GET http://one.test/ 200"]


@pytest.mark.full
def test_a_server_that_speaks_first_is_heard_where_the_proxy_allows_its_port(
    world, squid, other_squid, service, restart_with
):
    greeter = (
        "import socket; server = socket.create_server(('', 2222)); print(flush=True);"
        "server.accept()[0].sendall(b'welcome')"
    )
    lenient = other_squid(3131, first="acl SSL_ports port 2222\n")
    restart_with("--proxy", PROXY.replace(str(PORT), "3131"))
    with world.spawn("/usr/bin/python3", "-c", greeter) as server:
        server.stdout.readline()
        assert (
            service.create().sh("nc other.test 2222 -e sh -c 'head -c 7 >got'; cat got")
            == "welcome"
        )
    assert lenient.take_requests() == ["CONNECT other.test:2222 200"]


@pytest.mark.full
def test_the_login_stays_out_of_guests_logs_and_errors(
    world, squid, service, restart_with, workstation, pull
):
    restart_with("--proxy", PROXY)
    # Squid's own page for a port that is not among its Safe_ports.
    page = workstation.sh(f"{CURL} --include http://one.test:25/")
    assert "ERR_ACCESS_DENIED" in page

    wrong = PROXY.replace(LOGIN, f"{LOGIN}x")
    restart_with("--proxy", wrong)
    refused = workstation.sh(f"{CURL} --include http://one.test/")
    assert refused.startswith("HTTP/1.1 502") and "has refused its Basic login" in refused
    assert workstation.exec(f"{CURL} https://one.test/").status != 0
    assert [denial["port"] for denial in denials(workstation)] == [80, 443]
    failed = pull("registry.test/busybox").stderr
    assert "has refused its Basic login" in failed
    assert "has refused its Basic" in pull("registry.test/busybox", "--plain-http").stderr
    events = service.cli("events", "--type", "denied", "--json").stdout
    assert "has refused its Basic login" in events
    everything = page + refused + failed + events + reasons(workstation) + service.log.read_text()
    assert not any(form in everything for form in (PASSWORD, LOGIN, CREDENTIALS[:20]))

    restart_with("--proxy", f"http://{HOST}:9")
    assert fetch(service.create(), "http://one.test/") is None
    assert workstation.exec(f"{CURL} https://one.test/").status != 0
    assert "cannot reach the service's proxy: Connection refused" in reasons(workstation)
    assert "the service's proxy is out of reach" in pull("registry.test/busybox").stderr


@pytest.mark.full
def test_a_proxy_that_intercepts_tls_is_trusted_by_guests_secrets_and_pulls(
    world,
    squid,
    other_squid,
    host,
    service,
    restart_with,
    authority,
    registry,
    token,
    pull,
    tmp_path,
):
    cli = service.cli
    company, roots = Authority(), host.make_dir() / "company.pem"
    host.write(roots, company.root)
    files = {"company.pem": company.with_key(), "world.pem": authority.root + registry}
    intercepting = other_squid(3132, more=squids.INTERCEPTION, **files)
    proxy = f"http://{LOGIN}@vpn.test:{INTERCEPTING_PORT}"

    restart_with("--proxy", proxy)
    assert "certificate" in cli("image", "pull", "registry.test/busybox", check=False).stderr

    restart_with("--proxy", proxy, "--proxy-ca-roots", roots)
    sandbox = service.create(**DEFAULT, network={"secrets": ["TOKEN"]})
    assert sandbox.sh(f"{CURL} https://one.test/") == f"this is {ONE}"
    assert sandbox.sh(f"{WITH_TOKEN} https://api.test/echo").endswith("*" * len(token))
    assert world.take_seen("http")[-1]["credentials"] == f"Bearer {token}"
    cli("image", "pull", "registry.test/busybox")
    signature = company.root.splitlines()[-3]
    steps = f"USER 70\nRUN cat $SSL_CERT_FILE $REQUESTS_CA_BUNDLE | grep -cF {signature}"
    assert "\n2\n" in build(cli, tmp_path, steps)
    seen = intercepting.take_requests()
    assert {"GET https://one.test/ 200", "GET https://api.test/echo 200"} < set(seen)

    # With no roots from the service, whatever a sandbox has of them is its image's.
    restart_with("--proxy", proxy)
    left = service.create(image="app").sh("env; ls /dev")
    assert "CA_BUNDLE" not in left and "roots" not in left


@pytest.mark.full
def test_the_roots_of_a_transparent_proxy_need_no_url(
    world, host, service, restart_with, authority
):
    roots = host.make_dir() / "company.pem"
    host.write(roots, authority.root)
    with route(host, f"add {ONE} via {NAME_SERVER}", f"delete {ONE}"):
        restart_with("--proxy-ca-roots", roots)
        assert service.create(**DEFAULT).sh(f"{CURL} https://one.test/") == f"this is {ONE}"


@pytest.mark.full
def test_a_build_and_hutch_vm_go_through_it(
    world, squid, host, service, restart_with, cli, pull, tmp_path
):
    restart_with("--proxy", PROXY)
    assert pull("registry.test/busybox").returncode == 0
    assert f"this is {ONE}" in build(cli, tmp_path, "RUN wget -qO- http://one.test/")
    assert "GET http://one.test/ 200" in squid.take_requests()

    login = host.make_dir() / "login"
    host.write(login, f"{USER}:{PASSWORD}\r\n")
    job = ["hutch", "vm", "--image", "minimal", "--cpus", "1", "--memory", "256M"]
    job += ["--proxy", f"{NAME_SERVER}:{PORT}", "--proxy-login", login]
    job += ["--", "wget", "-qO-", "http://other.test/"]
    assert host.run("env", f"HUTCH_HOME={service.home}", *job).stdout == f"this is {OTHER}"
    assert "GET http://other.test/ 200" in squid.take_requests()
