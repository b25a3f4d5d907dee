"""The examples in the README, the SDKs' reference and the session patterns."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, Cli, eventually
from harness.api import DEFAULT, MINIMAL
from harness.host import run_captured

from .app import PACKAGES, example

both_languages = pytest.mark.parametrize("language", ["ts", "python"])


def pattern(app, heading, *arguments):
    return app.run(example("docs/sessions.md", heading), *arguments, defaults=MINIMAL).stdout


@both_languages
def test_the_first_example_runs_from_a_packed_sdk_and_finds_the_local_service(
    app, service, language
):
    del app.environment["HUTCH_URL"]
    app.environment["HUTCH_HOME"] = str(app.folder)
    (app.folder / "hutch.sock").symlink_to(service.socket)
    before = service.sandbox_ids()
    assert app.run(example("README.md", "SDKs", language), defaults=DEFAULT).stdout == "42\n\n"
    assert service.sandbox_ids() == before


@pytest.mark.full
def test_with_no_configuration_the_first_examples_start_the_local_service(app):
    del app.environment["HUTCH_URL"]
    settings = {"HUTCH_HOME": str(app.folder / "home"), "HUTCH_EMULATED_NETWORK": "off"}
    app.environment |= settings
    for language in ("ts", "python"):
        try:
            assert app.run(example("README.md", "SDKs", language), timeout=None).stdout == "42\n\n"
        finally:
            Cli(lambda: settings)("shutdown")
    shutil.rmtree(settings["HUTCH_HOME"])


@both_languages
def test_the_reference_runs_commands(app, language):
    program = example("docs/sdk.md", "Commands", language)
    assert app.run(program, defaults=MINIMAL).stdout == "HELLO\n42\n3\n"


def test_one_sandbox_per_task(app):
    assert pattern(app, "One per task").split() == ["apple", "3"]


def test_a_long_running_process_is_found_by_the_next_run(app):
    first = pattern(app, "Long-running")
    assert re.fullmatch(r"started as \d+\n", first)
    assert pattern(app, "Long-running") == first


@pytest.mark.full
def test_a_chat_sleeps_between_visits(app, service):
    def turn(command):
        return pattern(app, "Sleeping between visits", "7", command).split()

    (pid,) = turn("echo hello >note; sleep 1000 & echo $!")
    eventually(lambda: service.sandbox("chat-7").info()["pauseReason"] == "idle", interval=1)
    assert turn("cat note; pidof sleep") == ["hello", pid]


def test_many_agents_share_one_machine(app):
    reports = pattern(app, "Many agents in one machine").strip().splitlines()
    assert reports == ["coder was here", "planner was here", "reviewer was here"]


@pytest.mark.full
def test_the_typescript_examples_fit_the_packed_types(app):
    app.add_frameworks()
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    blocks = [re.findall(r"```ts\n(.*?)```", page.read_text(), re.DOTALL) for page in pages]
    sources = {f"{i}-{j}.ts": text for i, page in enumerate(blocks) for j, text in enumerate(page)}
    sources["harness.ts"] = 'export declare const harness: import("@ai-sdk/harness").HarnessV1;'
    for name, source in sources.items():
        (app.folder / name).write_text(source)
    options = "--strict --noEmit --skipLibCheck --allowImportingTsExtensions --module nodenext"
    tsc = [BUILD / "node/bin/node", PACKAGES / ".bin/tsc", *options.split(), "--types", "node"]
    assert run_captured([*tsc, *sources], None, False, True, cwd=app.folder).stdout == ""
