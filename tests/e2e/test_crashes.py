"""Kills the service, a monitor or the whole host in the middle of pauses, forks and compactions.

The soak is `./dev e2e --full -k soak`.
"""

import contextlib
import random
import signal
import threading
import time

import httpx
import pytest
from harness import ApiError, eventually

# Each step leaves its number in memory, and synced on the disk and on the volume.
STEP = "echo {0} | tee -a steps /data/steps >>/dev/shm/steps; sync steps /data/steps"


def numbers(text):
    return [int(word) for word in text.split()]


class Victim:
    """A sandbox, and what has been promised about it."""

    def __init__(self, service, name):
        self.service = service
        service.api.call("POST", "/v1/volumes", {"name": name, "size": "128MiB"})
        self.sandbox = service.create(volumes=[{"volume": name, "path": "/data"}])
        self.last_step = 0
        self.synced = []
        self.step()
        self.pause()

    def step(self):
        self.last_step += 1
        self.sandbox.sh(STEP.format(self.last_step))
        self.synced.append(self.last_step)

    def pause(self):
        self.sandbox.call("POST", "/pause")

    def fork(self):
        self.sandbox.call("POST", "/fork", {"count": 2})

    def work_until_killed(self, action):
        """Pauses pile up layers, so the service compacts them meanwhile."""
        with contextlib.suppress(ApiError, httpx.HTTPError, RuntimeError):
            for _ in range(2):
                self.step()
                action()

    def check(self, target):
        has_crashed = self.sandbox.info()["state"] == "crashed"
        assert not (has_crashed and target == "service")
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


def run_rounds(service, seed, targets):
    chance = random.Random(seed)
    name = f"crashes-{seed}"
    others = service.sandbox_ids()
    victim = Victim(service, name)
    started = time.monotonic()
    victim.step()
    victim.pause()
    # So that the kills fall all over an action, however fast the host is.
    span = 2 * (time.monotonic() - started)

    for target in targets:
        victim.sandbox.call("POST", "/wake", {})
        monitor = victim.sandbox.monitor_pid()
        action = chance.choice([victim.pause, victim.pause, victim.fork])
        worker = threading.Thread(target=victim.work_until_killed, args=(action,))
        worker.start()
        time.sleep(chance.uniform(0, span))
        kill(service, victim, target, monitor)
        worker.join()
        if target == "host":
            service.power_cycle()
        elif target == "service":
            service.start()
        victim.check(target)
        service.stop_sandboxes(keep=[*others, victim.sandbox.id])

    victim.sandbox.stop()
    service.api.call("DELETE", f"/v1/volumes/{name}")


def test_what_was_acknowledged_survives_kills(service):
    run_rounds(service, seed=1, targets=["service", "monitor", "service", "monitor", "host"])


@pytest.mark.full
@pytest.mark.timeout(7200)
def test_soak(service):
    targets = random.Random(2).choices(["service", "monitor", "host"], weights=[2, 2, 1], k=100)
    run_rounds(service, seed=2, targets=targets)
