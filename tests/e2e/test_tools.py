"""The four tools, as a model sees them."""

import base64
import json

import jsonschema
import pytest
from harness import ApiError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400


def tool(sandbox, name, **arguments):
    return sandbox.call("POST", f"/tools/runtime_{name}", arguments)


def text(result, is_error=False):
    assert result["isError"] == is_error, result
    (block,) = result["content"]
    return block["text"]


def test_there_are_four_with_valid_schemas(api):
    tools = api.call("GET", "/v1/tools")["tools"]
    assert {entry["name"]: entry["inputSchema"].get("required", []) for entry in tools} == {
        "runtime_exec": ["command"],
        "runtime_read_file": ["path"],
        "runtime_write_file": ["path", "content"],
        "runtime_list_files": [],
    }
    for entry in tools:
        jsonschema.Draft202012Validator.check_schema(entry["inputSchema"])


def test_write_list_read_and_exec(sandbox):
    assert text(tool(sandbox, "list_files")) == "[The directory is empty.]"
    written = tool(sandbox, "write_file", path="data/sales.csv", content="é,1\r\n")
    assert text(written) == "Wrote 6 bytes to /workspace/data/sales.csv"
    assert text(tool(sandbox, "list_files", depth=2)) == "data/\ndata/sales.csv (6 B)\n"
    assert text(tool(sandbox, "read_file", path="data/sales.csv")) == "é,1\r\n"

    ran = tool(sandbox, "exec", command="cat sales.csv; echo no >&2; exit 2", cwd="data")
    outcome = {"exitCode": 2, "stdout": "é,1\r\n", "stderr": "no\n"}
    assert json.loads(text(ran)) == ran["structuredContent"] == outcome


def test_what_does_not_fit_is_cut_and_says_so(sandbox):
    stdout = tool(sandbox, "exec", command="seq 20000")["structuredContent"]["stdout"]
    assert stdout.startswith("1\n2\n") and stdout.endswith("\n20000\n")
    assert "[... 76126 of 108894 bytes cut here ...]" in stdout

    sandbox.write("long", ("世" * 30000).encode())
    page, note = text(tool(sandbox, "read_file", path="long")).split("\n")
    assert note == "[Cut here: the file has 90000 bytes. To read on, pass offset 65535.]"
    assert page + text(tool(sandbox, "read_file", path="long", offset=65535)) == "世" * 30000

    late = tool(sandbox, "exec", command="sleep 1000", timeoutSeconds=1)["structuredContent"]
    assert late["exitCode"] == 124 and "timeoutSeconds" in late["note"]


def test_an_image_comes_back_as_an_image(sandbox):
    sandbox.write("plot", PNG)
    assert tool(sandbox, "read_file", path="plot")["content"] == [
        {"type": "image", "data": base64.b64encode(PNG).decode(), "mimeType": "image/png"}
    ]


def test_a_models_mistake_is_a_result(sandbox):
    sandbox.write("binary", b"\0\1")
    for name, arguments, mention in [
        ("read_file", {"path": "missing.txt"}, "missing.txt"),
        ("read_file", {"path": "/tmp"}, "/tmp"),
        ("read_file", {"path": "binary"}, "binary file of 2 bytes"),
        ("write_file", {"path": "f"}, "'content' is required"),
        ("exec", {"cmd": "ls"}, "expected command, cwd, timeoutSeconds"),
    ]:
        assert mention in text(tool(sandbox, name, **arguments), is_error=True)
    with pytest.raises(ApiError, match="the tools are runtime_exec"):
        tool(sandbox, "fly")
