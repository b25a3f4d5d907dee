"""The HTTP API. The harness checks every reply against the OpenAPI document."""

import base64
import json
import re
import socket

from harness import ROOT, contract, eventually, refusal
from harness.api import MINIMAL
from harness.events import events, output


def problem(call, *arguments, **options):
    error = refusal(call, *arguments, **options)
    return error.status, error.code, error.problem["detail"]


def test_each_documented_path_takes_exactly_its_documented_methods(api):
    """tests/unit/api/routes_test.cc also finds a route whose path the document lacks."""
    served = set()
    for path in contract.DOCUMENT["paths"]:
        # No route takes OPTIONS, so the refusal lists the path's methods and no handler runs.
        response = api.options(re.sub(r"\{\w+\}", "x", path))
        assert response.status_code == 405, path
        served |= {(method, path) for method in response.headers["Allow"].split(", ")}
    assert served == set(contract.OPERATIONS)


def test_the_service_describes_itself(api):
    assert api.get("/v1/openapi.yaml").text == (ROOT / "api/openapi.yaml").read_text()
    assert api.call("GET", "/healthz") == {"status": "ok"}
    assert "minimal" in api.call("GET", "/v1/info")["images"]


def test_the_socket_is_private(service):
    mode = service.host.run("stat", "-c", "%a", f"/run/{service.home.name}.sock").stdout
    assert mode == "600\n"


def test_a_sandbox_is_created_found_listed_and_stopped(service, api):
    name = "chat/42 世界?"
    box = service.create(name=name, memory=256 << 20, env={"GREETING": "hi"}, labels={"a": "b"})
    info = service.sandbox(name).info()
    assert (info["id"], info["state"], info["memory"]) == (box.id, "running", 256 << 20)
    assert box.sh("echo $GREETING") == "hi"
    listed = api.call("GET", "/v1/sandboxes", label="a=b")["sandboxes"]
    assert [entry["id"] for entry in listed] == [box.id]

    assert problem(service.create, name=name)[:2] == (409, "already_exists")
    again = api.post("/v1/sandboxes", json={"name": name, "getOrCreate": True})
    assert (again.status_code, again.json()["id"]) == (200, box.id)

    box.stop()
    assert problem(box.info)[:2] == (404, "sandbox_not_found")


def test_bad_requests_are_refused_by_name_and_the_service_goes_on(service, api):
    before = service.sandbox_ids()
    for fields, code, mention in [
        ({"cpus": 17}, "invalid_argument", "'cpus' must be a whole number from 1 to 16"),
        ({"cpus": "2"}, "invalid_argument", "'cpus'"),
        ({"memory": "1TiB"}, "invalid_argument", "64 GiB"),
        ({"memory": "plenty"}, "invalid_argument", "'memory'"),
        ({"memroy": "1G"}, "invalid_argument", "'memroy' is not a known field"),
        ({"image": "../vmlinux"}, "invalid_argument", "name of an image"),
        ({"image": "nothing", "pull": False}, "image_not_found", "minimal"),
        ({"name": "n" * 129}, "invalid_argument", "128"),
    ]:
        _, got, detail = problem(api.call, "POST", "/v1/sandboxes", MINIMAL | fields)
        assert got == code and mention in detail, (fields, got, detail)
    for body, code, mention in [
        (b'{"cpus": ', "invalid_argument", "line 1, column 10"),
        (b"[]", "invalid_argument", "JSON object"),
        (b"[" * 65, "limit_exceeded", "64 levels"),
        (b" " * (16 << 20 | 1), "limit_exceeded", "16 MiB"),
    ]:
        status, got, detail = problem(api.checked, "POST", "/v1/sandboxes", content=body)
        assert (status, got) == (400, code) and mention in detail, detail
    assert problem(api.call, "GET", "/v1/nothing")[:2] == (404, "not_found")
    assert api.put("/v1/sandboxes").headers["Allow"] == "POST, GET"
    assert api.get("/v1/info", headers={"Origin": "https://page.test"}).status_code == 403
    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(str(service.socket))
        raw.sendall(b"not http\r\n\r\n")
        assert b"invalid_argument" in raw.makefile("rb").read()
    assert service.sandbox_ids() == before


def test_exec_takes_its_options_and_gives_text_or_bytes(sandbox):
    line = r'cat; echo " $A $PWD $(id -u)"; printf "\377" >&2; exit 3'
    options = {"stdin": "é", "env": {"A": "b"}, "cwd": "/tmp", "user": "root"}
    reply = sandbox.call("POST", "/exec", {"command": line, **options})
    assert (reply["exitCode"], reply["stdout"], reply["stderr"]) == (3, "é b /tmp 0\n", "\ufffd")

    data = bytes(range(256))
    assert sandbox.exec(["cat"], stdinBase64=base64.b64encode(data).decode()).stdout == data

    long = sandbox.call("POST", "/exec", {"command": "head -c 2000000 /dev/zero | tr '\\0' x"})
    assert (long["stdoutBytes"], long["stdoutTruncated"]) == (2000000, True)
    assert "x\n[... 951424 of 2000000 bytes cut here ...]\nx" in long["stdout"]


