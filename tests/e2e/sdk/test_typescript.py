"""Runs each test of sdk/typescript/tests against the run's service, in a Node.js of its own.

Those whose names begin with "slow: " are in the slow tier.
"""

import json
import re
import subprocess

import pytest
from harness import BUILD, ROOT
from harness.api import DEFAULT, MINIMAL

CASES = [
    pytest.param(
        file,
        name,
        id=f"{file.name.removesuffix('.test.ts')}: {name}",
        marks=[pytest.mark.full] if name.startswith("slow: ") else [],
    )
    for file in sorted((ROOT / "sdk/typescript/tests").glob("*.test.ts"))
    for name in re.findall(r'^test\(\s*"(.*?)",', file.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize(("file", "name"), CASES)
def test_typescript(request, environment, tmp_path, file, name):
    if file.name == "remote.test.ts":
        request.getfixturevalue("remote")
        # The MCP client uses fetch().
        environment["NODE_EXTRA_CA_CERTS"] = environment["HUTCH_CA_FILE"]
    if file.name == "images.test.ts":
        request.getfixturevalue("registries")
    environment["SHAPES"] = json.dumps({"MINIMAL": MINIMAL, "DEFAULT": DEFAULT})
    options = ["--conditions=hutch-source", "--test-reporter=tap"]
    command = [BUILD / "node/bin/node", *options, f"--test-name-pattern=^{re.escape(name)}$", file]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    )
    print(result.stdout)
    assert result.returncode == 0
    assert "\n# pass 1\n" in result.stdout
