"""The `interpreter` image, through the Python SDK and the tools."""

import asyncio
import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import hutch
import pytest
from harness import ROOT, contract, eventually
from harness.api import INTERPRETER
from harness.paths import TEST_IMAGES
from hutch import Hutch, Sandbox
from images.registry import OPEN
from mcp import Client, StdioServerParameters

from .node import run_node
from .tools import text, tool

pytestmark = pytest.mark.usefixtures("interpreter_image")

DRAW = "import random, numpy; random.random(), numpy.random.random()"


@pytest.fixture
def create(service):
    return lambda **settings: Sandbox.create(client=Hutch(service.url), **INTERPRETER, **settings)


@pytest.fixture
def box(create):
    with create() as box:
        yield box


def value(box, code, **options):
    ran = box.run_code(code, **options)
    assert ran.error is None, ran.error
    return ran.text


def test_a_chart_from_a_csv_and_then_two_ways_on(box):
    box.files.write("sales.csv", "region,amount\nnorth,120\nsouth,\nnorth,30\n")
    ran = box.run_code(
        "import pandas; sales = pandas.read_csv('sales.csv')\n"
        "display(sales.plot.bar(title='销售').figure); print('drawn'); sales"
    )
    assert (ran.stdout, ran.stderr, ran.error) == ("drawn\n", "", None)
    assert base64.b64decode(ran.results[0].png).startswith(b"\x89PNG")
    [table] = [result.table for result in ran.results if result.is_last_value]
    assert (table.columns, table.total_rows) == (["region", "amount"], 3)
    assert table.rows == [["north", 120], ["south", None], ["north", 30]]

    with box.fork() as copy:
        value(box, "sales = sales.dropna()")
        box.pause()
        value(copy, "sales['amount'] *= 2")
        show = "len(sales), int(sales.amount.sum())"
        assert (value(box, show), value(copy, show)) == ("(2, 150)", "(3, 300)")


@pytest.mark.full
def test_the_example_in_the_docs_runs(create, capsys):
    source = re.search(
        r"```python\n.*?\n(.*?)```", (ROOT / "docs/interpreter.md").read_text(), re.DOTALL
    )[1]
    names = {"create": create}
    exec(source.replace('Sandbox.create(image="interpreter")', "create()"), names)
    assert capsys.readouterr().out == "[['north', 240], ['south', 150]]\n195\n"
    assert names["chart"]


def test_each_sandbox_has_its_own_randomness_and_variables(create):
    with create(env={"MINE": "one"}) as one, create() as two:
        assert value(one, "import os, sys; os.environ['MINE'], 'pandas' in sys.modules") == (
            "('one', True)"
        )
        with one.fork() as copy:
            draws = [number for each in (one, two, copy) for number in eval(value(each, DRAW))]
        assert len(set(draws)) == 6
        value(one, "random.seed(1); numpy.random.seed(1)")
        with one.fork() as copy:
            assert value(one, DRAW) == value(copy, DRAW)


def test_output_streams_and_an_interrupt_keeps_the_variables(box):
    started = Event()
    code = "kept = 1; print('asleep', flush=True); import time; time.sleep(1000)"
    with ThreadPoolExecutor() as threads:
        running = threads.submit(box.run_code, code, on_stdout=lambda _: started.set())
        eventually(started.is_set)
        assert [(each.name, each.busy) for each in box.contexts()] == [("python", True)]
        box.pause()
        box.interrupt()
        assert running.result().error.name == "KeyboardInterrupt"
    for seconds in (0.001, 2):
        assert box.run_code("time.sleep(1000)", timeout_seconds=seconds).timed_out
    error = box.run_code("def f():\n    return kept / 0\nf()").error
    assert error.name == "ZeroDivisionError"
    assert "return kept / 0" in error.traceback and "\x1b" not in error.traceback


SLOW_TO_REPORT = """
import time
try:
    print("asleep", flush=True)
    time.sleep(1000)
except KeyboardInterrupt as interrupt:
    interrupt._render_traceback_ = lambda: time.sleep(1000)
    raise
"""


@pytest.mark.full
def test_an_interrupt_keeps_its_name_when_its_repeat_cuts_the_traceback_short(box):
    started = Event()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(box.run_code, SLOW_TO_REPORT, on_stdout=lambda _: started.set())
        eventually(started.is_set)
        box.interrupt()
        assert running.result().error.name == "KeyboardInterrupt"


def test_javascript_has_a_context_of_its_own(box):
    assert value(box, "const n = await Promise.resolve(21); n", language="javascript") == "21"
    ran = box.run_code("console.log(require('os').platform()); n * 2", language="javascript")
    assert (ran.stdout, ran.text) == ("linux\n", "42")
    assert {value(box, "n", language="javascript") for _ in range(20)} == {"21"}
    assert box.run_code("n").error.name == "NameError"
    with pytest.raises(hutch.InvalidArgumentError, match="runs javascript"):
        box.run_code("n", context="javascript", language="python")
    box.update(idle_pause_seconds=2)
    eventually(lambda: box.info().state == "paused")
    assert value(box, "n", context="javascript") == "21"
    box.delete_context("javascript")
    with pytest.raises(hutch.NotFoundError, match="the contexts are python"):
        box.interrupt("javascript")


