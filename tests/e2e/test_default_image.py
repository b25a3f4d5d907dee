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


@pytest.mark.full
def test_pandas_totals_a_csv_and_matplotlib_draws_it(box):
    box.write("sales.csv", SALES)
    box.write("report.py", REPORT)
    assert box.sh("python3 report.py") == '{"east":210,"north":150,"south":75}'
    picture = box.read("sales.png")
    assert picture.startswith(b"\x89PNG\r\n\x1a\n")
    assert struct.unpack(">II", picture[16:24]) == (200, 150)


@pytest.mark.full
def test_matplotlib_draws_chinese_and_finds_a_new_font(box):
    box.sh("mkdir ~/.fonts && cp $(find /usr/share/fonts -name DejaVuSans.ttf) ~/.fonts/new.ttf")
    script = """
import matplotlib.figure, matplotlib.font_manager as fonts
figure = matplotlib.figure.Figure(); figure.suptitle("销售"); figure.savefig("title.png")
print(any(font.fname.endswith("new.ttf") for font in fonts.fontManager.ttflist))"""
    ran = box.exec(["python3", "-c", script])
    assert (ran.stdout, b"missing from" in ran.stderr) == (b"True\n", False)


def test_node_is_24_and_bun_runs(box):
    box.write("version.js", "console.log(process.version)")
    assert box.sh("node version.js").startswith("v24.")
    assert box.sh("bun --print '6 * 7'") == "42"


def test_node_runs_typescript(box):
    box.write("part.cts", "exports.half = 21 as number;")
    box.write("main.ts", 'import { half } from "./part.cts"; console.log((2 * half) as number);')
    box.write("plain.ts", 'const n: number = require("./part.cts").half; console.log(n);')
    assert box.sh("node main.ts && node plain.ts") == "42\n21"


def test_a_c_file_compiles_and_runs(box):
    box.write("answer.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }')
    assert box.sh("gcc answer.c -o answer && ./answer") == "42"


def test_commands_run_as_a_user_with_sudo_on_the_guests_kernel(box):
    assert box.sh("id -un; pwd").split() == ["user", "/workspace"]
    assert box.sh("sudo id") == "uid=0(root) gid=0(root) groups=0(root)"
    release = box.sh("uname -r")
    assert release.startswith("6.12.")
    assert release.endswith("-hutch")


def test_a_coding_agent_finds_its_tools_and_git_commits(box):
    box.sh("for each in g++ patch rg ssh wget zip mount losetup bunx; do type $each || exit; done")
    assert box.sh("npm --version", timeoutSeconds=300).startswith("11.")
    assert box.sh("pnpm --version", timeoutSeconds=300).startswith("10.")
    assert "Sandbox user" in box.sh(
        "git init -q repo && cd repo && git commit -qm a --allow-empty && git log"
    )


@pytest.mark.full
def test_python_and_node_build_extensions(box):
    box.write(
        "answer.cc",
        """#include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer", "42"};
        PyMODINIT_FUNC PyInit_answer() { return PyModule_Create(&module); }""",
    )
    box.write(
        "addon.c",
        """#include <node_api.h>
        NAPI_MODULE_INIT() { napi_value n; napi_create_int32(env, 42, &n); return n; }""",
    )
    script = """
        g++ -shared -fPIC $(python3-config --includes) answer.cc -o answer.so
        gcc -shared -fPIC -I/opt/node/include/node addon.c -o addon.node
        python3 -c 'import answer; print(answer.__doc__)'
        node -p 'require("./addon.node") + new Request("http://a/").method'"""
    assert box.sh(script, timeoutSeconds=600) == "42\n42GET"


@pytest.mark.full
def test_the_old_names_of_time_zones_work(box):
    assert box.sh("TZ=US/Eastern date -d @0 +%H") == "19"
    zones = "('US/Eastern', 'Asia/Calcutta')"
    script = f"import pandas; print(*(pandas.Timestamp(0, tz=zone).hour for zone in {zones}))"
    assert box.sh(["python3", "-c", script]) == "19 5"


def test_every_way_to_start_a_shell_keeps_the_sandboxs_variables(service):
    box = service.create(**DEFAULT, env={"MINE": "it's $HOME", "PATH": "/mine:/usr/bin"})
    show = "'echo $MINE $PATH'"
    for shell in ("bash -lc", "sudo sh -c", "sudo su - user -c", "env -i /bin/sh -lc"):
        assert box.sh(f"{shell} {show}") == "it's $HOME /mine:/usr/bin", shell
    assert box.sh("sudo sh -c 'echo $HOME'; MINE=own bash -lc 'echo $MINE'") == "/root\nown"
