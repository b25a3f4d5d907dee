"""`hutch bench` measures what it says and cleans up. How quick anything is, is not tested."""

import json
import platform
import re
import shlex
import signal
import statistics

import pytest
from harness import BUILD, eventually
from harness.emulated_host import EmulatedHost

MINIMAL = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
KERNEL = BUILD / "assets/vmlinux"
START_PHASES = ["request", "launch", "restore", "prepare", "command"]


def assert_phases_add_up(metric, names):
    assert list(metric["phases"]) == names
    phases = [phase["samples"] for phase in metric["phases"].values()]
    assert min(map(min, phases)) >= 0
    assert [sum(parts) for parts in zip(*phases, strict=True)] == pytest.approx(metric["samples"])


def test_json_has_every_sample_and_names_the_host(cli, service, host):
    flags = ["--only", "create,exec,memory,pause", "--rounds", "2", "--count-rounds", "0", "--json"]
    report = json.loads(cli("bench", *MINIMAL, *flags).stdout)
    assert report["host"] == ("emulated" if isinstance(host, EmulatedHost) else "hardware")
    assert report["guestKernel"].endswith("-hutch")
    assert (report["image"], report["memory"]) == ("minimal", 256 << 20)
    assert report["commandLine"] == shlex.join(["hutch", "bench", *MINIMAL, *flags])
    assert report["machine"]["kernel"] == platform.release()
    assert re.fullmatch(r"[0-9a-f]{12,}(-dirty)?|unknown", report["commit"])

    metrics = report["metrics"]
    assert "create_python" not in metrics
    for name in ["create_true", "exec_true", "idle_memory", "pause", "wake"]:
        low, high = sorted(metrics[name]["samples"])
        assert 0 < low <= metrics[name]["mean"] <= high
        assert metrics[name]["p50"] is None
    assert_phases_add_up(metrics["create_true"], START_PHASES)
    assert_phases_add_up(metrics["wake"], START_PHASES)
    assert 10e6 < metrics["pause_bytes"]["mean"] < 30e6
    assert metrics["pause_unchanged_bytes"]["mean"] < 5e6
    assert service.api.call("GET", "/v1/sandboxes", label="hutch=bench")["sandboxes"] == []


def test_a_create_through_the_e2b_front_end_is_compared_with_hutchs_own(service, host):
    hutch = ["env", f"HUTCH_HOME={service.home}", "hutch"]
    flags = ["--cpus", "1", "--memory", "1G", "--only", "e2b", "--rounds", "2", "--json"]
    keys, sandboxes = service.api.call("GET", "/v1/keys"), service.sandbox_ids()
    metrics = json.loads(host.run(*hutch, "bench", *flags).stdout)["metrics"]
    assert [len(metrics[name]["samples"]) for name in ("create_line", "e2b_line")] == [2, 2]
    assert (service.api.call("GET", "/v1/keys"), service.sandbox_ids()) == (keys, sandboxes)


def test_a_command_is_timed_on_a_snapshot_and_the_report_compares(cli, sandbox, tmp_path):
    sandbox.write("it's here", b"")
    snapshot = cli("snapshot", "create", sandbox.id, "bench-start").stdout.strip()
    command = ["test", "-e", "it's here"]
    flags = ["--snapshot", snapshot, "--rounds", "6", "--json", "--trace", tmp_path / "trace.json"]
    try:
        text = cli("bench", *flags, "--", *command).stdout
    finally:
        cli("snapshot", "delete", snapshot)

    report = json.loads(text)
    assert report["command"] == shlex.split(report["commandLine"])[-3:] == command
    cold, warm = report["metrics"]["create_command"], report["metrics"]["exec_command"]
    assert cold["p50"] == pytest.approx(statistics.median(cold["samples"]))
    ratio = report["ratios"]["create_command/exec_command"]
    interval = report["intervals"]["create_command/exec_command"]
    assert interval["low"] <= ratio == pytest.approx(cold["p50"] / warm["p50"])
    assert ratio <= interval["high"]

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lengths = [event["dur"] / 1000 for event in events if event["name"] == cold["description"]]
    assert lengths == pytest.approx(cold["samples"], abs=0.002)

    saved = tmp_path / "report.json"
    saved.write_text(text)
    assert cli("bench", "compare", saved, saved).stdout.count("no difference") == 2
    refusal = cli("bench", "compare", saved, tmp_path / "trace.json", check=False)
    assert "trace.json is not a report" in refusal.stderr


