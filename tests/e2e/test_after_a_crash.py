"""What a sandbox keeps when its guest reboots or crashes."""

import json

import pytest
from harness import eventually, refusal


@pytest.fixture
def resumed(sandbox):
    """It has synced a file since its last pause."""
    sandbox.sh("echo old | tee file >/dev/shm/file")
    sandbox.call("POST", "/pause")
    sandbox.sh("echo new >file; sync")
    return sandbox


def kill_monitor(service, sandbox):
    service.host.run("kill", "-KILL", sandbox.monitor_pid())
    eventually(lambda: sandbox.info()["state"] == "crashed")


def tool_text(sandbox, command):
    result = sandbox.call("POST", "/tools/runtime_exec", {"command": command})
    return "".join(block["text"] for block in result["content"])


def test_a_guest_that_reboots_comes_back_by_itself_with_its_files(resumed):
    monitor = resumed.monitor_pid()
    refused = refusal(resumed.sh, "echo again >>file; sync; sudo reboot -f")
    assert refused.code == "sandbox_crashed" and "rebooted" in refused.problem["detail"]
    eventually(lambda: resumed.monitor_pid() not in (0, None, monitor))
    assert resumed.sh("cat file; ls /dev/shm") == "new\nagain"
    assert "rebooted" in resumed.info()["lastLoss"]


def test_the_tools_boot_a_crashed_sandbox_and_tell_the_model_once(service, resumed):
    kill_monitor(service, resumed)
    outcome = json.loads(tool_text(resumed, "cat file"))
    assert outcome["stdout"] == "new\n" and "processes ended" in outcome["note"]
    assert "note" not in json.loads(tool_text(resumed, "true"))

    told = tool_text(resumed, "sudo poweroff -f")
    assert "powered off" in told and "hutch wake" not in told
    assert "note" not in json.loads(tool_text(resumed, "true"))


def test_the_way_back_to_the_last_save_keeps_the_newer_disk_as_a_snapshot(service, cli, resumed):
    assert "running" in cli("wake", "--last-save", resumed.id, check=False).stderr
    kill_monitor(service, resumed)
    assert "--last-save" in refusal(resumed.sh, "true").problem["detail"]

    kept = cli("wake", "--last-save", resumed.id).stdout.strip()
    assert resumed.sh("cat file /dev/shm/file") == "old\nold"
    assert service.create(snapshot=kept).sh("cat file") == "new"
    cli("snapshot", "delete", kept)


def test_the_kernel_would_kill_a_monitor_before_the_service(service, sandbox):
    def score(pid):
        return int(service.host.read(f"/proc/{pid}/oom_score"))

    assert score(sandbox.monitor_pid()) > score(service.pid) + 500
