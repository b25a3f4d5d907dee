"""What a guest may do while a fork's save is being written, and what a failure then costs."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import ApiError, eventually

# Stops the process that the monitor makes for a capture, and prints its pid.
CATCH_CAPTURE = """
echo watching
until read -r child </proc/$0/task/$0/children; [ -n "$child" ]; do :; done
kill -STOP $child; echo $child
"""


def leave(sandbox, word):
    """Puts the word in memory, and synced on the disk."""
    sandbox.sh(f"echo {word} | tee -a words >>/dev/shm/words; sync words")


def words(sandbox):
    on_disk = sandbox.sh("dd if=words iflag=direct bs=4k 2>/dev/null").split()
    assert sandbox.sh("cat /dev/shm/words").split() == on_disk
    return on_disk


@pytest.fixture
def parent(sandbox):
    # So much takes long enough to save for the capture to be caught.
    sandbox.sh("dd if=/dev/urandom of=/dev/shm/ballast bs=1M count=48")
    leave(sandbox, "before")
    return sandbox


@contextlib.contextmanager
def held_fork(host, parent):
    """Gives the future of a fork whose capture has been stopped, and that process's pid."""
    with (
        host.spawn("sh", "-c", CATCH_CAPTURE, parent.monitor_pid()) as catcher,
        ThreadPoolExecutor(1) as pool,
    ):
        catcher.stdout.readline()
        fork = pool.submit(parent.call, "POST", "/fork", {})
        capture = int(catcher.stdout.readline())
        try:
            leave(parent, "during")
            assert not fork.done()
            yield fork, capture
        finally:
            host.run("kill", "-CONT", capture, check=False)


def test_the_parent_works_during_its_save_and_the_copy_sees_none_of_that(service, host, parent):
    with held_fork(host, parent) as (fork, _):
        pass
    copy = service.sandbox(fork.result()["sandboxes"][0]["id"])
    assert words(copy) == ["before"]
    assert words(parent) == ["before", "during"]

    host.run("kill", "-KILL", parent.monitor_pid())
    eventually(lambda: parent.info()["state"] == "crashed")
    parent.call("POST", "/wake", {})
    assert parent.sh("cat words").split() == ["before", "during"]


def test_a_capture_that_is_killed_fails_only_its_fork(service, host, parent):
    before = service.sandbox_ids()
    with held_fork(host, parent) as (fork, capture):
        host.run("kill", "-KILL", capture)
    with pytest.raises(ApiError, match="which runs on"):
        fork.result()
    assert service.sandbox_ids() == before

    leave(parent, "after")
    copy = service.sandbox(parent.call("POST", "/fork", {})["sandboxes"][0]["id"])
    assert words(copy) == words(parent) == ["before", "during", "after"]


def test_a_service_that_is_killed_during_a_save_adopts_the_parent(service, host, parent):
    with held_fork(host, parent) as (fork, _):
        service.stop(signal.SIGKILL)
    with pytest.raises((httpx.HTTPError, RuntimeError)):
        fork.result()
    service.start()

    leave(parent, "after")
    parent.call("POST", "/pause")
    assert words(parent) == ["before", "during", "after"]
