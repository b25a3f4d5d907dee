"""Random lives of sandboxes. Each action is done to the service and to a model alike."""

import copy
import itertools
import random
import signal
from dataclasses import dataclass, field

from harness import BUILD, eventually, refusal

# The guest gives out its memory above 4 GiB first.
SHAPE = {"cpus": 2, "memory": "4608MiB", "idlePauseSeconds": 0}
MOST_SANDBOXES = 3
MOST_SNAPSHOTS = 4

MEMORY, DISK, VOLUME = "/dev/shm/pages", "/workspace/file", "/data/file"
HUGE_PAGE = 512
PAGES = {MEMORY: 8 * HUGE_PAGE, DISK: 2 * HUGE_PAGE, VOLUME: 2 * HUGE_PAGE}

# It keeps its count nowhere but in its own memory.
COUNTER = """
mkfifo /dev/shm/add /dev/shm/sum
sh -c 'while read n; do total=$((total + n)); echo $total >/dev/shm/sum; done' \
  <>/dev/shm/add >/dev/null 2>&1 &
"""


@dataclass
class Contents:
    """The tag of each page of each file, as tests/guest/pages.cc has them, and the count."""

    files: dict = field(default_factory=dict)
    count: int = 0

    def without_volume(self):
        kept = {path: list(tags) for path, tags in self.files.items() if path != VOLUME}
        return Contents(kept, self.count)


class Guest:
    def __init__(self, sandbox, contents, volume=None):
        self.sandbox = sandbox
        self.contents = contents
        self.volume = volume
        self.paused = False
        self.last_save = None

    def sh(self, line):
        self.paused = False
        return self.sandbox.sh(line, timeoutSeconds=0)

    def add_file(self, path):
        self.contents.files[path] = [0] * PAGES[path]
        self.sh(f"truncate -s {PAGES[path] * 4096} {path}; sync")

    def set_up_memory(self):
        self.contents.count = 0
        self.add_file(MEMORY)
        self.sh(COUNTER)

    def fill(self, path, *runs, cpu=0):
        for first, count, stride, tag in runs:
            self.contents.files[path][first : first + count * stride : stride] = [tag] * count
        numbers = " ".join(str(number) for run in runs for number in run)
        self.sh(f"taskset -c {cpu} ./pages fill {path} {numbers}; sync {path}")

    def punch(self, path, first, count):
        self.contents.files[path][first : first + count] = [0] * count
        self.sh(f"./pages punch {path} {first} {count}; sync {path}")

    def check(self, adding=0):
        self.contents.count += adding
        count, *files = self.sh(
            f"echo {adding} >/dev/shm/add; cat /dev/shm/sum; sudo sysctl -qw vm.drop_caches=1;"
            f"./pages show {' '.join(self.contents.files)}"
        ).splitlines()
        assert count == str(self.contents.count)
        for found, (path, tags) in zip(files, self.contents.files.items(), strict=True):
            runs = [f"{tag}*{len(list(run))}" for tag, run in itertools.groupby(tags)]
            assert found.split() == runs, path

    def note_save(self):
        if not self.paused:
            self.last_save = self.contents.without_volume()

    def pause(self):
        self.sandbox.call("POST", "/pause")
        self.note_save()
        self.paused = True

    def go_back_to(self, saved):
        self.contents = Contents(self.contents.files | copy.deepcopy(saved.files), saved.count)
        self.paused = False


