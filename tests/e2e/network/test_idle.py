"""A sandbox that awaits an answer is not idle, and one with a quiet connection is."""

import pytest
from harness import eventually
from harness.api import DEFAULT

from .guest import CURL
from .world import ONE

KEEP_ALIVE = f"(printf 'GET / HTTP/1.1\\r\\nHost: one.test\\r\\n\\r\\n'; sleep 999) | nc {ONE} 80"
RELEASE = f"/usr/bin/python3 -c 'import urllib.request as r; r.urlopen(\"http://{ONE}/next\")'"


def has_asked(world):
    return lambda: world.take_seen("http")


def check_that_it_waits(world, service, waiter, command):
    quiet = service.create(idlePauseSeconds=0)
    quiet.call("POST", "/processes", {"command": KEEP_ALIVE})
    eventually(has_asked(world))
    job = waiter.call("POST", "/processes", {"command": command})
    eventually(has_asked(world))
    waiter.call("PATCH", body={"idlePauseSeconds": 1})
    quiet.call("PATCH", body={"idlePauseSeconds": 4})

    assert eventually(lambda: quiet.info()["pauseReason"]) == "idle"
    state = waiter.info()["state"]
    world.run(RELEASE)
    assert state == "running"
    assert eventually(lambda: waiter.info()["pauseReason"]) == "idle"
    assert waiter.call("GET", f"/processes/{job['id']}/result")["stdout"] == "at last"


def test_a_slow_answer_is_awaited_and_a_kept_alive_connection_is_not(world, service):
    waiter = service.create(idlePauseSeconds=0)
    check_that_it_waits(world, service, waiter, f"wget -qO- http://{ONE}/slow")


@pytest.mark.full
@pytest.mark.parametrize("secrets", [[], ["TOKEN"]], ids=["direct", "proxied"])
def test_a_slow_answer_is_awaited_over_tls(world, service, authority, secrets):
    service.api.call("PUT", "/v1/secrets/TOKEN", {"value": "the value", "hosts": ["one.test"]})
    try:
        network = {"caRoots": authority.root, "secrets": secrets}
        waiter = service.create(**DEFAULT, idlePauseSeconds=0, network=network)
        check_that_it_waits(world, service, waiter, f"{CURL} https://one.test/slow")
    finally:
        service.api.call("DELETE", "/v1/secrets/TOKEN")
