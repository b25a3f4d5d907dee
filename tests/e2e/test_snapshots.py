"""Named snapshots."""

import json

import pytest
from harness import eventually, refusal


@pytest.fixture
def prepared(service, sandbox):
    """A sandbox with a file and a process, and a snapshot of that named "ready"."""
    sandbox.sh("echo installed >package; sleep 100000 >/dev/null 2>&1 & echo $! >pid")
    id = service.cli("snapshot", "create", sandbox.id, "ready").stdout.strip()
    yield sandbox
    service.api.delete(f"/v1/snapshots/{id}")


def is_as_prepared(sandbox):
    return sandbox.exec("grep installed package && kill -0 $(cat pid)").status == 0


def test_a_snapshot_outlives_its_sandbox_and_a_copy_outlives_the_snapshot(service, cli, prepared):
    prepared.stop()
    snapshots = json.loads(cli("snapshot", "list", "--json").stdout)
    [listed] = [each for each in snapshots if each["sandboxId"] == prepared.id]
    assert listed["name"] == "ready"
    assert listed["storedBytes"] > 0

    copy = service.sandbox(cli("create", "--from", "ready").stdout.strip())
    assert copy.info()["memory"] == 256 << 20
    cli("pause", copy.id)
    assert cli("snapshot", "verify", "ready", copy.id).stdout.count("intact") == 2
    cli("snapshot", "delete", "ready")

    assert is_as_prepared(copy)
    assert copy.sh("hostname") == copy.id
    assert refusal(service.create, snapshot="ready").code == "snapshot_not_found"


def test_a_sandbox_from_a_snapshot_has_its_network_policy_unless_it_is_given_one(service):
    original = service.create(network={"allow": ["example.com"], "deny": ["a.example.com"]})
    snapshot = original.call("POST", "/snapshots", {})["id"]

    def policy(**fields):
        network = service.create(snapshot=snapshot, **fields).call("GET", "/network")
        return network["mode"], network["allow"], network["deny"]

    assert policy() == ("allow-list", ["example.com"], ["a.example.com"])
    assert policy(network={"maxConnections": 5}) == policy()
    assert policy(network={"mode": "public"}) == ("public", [], [])
    service.api.call("DELETE", f"/v1/snapshots/{snapshot}")

    snapshot = service.create(unplugged=True).call("POST", "/snapshots", {})["id"]
    assert "unplugged" in refusal(policy).problem["detail"]
    service.api.call("DELETE", f"/v1/snapshots/{snapshot}")


def test_a_rollback_brings_back_files_and_processes(service, cli, prepared):
    for state in ("running", "paused"):
        prepared.sh("rm package; kill $(cat pid); touch later")
        if state == "paused":
            cli("pause", prepared.id)
        cli("snapshot", "rollback", prepared.id, "ready")
        assert is_as_prepared(prepared)
        assert prepared.exec("test -e later").status == 1

    assert "already" in cli("snapshot", "create", prepared.id, "ready", check=False).stderr
    assert "no snapshot" in cli("snapshot", "rollback", prepared.id, "other", check=False).stderr
    refused = refusal(service.create, snapshot="ready", memory="1GiB")
    assert "memory 256 MiB" in refused.problem["detail"]


def own_working_set(service, folder):
    manifest = service.host.read(service.home / folder / "manifest").splitlines()[0]
    return json.loads(manifest)["machine"].get("own_working_set")


def test_a_snapshot_and_a_wake_each_record_a_working_set(service, prepared):
    snapshot = f"snapshots/{service.api.call('GET', '/v1/snapshots/ready')['id']}"
    assert own_working_set(service, snapshot) is None
    first = service.sandbox(service.cli("create", "--from", "ready").stdout.strip())
    assert is_as_prepared(first)
    first.stop()
    recorded = own_working_set(service, snapshot)
    assert recorded["size"] > 0

    second = service.sandbox(service.cli("create", "--from", "ready").stdout.strip())
    assert is_as_prepared(second)
    second.call("POST", "/pause")
    assert own_working_set(service, f"sandboxes/{second.id}") == recorded

    # The file only makes a start quicker, so its loss stops none.
    service.host.run("rm", service.home / "layers" / recorded["name"])
    assert is_as_prepared(second)

    prepared.call("POST", "/pause")
    assert is_as_prepared(prepared)
    eventually(lambda: own_working_set(service, f"sandboxes/{prepared.id}"))