class World:
    def __init__(self, service, pressure, seed):
        self.service = service
        self.pressure = pressure
        self.chance = random.Random(seed)
        self.guests = []
        self.snapshots = {}
        self.volumes = itertools.count()

    def create(self, _=None):
        volume = f"volume-{next(self.volumes)}"
        self.service.api.call("POST", "/v1/volumes", {"name": volume, "size": "128MiB"})
        sandbox = self.service.create(**SHAPE, volumes=[{"volume": volume, "path": "/data"}])
        sandbox.write("pages", (BUILD / "tests/guest/pages").read_bytes(), mode="755")
        guest = Guest(sandbox, Contents(), volume)
        guest.add_file(DISK)
        guest.add_file(VOLUME)
        guest.set_up_memory()
        self.guests.append(guest)
        return guest

    def random_run(self, path):
        stride = self.chance.choice([1, 1, 2, 16])
        count = min(self.chance.choice([1, 3, 40, HUGE_PAGE, 3 * HUGE_PAGE]), PAGES[path] // stride)
        first = self.chance.randrange(PAGES[path] - (count - 1) * stride)
        # Zeros, pages that others have too, and pages of its own.
        return first, count, stride, self.chance.choice([0, 0, 1, self.chance.randrange(1 << 24)])

    def write(self, guest):
        for path in guest.contents.files:
            runs = [self.random_run(path) for _ in range(self.chance.randint(1, 3))]
            guest.fill(path, *runs, cpu=self.chance.randrange(2))

    def punch(self, guest):
        path = self.chance.choice(list(guest.contents.files))
        guest.punch(path, *self.random_run(path)[:2])

    def check(self, guest):
        guest.check(adding=self.chance.randrange(100))

    def pause(self, guest):
        guest.pause()

    def wake(self, guest):
        guest.sandbox.call("POST", "/wake", {})
        guest.paused = False

    def fork(self, guest):
        [child] = guest.sandbox.call("POST", "/fork", {})["sandboxes"]
        guest.note_save()
        self.guests.append(
            Guest(self.service.sandbox(child["id"]), guest.contents.without_volume())
        )

    def snapshot(self, guest):
        if len(self.snapshots) == MOST_SNAPSHOTS:
            oldest = next(iter(self.snapshots))
            self.service.api.call("DELETE", f"/v1/snapshots/{oldest}")
            del self.snapshots[oldest]
        id = guest.sandbox.call("POST", "/snapshots", {})["id"]
        guest.note_save()
        self.snapshots[id] = guest.contents.without_volume()

    def rollback(self, guest):
        snapshot = self.chance.choice(list(self.snapshots))
        guest.sandbox.call("POST", "/rollback", {"snapshot": snapshot})
        guest.go_back_to(self.snapshots[snapshot])
        guest.last_save = None

    def crash(self, guest):
        guest.check()
        self.service.host.run("kill", "-KILL", guest.sandbox.monitor_pid())
        eventually(lambda: guest.sandbox.info()["state"] == "crashed")
        if guest.last_save and self.chance.random() < 0.7:
            kept = guest.sandbox.call("POST", "/wake", {"lastSave": True})["keptSnapshot"]
            self.service.api.call("DELETE", f"/v1/snapshots/{kept}")
            guest.go_back_to(guest.last_save)
        else:
            self.wake(guest)
            guest.set_up_memory()
            guest.last_save = None

    def stop(self, guest):
        guest.check()
        guest.sandbox.stop()
        assert refusal(guest.sandbox.info).code == "sandbox_not_found"
        if guest.volume:
            self.service.api.call("DELETE", f"/v1/volumes/{guest.volume}")
        self.guests.remove(guest)

    def restart(self, _):
        how = self.chance.choice([signal.SIGTERM, signal.SIGUSR2, signal.SIGKILL])
        self.service.restart(how)
        for guest in self.guests if how == signal.SIGTERM else []:
            guest.note_save()
            guest.paused = True

    def press(self):
        kind = self.chance.choice(["split", "split", "reclaim", "merge", None, None])
        print("  the host may", kind)
        if kind == "merge":
            self.pressure.merge(into_zero_page=self.chance.random() < 0.5)
        elif kind:
            getattr(self.pressure, kind)()

    def step(self):
        actions = [self.create]
        if self.guests:
            actions = 6 * [self.write] + 3 * [self.check, self.pause] + 2 * [self.snapshot]
            actions += [self.punch, self.wake, self.crash, self.stop, self.restart]
            actions += 2 * [self.rollback] if self.snapshots else []
            if len(self.guests) < MOST_SANDBOXES:
                actions += [self.create, self.fork, self.fork]
        action = self.chance.choice(actions)
        print(action.__name__)
        action(self.chance.choice(self.guests or [None]))
        self.press()
        for guest in self.guests:
            assert guest.sandbox.info()["state"] == ("paused" if guest.paused else "running")
