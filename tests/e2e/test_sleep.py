"""Pauses by hand and by the idle timer, leases and retention."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from subprocess import PIPE

import pytest
from harness import eventually, refusal


def wait_for_pause(sandbox):
    """Returns why it paused."""
    return eventually(lambda: sandbox.info()["pauseReason"])


def wait_until_gone(service, id):
    eventually(lambda: id not in service.sandbox_ids())


@pytest.mark.parametrize("rounds", [2, pytest.param(20, marks=pytest.mark.full)])
@pytest.mark.parametrize("reason", ["requested", "idle"])
def test_every_write_of_every_round_survives(service, cli, reason, rounds):
    sandbox = service.create(idlePauseSeconds=1 if reason == "idle" else 0)
    for number in range(rounds):
        sandbox.sh(f"echo {number} | tee -a log >>/dev/shm/log")
        if reason == "requested":
            cli("pause", sandbox.id)
        assert wait_for_pause(sandbox) == reason
        if reason == "requested":
            cli("wake", sandbox.id)
            assert sandbox.info()["state"] == "running"

    expected = [str(number) for number in range(rounds)]
    assert sandbox.sh("cat log /dev/shm/log").split() == expected * 2


def test_wakes_and_calls_that_meet_a_pause_wait_their_turn(sandbox):
    calls = [
        lambda: sandbox.call("POST", "/pause"),
        lambda: sandbox.call("POST", "/wake"),
        lambda: sandbox.write("note", b"kept"),
    ] * 2
    with ThreadPoolExecutor(len(calls)) as pool:
        for result in [pool.submit(call) for call in calls]:
            result.result()

    assert sandbox.sh("cat note") == "kept"


def test_the_date_is_right_after_a_wake(host, sandbox):
    sandbox.sh("sudo date -s '2020-01-01 00:00:00'")
    sandbox.call("POST", "/pause")

    before = int(host.run("date +%s").stdout)
    seen = int(sandbox.sh("date +%s"))
    assert before - 2 <= seen <= int(host.run("date +%s").stdout) + 2


def test_forks_have_their_own_names_and_randomness_and_outlive_their_parent(service, cli):
    parent = service.create(name="parent")
    parent.sh("echo shared >note")
    copies = [service.sandbox(id) for id in cli("fork", "parent", "--count", 2).stdout.split()]

    random = [each.sh("head -c 16 /dev/urandom | md5sum") for each in [*copies, parent]]
    assert len(set(random)) == 3
    parent.stop()
    for copy in copies:
        assert copy.sh("cat note; hostname").split() == ["shared", copy.id]
        info = copy.info()
        assert (info["name"], info["lease"], info["forkedFrom"]) == (None, None, parent.id)
        assert info["keepDays"] == 30
    assert refusal(copies[0].call, "POST", "/fork", {"count": 101}).code == "invalid_argument"


def test_a_busy_job_is_not_idle_and_a_sleeping_server_is(service):
    busy = service.create(idlePauseSeconds=0)
    job = busy.call("POST", "/processes", {"command": "while :; do :; done"})
    busy.call("PATCH", body={"idlePauseSeconds": 2})
    server = service.create(idlePauseSeconds=0)
    server.sh("echo hello >index.html; httpd -p 8080")
    server.call("PATCH", body={"idlePauseSeconds": 3})

    assert wait_for_pause(server) == "idle"
    assert server.call("GET", "/footprint")["monitorPid"] == 0
    assert busy.info()["state"] == "running"
    assert server.sh("wget -qO- http://127.0.0.1:8080") == "hello"

    busy.call("DELETE", f"/processes/{job['id']}")
    assert wait_for_pause(busy) == "idle"


def test_a_call_in_flight_is_not_idle(service, api):
    sandbox = service.create(idlePauseSeconds=1)
    sandbox.sh("sleep 3")
    assert api.call("GET", "/v1/usage", sandbox=sandbox.id)["total"]["runs"] == 1


def test_an_ended_lease_stops_an_unnamed_sandbox_and_pauses_a_named_one(service):
    extended = service.create(leaseSeconds=5)
    lease = extended.call("POST", "/lease", {"seconds": 3600})
    assert extended.call("POST", "/lease", {"seconds": 1})["endsAt"] == lease["endsAt"]
    unnamed = service.create(leaseSeconds=5)
    named = service.create(name="chat", leaseSeconds=1)

    wait_until_gone(service, unnamed.id)
    assert wait_for_pause(named) == "lease_ended"
    eventually(lambda: named.info()["lease"] is None)
    assert (named.info()["keepDays"], named.info()["keptUntil"]) == (None, None)
    assert named.sh("echo back") == "back"
    assert extended.info()["state"] == "running"


def test_a_strict_lease_pauses_it_during_a_call_until_a_wake_that_is_asked_for(service, cli):
    older, sandbox = service.create(), service.create()
    newest = service.api.call("GET", "/v1/sandboxes", order="newest")["sandboxes"]
    assert [entry["id"] for entry in newest[:2]] == [sandbox.id, older.id]
    flags = ["--strict-lease", "on", "--pause-at-lease-end", "ON", "--auto-wake", "off"]
    cli("update", sandbox.id, *flags, "--wake-lease", "900")
    waiting = "echo up; until [ -e go ]; do sleep 1; done; echo on"
    with cli.popen("exec", sandbox.id, "--", "sh", "-c", waiting, stdin=PIPE) as command:
        assert command.stdout.readline() == b"up\n"
        cli("update", sandbox.id, "--lease", "1")
        eventually(lambda: (now := sandbox.info())["state"] == "paused" and not now["lease"])
        assert refusal(sandbox.exec, "true").code == "conflict"
        assert sandbox.call("POST", "/wake")["lease"]["seconds"] == 900
        sandbox.write("go", b"")
        assert command.communicate() == (b"on\n", b"")


def test_a_pause_ends_the_lease_and_starts_retention(service, cli):
    shape = ["--image", "minimal", "--cpus", 1, "--memory", "256M"]
    sandbox = service.sandbox(
        cli("create", *shape, "--lease", 600, "--keep-days", 7).stdout.strip()
    )
    assert sandbox.info()["lease"]["seconds"] == 600

    paused = sandbox.call("POST", "/pause")
    assert paused["lease"] is None
    kept = datetime.fromisoformat(paused["keptUntil"]) - datetime.fromisoformat(paused["createdAt"])
    assert timedelta(days=7) < kept < timedelta(days=7, minutes=10)
    assert refusal(sandbox.call, "POST", "/lease").code == "conflict"
    assert "from 1 to 365" in cli("update", sandbox.id, "--keep-days", 366, check=False).stderr
    cli("update", sandbox.id, "--keep-days", "none")
    assert sandbox.info()["keptUntil"] is None


def test_a_killed_hutch_run_leaves_nothing_running(service, cli):
    shape = ["--image", "minimal", "--cpus", 1, "--memory", "256M", "--label", "test=run"]
    with cli.popen("run", *shape, "--", "sh", "-c", "echo up; sleep 1000") as run:
        assert run.stdout.readline() == b"up\n"
        [listed] = json.loads(cli("ps", "--label", "test=run", "--json").stdout)
        run.kill()

    assert listed["lease"]
    # To spare the test the wait.
    service.api.patch(f"/v1/sandboxes/{listed['id']}", json={"leaseSeconds": 1})
    wait_until_gone(service, listed["id"])
