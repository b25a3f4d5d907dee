"""Sandboxes see nothing of each other, and leave nothing behind."""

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
    return service.host.run(f"ls -l /proc/{service.pid}/fd").stdout.count("/dev/net/tun")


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
