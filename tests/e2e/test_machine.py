"""The machine that a guest finds itself in, and the process around it."""

import time

import pytest
from harness import ApiError, eventually

# The guest's kernel panics when its out-of-memory killer is told to.
PANIC = "sysctl vm.panic_on_oom=2; echo 1M >/sys/fs/cgroup/commands/memory.max; tail /dev/zero"


def private_memory(sandbox):
    return sandbox.call("GET", "/footprint")["privateMemory"]


def test_each_create_has_the_date_its_own_name_and_fresh_randomness(service, host):
    sandboxes = [service.create() for _ in range(2)]
    first_words = "head -c 16 /dev/urandom | md5sum; hostname; date +%s"
    before = int(host.run("date +%s").stdout)
    answers = [sandbox.sh(first_words).split("\n") for sandbox in sandboxes]
    after = int(host.run("date +%s").stdout)

    assert answers[0][0] != answers[1][0]
    assert [name for _, name, _ in answers] == [sandbox.id for sandbox in sandboxes]
    # The guest's clock is behind by the time that the message with the date took.
    assert all(before - 5 <= int(date) <= after + 1 for _, _, date in answers)


def test_a_monitor_has_its_own_namespaces_an_empty_root_and_no_privileges(sandbox, host):
    pid = sandbox.monitor_pid()
    for kind in ("user", "mnt", "pid", "net", "ipc", "uts"):
        links = host.run("readlink", f"/proc/{pid}/ns/{kind}", f"/proc/self/ns/{kind}").stdout
        assert len(set(links.split())) == 2, kind
    assert host.run("ls", "-A", f"/proc/{pid}/root/").stdout == ""

    lines = host.read(f"/proc/{pid}/status").decode().splitlines()
    status = {name: value.split() for name, value in (line.split(":", 1) for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"]
    assert int(status["CapEff"][0], 16) == int(status["CapPrm"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"]
    assert status["Seccomp"] == ["2"]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("poweroff -f", "the guest powered off"),
        (PANIC, "Kernel panic"),
    ],
)
def test_a_guest_that_ends_says_how(sandbox, ending, reason):
    with pytest.raises(ApiError) as refusal:
        sandbox.exec(ending, user="root")
    assert refusal.value.code == "sandbox_crashed"
    assert reason in refusal.value.problem["detail"]
    assert sandbox.info()["state"] == "crashed"


def test_what_the_guest_frees_leaves_the_host_and_the_next_snapshot(sandbox):
    megabyte = 1 << 20
    sandbox.sh(
        "head -c 1m /dev/urandom >seed;"
        " for n in $(seq 64); do echo seed; done | xargs cat >/dev/shm/large"
    )
    assert private_memory(sandbox) > 64 * megabyte
    sandbox.sh("rm /dev/shm/large")
    eventually(lambda: private_memory(sandbox) < 32 * megabyte)
    assert sandbox.call("POST", "/pause")["lastSnapshotBytes"] < 32 * megabyte


def test_the_monotonic_clock_does_not_count_a_pause_and_timers_go_on(sandbox):
    sandbox.sh("(sleep 3; touch rang) >/dev/null 2>&1 &")
    sandbox.call("POST", "/pause")
    time.sleep(4)
    sandbox.sh("until [ -e rang ]; do sleep 0.1; done")
    assert sandbox.sh("dmesg | grep -ci 'lockup\\|stall\\|unstable' || true", user="root") == "0"


@pytest.mark.full
@pytest.mark.timeout(7200)
def test_the_largest_machine_has_its_cores_and_uses_memory_above_the_hole(service):
    request = {"image": "minimal", "cpus": 16, "memory": "64GiB", "disk": "1TiB"}
    reply = service.api.post("/v1/sandboxes", json=request, timeout=3600)
    assert reply.is_success, reply.text
    sandbox = service.sandbox(reply.json()["id"])

    topology = "/sys/devices/system/cpu/cpu*/topology"
    assert sandbox.sh("nproc") == "16"
    assert sandbox.sh(f"cat {topology}/physical_package_id | sort -u") == "0"
    assert sandbox.sh(f"cat {topology}/core_id | sort -n").split() == [str(n) for n in range(16)]
    assert int(sandbox.sh("awk '/MemTotal/ {print $2}' /proc/meminfo")) > 62 << 20
    assert int(sandbox.sh("df /workspace | awk 'NR == 2 {print $2}'")) > 1000 << 20

    checksum = sandbox.sh("head -c 50m /dev/urandom | tee /dev/shm/large | md5sum")
    # Zone Normal is the memory above 4 GiB.
    pages_above = "/zone / {z = /Normal/} z && /nr_zone_.*active_anon/ {n += $2} END {print n}"
    assert int(sandbox.sh(f"awk '{pages_above}' /proc/zoneinfo")) > (45 << 20) // 4096
    sandbox.call("POST", "/pause")
    assert sandbox.sh("md5sum </dev/shm/large") == checksum
