"""What an agent does with the default image."""

import struct

import pytest
from harness.api import DEFAULT

SALES = "region,amount\nnorth,120\nsouth,75\nnorth,30\neast,210\n"

REPORT = """
import matplotlib.pyplot as plot, pandas
totals = pandas.read_csv("sales.csv").groupby("region").amount.sum()
print(totals.to_json())
plot.figure(figsize=(4, 3), dpi=50).gca().bar(totals.index, totals)
plot.savefig("sales.png")
"""


@pytest.fixture(scope="module")
def box(shared_service):
    sandbox = shared_service.create(**DEFAULT, idlePauseSeconds=0)
    yield sandbox
    sandbox.stop()


def test_pandas_totals_a_csv_and_matplotlib_draws_it(box):
    box.write("sales.csv", SALES)
    box.write("report.py", REPORT)
    assert box.sh("python3 report.py") == '{"east":210,"north":150,"south":75}'
    picture = box.read("sales.png")
    assert picture.startswith(b"\x89PNG\r\n\x1a\n")
    assert struct.unpack(">II", picture[16:24]) == (200, 150)


def test_node_is_24_and_bun_runs(box):
    box.write("version.js", "console.log(process.version)")
    assert box.sh("node version.js").startswith("v24.")
    assert box.sh("bun --print '6 * 7'") == "42"


def test_a_c_file_compiles_and_runs(box):
    box.write("answer.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }')
    assert box.sh("gcc answer.c -o answer && ./answer") == "42"


def test_commands_run_as_a_user_with_sudo_on_the_guests_kernel(box):
    assert box.sh("id -un; pwd").split() == ["user", "/workspace"]
    assert box.sh("sudo id") == "uid=0(root) gid=0(root) groups=0(root)"
    release = box.sh("uname -r")
    assert release.startswith("6.12.")
    assert release.endswith("-hutch")
