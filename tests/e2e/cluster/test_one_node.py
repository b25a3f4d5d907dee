"""The cluster's one test in CI: a sandbox's life on real Nomad, a real store and a real VM."""

import contextlib
import re

import pytest
from harness import eventually
from harness.paths import TEST_IMAGES

from .site import Site


@pytest.fixture
def site(host, tmp_path):
    with contextlib.ExitStack() as stack:
        site = Site(host, tmp_path, stack, node_count=1)
        yield site
        # pytest shows these if the test fails.
        print(site.service.log.read_text()[-4000:], site.job_logs()[-6000:])


def test_a_sandbox_pauses_into_the_store_and_wakes_from_it(site, tmp_path):
    [node] = site.nodes.values()
    # Only the service has this image, so it must reach the node through the store.
    site.service.cli("image", "import", TEST_IMAGES / "archives/testbed.tar", "testbed")
    sandbox = site.service.create(image="testbed", idlePauseSeconds=0, memory="128MiB")
    assert sandbox.sh("pwd; tool") == "/testbed\ntool"
    sandbox.sh("echo on disk >note; echo in memory >/dev/shm/note")
    assert sandbox.info()["node"] == node.name
    sandbox.sh("echo to the console >/dev/console; nc 10.9.8.7 80 || true", user="root")
    eventually(lambda: "to the console" in site.service.cli("logs", sandbox.id).stdout)
    [denial] = eventually(
        lambda: site.service.api.call("GET", "/v1/events", type="denied")["events"]
    )
    assert (denial["details"]["address"], denial["by"]) == ("10.9.8.7", None)
    first_holder = site.store.record(sandbox)["holder"]

    paused = sandbox.call("POST", "/pause")
    assert paused["state"] == "paused"
    record = site.store.record(sandbox)
    assert (record["job"], record["holder"]) == ("", "")
    eventually(site.tasks_have_exited)

    assert sandbox.call("POST", "/wake")["state"] == "running"
    assert sandbox.sh("cat note /dev/shm/note") == "on disk\nin memory"
    assert sandbox.info()["lastLoss"] is None
    assert site.store.record(sandbox)["holder"] not in ("", first_holder)
    # The first job deleted the sandbox's layers from the node, so the second had to download them.
    pulled = re.findall(r'event=pulled .* detail="(\d+)"', site.job_logs())
    assert max(map(int, pulled)) == paused["lastSnapshotBytes"]

    sandbox.call("POST", "/processes", {"command": "sleep 6; echo done >job", "job": True})
    sandbox.call("PATCH", "", {"idlePauseSeconds": 1})
    eventually(lambda: sandbox.info()["state"] == "paused")
    site.service.cli("cp", f"{sandbox.id}:.", tmp_path / "copy")
    assert (tmp_path / "copy/job").read_text() == "done\n"
