"""A sandbox streams as many commands as it may run, and one process to many followers."""

import asyncio
import resource
from collections.abc import Iterator

import pytest
from harness.api import MINIMAL
from hutch import AsyncHutch, AsyncSandbox, InvalidArgumentError

from .app import Program

pytestmark = pytest.mark.full

MAX_COMMANDS = 1024
# Streams open this many at a time, since an emulated guest would take minutes to answer a burst.
BATCH = 31
# The guest's limit on processes follows its memory.
SHAPE = MINIMAL | {"memory": "1GiB"}
# The first command opens the gate at the end of its input, since no further command can start.
KEEPER = "mkfifo gate; exec 3<>gate; echo shut; read line; exec 3>&-"
WAITER = "exec 3<gate; echo up; read line <&3; echo $N"

TYPESCRIPT = Program(
    "ts",
    f"""
import assert from "node:assert/strict";
import {{ Sandbox }} from "hutch";

await using sbx = await Sandbox.create();
const keeper = await sbx.spawn("{KEEPER}");
await keeper.stdout.lines().next();
const results = [];
for (let index = 0; index < {MAX_COMMANDS - 1}; ) {{
  const started = Array.from({{ length: {BATCH} }}, () => {{
    const up = Promise.withResolvers<string>();
    const result = sbx.exec("{WAITER}", {{ env: {{ N: `${{index++}}` }}, onStdout: up.resolve }});
    results.push(result);
    return Promise.race([up.promise, result]);
  }});
  await Promise.all(started);
}}
await assert.rejects(sbx.exec("true"), {{ code: "limit_exceeded" }});
await keeper.stdin.end();
for (const [index, result] of results.entries()) {{
  assert.equal((await result).stdout, `up\\n${{index}}\\n`);
}}
""",
)


@pytest.fixture(autouse=True)
def many_descriptors() -> Iterator[None]:
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1], usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)


@pytest.mark.anyio
async def test_python_streams_as_many_commands_as_a_sandbox_may_run(service):
    async with await AsyncSandbox.create(client=AsyncHutch(service.url), **SHAPE) as box:
        keeper = await box.spawn(KEEPER)
        await anext(keeper.stdout.lines())
        up = asyncio.Semaphore(0)
        commands = []
        async with asyncio.TaskGroup() as group:
            while len(commands) < MAX_COMMANDS - 1:
                for _ in range(BATCH):
                    number = {"N": str(len(commands))}
                    command = box.exec(WAITER, env=number, on_stdout=lambda _: up.release())
                    commands.append(group.create_task(command))
                for _ in range(BATCH):
                    await up.acquire()
            with pytest.raises(InvalidArgumentError, match="1024 commands"):
                await box.exec("true")
            await keeper.stdin.close()
        for index, command in enumerate(commands):
            assert command.result().stdout == f"up\n{index}\n"


def test_typescript_streams_as_many_commands_as_a_sandbox_may_run(app):
    app.run(TYPESCRIPT, defaults=SHAPE)


@pytest.mark.anyio
async def test_every_follower_of_one_process_gets_all_its_output(service):
    async with await AsyncSandbox.create(client=AsyncHutch(service.url), **SHAPE) as box:
        process = await box.spawn("read line; seq 1000")
        followers = []
        while len(followers) < 1500:
            followers += await asyncio.gather(*(box.attach(process.id) for _ in range(BATCH)))
        await process.stdin.close("\n")
        outputs = await asyncio.gather(*(each.stdout.read() for each in [process, *followers]))
        assert set(outputs) == {"".join(f"{number}\n" for number in range(1, 1001))}
