"""Sandboxes that are started ahead of the creates that take them."""

import signal

import pytest
from harness import eventually, refusal


def spare_count(service):
    return service.api.call("GET", "/v1/info")["spares"]


def monitors(service):
    return service.host.run("pgrep -x -r R,S,D hutch-vmm", check=False).stdout.split()


@pytest.fixture(autouse=True)
def _two_at_most(restart_with):
    restart_with("--max-spares", "2")


def test_a_spare_is_fresh_and_only_for_a_create_that_is_like_it(service):
    first = service.create(spares=1)
    first.write("note", b"mine")
    eventually(lambda: spare_count(service) == 1)
    started_ahead = monitors(service)

    other = service.create(spares=1, env={"KIND": "other"})
    taken = service.create(spares=1, name="taken")

    assert str(other.monitor_pid()) not in started_ahead
    assert str(taken.monitor_pid()) in started_ahead
    assert taken.sh("hostname; ls; echo $KIND").split() == [taken.id]
    assert "spares" in refusal(service.create, spares=1, coldBoot=True).problem["detail"]


def test_spares_have_a_limit_and_end_with_their_service(service):
    before = set(monitors(service))
    listed = service.sandbox_ids()
    service.create(spares=5).stop()
    eventually(lambda: spare_count(service) == 2)

    service.restart(signal.SIGKILL)

    eventually(lambda: set(monitors(service)) <= before)
    assert spare_count(service) == 0
    assert service.sandbox_ids() == listed
