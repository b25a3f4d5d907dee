"""E2B's published JavaScript SDK, and Mastra's provider for it."""

import subprocess
import tempfile

import pytest
from harness import BUILD, ROOT
from harness.waiting import TIMEOUT

PROGRAMS = ROOT / "sdk/typescript/tests/e2b"


def run_program(name, variables):
    # Only what `hutch e2b env` prints.
    node = [BUILD / "node/bin/node", PROGRAMS / name]
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(node, env=variables, cwd=folder, timeout=3 * TIMEOUT).returncode


@pytest.mark.parametrize("name", ["sdk.ts", "mastra.ts"])
def test_a_program_runs_unchanged(service, variables, name):
    # They ask for no size, and would not wait for as long as a template's first boot can take.
    service.api.call("POST", "/v1/sandboxes", {})
    assert run_program(name, variables) == 0
    service.cli("image", "prune")
