"""The examples in docs/frameworks, with the real packages. Only the model is scripted."""

import base64
import json
import shutil

import pytest
from harness.api import DEFAULT, MINIMAL

from .app import SUPPORT, Program, example
from .stand_in_model import text_of

TOOLS = ["runtime_exec", "runtime_list_files", "runtime_read_file", "runtime_write_file"]
SALES = "region,amount\nnorth,120\nsouth,75\nnorth,30\neast,210\nsouth,1005\n"
TOTALS = (
    "import pandas; print(pandas.read_csv('sales.csv').groupby('region').amount.sum().to_json())"
)
FIBONACCI = "let [a, b] = [0, 1]; for (let i = 0; i < 20; i++) [a, b] = [b, a + b]; console.log(a)"
PNG = b"\x89PNG\r\n\x1a\n"


def write(path, content, prefix=""):
    return prefix + "runtime_write_file", {"path": path, "content": content}


def run(command, prefix=""):
    return prefix + "runtime_exec", {"command": command, "timeoutSeconds": 600}


def answer(app, page, heading, language="ts", defaults=DEFAULT):
    program = example(f"docs/frameworks/{page}.md", heading, language)
    return app.run(program, defaults=defaults).stdout


@pytest.fixture(autouse=True)
def leaves_no_sandbox(service):
    before = service.sandbox_ids()
    yield
    assert service.sandbox_ids() == before


@pytest.fixture(scope="module")
def guest_kernel(shared_service):
    sandbox = shared_service.create()
    release = sandbox.sh("uname -r")
    sandbox.stop()
    return release


@pytest.mark.parametrize("function", ["generateText", "streamText"])
def test_the_ai_sdk_writes_a_node_script_and_runs_it(app, model, function):
    model.script = [write("fibonacci.js", FIBONACCI), run("node fibonacci.js")]
    said = answer(app, "ai-sdk", function)
    assert json.loads(said) == {"exitCode": 0, "stdout": "6765\n", "stderr": ""}
    assert model.offered_tools() == TOOLS
    assert model.last_request().get("stream", False) == (function == "streamText")


def test_a_mastra_agent_writes_a_csv_and_totals_it_with_pandas(app, model):
    model.script = [
        write("sales.csv", SALES),
        run(r"printf '\211PNG\r\n\32\n' >plot.png"),
        ("runtime_read_file", {"path": "plot.png"}),
        run(f'python3 -c "{TOTALS}"'),
    ]
    totals = json.loads(json.loads(answer(app, "mastra", "Tools"))["stdout"])
    assert totals == {"east": 210, "north": 150, "south": 1080}
    wrote, _, (image,), _ = model.results()
    assert text_of(wrote) == "Wrote 62 bytes to /workspace/sales.csv"
    assert (image["type"], base64.b64decode(image["source"]["data"])) == ("image", PNG)


def test_a_mastra_workspace_runs_its_agents_commands(app, model, guest_kernel):
    model.script = [("mastra_workspace_execute_command", {"command": "uname -r"})]
    assert answer(app, "mastra", "Workspace", defaults=MINIMAL).strip() == guest_kernel


def test_a_code_mode_program_calls_two_host_tools_and_returns_a_value(app, model):
    code = """
        const names: string[] = await external_listProducts({});
        const prices = await Promise.all(names.map((name) => external_getPrice({ name })));
        return prices.reduce((sum: number, price: number) => sum + price);
    """
    model.script = [("execute_typescript", {"code": code})]
    said = answer(app, "mastra", "Code Mode")
    assert json.loads(said) == {"success": True, "result": 11, "logs": []}


def test_a_harness_agent_reaches_its_bridge(app, guest_kernel):
    app.add_frameworks()
    shutil.copy(SUPPORT / "harness.ts", app.folder)
    assert answer(app, "ai-harness", "A session").strip() == guest_kernel


@pytest.mark.parametrize(("heading", "language"), [("TypeScript", "ts"), ("Python", "python")])
def test_the_claude_agent_sdk_writes_a_python_script_that_reports_the_guests_kernel(
    app, model, guest_kernel, heading, language
):
    prefix = "mcp__runtime__"
    script = "import os; print(os.uname().release)"
    model.script = [write("kernel.py", script, prefix), run("python3 kernel.py", prefix)]
    said = answer(app, "claude-agent-sdk", heading, language)
    assert json.JSONDecoder().raw_decode(said)[0]["stdout"] == guest_kernel + "\n"
    # Claude Code adds this one by itself, and it does nothing.
    offered = [name for name in model.offered_tools() if name != "DeferredToolPlaceholder"]
    assert offered == [prefix + name for name in TOOLS]


@pytest.mark.full
def test_the_claude_agent_sdk_may_use_all_the_tools(app, model):
    prefix = "mcp__runtime__"
    model.script = [write("a.py", "", prefix), (prefix + "runtime_find_files", {"glob": "*.py"})]
    source = example("docs/frameworks/claude-agent-sdk.md", "Python", "python").source
    source = source.replace("RUNTIME_TOOL_NAMES", "ALL_RUNTIME_TOOLS")
    program = Program("python", source.replace("server(box)", "server(box, tools='all')"))
    assert app.run(program, defaults=MINIMAL).stdout.strip() == "a.py"
