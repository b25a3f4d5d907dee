"""`hutch bench` measures what it says and cleans up. How quick anything is, is not tested."""

import json
import signal

import pytest
from harness import eventually
from harness.emulated_host import EmulatedHost

MINIMAL = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]


def test_json_has_every_sample_and_names_the_host(cli, service, host):
    only = ["--only", "create,exec,memory,pause"]
    report = json.loads(cli("bench", *MINIMAL, *only, "--rounds", "2", "--json").stdout)
    assert report["host"] == ("emulated" if isinstance(host, EmulatedHost) else "hardware")
    assert report["guestKernel"].endswith("-hutch")
    assert (report["image"], report["memory"]) == ("minimal", 256 << 20)

    metrics = report["metrics"]
    assert "create_python" not in metrics
    for name in ["create_true", "exec_true", "idle_memory", "pause", "wake"]:
        low, high = sorted(metrics[name]["samples"])
        assert 0 < low == metrics[name]["p50"] <= high == metrics[name]["p99"]
    assert 10e6 < metrics["pause_bytes"]["p50"] < 30e6
    assert metrics["pause_unchanged_bytes"]["p50"] < 5e6
    assert service.api.call("GET", "/v1/sandboxes", label="hutch=bench")["sandboxes"] == []


def test_qemu_runs_beside_the_local_service_and_the_page_needs_nothing_else(host):
    folder = host.make_dir()
    page = folder / "report.html"
    hutch = ["env", f"HUTCH_HOME={folder}", "hutch"]
    flags = ["--qemu", "--only", "create,counts", "--rounds", "1", "--json", "--html", page]
    try:
        report = json.loads(host.run(*hutch, "bench", *MINIMAL, *flags).stdout)
    finally:
        host.run(*hutch, "shutdown")

    ours, theirs = report["metrics"], report["peers"]["qemu"]["metrics"]
    for name in ["create_true", "vm_exits", "system_calls"]:
        ratio = ours[name]["p50"] / theirs[name]["p50"]
        assert report["ratios"][f"{name}/qemu"] == pytest.approx(ratio)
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
        # A first round makes six.
        eventually(lambda: creates() > earlier + 7)
        bench.send_signal(signal.SIGINT)
        report = json.loads(bench.communicate()[0])
    assert bench.returncode == -signal.SIGINT
    assert 1 <= report["rounds"] <= len(report["metrics"]["exec_true"]["samples"])
    assert service.api.call("GET", "/v1/sandboxes", label="hutch=bench")["sandboxes"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "spoon"], 'no scenario "spoon"'),
        (["--rounds", "0"], "--rounds"),
        (["--concurrency", "many"], "--concurrency"),
        (["--image", "nothing"], "nothing"),
    ],
)
def test_bad_options_are_named(cli, arguments, message):
    result = cli("bench", *arguments, check=False)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.full
def test_every_scenario_runs_on_the_default_image(cli):
    shape = ["--cpus", "1", "--memory", "1G"]
    table = cli("bench", *shape, "--rounds", "1", "--only", "all", timeout=None).stdout
    for row in ["cold boot", "never warmed", "in the guest", "10 such forks", "Python / warm exec"]:
        assert row in table