@pytest.mark.full
def test_contexts_are_apart_and_a_kernel_that_dies_is_replaced(box):
    value(box, "x = 1")
    assert box.run_code("x", context="other").error.name == "NameError"
    assert box.run_code("import os; os._exit(1)", context="other").error.name == "KernelDied"
    assert (value(box, "2", context="other"), value(box, "x")) == ("2", "1")
    box.pause()
    box.wake(cold=True)
    assert box.run_code("x").error.name == "NameError"


def test_the_tool_gives_charts_and_turns_slow_code_into_a_job(service):
    box = service.create(**INTERPRETER)
    chart = "import matplotlib.pyplot as plot; plot.plot([1, 2]); plot.show(); x = 6; x * 7"
    said, image = tool(box, "run_code", answer_seconds=300, code=chart)["content"]
    assert said["text"].endswith("\n42\n") and image["mimeType"] == "image/png"
    assert "NameError" in text(tool(box, "run_code", code="y"), is_error=True)

    def start(code):
        return re.search(r"as job (\S+)\.", text(tool(box, "run_code", 0, code=code)))[1]

    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.2)\nx + 1"
    job = start(wait)
    box.write("go", b"")
    assert text(tool(box, "read_job", jobId=job, waitSeconds=50)) == "7\n[The job has ended.]\n"
    tool(box, "stop_job", jobId=start("time.sleep(1000)"))
    assert text(tool(box, "run_code", code="x")) == "6\n"

    lines = service.api.post(box.path + "/code", json={"code": "print(1); display(x); y"}).text
    for line in lines.splitlines():
        contract.validate(json.loads(line), {"$ref": "#/components/schemas/CodeEvent"})
    assert (
        b"can use the interpreter" in box.exec("/usr/lib/hutch/interpreter", user="nobody").stderr
    )


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_the_image_is_built_while_a_stock_client_waits(make_service, registries):
    """There is no way to Debian's archive here, so its base has the recipe's packages already."""
    service = make_service("--registry-mirror", f"http://{OPEN}")
    base = TEST_IMAGES / "archives/interpreter-base.tar"
    service.cli("image", "import", base, "debian:trixie-slim", timeout=1800)
    shape = [f"--{name}={value}" for name, value in INTERPRETER.items()]
    command, *args = service.cli.argv("mcp", "--tools=all", "--user=root", *shape)
    server = StdioServerParameters(command=command, args=args, env=service.cli.environment())

    async def answers():
        said = []
        async with Client(server, read_timeout_seconds=60) as client:
            while not said or "still being prepared" in said[-1]:
                result = await client.call_tool("runtime_run_code", {"code": "6 * 7"})
                said.append(result.content[0].text)
        return said

    assert asyncio.run(answers())[-1] == "42\n"


def test_another_image_says_that_it_has_none(sandbox):
    assert "image `interpreter`" in text(tool(sandbox, "run_code", code="1"), is_error=True)


@pytest.mark.full
def test_the_bench_times_a_first_cell(cli):
    shape = [f"--{name}={value}" for name, value in INTERPRETER.items()]
    report = cli(
        "bench",
        *shape,
        "--only",
        "interpreter,folder",
        "--load",
        "1",
        "--rounds",
        "1",
        "--json",
    ).stdout
    assert all(name in report for name in ("create_cell", "import_pandas", "cp_in", "tar_out"))


NODE_CELLS = """
import { Sandbox } from "hutch";
import { runtimeTools } from "hutch/ai";
const sbx = await Sandbox.connect(process.argv[1]);
let streamed = "";
const { text } = await sbx.runCode("x = 6; print('hi'); x", { onStdout: (s) => (streamed += s) });
const { error } = await sbx.runCode("y");
const { runtime_run_code } = runtimeTools(sbx, { tools: "all" });
const chart = await runtime_run_code.execute({ code: "__import__('pandas').Series([x]).plot();" });
const parts = runtime_run_code.toModelOutput({ output: chart }).value.map(({ type }) => type);
await sbx.interrupt();
await sbx.deleteContext((await sbx.contexts())[0].name);
console.log(JSON.stringify([text, streamed, error.name, parts, await sbx.contexts()]));
"""


def test_typescript_runs_code_and_gives_a_model_its_chart(service, box):
    said = run_node(service, NODE_CELLS, box.id)
    assert json.loads(said) == ["6", "hi\n", "NameError", ["text", "file"], []]


@pytest.mark.full
def test_a_context_keeps_its_folder_through_a_restart_and_a_call_has_its_variables(service, box):
    call = service.sandbox(box.id).call
    call("PUT", "/contexts/own", {"cwd": "/tmp"})
    seen = "import os; os.getcwd(), os.getenv('WHO'), 'kept' in dir()"
    assert value(box, f"kept = 1; {seen}", context="own", env={"WHO": "a"}) == "('/tmp', 'a', True)"
    assert value(box, seen, context="own", cwd="/var") == "('/var', None, True)"
    call("POST", "/contexts/own/restart")
    assert value(box, seen, context="own") == "('/var', None, False)"


def test_a_fork_has_its_own_random_state_whatever_its_variables(create):
    with create(env={"HOSTNAME": "fixed"}) as box:
        value(box, DRAW)
        with box.fork() as copy:
            assert value(box, DRAW) != value(copy, DRAW)
