"""Keys that expire, are read-only, or are for one sandbox."""

import json
import subprocess

import pytest
from harness import eventually, refusal
from harness.contract import OPERATIONS
from harness.waiting import TIMEOUT

OPEN_TO_ALL = ("/healthz", "/v1/openapi.yaml", "/v1/console/")


def statuses(holder, sandbox_id, methods):
    """Of every route with one of these methods."""
    found = {}
    for method, pattern in OPERATIONS:
        if method in methods and not pattern.startswith(OPEN_TO_ALL):
            path = pattern.replace("{id}", sandbox_id).replace("{", "").replace("}", "")
            with holder.api.stream(method, path) as response:
                found[method, pattern] = response.status_code
    return found


def test_narrow_keys_do_only_what_they_are_for(service, tenant, holder_of):
    def narrow(*flags):
        return holder_of(json.loads(tenant.cli("key", "create", "--json", *flags).stdout))

    own = tenant.create(name="own", leaseSeconds=3600, strictLease=True)
    other = tenant.create()
    own.write("note", b"seen")
    other.call("POST", "/pause")

    reader = narrow("--read-only")
    assert reader.sandbox("own").read("note") == b"seen"
    assert set(statuses(reader, own.id, ("POST", "PUT", "PATCH", "DELETE")).values()) == {403}
    assert "cannot wake" in refusal(reader.sandbox(other.id).read, "note").problem["detail"]
    statuses(reader, other.id, ("GET",))
    assert other.info()["state"] == "paused"

    single = narrow("--sandbox", "own")
    mine = single.sandbox("own")
    assert mine.sh("cat note") == "seen"
    assert [each["id"] for each in single.api.call("GET", "/v1/sandboxes")["sandboxes"]] == [own.id]
    reached = statuses(single, other.id, ("GET", "POST", "PUT", "PATCH", "DELETE"))
    assert {pattern for (_, pattern), status in reached.items() if status != 403} <= {
        *("/v1/info", "/v1/sandboxes", "/v1/stats", "/v1/tools", "/v1/mcp"),
        *("/v1/events", "/v1/events/stream"),
    }
    assert reached["POST", "/v1/sandboxes"] == 403
    for route, body in [
        *[("/fork", {}), ("/resize", {"cpus": 2}), ("/snapshots", {}), ("/pause", {})],
        *[("/lease", {"seconds": 86400}), ("/previews", {"port": 80, "public": True})],
    ]:
        assert refusal(mine.call, "POST", route, body).code == "permission_denied"
    assert other.id not in single.api.get("/v1/events", params={"limit": 1000}).text
    assert refusal(tenant.api.call, "POST", "/v1/keys", {}).code == "permission_denied"

    own.call("POST", "/pause")
    assert "strict lease has ended" in refusal(mine.read, "note").problem["detail"]
    own.call("POST", "/wake")
    refused = tenant.cli("events", "own", "--type", "refused").stdout
    assert "cannot copy it" in refused
    assert "strict lease has ended" in refused

    # A key ends with the key that made it, and so does a call that is under way.
    with single.cli.popen("exec", "own", "--", "sh", "-c", "echo begun; sleep 999") as command:
        assert command.stdout.readline() == b"begun\n"
        service.cli("key", "revoke", tenant.key["id"])
        assert refusal(mine.info).status == 401
        try:
            assert command.wait(TIMEOUT) != 0
        except subprocess.TimeoutExpired:
            command.kill()
            raise


@pytest.mark.full
def test_a_read_only_key_does_not_spoil_a_reboot(tenant, holder_of):
    reader = holder_of(tenant.api.call("POST", "/v1/keys", {"readOnly": True}))
    sandbox = tenant.create()
    sandbox.write("note", b"kept")
    sandbox.call("POST", "/processes", {"command": "sleep 1; sudo reboot -f"})

    def has_rebooted():
        reader.api.get(f"/v1/sandboxes/{sandbox.id}/files", params={"path": "note"})
        info = sandbox.info()
        assert info["state"] == "running", info["reason"]
        return info["lastLoss"]

    eventually(has_rebooted)
    assert sandbox.read("note") == b"kept"


def test_a_key_expires(cli, holder_of):
    holder = holder_of(
        json.loads(cli("key", "create", "brief", "--expires-in", "1s", "--json").stdout)
    )
    eventually(lambda: holder.api.get("/v1/info").status_code == 401)
    assert "expired at" in holder.cli("ps", check=False).stderr
