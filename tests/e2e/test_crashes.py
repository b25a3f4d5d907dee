"""Kills the service, a monitor or the whole host in the middle of pauses, forks and compactions.

The soak is `./dev e2e --full -k soak`.
"""

import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import ApiError, eventually

# Each step leaves its number in memory, and synced on the disk and on the volume.
STEP = "echo {0} | tee -a steps /data/steps >>/dev/shm/steps; sync steps /data/steps"


def numbers(text):
    return [int(word) for word in text.split()]


class Victim:
    """A sandbox, and the steps and forks of it that the service has acknowledged."""

    def __init__(self, service, name):
        self.service = service
        service.api.call("POST", "/v1/volumes", {"name": name, "size": "128MiB"})
        self.sandbox = service.create(volumes=[{"volume": name, "path": "/data"}])
        self.last_step = 0
        self.synced = []
        # Each copy's id, and the steps that it must have.
        self.copies = {}
        self.step()
        self.pause()

    def step(self):
        self.last_step += 1
        self.sandbox.sh(STEP.format(self.last_step))
        self.synced.append(self.last_step)

    def pause(self):
        self.sandbox.call("POST", "/pause")

    def fork(self):
        copies = self.sandbox.call("POST", "/fork", {"count": 2})["sandboxes"]
        assert len(copies) == 2
        self.copies |= {copy["id"]: list(self.synced) for copy in copies}

    def work_until_killed(self, action, killing):
        """Pauses pile up layers, so the service compacts them meanwhile."""
        try:
            for _ in range(2):
                self.step()
                action(self)
        except (ApiError, httpx.HTTPError, RuntimeError):
            # Only the kill excuses a failure.
            if not killing.is_set():
                raise

    def check_and_stop_copies(self):
        while self.copies:
            id, steps = self.copies.popitem()
            copy = self.service.sandbox(id)
            for file in ("/dev/shm/steps", "steps"):
                assert set(steps) <= set(numbers(copy.sh(f"cat {file}"))), file
            copy.stop()

    def check(self, target):
        has_crashed = self.sandbox.info()["state"] == "crashed"
        assert not (has_crashed and target == "service")
        if target == "host":
            # A sandbox without a name need not outlive a power cut.
            self.copies.clear()
        self.check_and_stop_copies()
        self.sandbox.call("POST", "/wake", {})
        self.sandbox.call("POST", "/verify")
        self.sandbox.sh("sudo sysctl -qw vm.drop_caches=3")
        if has_crashed:
            self.sandbox.sh("cp steps /dev/shm/steps")
        for file in ("/dev/shm/steps", "steps", "/data/steps"):
            assert set(self.synced) <= set(numbers(self.sandbox.sh(f"cat {file}"))), file


def kill(service, victim, target, monitor):
    if target == "host":
        service.host.cut_power()
    elif target == "service":
        service.stop(signal.SIGKILL)
    else:
        # The monitor changes with each wake.
        monitor = victim.sandbox.monitor_pid() or monitor
        service.host.run(
            "sh", "-c", "grep -q hutch-vmm /proc/$0/comm && kill -9 $0", monitor, check=False
        )
        # Until it has ended, a wake would find the sandbox running, and do nothing.
        eventually(lambda: victim.sandbox.info() and victim.sandbox.monitor_pid() != monitor)


def run_rounds(service, seed, rounds):
    """Each round is what to kill, and the action to kill it during."""
    chance = random.Random(seed)
    name = f"crashes-{seed}"
    others = service.sandbox_ids()
    victim = Victim(service, name)
    started = time.monotonic()
    victim.step()
    victim.pause()
    # So that the kills fall all over an action, however fast the host is.
    span = 2 * (time.monotonic() - started)

    for target, action in rounds:
        victim.sandbox.call("POST", "/wake", {})
        monitor = victim.sandbox.monitor_pid()
        killing = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(victim.work_until_killed, action, killing)
            time.sleep(chance.uniform(0, span))
            killing.set()
            kill(service, victim, target, monitor)
        if target == "host":
            service.power_cycle()
        elif target == "service":
            service.start()
        work.result()
        victim.check(target)
        service.stop_sandboxes(keep=[*others, victim.sandbox.id])

    # Every fork above may have been cut short by its kill, so one more must succeed.
    victim.fork()
    victim.check_and_stop_copies()
    victim.sandbox.stop()
    service.api.call("DELETE", f"/v1/volumes/{name}")


def test_what_was_acknowledged_survives_kills(service):
    rounds = itertools.product(["service", "monitor"], [Victim.pause, Victim.fork])
    run_rounds(service, seed=1, rounds=[*rounds, ("host", Victim.pause)])


def test_a_fork_that_a_kill_cuts_short_leaves_no_copy_without_its_lease(service):
    parent = service.create()
    others = service.sandbox_ids()
    folders = service.home / "sandboxes"
    count = f"$(find {folders} -name manifest | wc -l)"
    parent.call("POST", "/pause")
    wanted = int(service.host.run(f"echo {count}").stdout) + 2
    with ThreadPoolExecutor(1) as pool:
        pool.submit(parent.call, "POST", "/fork", {"count": 24, "leaseSeconds": 600})
        service.host.run(f"until [ {count} -ge {wanted} ]; do :; done; kill -9 {service.pid}")
        service.stop(signal.SIGKILL)
    service.start()
    left = set(service.sandbox_ids()) - set(others)
    assert [id for id in left if not service.sandbox(id).info()["lease"]] == []
    assert parent.sh("echo alive") == "alive"


def test_a_named_sandbox_survives_a_power_cut_right_after_its_create(service):
    sandbox = service.create(name="just-made", env={"KEPT": "yes"})
    service.power_cycle()
    sandbox.call("POST", "/wake", {})
    assert service.sandbox("just-made").sh("echo $KEPT") == "yes"


@pytest.mark.full
@pytest.mark.timeout(7200)
def test_soak(service):
    chance = random.Random(2)
    targets = chance.choices(["service", "monitor", "host"], weights=[2, 2, 1], k=100)
    actions = chance.choices([Victim.pause, Victim.fork], weights=[2, 1], k=100)
    run_rounds(service, seed=2, rounds=zip(targets, actions, strict=True))
