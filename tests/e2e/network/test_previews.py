"""The ways in to a guest's ports: previews, and plain forwarding."""

import contextlib
import hashlib
import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from agents.tools import text, tool
from harness import eventually, refusal
from harness.waiting import TIMEOUT

from .world import PROGRAMS


def visitor(host, url, **options):
    """A client of a preview. Unlike a browser, Python does not know *.localhost for loopback."""
    url = httpx.URL(url)
    local = url.copy_with(host="127.0.0.1", port=host.reach_port(url.port))
    headers = {"Host": url.netloc.decode()}
    return httpx.Client(base_url=local, headers=headers, timeout=TIMEOUT, **options)


def status_of(host, url):
    with visitor(host, url) as client:
        return client.get("/").status_code


@pytest.fixture
def site(sandbox):
    sandbox.sh("echo welcome >index.html; httpd -p 127.0.0.1:8080")
    return sandbox


@pytest.fixture(scope="module")
def dev_server(shared_workstation):
    for name in ("web.py", "dev_server.py"):
        shared_workstation.write(name, (PROGRAMS / name).read_bytes())
    shared_workstation.sh("mkfifo up; python3 dev_server.py >up 2>&1 & head -n1 up")
    return shared_workstation


def preview(sandbox, port, **fields):
    return sandbox.call("POST", "/previews", {"port": port, **fields})["url"]


def test_a_server_is_reached_at_any_address_of_the_guest(host, site):
    named = site.sh('grep "$(hostname)" /etc/hosts').split()[0]
    linked = site.sh("ip -o address show eth0 | awk '{print $4}' | cut -d/ -f1").split()
    assert len(linked) == 2
    for port, address in enumerate([named, *linked], 8081):
        site.sh(f"httpd -p {f'[{address}]' if ':' in address else address}:{port}")
        assert status_of(host, preview(site, port)) == 200, address


def test_a_preview_is_private_until_made_public_and_can_be_revoked(host, cli, site):
    private = cli("preview", site.id, "8080").stdout.strip()
    token, domain = httpx.URL(private).host.split(".")
    assert (len(token), domain) == (32, "localhost")
    assert preview(site, 8080) == private
    assert preview(site, 8081) != private
    with visitor(host, private) as client:
        reply = client.get("/")
        assert (reply.text, reply.headers["Referrer-Policy"]) == ("welcome\n", "same-origin")
        assert client.get("/v1/sandboxes").status_code == 404

    guessed = private.replace(token, f"8080-{site.id}")
    assert status_of(host, guessed) == 404
    assert cli("preview", site.id, "8080", "--public").stdout.strip() == guessed
    assert (status_of(host, private), status_of(host, guessed)) == (404, 200)
    listed = json.loads(cli("preview", site.id, "--json").stdout)
    assert [(each["port"], each["public"]) for each in listed] == [(8080, True), (8081, False)]
    assert status_of(host, listed[1]["url"]) == 502

    cli("preview", site.id, "8080", "--revoke")
    assert status_of(host, guessed) == 404
    assert refusal(site.call, "DELETE", "/previews/8080").status == 404
    site.stop()
    assert status_of(host, listed[1]["url"]) == 404


def test_an_address_outlasts_a_restart_and_a_request_wakes_its_sandbox(host, service, site):
    url = preview(site, 8080)
    child = service.sandbox(site.call("POST", "/fork")["sandboxes"][0]["id"])
    assert child.call("GET", "/previews")["previews"] == []
    service.restart()
    assert site.info()["state"] == "paused"
    assert status_of(host, url) == 200
    assert (site.info()["state"], child.info()["state"]) == ("running", "paused")


