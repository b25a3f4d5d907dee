"""The four tools, as a model sees them."""

import base64
import json
import struct
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from harness import ApiError
from images.registry import OPEN

from .tools import run, text, tool

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400


def test_there_are_four_with_valid_schemas(api):
    tools, more = api.call("GET", "/v1/tools").values()
    assert {entry["name"]: entry["inputSchema"].get("required", []) for entry in tools} == {
        "runtime_exec": ["command"],
        "runtime_read_file": ["path"],
        "runtime_write_file": ["path", "content"],
        "runtime_list_files": [],
    }
    for entry in tools + more:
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
    assert note == "[Cut here: the file has 90000 bytes. To read on, pass offset 45000.]"
    assert page + text(tool(sandbox, "read_file", path="long", offset=45000)) == "世" * 30000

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
        ("read_file", {"path": "no/such/binary"}, '"." has: binary'),
        ("read_file", {"path": "/tmp"}, "runtime_list_files"),
        ("write_file", {"path": "/etc/hosts", "content": ""}, "sudo"),
        ("read_file", {"path": "binary"}, "binary file of 2 bytes"),
        ("write_file", {"path": "f"}, "'content' is required"),
        ("exec", {"cmd": "ls"}, "expected command, cwd, timeoutSeconds"),
    ]:
        assert mention in text(tool(sandbox, name, **arguments), is_error=True)
    with pytest.raises(ApiError, match="the tools are runtime_exec"):
        tool(sandbox, "fly")


def test_a_result_fits_what_clients_take(sandbox):
    for command in ("seq 99999 | tee /dev/stderr", "head -c 99999 /dev/zero | tee /dev/stderr"):
        assert 30_000 < len(text(tool(sandbox, "exec", command=command))) < 50_000
    sandbox.sh("seq 99999 >long; mkdir many; cd many; printf '%0200d ' $(seq 400) | xargs touch")
    assert 30_000 < len(text(tool(sandbox, "read_file", path="long"))) < 50_000
    assert 30_000 < len(text(tool(sandbox, "list_files", path="many"))) < 50_000
    sandbox.write("wide", PNG[:8] + struct.pack(">I4sII", 13, b"IHDR", 8001, 1))
    assert "8001 pixels" in text(tool(sandbox, "read_file", path="wide"), is_error=True)


def test_a_file_is_read_by_lines(sandbox):
    def read(**arguments):
        return text(tool(sandbox, "read_file", path="lines", **arguments))

    sandbox.sh("seq 100000 >lines")
    assert read(startLine=99999) == "99999\n100000\n"
    assert read(lineCount=1) == "1\n\n[Lines 1 to 1. To read on, pass startLine 2.]"
    assert read(startLine=70000, lineCount=2).startswith("70000\n70001\n\n[Lines 70000 to 70001.")
    *_, last, _, note = read(startLine=2).split("\n")
    assert note.endswith(f"pass startLine {int(last) + 1}.]")
    late = tool(sandbox, "read_file", path="lines", startLine=100001)
    assert "has only 100000 lines" in text(late, is_error=True)


def test_a_tilde_is_the_users_home(sandbox):
    wrote = tool(sandbox, "write_file", path="~/.gitconfig", content="mine")
    assert text(wrote) == "Wrote 4 bytes to /home/user/.gitconfig"
    assert run(sandbox, "cat .gitconfig; ls /workspace", cwd="~")["stdout"] == "mine"
    assert text(tool(sandbox, "read_file", path="~user/.gitconfig")) == "mine"
    sandbox.write("./~/plain", b"")
    with pytest.raises(ApiError, match="own name"):
        sandbox.call("DELETE", "/files", path="~", recursive=True)
    assert sandbox.sh("ls ./~ && cat ~/.gitconfig") == "plain\nmine"


def test_a_write_goes_wherever_the_shells_can(sandbox):
    sandbox.sh(
        """mkdir shut sticky && touch shut/file sticky/file mounted source && chmod 666 */file
        chmod 1777 sticky && mount --bind source mounted && chown user source""",
        user="root",
    )
    for path in ("shut/file", "sticky/file", "mounted"):
        assert "Wrote" in text(tool(sandbox, "write_file", path=path, content="new"))
    assert sandbox.sh("cat shut/file sticky/file source; ls -A sticky") == "newnewnewfile"
    sandbox.write("/proc/sys/vm/swappiness", b"7", user="root")
    assert sandbox.sh("cat /proc/sys/vm/swappiness") == "7"


