"""A guest harms only itself: its neighbour answers, and the service's memory stays flat."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import BUILD, eventually, refusal

MEBIBYTE = 1 << 20


@pytest.fixture
def neighbour(service):
    """It must still answer after the test."""
    sandbox = service.create()
    sandbox.sh("echo fine >state")
    with service.growing_by_at_most(16):
        yield sandbox
        assert sandbox.sh("cat state") == "fine"


def start(sandbox, line):
    sandbox.call("POST", "/processes", {"command": line, "user": "root", "id": "attack"})


def add_impostor(sandbox):
    sandbox.write("impostor", (BUILD / "tests/hostile/impostor").read_bytes(), mode="755")


def test_a_fork_bomb_meets_its_limit_and_can_be_killed(sandbox, neighbour):
    # The limit is lowered, since an emulated guest takes minutes to reach the usual one.
    own_limit = "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max"
    assert 100 < int(sandbox.sh(f"cat {own_limit}")) < 32768
    start(sandbox, f"echo 40 >{own_limit}; b() {{ b & b & sleep 999; }}; b & exec sleep 999")
    eventually(lambda: sandbox.call("GET", "/processes/attack")["stderrBytes"])
    assert neighbour.sh("echo up") == "up"
    sandbox.call("DELETE", "/processes/attack")
    assert "sleep" not in sandbox.sh("ps -o comm")


def test_a_memory_hog_fails_and_the_agent_lives_on(sandbox, neighbour):
    # The kernel would refuse a request for more than it has, so some is taken beforehand.
    sandbox.sh("fallocate -l 50M /dev/shm/ballast")
    result = sandbox.exec(["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1"])
    assert (result.status, result.reply["outOfMemory"]) == (137, True)
    assert sandbox.sh("echo alive") == "alive"


def test_a_full_disk_fails_the_write_and_the_agent_lives_on(service, neighbour):
    sandbox = service.create(disk="128MiB")
    sandbox.write("note", b"old")
    filling = sandbox.exec("fallocate -l 200M big; cat /dev/zero >rest", user="root")
    assert b"No space left" in filling.stderr
    assert refusal(sandbox.write, "note", bytes(8 * MEBIBYTE)).code == "no_space"
    assert sandbox.read("note") == b"old"
    sandbox.sh("rm -f big rest")
    sandbox.write("note", b"new")


@pytest.mark.parametrize("flood", ["yes >/dev/console", "./impostor flood"])
def test_a_flood_is_kept_within_bounds(service, sandbox, neighbour, flood):
    add_impostor(sandbox)
    start(sandbox, flood)
    for _ in range(5):
        assert neighbour.sh("sleep 0.5; echo up") == "up"
    assert sandbox.call("GET", "/processes/attack")["exit"] is None
    assert sandbox.call("GET", "/footprint")["privateMemory"] < 64 * MEBIBYTE
    assert service.host.read(service.home / "sandboxes" / sandbox.id / "monitor.log") == b""
    sandbox.call("DELETE", "/processes/attack")


def test_a_kernel_panic_ends_only_that_sandbox(sandbox, neighbour):
    panic = "sysctl vm.panic_on_oom=2; echo 1M >/sys/fs/cgroup/commands/memory.max; tail /dev/zero"
    assert "Kernel panic" in refusal(sandbox.exec, panic, user="root").problem["detail"]


def test_an_agent_that_sends_garbage_is_named_and_its_sandbox_can_be_paused(sandbox, neighbour):
    add_impostor(sandbox)
    for call in (
        lambda: sandbox.exec("./impostor garbage", user="root"),
        lambda: sandbox.exec("true"),
        lambda: sandbox.read("/etc/hosts"),
        lambda: sandbox.call("GET", "/files/list"),
    ):
        error = refusal(call)
        assert error.code == "guest_unresponsive"
        assert error.problem["detail"].isprintable()
    assert sandbox.call("POST", "/pause")["state"] == "paused"


@pytest.mark.full
def test_a_stop_goes_before_the_calls_that_wait_for_a_stalled_agent(service, sandbox, neighbour):
    add_impostor(sandbox)
    start(sandbox, "sleep 1; exec ./impostor stall")

    def is_stalled():
        try:
            service.api.get(sandbox.path + "/processes", timeout=3)
        except httpx.TimeoutException:
            return True

    eventually(is_stalled)
    sandbox.call("POST", "/pause")
    waking = f'event=waking sandbox="{sandbox.id}"'
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(refusal, sandbox.exec, "true") for _ in range(3)]
        eventually(lambda: waking in service.log.read_text())
        assert neighbour.sh("echo up") == "up"
        sandbox.stop()
        assert {call.result().code for call in calls} == {"sandbox_stopped"}
    assert service.log.read_text().count(waking) == 1