def test_an_operators_domain_is_served_over_tls(host, restart_with, site, authority):
    pem = host.make_dir() / "previews.pem"
    host.write(pem, authority.issue("*.previews.test"))
    tls = ["--preview-domain", "previews.test", "--preview-cert", pem, "--preview-key", pem]
    restart_with("--preview-listen", "127.0.0.1:8443", *tls)
    url = httpx.URL(preview(site, 8080))
    assert (url.scheme, url.host[32:], url.port) == ("https", ".previews.test", 8443)
    with visitor(host, url, verify=ssl.create_default_context(cadata=authority.root)) as client:
        assert client.get("/", extensions={"sni_hostname": url.host}).text == "welcome\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preview-listen", "0.0.0.0:8443"], "in the clear"),
        (["--preview-cert", "chain.pem"], "go together"),
        (["--preview-listen", "[::1]:8443", "--preview-domain", "https://a.test"], "not DOMAIN"),
    ],
)
def test_unsafe_or_incomplete_flags_are_refused(cli, flags, message):
    result = cli("serve", *flags, check=False)
    assert result.returncode == 2 and message in result.stderr


def test_a_dev_server_takes_its_preview_for_localhost(service, host, dev_server):
    url = preview(dev_server, 5173)
    with visitor(host, url) as client:
        assert client.get("/", headers={"Origin": url.rstrip("/")}).status_code == 200
        assert client.get("/", headers={"Origin": "https://elsewhere.test"}).status_code == 403
        headers = client.get("/login").headers
        assert (headers["Location"], headers["Set-Cookie"]) == (url + "home", "session=1; Path=/")
        body = random.randbytes(1 << 20)
        assert client.post("/", content=body).text == hashlib.sha256(body).hexdigest()


def test_events_arrive_as_they_are_sent_until_the_preview_is_revoked(service, host, dev_server):
    with (
        visitor(host, preview(dev_server, 5173)) as client,
        client.stream("GET", "/events") as stream,
    ):
        events = filter(None, stream.iter_lines())
        assert next(events) == "data: 0"
        client.get("/next")
        assert next(events) == "data: 1"
        dev_server.call("DELETE", "/previews/5173")
        with contextlib.suppress(httpx.RemoteProtocolError):
            assert list(events) == []


def console_of(url, profile, count):
    """The first lines that the page logs in headless Chromium."""
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.localhost",
        "--enable-logging=stderr",
        f"--user-data-dir={profile}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    chromium = shutil.which("chromium")
    assert chromium, "this test needs Chromium, which `./dev test --full` installs"
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([chromium, *flags, url], **options) as browser:
        try:
            logged = (line.split('"')[1] for line in browser.stderr if '"page: ' in line)
            return [next(logged) for _ in range(count)]
        finally:
            os.killpg(browser.pid, signal.SIGKILL)


@pytest.mark.full
@pytest.mark.parametrize("state", ["running", "paused"])
def test_a_page_and_its_websocket_work_in_a_browser(service, host, dev_server, tmp_path, state):
    url = httpx.URL(preview(dev_server, 5173))
    if state == "paused":
        dev_server.call("POST", "/pause")
    assert dev_server.info()["state"] == state
    local = url.copy_with(port=host.reach_port(url.port))
    assert console_of(str(local), tmp_path, 2) == ["page: FIRST", "page: SECOND"]


def test_forwarded_ports_carry_plain_tcp(service, cli):
    sandbox = service.create(unplugged=True)
    sandbox.sh("nc -ll -p 7000 -e sha256sum >/dev/null 2>&1 &")
    eventually(lambda: ":7000" in sandbox.sh("netstat -ltn"))
    sandbox.call("POST", "/pause")

    def ask(port, data):
        with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile().read(64)

    with cli.popen("forward", sandbox.id, "0:7000", "0:7001", text=True) as forward:
        try:
            served, unserved = (
                int(forward.stdout.readline().split()[0].split(":")[1]) for _ in range(2)
            )
            inputs = [random.randbytes(300_000) for _ in range(3)]
            with ThreadPoolExecutor() as pool:
                answers = list(pool.map(lambda data: ask(served, data), inputs))
            assert answers == [hashlib.sha256(data).hexdigest() for data in inputs]
            assert ask(unserved, b"") == ""
            assert "nothing listens on port 7001" in forward.stderr.readline()
        finally:
            forward.send_signal(signal.SIGINT)
    assert forward.returncode == 0
    assert "LOCAL:PORT" in cli("forward", sandbox.id, "80:web", check=False).stderr


def test_a_model_gets_a_link_from_its_tool(host, site):
    url = text(tool(site, "preview", port=8080))
    with visitor(host, url) as client:
        assert client.get("/").text == "welcome\n"