def test_a_stream_carries_live_input_and_output(sandbox, api):
    body = {"argv": ["cat"], "openStdin": True}
    with api.stream("POST", sandbox.path + "/exec/stream", json=body) as response:
        stream = events(response)
        stdin = f"{sandbox.path}/processes/{next(stream)['process']['id']}/stdin"
        assert api.post(stdin, content=b"\0\xff").json() == {"accepted": True}
        assert next(stream) == {"type": "stdout", "offset": 0, "data": "AP8="}
        api.post(stdin, content=b"end", params={"close": True})
        *rest, last = stream
    assert (output(rest), last["exit"]["exitCode"]) == (b"end", 0)
    assert api.post(stdin, content=b"late").json() == {"accepted": False}


def test_leaving_kills_a_command_unless_it_has_an_id(sandbox, api):
    def start_and_leave(**fields):
        body = {"argv": ["sleep", "1000"], **fields}
        with api.stream("POST", sandbox.path + "/exec/stream", json=body) as response:
            return "/processes/" + next(events(response))["process"]["id"]

    kept, killed = start_and_leave(id="kept"), start_and_leave()
    assert sandbox.call("GET", killed + "/result")["signal"] == 9
    assert sandbox.call("GET", kept)["exit"] is None
    sandbox.call("POST", kept + "/signal", {"signal": "SIGINT"})
    assert sandbox.call("GET", kept + "/result")["exitCode"] == 130


def test_a_retry_with_the_same_id_runs_the_command_once(sandbox, service):
    line = "echo ran >>log; until [ -e go ]; do sleep 0.2; done; cat log"
    body = json.dumps({"command": line, "id": "once"}).encode()
    head = f"POST {sandbox.path}/exec HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.socket(socket.AF_UNIX) as dropped:
        dropped.connect(str(service.socket))
        dropped.sendall(head.encode() + body)
        eventually(lambda: sandbox.call("GET", "/processes")["processes"])
    sandbox.write("go", b"")
    assert sandbox.sh(line, id="once") == "ran"
    assert sandbox.sh(line, id="once") == "ran"


def test_a_background_process_is_resized_followed_and_killed(sandbox, api):
    body = {"command": "read x; stty size; sleep 1000", "pty": {"rows": 5}}
    path = "/processes/" + sandbox.call("POST", "/processes", body)["id"]
    sandbox.call("POST", path + "/resize", {"rows": 50, "columns": 132})
    api.post(sandbox.path + path + "/stdin", content=b"\n")
    eventually(lambda: sandbox.call("GET", path)["stdoutBytes"] == len("\r\n50 132\r\n"))
    sandbox.call("DELETE", path)
    with api.stream("GET", sandbox.path + path + "/output?stdoutOffset=2") as response:
        assert output(events(response)) == b"50 132\r\n"
    assert problem(sandbox.call, "GET", "/processes/none")[:2] == (404, "process_not_found")


def test_every_file_route(sandbox, api):
    name = "a b/\"+&'\n世界"
    sandbox.write(name, b"0123456789", mode="600")
    assert sandbox.read(name, offset=2, length=3) == b"234"
    sandbox.call("POST", "/files/rename", path=name, to="d/f")
    sandbox.call("POST", "/files/chmod", path="d/f", mode="0755")
    sandbox.call("POST", "/files/symlink", path="d/link", target="f")
    sandbox.call("POST", "/files/mkdir", path="d/e")
    api.checked("PUT", sandbox.path + "/files?path=d/%FF")
    entries = sandbox.call("GET", "/files/list", path="d")["entries"]
    assert [(entry["path"], entry["type"]) for entry in entries] == [
        ("e", "directory"),
        ("f", "file"),
        ("link", "symlink"),
        ("\ufffd", "file"),
    ]
    assert (entries[2]["linkTarget"], entries[3]["pathBase64"]) == ("f", "/w==")
    followed = sandbox.call("GET", "/files/stat", path="d/link")
    assert (followed["size"], followed["mode"]) == (10, "0755")

    assert problem(sandbox.read, "d")[:2] == (409, "is_directory")
    assert problem(sandbox.write, "/etc/x", b"")[:2] == (403, "permission_denied")
    sandbox.write("/etc/x", b"", user="root")
    assert problem(sandbox.call, "DELETE", "/files", path="d")[1] == "directory_not_empty"
    sandbox.call("DELETE", "/files", path="d", recursive=True)
    status, code, detail = problem(sandbox.read, "d/f")
    assert (status, code) == (404, "file_not_found") and "d/f" in detail


def test_an_upload_that_breaks_off_leaves_the_old_file(sandbox, service):
    sandbox.write("f", b"old")
    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(str(service.socket))
        head = f"PUT {sandbox.path}/files?path=f HTTP/1.1\r\nContent-Length: 9\r\n\r\n"
        raw.sendall(head.encode() + b"new")
        raw.shutdown(socket.SHUT_WR)
        assert not raw.makefile("rb").read().startswith(b"HTTP/1.1 200")
    assert sandbox.read("f") == b"old"


def test_a_killed_monitor_is_reported_and_harms_no_other_sandbox(service, api):
    victim, neighbour = service.create(), service.create()
    body = {"argv": ["sleep", "1000"]}
    with api.stream("POST", victim.path + "/exec/stream", json=body) as response:
        stream = events(response)
        next(stream)
        service.host.run("kill", "-9", victim.call("GET", "/footprint")["monitorPid"])
        assert next(stream)["error"]["code"] == "sandbox_crashed"
    status, code, detail = problem(victim.exec, "true")
    assert (status, code) == (409, "sandbox_crashed") and "wake" in detail
    assert victim.info()["state"] == "crashed"
    assert neighbour.sh("echo fine") == "fine"
    victim.stop()
