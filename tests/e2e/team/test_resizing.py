"""Larger disks and volumes, and other vCPUs and memory."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually, refusal

GIBIBYTE = 1 << 30
WRITE_WHEN_TOLD = "until [ -e now ]; do sleep 0.1; done; echo still open >&3; touch done"


def size_of(sandbox, path):
    return int(sandbox.sh(f"df -Pk {path} | tail -1").split()[1]) * 1024


def test_a_disk_and_a_volume_grow_under_processes_and_a_boot_keeps_the_files(service, cli):
    cli("volume", "create", "growing", "--size", "128M")
    sandbox = service.create(volumes=[{"volume": "growing", "path": "/data"}])
    try:
        process = sandbox.sh("echo kept >/data/note; sleep 999 >/dev/null 2>&1 & echo $!")
        disk = sandbox.info()["disk"]
        cli("resize", sandbox.id, "--disk", f"{2 * disk // GIBIBYTE}G")
        assert size_of(sandbox, "/") > 1.8 * disk
        assert refusal(sandbox.call, "POST", "/resize", {"disk": disk}).code == "invalid_argument"

        assert "pause" in cli("volume", "resize", "growing", "--size", "1G", check=False).stderr
        sandbox.sh(f"({WRITE_WHEN_TOLD}) 3>/data/open >/dev/null 2>&1 &")
        cli("pause", sandbox.id)
        cli("volume", "resize", "growing", "--size", "1G")
        assert size_of(sandbox, "/data") > 0.8 * GIBIBYTE
        sandbox.sh("touch now; until [ -e done ]; do sleep 0.1; done")
        assert sandbox.read("/data/open") == b"still open\n"
        assert sandbox.sh(f"kill -0 {process} && cat /data/note") == "kept"

        sandbox.sh("echo unsynced | tee note /data/note")
        cli("resize", sandbox.id, "--cpus", 2, "--memory", "384M")
        assert sandbox.sh("nproc; cat note /data/note").split() == ["2", "unsynced", "unsynced"]
        assert int(sandbox.sh("grep MemTotal /proc/meminfo").split()[1]) > 300 * 1024
        assert size_of(sandbox, "/") > 1.8 * disk
    finally:
        sandbox.stop()
        cli("volume", "delete", "growing")


@pytest.mark.full
def test_a_resized_sandbox_pauses_forks_and_counts_against_its_quota(service, cli, tenant):
    cli("quota", "set", tenant.name, "--cpus", 4)
    sandbox = tenant.create()
    sandbox.write("note", b"kept")
    error = refusal(sandbox.call, "POST", "/resize", {"cpus": 5})
    assert "has a quota of 4 vCPUs" in error.problem["detail"]
    sandbox.call("POST", "/pause")
    assert sandbox.call("POST", "/resize", {"cpus": 2})["cpus"] == 2

    service.restart(signal.SIGTERM)
    [copy] = sandbox.call("POST", "/fork")["sandboxes"]
    for each in (sandbox, tenant.sandbox(copy["id"])):
        assert each.sh("nproc; cat note").split() == ["2", "kept"]
    assert refusal(tenant.create).code == "quota_exceeded"


@pytest.mark.full
def test_a_shrinking_sandbox_needs_the_quota_to_wake_as_it_is(cli, tenant):
    sandbox = tenant.create(cpus=2)
    sandbox.call("POST", "/pause")
    cli("quota", "set", tenant.name, "--cpus", 1)
    assert refusal(sandbox.call, "POST", "/resize", {"cpus": 1}).code == "quota_exceeded"
    assert sandbox.info()["state"] == "paused"


@pytest.mark.full
def test_a_fork_and_a_snapshot_during_a_resize_have_the_new_size(service, cli, tenant):
    cli("quota", "set", tenant.name, "--cpus", 3)
    sandbox = tenant.create()
    with ThreadPoolExecutor() as pool:
        resizing = pool.submit(sandbox.call, "POST", "/resize", {"cpus": 2})
        eventually(lambda: "2 of 3" in tenant.cli("quota", "list").stdout)
        saving = pool.submit(sandbox.call, "POST", "/snapshots", {})
        assert refusal(sandbox.call, "POST", "/fork").code == "quota_exceeded"
        resizing.result()
    snapshot = saving.result()["id"]
    sandbox.stop()
    try:
        assert tenant.api.call("POST", "/v1/sandboxes", {"snapshot": snapshot})["cpus"] == 2
    finally:
        cli("snapshot", "delete", snapshot)


@pytest.mark.full
def test_a_guest_that_never_syncs_cannot_put_a_quota_off_with_a_resize(cli, tenant):
    cli("quota", "set", tenant.name, "--cpus", 3)
    sandbox = tenant.create()
    freeze = "sleep 1; echo 1 >/sys/fs/cgroup/agent/cgroup.freeze; echo '<0>frozen' >/dev/kmsg"
    sandbox.sh(f"({freeze}) >/dev/null 2>&1 &", user="root")
    eventually(lambda: "frozen" in cli("logs", sandbox.id).stdout)
    with ThreadPoolExecutor() as pool:
        resizing = pool.submit(refusal, sandbox.call, "POST", "/resize", {"cpus": 2})
        eventually(lambda: "2 of 3" in tenant.cli("quota", "list").stdout)
        cli("quota", "set", tenant.name, "--monthly-spending", 0)
        assert resizing.result().code == "cancelled"
    eventually(lambda: sandbox.info()["state"] == "paused")
    assert (sandbox.info()["pauseReason"], sandbox.info()["cpus"]) == ("quota", 1)
    assert "0 of 3" in tenant.cli("quota", "list").stdout