def test_a_long_line_runs(sandbox):
    for size in (128 << 10, 2 << 20):
        ran = run(sandbox, f"cat >big <<'END'\n{'x' * size}\nEND\nwc -c <big; ls /dev/shm; exit 3")
        assert ran == {"exitCode": 3, "stdout": f"{size + 1}\n", "stderr": ""}


def test_commands_and_writes_outlive_the_workspace(sandbox):
    run(sandbox, "sudo rm -rf /workspace")
    assert run(sandbox, "touch made && pwd")["stdout"] == "/workspace\n"
    run(sandbox, "sudo rm -rf /workspace")
    assert "Wrote" in text(tool(sandbox, "write_file", path="/workspace/a", content=""))


def test_an_edit_shows_its_diff_and_keeps_every_other_byte(sandbox):
    def edit(old, new):
        return tool(sandbox, "edit_file", path="code", oldText=old, newText=new)

    sandbox.write("code", b"caf\xe9 = 1\r\nif a:\r\n  b\r\n  b", mode="751")
    assert "At line 4" in text(edit("  b", "c"), is_error=True)
    assert "from line 2, is:\nif a:\n  b\n" in text(edit("if a:\n\tb", "c"), is_error=True)
    assert text(edit("a:\n  b\n", "a:\n  c\n  d\n")) == (
        "Made 1 change in /workspace/code\n"
        "@@ -1,4 +1,5 @@\n caf\ufffd = 1\n if a:\n-  b\n+  c\n+  d\n   b\n"
    )
    assert sandbox.read("code") == b"caf\xe9 = 1\r\nif a:\r\n  c\r\n  d\r\n  b"
    assert sandbox.sh("stat -c %a code") == "751"

    sandbox.write("code", b"a b c d e f")
    with ThreadPoolExecutor() as threads:
        for result in threads.map(edit, "abcdef", "ABCDEF"):
            text(result)
    assert sandbox.read("code") == b"A B C D E F"


@pytest.mark.parametrize("fixture", ["sandbox", "default_sandbox"])
def test_search_by_pattern_and_by_name(request, fixture):
    box = request.getfixturevalue(fixture)
    box.sh(
        r"""mkdir -p src/deep .git && printf 'x\nTotal = 12\r\n' >src/deep/a.py
        echo 'total = 3' | tee .git/hidden ./-b.txt >src/c.ts; seq 2000 >many"""
    )

    def search(pattern, **more):
        return text(tool(box, "search_files", pattern=pattern, **more))

    assert search(r"total = \d+", ignoreCase=True) == (
        "-b.txt:1:total = 3\nsrc/c.ts:1:total = 3\nsrc/deep/a.py:2:Total = 12\n"
    )
    assert search("otal", glob="*.{py,txt}", path="src") == "src/deep/a.py:2:Total = 12\n"
    assert search("3", path="-b.txt") == "-b.txt:1:total = 3\n"
    assert search("'; touch made; '").startswith("[Nothing matches.")
    assert search(".").endswith("[There are more. Narrow the search.]")
    assert text(tool(box, "search_files", pattern="a(b"), is_error=True)
    assert text(tool(box, "find_files", glob="src/**/*.{py,ts}")) == "src/c.ts\nsrc/deep/a.py\n"
    assert text(tool(box, "find_files", glob="made")).startswith("[Nothing matches.")
    if fixture == "default_sandbox":
        box.write(".gitignore", b"deep/\n")
        assert "includeIgnored" in search("Total")
        assert "a.py" in search("Total", includeIgnored=True)


@pytest.mark.full
def test_the_tools_work_on_a_users_own_fuse_mount(service, registries):
    service.cli("image", "pull", f"{OPEN}/attributes", timeout=900)
    box = service.create(image=f"{OPEN}/attributes", user="nobody")
    box.sh("cd /tmp && mkdir real view && bindfs --no-allow-other real view")
    text(tool(box, "write_file", path="/tmp/view/a/b", content="old"))
    text(tool(box, "edit_file", path="/tmp/view/a/b", oldText="old", newText="new"))
    assert text(tool(box, "list_files", path="/tmp/view/a")) == "b (3 B)\n"
    assert text(tool(box, "search_files", path="/tmp/view", pattern="w")) == "/tmp/view/a/b:1:new\n"
    assert box.read("/tmp/real/a/b") == b"new"
    box.stop()
    service.cli("image", "delete", f"{OPEN}/attributes")
