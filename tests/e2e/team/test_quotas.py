"""What a tenant may have."""

import io
import os
import signal
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ApiError, eventually, refusal


def create_at_once(tenant, count):
    """The sandboxes that were made, and the refusals."""

    def attempt(_):
        try:
            return tenant.create()
        except ApiError as error:
            return error

    assert tenant.api.call("GET", "/v1/info")["owner"] == tenant.name
    with ThreadPoolExecutor(count) as pool:
        results = list(pool.map(attempt, range(count)))
    refused = [result for result in results if isinstance(result, ApiError)]
    return [result for result in results if result not in refused], refused


def test_a_quota_of_two_lets_two_of_eight_creates_through_also_after_a_kill(service, cli, tenant):
    cli("quota", "set", tenant.name, "--sandboxes", 2)
    made, refused = create_at_once(tenant, 8)
    assert len(made) == 2
    for error in refused:
        assert (error.status, error.code) == (403, "quota_exceeded")
        assert "has a quota of 2 sandboxes" in error.problem["detail"]

    service.restart(signal.SIGKILL)
    assert create_at_once(tenant, 8)[0] == []
    assert refusal(made[0].call, "POST", "/fork").code == "quota_exceeded"
    made[0].stop()
    assert len(create_at_once(tenant, 8)[0]) == 1
    assert "2 of 2" in tenant.cli("quota", "list").stdout
    raised = tenant.cli("quota", "set", tenant.name, "--sandboxes", 9, check=False)
    assert "only the administrator" in raised.stderr


def test_an_image_that_would_pass_the_quota_of_storage_is_refused(cli, tenant):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        entry = tarfile.TarInfo("large")
        entry.size = 2 << 20
        tar.addfile(entry, io.BytesIO(os.urandom(entry.size)))
    cli("quota", "set", tenant.name, "--storage", "1MiB")
    upload = {"params": {"name": "large"}, "content": archive.getvalue()}
    error = refusal(tenant.api.checked, "POST", "/v1/image-imports", **upload)
    assert "has a quota of 1 MiB stored" in error.problem["detail"]
    assert "large" not in tenant.cli("image", "list").stdout


@pytest.mark.full
def test_a_tenant_that_writes_past_its_storage_is_paused_and_loses_nothing(cli, tenant):
    sandbox = tenant.create()
    cli("quota", "set", tenant.name, "--storage", "32M")
    sandbox.sh("dd if=/dev/urandom of=large bs=1M count=48 && sync")
    eventually(lambda: sandbox.info()["pauseReason"] == "quota")
    assert "storedBytes" in refusal(sandbox.sh, "true").problem["detail"]
    cli("quota", "set", tenant.name, "--storage", "none")
    assert sandbox.sh("wc -c <large") == str(48 << 20)


@pytest.mark.full
def test_e2b_takes_a_quota_for_a_rate_limit(service, cli, tenant, e2b_variables, monkeypatch):
    import e2b

    monkeypatch.setenv("E2B_API_KEY", tenant.key["token"].replace("hutch_", "e2b_"))
    cli("quota", "set", tenant.name, "--sandboxes", 0)
    with pytest.raises(e2b.RateLimitException, match="has a quota of 0 sandboxes"):
        e2b.Sandbox.create()
