"""Sandboxes see nothing of each other, and leave nothing behind."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually

SPARE_LINKS = 8


def test_two_sandboxes_see_nothing_of_each_other(service):
    first, second = service.create(env={"MARK": "first"}), service.create()
    places = "/workspace/mark /tmp/mark /dev/shm/mark /etc/mark"
    first.sh(f"for path in {places}; do echo first >$path; done; sync", user="root")
    first.call("POST", "/processes", {"argv": ["sleep", "4321"]})

    for box in (second, service.create()):
        assert box.call("GET", "/processes")["processes"] == []
        assert box.exec(f"cat {places}", user="root").stdout == b""
        assert "4321" not in box.sh("ps")
        assert box.sh("echo [$MARK] $(hostname)") == f"[] {box.id}"
    assert first.sh(f"cat {places}").split() == ["first"] * 4


def test_each_copy_has_its_own_identity_and_keeps_it(service, sandbox):
    def identity(box):
        return box.sh("cat /proc/sys/kernel/random/boot_id /etc/machine-id").split()

    sandbox.write("/etc/machine-id", b"0123456789abcdef" * 2 + b"\n", user="root")
    original = identity(sandbox)
    [fork] = sandbox.call("POST", "/fork", {})["sandboxes"]
    fork = service.sandbox(fork["id"])
    boot_id, machine_id = identity(fork)
    assert {boot_id, machine_id}.isdisjoint(original)
    assert (uuid.UUID(boot_id).version, uuid.UUID(machine_id).hex) == (4, machine_id)
    assert identity(sandbox) == original

    fork.call("POST", "/pause")
    assert identity(fork) == [boot_id, machine_id]
    # Linux refuses this where every /proc has something mounted over a file.
    fork.sh("unshare -Urpf --mount-proc true")


def test_only_the_ordinary_user_and_root_may_use_sudo(sandbox):
    assert [sandbox.sh("sudo id -u", user=user) for user in ("user", "root")] == ["0", "0"]
    for user in ("65534:65534", "65534:1000"):
        refused = sandbox.exec("sudo id -u", user=user)
        assert (refused.status, refused.stdout) == (1, b"")
        assert b"only `user`" in refused.stderr


def traces(service):
    """The service's threads and descriptors, the host's processes, and the files in the home."""
    script = f"""
        ls /proc/{service.pid}/task | wc -l
        ls /proc/{service.pid}/fd | wc -l
        cat /proc/[0-9]*/comm | grep -c ^hutch
        find {service.home} | wc -l
    """
    counts = map(int, service.host.run(script).stdout.split())
    return dict(zip(("threads", "descriptors", "processes", "files"), counts, strict=True))


def tap_count(service):
    """A descriptor may close while they are listed, which fails `ls -l`."""
    listed = service.host.run(f"ls -l /proc/{service.pid}/fd", check=False).stdout
    return listed.count("/dev/net/tun")


@pytest.mark.parametrize("count", [12, pytest.param(200, marks=pytest.mark.full)])
def test_creates_and_stops_leave_nothing_behind(service, count):
    def cycle(number):
        box = service.create()
        if number % 2:
            box.sh("echo data >file; sleep 1000 &")
        box.stop()

    def churn(count):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(cycle, range(count)))

    # This makes what is meant to last: the template, the client's two connections, and the pool
    # of links, which fills up again only after a lull.
    churn(4)
    eventually(lambda: tap_count(service) == SPARE_LINKS)
    before = traces(service)
    churn(count)

    def growth():
        return {kind: n - before[kind] for kind, n in traces(service).items() if n > before[kind]}

    try:
        eventually(lambda: not growth(), timeout=60)
    finally:
        assert growth() == {}
