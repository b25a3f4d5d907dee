"""What becomes of a client program of either SDK, and of its sandboxes, when something fails."""

import signal

import pytest
from harness import eventually, free_port
from harness.api import MINIMAL

from .app import Program, example

HOLDERS = [
    Program(
        "ts",
        """
import { Sandbox } from "hutch";
await using sbx = await Sandbox.create({ leaseSeconds: 15 });
console.log(sbx.id);
process.stdout.write((await sbx.exec("echo ran >>runs; mkfifo gate; cat gate")).stdout);
await sbx.exec("sleep 1000");
""",
    ),
    Program(
        "python",
        """
from hutch import Sandbox
with Sandbox.create(lease_seconds=15) as box:
    print(box.id, flush=True)
    print(box.exec("echo ran >>runs; mkfifo gate; cat gate").stdout, end="", flush=True)
    box.exec("sleep 1000")
""",
    ),
]


@pytest.fixture
def holders(app, service):
    """A client of each SDK, in the middle of a command, and its sandbox."""
    clients = [app.start(program, MINIMAL) for program in HOLDERS]
    try:
        sandboxes = [service.sandbox(client.stdout.readline().strip()) for client in clients]
        eventually(lambda: all(each.exec("test -e gate").status == 0 for each in sandboxes))
        yield list(zip(clients, sandboxes, strict=True))
    finally:
        for client in clients:
            client.kill()
            client.communicate()


def test_a_lease_renews_itself_until_its_client_is_killed(service, holders):
    def ends():
        return {(sandbox.id, sandbox.info()["lease"]["endsAt"]) for _, sandbox in holders}

    first = ends()
    eventually(lambda: first.isdisjoint(ends()))
    for client, _ in holders:
        client.kill()
    ids = {sandbox.id for _, sandbox in holders}
    eventually(lambda: ids.isdisjoint(service.sandbox_ids()), interval=1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_command_runs_once_through_a_restart_of_the_service(service, holders, how):
    service.restart(how)
    for client, sandbox in holders:
        sandbox.sh("echo opened >gate")
        assert client.stdout.readline() == "opened\n"
        assert sandbox.read("runs") == b"ran\n"


def test_ctrl_c_stops_a_python_programs_sandbox(service, holders):
    client, sandbox = holders[1]
    client.send_signal(signal.SIGINT)
    assert client.wait() == -signal.SIGINT
    assert sandbox.id not in service.sandbox_ids()


@pytest.mark.parametrize("language", ["ts", "python"])
def test_with_no_service_the_error_says_what_to_do(app, language):
    def complaint(**environment):
        app.environment |= environment
        result = app.run(example("README.md", "SDKs", language), check=False)
        assert result.returncode == 1
        assert "ServiceUnavailableError" in result.stderr
        return result.stderr

    url = f"http://127.0.0.1:{free_port()}"
    said = complaint(HUTCH_URL=url)
    assert f"cannot reach the Hutch service at {url}" in said
    assert "start `hutch serve` there, or check HUTCH_URL" in said
    assert "Put Hutch's build/ on PATH" in complaint(HUTCH_URL="", PATH="/nowhere")
