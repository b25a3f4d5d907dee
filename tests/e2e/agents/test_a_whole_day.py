"""A coding agent's work, through the official MCP client with its default settings."""

import re
import subprocess

import httpx
import pytest
from harness import ROOT
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.anyio

RUN_TEST = (
    'python3 -c \'import runpy; runpy.run_path("tests/source/test_layout.py")'
    '["test_a_folder_includes_only_from_itself_and_from_lower_rows"]()\''
)
MAKEFILE = (
    "all:\n\t@for step in $$(seq 36); do echo step $$step; sleep 5; done; echo built >site.html\n"
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def repository(tmp_path):
    """Hutch's own, with a fault that one of its tests finds."""
    folder = tmp_path / "project"
    subprocess.run(["git", "clone", "-q", "--depth=1", f"file://{ROOT}", folder], check=True)
    with (folder / "base/text.cc").open("a") as source:
        source.write('#include "cli/planted.h"\n')
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, "commit", "-qam", "Break it"], cwd=folder, check=True)
    (folder / "build").mkdir()
    (folder / "build/output").touch()
    return folder


@pytest.mark.full
async def test_from_a_failing_test_to_a_commit(service, default_sandbox, repository):
    """`default_sandbox` makes the template."""
    shape = ["--cpus", "1", "--memory", "1GiB", "--idle-pause", "5"]
    command, *args = service.cli.argv("mcp", "day", "--tools", "all", *shape)
    server = StdioServerParameters(command=command, args=args, env=service.cli.environment())
    async with Client(server, read_timeout_seconds=60) as client:

        async def call(name, **arguments):
            result = await client.call_tool(f"runtime_{name}", arguments)
            assert not result.is_error, result
            return result.structured_content or result.content[0].text

        assert await call("list_files") == "[The directory is empty.]"
        service.cli("cp", "--gitignore", f"{repository}/.", "day:")
        assert "AssertionError" in (await call("exec", command=RUN_TEST))["stderr"]
        found = await call("search_files", pattern="cli/planted", glob="base/*")
        path, line, _ = found.split(":")
        shown = await call("read_file", path=path, startLine=int(line), lineCount=1)
        assert '-#include "cli/planted.h"' in await call(
            "edit_file", path=path, oldText=shown, newText=""
        )
        assert (await call("exec", command=RUN_TEST))["exitCode"] == 0

        await call("write_file", path="Makefile", content=MAKEFILE)
        build = await call("exec", command="make")
        assert build["stdout"].startswith("step 1\n") and "exitCode" not in build
        offset = len(build["stdout"])
        while "is running" in (
            log := await call("read_job", jobId=build["jobId"], offset=offset, waitSeconds=50)
        ):
            offset = int(re.search(r"pass offset (\d+)", log)[1])
        assert "ended with exit code 0" in log

        job = (await call("exec", command="python3 -um http.server", background=True))["jobId"]
        assert "port 8000" in await call("read_job", jobId=job, waitFor="Serving HTTP")
        preview = httpx.URL(await call("preview", port=8000))
        local = f"http://127.0.0.1:{service.host.reach_port(preview.port)}/site.html"
        page = httpx.get(local, headers={"Host": preview.netloc.decode()}, timeout=60)
        assert page.text == "built\n"
        await call("read_job", jobId=job, waitFor="GET /site.html")
        await call("stop_job", jobId=job)

        commit = await call("exec", command="git commit -qam Mend && git show --stat; ls build")
        assert "base/text.cc | 1 -\n 1 file changed" in commit["stdout"]
        assert "No such file" in commit["stderr"]
