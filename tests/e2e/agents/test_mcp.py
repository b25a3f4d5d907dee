"""MCP on both transports and in both eras of the protocol, through the official client."""

import base64
import contextlib
import functools
import json
import random
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from subprocess import PIPE

import anyio
import httpx
import httpx2
import pytest
from harness import eventually
from harness.waiting import TIMEOUT
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from network.test_previews import console_of

pytestmark = pytest.mark.anyio

SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
ENDPOINT = "/v1/mcp?image=minimal&cpus=1&memory=256M"
# Larger than the client lets a server-sent event be.
PNG = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(800_000)
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@contextlib.asynccontextmanager
async def connect(service, transport, name=None, mode="auto"):
    async with contextlib.AsyncExitStack() as stack:
        if transport == "stdio":
            command, *args = service.cli.argv("mcp", *([name] if name else []), *SHAPE)
            server = StdioServerParameters(
                command=command, args=args, env=service.cli.environment()
            )
        else:
            unix = httpx2.AsyncHTTPTransport(uds=str(service.socket))
            http = await stack.enter_async_context(
                httpx2.AsyncClient(transport=unix, timeout=TIMEOUT)
            )
            url = "http://localhost" + ENDPOINT + (f"&name={name}" if name else "")
            server = streamable_http_client(url, http_client=http)
        yield await stack.enter_async_context(Client(server, mode=mode))


async def run(client, command, **options):
    result = await client.call_tool("runtime_exec", {"command": command}, **options)
    assert not result.is_error, result
    return result.structured_content


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_fresh_sandbox_lasts_as_long_as_its_client(service, transport):
    before = service.sandbox_ids()
    async with connect(service, transport) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == [
            "runtime_exec",
            "runtime_read_file",
            "runtime_write_file",
            "runtime_list_files",
        ]
        wrote = await client.call_tool("runtime_write_file", {"path": "a", "content": "é"})
        assert wrote.content[0].text == "Wrote 2 bytes to /workspace/a"
        assert await run(client, "cat a; false") == {"exitCode": 1, "stdout": "é", "stderr": ""}
        assert (await client.call_tool("runtime_read_file", {"path": "b"})).is_error
        with pytest.raises(MCPError, match="no tool named"):
            await client.call_tool("fly")

        service.sandbox((await run(client, "hostname"))["stdout"].strip()).write("plot.png", PNG)
        (image,) = (await client.call_tool("runtime_read_file", {"path": "plot.png"})).content
        assert (image.mime_type, base64.b64decode(image.data) == PNG) == ("image/png", True)
    eventually(lambda: service.sandbox_ids() == before)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_a_named_sandbox_stays_and_a_command_reports_progress_until_cancelled(
    service, transport, mode, version
):
    async with connect(service, transport, "kept", mode) as client:
        assert client.protocol_version == version
        await run(client, "echo mark >file")
        with anyio.CancelScope() as scope:

            async def cancel(progress, total, message):
                scope.cancel()

            await run(client, "sleep 1000", progress_callback=cancel)
        assert scope.cancelled_caught
        while "sleep 1000" in (await run(client, "ps"))["stdout"]:
            await anyio.sleep(0.2)
        # Killed by the cancellation, and not by the tool's own timeout.
        listed = service.sandbox("kept").call("GET", "/processes")["processes"]
        assert not any(process["exit"] and process["exit"]["timedOut"] for process in listed)
    assert service.sandbox("kept").read("file") == b"mark\n"


def test_piped_requests_are_answered_before_it_ends(cli):
    params = {"name": "runtime_exec", "arguments": {"command": "echo hi"}, "_meta": META}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    response = json.loads(cli("mcp", *SHAPE, input=json.dumps(request) + "\n").stdout)
    assert response["result"]["structuredContent"]["stdout"] == "hi\n"


def test_a_stopped_sandbox_is_reported_and_then_replaced(cli, service):
    def hostname():
        params = {"name": "runtime_exec", "arguments": {"command": "hostname"}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        server.stdin.write(json.dumps(request).encode() + b"\n")
        return json.loads(server.stdout.readline())["result"]

    with cli.popen("mcp", *SHAPE, stdin=PIPE, bufsize=0) as server:
        first = hostname()["structuredContent"]["stdout"].strip()
        service.sandbox(first).stop()
        assert hostname()["isError"]
        second = hostname()["structuredContent"]["stdout"].strip()
        server.terminate()
    assert second != first and second not in service.sandbox_ids()


def test_the_http_endpoint_keeps_to_the_transports_rules(api, sandbox):
    def post(method, headers, query="&name=unused", params=None):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        response = api.post(ENDPOINT + query, json=request, headers=headers)
        return response.status_code, response.json().get("error", {}).get("code")

    def stateless(method, **headers):
        usual = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method}
        return post(method, usual | headers, params={"name": "runtime_exec", "_meta": META})

    assert stateless("tools/list") == (200, None)
    assert stateless("tools/list", **{"Mcp-Method": "ping"}) == (400, -32020)
    assert stateless("tools/call", **{"Mcp-Name": "other"}) == (400, -32020)
    assert stateless("prompts/list") == (404, -32601)
    assert post("ping", {"MCP-Protocol-Version": "1999-01-01"})[0] == 400
    assert post("ping", {}, query="")[0] == 400
    assert post("ping", {"Mcp-Session-Id": "expired"}, query="")[0] == 404
    assert api.delete(ENDPOINT, headers={"Mcp-Session-Id": sandbox.id}).status_code == 404
    assert api.get(ENDPOINT).status_code == 405


