"""The service on a host whose date is wrong, or whose memory runs short, or where a pause fails."""

import contextlib
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Service, eventually, refusal

MEBIBYTE = 1 << 20


@pytest.fixture
def emulated_service(service, emulated, tmp_path):
    """A service on a host that a test may mistreat."""
    if service.host is emulated:
        yield service
        return
    own = Service(emulated, emulated.make_dir(), tmp_path / "emulated.log")
    own.start()
    yield own
    own.stop_sandboxes()
    own.stop()


@contextlib.contextmanager
def date_off_by(host, days):
    host.run("date", "-us", f"{days:+} days")
    try:
        yield
    finally:
        host.run("date", "-us", f"{-days:+} days")


def let_a_lease_end(named, seconds=1):
    """So the service has looked over all its sandboxes since, and that much time has passed."""
    named.call("PATCH", body={"leaseSeconds": seconds})
    eventually(lambda: named.info()["lease"] is None, timeout=60)


@pytest.mark.full
def test_no_step_of_the_date_deletes_or_prolongs_anything(emulated_service):
    service = emulated_service
    witness = service.create(name="witness")
    witness.call("POST", "/pause")
    leased, paused = service.create(leaseSeconds=3600), service.create()
    everything = set(service.sandbox_ids())
    leased.sh("while sleep 0.2; do date +%Y%j >>/dev/shm/days; done >/dev/null 2>&1 &")

    with date_off_by(service.host, -40):
        paused.call("POST", "/pause")
        witness.call("PATCH", body={"leaseSeconds": 3600})
    with date_off_by(service.host, 40):
        service.restart(signal.SIGUSR2)
        assert witness.info()["lease"]
        let_a_lease_end(witness)
        assert set(service.sandbox_ids()) == everything
        usage = service.api.call("GET", "/v1/usage", sandbox=paused.id)["total"]
        assert usage["storageGibSeconds"] < 3600 * usage["storedBytes"] / (1 << 30)
        assert (
            service.api.call("GET", "/v1/usage", sandbox=leased.id)["total"]["runningSeconds"]
            < 3600
        )
        # The guest has had the new date since before this call.
        let_a_lease_end(witness, seconds=2)
        assert leased.sh("tail -n 3 /dev/shm/days").split() == 3 * [
            service.host.run("date -u +%Y%j").stdout.strip()
        ]
        leased.call("PATCH", body={"leaseSeconds": 1})
    eventually(lambda: leased.id not in service.sandbox_ids(), timeout=60)


def test_a_lease_outlasts_a_failed_pause_and_a_command_that_is_followed(service, host):
    sandbox = service.create(leaseSeconds=3600)
    monitor = sandbox.monitor_pid()
    manifest = service.home / "sandboxes" / sandbox.id / "manifest"
    eventually(lambda: host.run("test", "-e", f"{manifest}.first", check=False).returncode)
    # The pause first waits for the monitor, and then cannot replace the manifest.
    host.run(f"mv {manifest} {manifest}.away && mkdir {manifest} && kill -STOP {monitor}")
    with ThreadPoolExecutor() as pool:
        try:
            pause = pool.submit(refusal, sandbox.call, "POST", "/pause")
            for _ in range(5):
                time.sleep(0.2)
                assert sandbox.call("POST", "/lease")["seconds"] == 3600
        finally:
            host.run("kill", "-CONT", monitor)
        assert "runs on" in pause.result().problem["detail"]
        host.run(f"rmdir {manifest} && mv {manifest}.away {manifest}")
        assert sandbox.info()["lease"]["seconds"] == 3600

    command = {"command": "sleep 3"}
    with service.api.stream("POST", sandbox.path + "/exec/stream", json=command) as response:
        events = response.iter_lines()
        assert '"start"' in next(events)
        sandbox.call("PATCH", body={"leaseSeconds": 1})
        assert '"exitCode":0' in list(events)[-1]
    eventually(lambda: sandbox.id not in service.sandbox_ids())


@pytest.mark.full
def test_a_stall_of_the_service_does_not_count_against_a_lease(service, host):
    witness, sandbox = service.create(name="witness"), service.create()
    witness.call("POST", "/pause")
    sandbox.call("PATCH", body={"leaseSeconds": 20})
    # It has a few seconds left when the stall begins.
    let_a_lease_end(witness, 12)
    host.run(f"kill -STOP {service.pid}; sleep 9; kill -CONT {service.pid}")

    let_a_lease_end(witness)
    assert sandbox.call("POST", "/lease")["seconds"] == 20


