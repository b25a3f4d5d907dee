"""docs/agent-inside.md: the real Claude Agent SDK in the guest, against a stand-in model."""

import contextlib
import json
import re
import secrets
from pathlib import Path

import pytest
from harness.api import DEFAULT
from network.certificates import Authority
from network.world import make_world

from .app import PACKAGES, example

PAGE = "docs/agent-inside.md"
PORT = 8443
MODEL = f"api.test:{PORT}"
# The shell's parent is the `claude` process. Its 22nd field is the moment that it started.
IDENTIFY = "echo $PPID $(cut -d' ' -f2,22 /proc/$PPID/stat) $ANTHROPIC_API_KEY"
SCRIPT = [("Bash", {"command": IDENTIFY, "timeout": 600_000}), None] * 2


@pytest.fixture
def authority():
    return Authority()


@pytest.fixture
def model_outside(host, authority, tmp_path_factory):
    """The model's process, in a network namespace beside the service."""
    files = tmp_path_factory.mktemp("served")
    (files / "server.pem").write_text(authority.issue("api.test"))
    program = Path(__file__).with_name("stand_in_model.py")
    with contextlib.ExitStack() as stack:
        world = make_world(host, stack, files)
        model = world.spawn_python(program, PORT, "server.pem", json.dumps(SCRIPT))
        assert model.stdout.readline() == b"serving\n"
        yield model


@pytest.fixture
def installed_snapshot(service, default_sandbox):
    """The page's first step, with the packages from this machine: the guest has no registry."""
    for package in ("claude-agent-sdk", "claude-agent-sdk-linux-x64"):
        for file in (PACKAGES / "@anthropic-ai" / package).iterdir():
            with file.open("rb") as content:
                path = f"node_modules/@anthropic-ai/{package}/{file.name}"
                default_sandbox.write(path, content, mode="755")
    default_sandbox.call("POST", "/snapshots", {"name": "claude"})
    default_sandbox.stop()
    yield
    service.api.call("DELETE", "/v1/snapshots/claude")
    service.api.delete("/v1/secrets/ANTHROPIC_API_KEY")


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_claude_runs_in_the_guest_with_a_secret_key_and_is_the_same_process_after_a_pause(
    app, authority, model_outside, installed_snapshot
):
    key = "sk-" + secrets.token_hex(16)
    app.environment["ANTHROPIC_API_KEY"] = key
    (app.folder / "agent.mjs").write_text(example(PAGE, "The agent", "js").source)
    program = example(PAGE, "Your program")
    program.source = program.source.replace("api.anthropic.com", MODEL)
    env = {
        "ANTHROPIC_BASE_URL": f"https://{MODEL}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    defaults = DEFAULT | {"env": env, "network": {"caRoots": authority.root}}

    said = app.run(program, defaults=defaults, timeout=None).stdout
    before, after = re.findall(r"^\d+ \(claude\) \d+ \S+", said, re.MULTILINE)
    assert before == after
    assert before.endswith(" hutch-secret-ANTHROPIC_API_KEY-placeholder")

    model_outside.stdin.close()
    requests = json.loads(model_outside.stdout.read())
    assert {request.pop("key") for request in requests} == {key}
    assert key not in json.dumps(requests)
