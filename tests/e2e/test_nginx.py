"""The service behind a stock nginx, whose timeouts and buffering are left as they come."""

import json
import re
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from harness import BUILD, ROOT, eventually, free_port
from harness.api import MINIMAL
from harness.waiting import TIMEOUT
from hutch import Hutch, HutchError, Sandbox

NGINX = BUILD / "proxies/nginx"
API_PORT, PREVIEW_PORT = 7447, 7448
TEMPORARY = "".join(
    f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
)
# The guest's server sends a line, and another only when the test has seen the first.
SLOW_PAGE = r"""
mkdir cgi-bin; mkfifo go
cat >cgi-bin/page <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\nfirst\n'; cat ../go
END
chmod +x cgi-bin/page
httpd -p 8080
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def proxy(service, host, restart_with):
    """A client of nginx, which has the docs' configuration and nothing else."""
    listeners = [
        "--listen",
        f"127.0.0.1:{API_PORT}",
        "--preview-listen",
        f"127.0.0.1:{PREVIEW_PORT}",
    ]
    restart_with(*listeners, "--preview-domain", "preview.example")
    port = free_port()
    servers = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    for documented, actual in {
        "listen 443 ssl": f"listen 127.0.0.1:{port}",
        ":7070": f":{host.reach_port(API_PORT)}",
        ":7071": f":{host.reach_port(PREVIEW_PORT)}",
    }.items():
        servers = servers.replace(documented, actual)
    key = service.api.call("POST", "/v1/keys", {"owner": "ann"})["token"]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "nginx.conf")
        config.write_text(
            "daemon off; master_process off; user root; pid pid; events {}"
            f"http {{ access_log off; {TEMPORARY} {servers} }}"
        )
        loader = [NGINX / "lib/ld-linux-x86-64.so.2", "--library-path", NGINX / "lib"]
        nginx = subprocess.Popen(
            [*loader, NGINX / "nginx", "-e", "stderr", "-p", folder, "-c", config]
        )
        try:
            eventually(lambda: is_listening(port))
            options = {"headers": {"Authorization": f"Bearer {key}"}, "trust_env": False}
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=TIMEOUT, **options
            ) as client:
                yield client
        finally:
            nginx.kill()
            nginx.wait()


@pytest.fixture
def box(service, proxy):
    reply = proxy.post("/v1/sandboxes", json=MINIMAL | {"name": "box"})
    return service.sandbox(reply.raise_for_status().json()["id"])


def call_tool(proxy, command):
    params = {"name": "runtime_exec", "arguments": {"command": command, "timeoutSeconds": 200}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    events = proxy.post("/v1/mcp?name=box", json=request).raise_for_status().text
    return json.loads(events.rsplit("data: ", 1)[1])["result"]["structuredContent"]["stdout"]


def test_streams_and_previews_are_not_held_back(proxy, box):
    box.sh(SLOW_PAGE)
    with proxy.stream("POST", box.path + "/exec/stream", json={"command": "echo; cat go"}) as reply:
        events = (json.loads(line)["type"] for line in reply.iter_lines())
        assert (next(events), next(events)) == ("start", "stdout")
        box.sh(": >go")
        assert list(events)[-1] == "exit"

    site = httpx.URL(box.call("POST", "/previews", {"port": 8080})["url"]).host
    with proxy.stream("GET", "/cgi-bin/page", headers={"Host": site}) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "first"
        box.sh("echo second >go")
        assert list(lines) == ["second"]
    assert call_tool(proxy, "echo 42") == "42\n"
    proxy.put(box.path + "/files?path=large", content=bytes(3 << 20)).raise_for_status()
    assert box.sh("wc -c <large") == str(3 << 20)


@pytest.mark.full
def test_calls_that_are_silent_for_longer_than_its_timeout_get_their_answers(service, proxy, box):
    slow = "sleep 70; echo 42"
    body = {"command": slow, "timeoutSeconds": 200}
    key = proxy.headers["Authorization"].removeprefix("Bearer ")
    client = Hutch(str(proxy.base_url), api_key=key)
    doomed = Sandbox.create(client=client, **MINIMAL)

    def post(below):
        return proxy.post(box.path + below, json=body).raise_for_status()

    with ThreadPoolExecutor(6) as pool:
        failing = pool.submit(doomed.exec, "sleep 999", timeout_seconds=999)
        outputs = [
            pool.submit(lambda: post("/exec").json()["stdout"]),
            pool.submit(lambda: post("/tools/runtime_exec").json()["structuredContent"]["stdout"]),
            pool.submit(call_tool, proxy, slow),
            pool.submit(
                lambda: Sandbox.connect("box", client=client).exec(slow, timeout_seconds=200).stdout
            ),
        ]
        stream = pool.submit(post, "/exec/stream")
        assert [output.result() for output in outputs] == ["42\n"] * 4
        assert json.loads(stream.result().text.splitlines()[-1])["exit"]["exitCode"] == 0
        service.sandbox(doomed.id).stop()
        with pytest.raises(HutchError) as raised:
            failing.result()
        assert raised.value.code == "sandbox_stopped"
