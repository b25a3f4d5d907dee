"""What the Python SDK's async API adds. The blocking one runs on it, and has the other tests."""

import asyncio
import contextlib

import mcp
import pytest
from harness.api import MINIMAL
from hutch import AsyncHutch, AsyncSandbox, ServiceUnavailableError
from hutch.claude_agent_sdk import RUNTIME_TOOL_NAMES, runtime_mcp_server

pytestmark = pytest.mark.anyio


@pytest.fixture
async def box(service):
    async with await AsyncSandbox.create(client=AsyncHutch(service.url), **MINIMAL) as box:
        yield box


async def until_it_runs(box, command, runs=True):
    while (command in (await box.exec("ps")).stdout) != runs:
        await asyncio.sleep(0.2)


class Relay:
    """A way to the service whose connections a test can break."""

    def __init__(self, socket):
        self._socket = socket
        self._writers = []
        # A request with these bytes in it breaks its connection, and never arrives.
        self.drops = None

    async def serve(self, near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_unix_connection(self._socket)
        self._writers += [near_writer, far_writer]
        await asyncio.gather(
            self._copy(near_reader, far_writer), self._copy(far_reader, near_writer)
        )

    def cut(self):
        for writer in self._writers:
            writer.close()

    async def _copy(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while (chunk := await reader.read(1 << 16)) and not (
                self.drops and self.drops in chunk
            ):
                writer.write(chunk)


async def test_calls_overlap_and_content_streams(box):
    await box.exec("mkfifo pipe", check=True)
    reader, _ = await asyncio.gather(box.exec("cat pipe"), box.exec("echo across >pipe"))
    assert reader.stdout == "across\n"

    await box.files.write("source", b"one\ntwo\0")
    cat = await box.spawn("cat")
    await cat.stdin.close(box.files.stream("source"))
    assert [line async for line in cat.stdout.lines()] == ["one", "two\0"]
    assert (await cat.wait()).exit_code == 0


@pytest.mark.parametrize("options", [{}, {"on_stdout": print}], ids=["whole", "streaming"])
async def test_cancelling_a_command_ends_it_in_the_guest_with_its_children(box, options):
    for is_early in (False, True):
        task = asyncio.create_task(box.exec("setsid sleep 1001 & sleep 1002", **options))
        await (asyncio.sleep(0) if is_early else until_it_runs(box, "sleep 1002"))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await until_it_runs(box, "sleep 100", runs=False)


async def test_a_lease_that_another_clients_pause_ended_is_taken_again(service):
    client = AsyncHutch(service.url)
    async with await AsyncSandbox.create(client=client, lease_seconds=12, **MINIMAL) as box:
        await (await AsyncSandbox.connect(box.id, client=client)).pause()
        while (await box.info()).lease is None:
            await box.exec("sleep 0.5")
        assert (await box.wake()).lease.seconds == 12


async def test_a_broken_connection_never_runs_a_command_twice_and_loses_no_output(service, box):
    relay = Relay(service.socket)
    async with await asyncio.start_server(relay.serve, "127.0.0.1") as server:
        client = AsyncHutch(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        relayed = await AsyncSandbox.connect(box.id, client=client)
        await box.exec("mkfifo gate", check=True)

        running = asyncio.create_task(relayed.exec("echo ran >>runs; cat gate"))
        await until_it_runs(box, "cat gate")
        relay.cut()
        await box.exec("echo opened >gate")
        assert (await running).stdout == "opened\n"

        lines = (await relayed.spawn("echo ran >>runs; echo before; cat gate")).stdout.lines()
        assert await anext(lines) == "before"
        relay.cut()
        await box.exec("echo after >gate")
        assert [line async for line in lines] == ["after"]

        relay.drops = b"/exec"
        with pytest.raises(ServiceUnavailableError, match="most likely never started"):
            await relayed.exec("echo ran >>runs")
        relay.cut()
    assert await box.files.read("runs") == "ran\nran\n"


async def test_events_are_listed_and_a_follower_misses_none_when_it_is_cut_off(service, box):
    relay, wanted = Relay(service.socket), {"sandbox": box.id, "types": ["ran", "wrote"]}
    async with await asyncio.start_server(relay.serve, "127.0.0.1") as server:
        client = AsyncHutch(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        async with await client.follow_events(**wanted) as events:
            await box.exec("echo one")
            first = await anext(events)
            relay.cut()
            await box.files.write("two", "")
            second = await anext(events)
        relay.cut()
    assert (first.details["command"], second.details["path"]) == ("echo one", "two")
    assert await box.client.list_events(**wanted) == [first, second]
    assert await box.client.list_events(last=1, **wanted) == [second]
    async with await box.client.follow_events(cursor=first.id, **wanted) as events:
        assert await anext(events) == second


async def test_the_server_for_the_claude_agent_sdk_has_exactly_the_four_tools(box):
    await box.files.write("plot", b"\x89PNG\r\n\x1a\n")
    async with mcp.Client(runtime_mcp_server(box)["instance"]) as client:
        tools = (await client.list_tools()).tools
        assert [f"mcp__runtime__{tool.name}" for tool in tools] == RUNTIME_TOOL_NAMES
        assert (await client.call_tool("runtime_read_file", {"path": "missing"})).is_error
        assert not (await client.call_tool("runtime_exec", {"command": "false"})).is_error
        (image,) = (await client.call_tool("runtime_read_file", {"path": "plot"})).content
        assert image.mime_type == "image/png"