def meminfo(host, field):
    """In mebibytes."""
    return int(re.search(rf"{field}: +(\d+)", host.read("/proc/meminfo").decode())[1]) >> 10


def spare_memory(host):
    # MemAvailable leaves out the free pages on each CPU's list, which can be hundreds of megabytes.
    listed = int(host.run("awk '/count:/ { n += $2 } END { print n }' /proc/zoneinfo").stdout)
    return meminfo(host, "MemAvailable") + listed * 4096 // MEBIBYTE


@contextlib.contextmanager
def memory_down_to(host, mebibytes):
    """Huge pages that are set aside take memory, and no time to fill."""
    try:
        host.write("/proc/sys/vm/nr_hugepages", str((spare_memory(host) - mebibytes) // 2))
        # Linux finds too few of them where memory is fragmented, so small pages take the rest.
        if (rest := spare_memory(host) - mebibytes) > 0:
            host.run("fallocate", "--length", f"{rest}M", "/dev/shm/ballast")
        yield
    finally:
        host.write("/proc/sys/vm/nr_hugepages", "0")
        host.run("rm", "-f", "/dev/shm/ballast")


def test_a_host_short_of_memory_delays_a_command(emulated_service):
    service, host = emulated_service, emulated_service.host
    # With this flag the floor is a sixteenth of the host, which leaves its own programs room.
    eighth = meminfo(host, "MemTotal") // 8
    usual = service.flags
    service.flags = [*usual, "--min-free-memory", f"{eighth}M"]
    service.restart(signal.SIGUSR2)
    try:
        sandbox = service.create()
        with service.cli.popen("exec", sandbox.id, "--", "cat", stdin=subprocess.PIPE) as cat:
            eventually(lambda: sandbox.call("GET", "/processes")["processes"])
            with memory_down_to(host, eighth * 3 // 8):
                assert eventually(lambda: sandbox.info()["pauseReason"]) == "host_memory"
            eventually(lambda: sandbox.info()["state"] == "running")
            assert cat.communicate(b"whole")[0] == b"whole"
        assert f'event=short_of_memory sandbox="{sandbox.id}"' in service.log.read_text()
    finally:
        service.flags = usual
        service.restart(signal.SIGUSR2)


def outgrow(service, sandboxes, mebibytes):
    """Each guest fills its memory in one command, which ends well although the guest is paused."""
    fill = (
        "sudo mount -o remount,size=100% /dev/shm; cd /dev/shm; head -c 1m /dev/urandom >seed"
        f"; for n in $(seq {mebibytes}); do cp seed $n; done; md5sum * | cut -c-32 | uniq -c"
    )

    def run(sandbox):
        if sandbox is sandboxes[0]:
            return sandbox.sh(fill, timeoutSeconds=0)
        # Following output wakes nothing, so these rely on the service for that.
        return service.cli("exec", sandbox.id, "--", "sh", "-c", fill, timeout=None).stdout

    logged = len(service.log.read_text())
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(run, each) for each in sandboxes]
        while not all(job.done() for job in jobs):
            assert service.api.call("GET", "/healthz") == {"status": "ok"}
            time.sleep(1)
        assert [job.result().split()[::2] for job in jobs] == [[str(mebibytes + 1)]] * len(jobs)
    log = service.log.read_text()[logged:]
    assert "event=short_of_memory" in log
    assert 'reason="host_memory"' in log
    assert "event=crashed" not in log


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_sandboxes_that_outgrow_a_cgroup_above_the_service_take_turns(emulated_service):
    service, host = emulated_service, emulated_service.host
    sandboxes = [service.create(idlePauseSeconds=2) for _ in range(3)]
    monitor = host.read(f"/proc/{sandboxes[-1].monitor_pid()}/cgroup").decode().strip()
    limit = "/sys/fs/cgroup/" + monitor.split("/")[1] + "/memory.max"
    host.write(limit, str(300 * MEBIBYTE))
    try:
        outgrow(service, sandboxes, 150)
    finally:
        host.write(limit, "max")


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_sandboxes_that_outgrow_the_host_take_turns(emulated_service):
    service, host = emulated_service, emulated_service.host
    sandboxes = [service.create(idlePauseSeconds=0) for _ in range(3)]
    with memory_down_to(host, 420):
        outgrow(service, sandboxes, 170)