def test_a_session_gets_its_sandbox_at_its_first_tool_call(service, api):
    def post(method, params=None, **headers):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return api.post(ENDPOINT, json=request, headers=headers)

    before = service.sandbox_ids()
    session = {"Mcp-Session-Id": post("initialize").headers["Mcp-Session-Id"]}
    assert post("tools/list", **session).status_code == 200
    assert service.sandbox_ids() == before
    write = {"name": "runtime_write_file", "arguments": {"path": "note", "content": "kept"}}
    for _ in range(2):
        assert not post("tools/call", write, **session).json()["result"].get("isError")
    [made] = set(service.sandbox_ids()) - set(before)
    assert service.sandbox(made).read("note") == b"kept"
    assert api.delete(ENDPOINT, headers=session).status_code == 204
    assert service.sandbox_ids() == before
    assert post("tools/call", write, **session).status_code == 404


def test_over_tcp_it_needs_a_key_and_a_known_origin(make_service, host):
    service = make_service("--listen", "127.0.0.1:0", "--allow-origin", "https://app.test")
    port = int(eventually(lambda: re.search(r"http://127.0.0.1:(\d+)", service.log.read_text()))[1])
    url = f"http://127.0.0.1:{host.reach_port(port)}/v1/mcp?name=box"
    key = "Bearer " + service.api.call("POST", "/v1/keys", {"owner": "ann"})["token"]

    def status(**headers):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        options = {"timeout": TIMEOUT, "trust_env": False}
        return httpx.post(url, json=request, headers=headers, **options).status_code

    assert status() == 401
    assert status(Authorization="Bearer wrong") == 401
    assert status(Authorization=key) == 200
    assert status(Authorization=key, Origin="https://app.test") == 200
    assert status(Authorization=key, Origin="https://rebound.test") == 403

    page = {"Origin": "https://app.test", "Access-Control-Request-Headers": "authorization"}
    preflight, refused = (httpx.request(m, url, headers=page) for m in ("OPTIONS", "POST"))
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    for reply, code in ((preflight, 204), (refused, 401)):
        assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (
            code,
            "https://app.test",
        )
    assert httpx.options(url, headers={"Origin": "https://rebound.test"}).status_code == 403


def test_the_query_takes_what_the_command_does(service, api):
    def post(query, method, params=None):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return api.post(f"{ENDPOINT}&name=set&{query}", json=request)

    find = {"name": "runtime_find_files", "arguments": {"glob": "a"}}
    assert "no tool named" in post("", "tools/call", find).json()["error"]["message"]
    query = "tools=all&allow=a.test,b.test&allow=c.test&env=A%3Db&label=team%3Dx&user=root"
    assert len(post(query, "tools/list").json()["result"]["tools"]) == 11
    assert not post(query, "tools/call", find).json()["result"]["isError"]
    box = service.sandbox("set")
    network = box.call("GET", "/network")
    assert (network["mode"], network["allow"]) == ("allow-list", ["a.test", "b.test", "c.test"])
    assert (box.sh("echo $A $USER"), box.info()["labels"]) == ("b root", {"team": "x"})
    box.stop()
    post("tools=all&network=none", "tools/call", find)
    assert box.call("GET", "/network")["mode"] == "none"
    for wrong in ("network=shut", "allow=", "tools=some", "unplugged=true&deny=a.test"):
        assert post(wrong, "tools/list").status_code == 400


PAGE = """<script type="module">
const headers = { authorization: "Bearer %s", "content-type": "application/json" };
const body = '{"jsonrpc": "2.0", "id": 1, "method": "initialize"}';
const said = await fetch("%s/v1/mcp", { method: "POST", headers, body })
  .then((reply) => reply.headers.has("mcp-session-id"), () => "refused");
console.log(`page: ${said}`);
</script>"""


@pytest.mark.full
def test_a_page_from_an_allowed_origin_works_in_a_browser(make_service, host, tmp_path):
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        allowed, other = (
            f"http://{name}.localhost:{site.server_port}" for name in ("app", "other")
        )
        service = make_service("--listen", "127.0.0.1:7445", "--allow-origin", allowed)
        key = service.api.call("POST", "/v1/keys", {"owner": "ann"})["token"]
        url = f"http://hutch.localhost:{host.reach_port(7445)}"
        (tmp_path / "index.html").write_text(PAGE % (key, url))
        assert console_of(allowed, tmp_path / "one", 1) == ["page: true"]
        assert console_of(other, tmp_path / "two", 1) == ["page: refused"]
        site.shutdown()
