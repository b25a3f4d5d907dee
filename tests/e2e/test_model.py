"""Seeded random lives of sandboxes, checked against a model of what each should hold."""

import copy
import random
import signal
from dataclasses import dataclass, field

import pytest
from harness import refusal

MOST_SANDBOXES = 3

# It keeps its count nowhere but in its own memory.
COUNTER = """
mkfifo /dev/shm/add /dev/shm/sum
sh -c 'while read n; do total=$((total + n)); echo $total >/dev/shm/sum; done' \
  <>/dev/shm/add >/dev/null 2>&1 &
"""


@dataclass
class Contents:
    files: dict = field(default_factory=dict)
    count: int = 0
    paused: bool = False


class World:
    """Each action is done to the service and to the model alike."""

    def __init__(self, service, seed):
        self.service = service
        self.chance = random.Random(seed)
        self.model = {}
        self.snapshots = {}

    def pick(self):
        id = self.chance.choice(list(self.model))
        return self.service.sandbox(id), self.model[id]

    def create(self):
        sandbox = self.service.create(idlePauseSeconds=0)
        sandbox.sh(COUNTER)
        self.model[sandbox.id] = Contents()

    def write(self):
        sandbox, contents = self.pick()
        path = self.chance.choice(["a", "deep/b", "/dev/shm/c"])
        contents.files[path] = self.chance.randbytes(self.chance.choice([0, 10, 5000, 200000]))
        contents.paused = False
        sandbox.write(path, contents.files[path])

    def exec(self):
        self.check_contents(*self.pick(), adding=self.chance.randrange(100))

    def pause(self):
        sandbox, contents = self.pick()
        sandbox.call("POST", "/pause")
        contents.paused = True

    def wake(self):
        sandbox, contents = self.pick()
        sandbox.call("POST", "/wake", {})
        contents.paused = False

    def fork(self):
        sandbox, contents = self.pick()
        [child] = sandbox.call("POST", "/fork", {})["sandboxes"]
        self.model[child["id"]] = running_copy(contents)

    def snapshot(self):
        sandbox, contents = self.pick()
        self.snapshots[sandbox.call("POST", "/snapshots", {})["id"]] = running_copy(contents)

    def rollback(self):
        sandbox, _ = self.pick()
        snapshot = self.chance.choice(list(self.snapshots))
        sandbox.call("POST", "/rollback", {"snapshot": snapshot})
        self.model[sandbox.id] = running_copy(self.snapshots[snapshot])

    def stop(self):
        sandbox, _ = self.pick()
        sandbox.stop()
        del self.model[sandbox.id]
        assert refusal(sandbox.info).code == "sandbox_not_found"

    def restart(self):
        how = self.chance.choice([signal.SIGTERM, signal.SIGUSR2, signal.SIGKILL])
        self.service.restart(how)
        for contents in self.model.values():
            contents.paused |= how == signal.SIGTERM

    def step(self):
        actions = [self.create]
        if self.model:
            actions = 2 * [self.write, self.exec, self.pause]
            actions += [self.wake, self.snapshot, self.stop, self.restart]
            actions += [self.rollback] if self.snapshots else []
            actions += [self.create, self.fork] if len(self.model) < MOST_SANDBOXES else []
        action = self.chance.choice(actions)
        print(action.__name__)
        action()
        for id, contents in self.model.items():
            state = self.service.sandbox(id).info()["state"]
            assert state == ("paused" if contents.paused else "running")

    def check_contents(self, sandbox, contents, adding=0):
        contents.count += adding
        contents.paused = False
        assert sandbox.sh(f"echo {adding} >/dev/shm/add; cat /dev/shm/sum") == str(contents.count)
        for path, content in contents.files.items():
            assert sandbox.read(path) == content


def running_copy(contents):
    return Contents(copy.copy(contents.files), contents.count)


@pytest.mark.parametrize(
    ("seed", "steps"),
    [(1, 40), *(pytest.param(seed, 100, marks=pytest.mark.full) for seed in (2, 3, 4))],
)
def test_the_service_agrees_with_the_model(service, seed, steps):
    world = World(service, seed)
    try:
        for _ in range(steps):
            world.step()
        for id, contents in world.model.items():
            sandbox = service.sandbox(id)
            sandbox.sh("sync; sudo sysctl -qw vm.drop_caches=3")
            world.check_contents(sandbox, contents)
    finally:
        for id in world.snapshots:
            service.api.delete(f"/v1/snapshots/{id}")