def test_a_kernel_boots_until_its_console_shows_the_text(host):
    kernel = ["hutch", "bench", "--kernel", KERNEL, "--memory", "128M", "--rounds", "1"]
    texts = [
        "--append",
        "earlycon=uart,io,0x3f8",
        "--mark",
        "Linux version",
        "--until",
        "Command line",
    ]
    report = json.loads(host.run(*kernel, *texts, "--count-rounds", "0", "--json").stdout)
    assert_phases_add_up(report["metrics"]["kernel_boot"], ["launch", "silent", "mark_1", "until"])


def test_qemu_runs_beside_the_local_service_and_the_page_needs_nothing_else(host):
    folder = host.make_dir()
    page = folder / "report.html"
    hutch = ["env", f"HUTCH_HOME={folder}", "hutch"]
    flags = ["--qemu", "--only", "create", "--rounds", "1", "--json", "--html", page]
    try:
        report = json.loads(host.run(*hutch, "bench", *MINIMAL, *flags).stdout)
    finally:
        host.run(*hutch, "shutdown")

    for metrics in [report["metrics"], report["peers"]["qemu"]["metrics"]]:
        create = metrics["create_true"]
        assert len(create["samples"]) == 1
        assert_phases_add_up(create, START_PHASES)
        counts = {name: count["mean"] for name, count in create["counts"].items()}
        assert counts["vm_exits"] >= counts["vm_page_faults"] > 0 < counts["system_calls"]
    html = host.run("cat", page).stdout
    assert "<svg" in html
    assert "qemu" in html
    assert "src=" not in html
    assert "href=" not in html


def test_an_interrupted_run_gives_its_figures_and_leaves_no_sandbox(cli, service):
    def creates():
        return service.log.read_text().count("event=created")

    earlier = creates()
    flags = ["--only", "create,exec", "--rounds", "10000", "--json"]
    with cli.popen("bench", *MINIMAL, *flags) as bench:
        # The set-up and the first round make four.
        eventually(lambda: creates() > earlier + 4)
        bench.send_signal(signal.SIGINT)
        report = json.loads(bench.communicate()[0])
    assert bench.returncode == -signal.SIGINT
    assert 1 <= report["rounds"] == len(report["metrics"]["exec_true"]["samples"])
    assert service.api.call("GET", "/v1/sandboxes", label="hutch=bench")["sandboxes"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "spoon"], 'no scenario "spoon"'),
        (["--rounds", "0"], "--rounds"),
        (["--concurrency", "many"], "--concurrency"),
        (["--image", "nothing"], "nothing"),
        (["--dirty-tracking", "maybe"], "off, on or both"),
        (
            [*MINIMAL, "--", "sh", "-c", "echo oh no >&2; exit 3"],
            'status 3 in a guest of hutch: "oh no"',
        ),
        ([*MINIMAL, "--only", "stall", "--rounds", "1"], "nothing was measured"),
    ],
)
def test_bad_options_are_named(cli, arguments, message):
    result = cli("bench", *arguments, check=False)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.full
def test_every_scenario_runs_on_the_default_image(cli):
    shape = ["--cpus", "1", "--memory", "1G"]
    flags = ["--rounds", "1", "--only", "all", "--rest", "1", "--json"]
    metrics = json.loads(cli("bench", *shape, *flags, timeout=None).stdout)["metrics"]
    for name in ["create_unwarmed", "spawn_python", "fork_stall", "used_wake", "rested_memory"]:
        assert metrics[name]["mean"] > 0
    assert metrics["stored_file"]["mean"] > 100 << 20
    assert_phases_add_up(
        metrics["boot"], ["request", "launch", "load", "kernel", "init", "command"]
    )
    assert_phases_add_up(metrics["fork_10"], ["save", *START_PHASES[1:]])


def test_the_launch_of_a_bundle_is_timed_and_weighed(host, service, bundle):
    flags = ["--only", "launch", "--bundle", bundle, "--rounds", "1", "--count-rounds", "0"]
    bench = ["env", f"HUTCH_HOME={service.home}", "hutch", "bench", *MINIMAL, *flags, "--json"]
    metrics = json.loads(host.run(*bench).stdout)["metrics"]
    assert metrics["launch_true"]["mean"] > 0
    assert 0.5 * (1 << 20) < metrics["launch_memory"]["mean"] < 4 << 20
