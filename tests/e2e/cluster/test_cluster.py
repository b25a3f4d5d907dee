"""`hutch serve --launcher nomad` on two nodes: drains, crashes and outages."""

import contextlib
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import e2b
import pytest
from harness import eventually, refusal
from harness.paths import TEST_IMAGES

from .site import Site

pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]

START_COUNTER = "sh -c 'while sleep 1; do echo >>/dev/shm/ticks; done' >/dev/null 2>&1 & echo $!"


@pytest.fixture(scope="module")
def shared_site(host, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Site(host, tmp_path_factory.mktemp("cluster"), stack, node_count=2)


@pytest.fixture
def site(shared_site):
    shared_site.make_nodes_ready()
    yield shared_site
    print(shared_site.service.log.read_text()[-4000:], shared_site.job_logs()[-6000:])
    shared_site.service.stop_sandboxes()


@pytest.fixture
def sandbox(site):
    return site.service.create(idlePauseSeconds=0)


def other_than(sandbox, node):
    return eventually(lambda: (now := sandbox.info()["node"]) not in (None, node) and now)


def test_a_drained_sandbox_continues_on_the_other_node(site, sandbox):
    pid = sandbox.sh(START_COUNTER)
    waiting = "echo before; until [ -e go ]; do sleep 1; done; echo after"
    with site.service.cli.popen("exec", sandbox.id, "--", "sh", "-c", waiting) as command:
        assert command.stdout.readline() == b"before\n"
        first = sandbox.info()["node"]

        site.drain(first)
        other_than(sandbox, first)

        sandbox.write("go", b"")
        assert command.communicate() == (b"after\n", b"")
    assert "ticks" in sandbox.sh(f"cat /proc/{pid}/cmdline")
    assert sandbox.info()["lastLoss"] is None
    assert len(site.monitor_states()) == 1
    flags = sandbox.sh("grep -m1 ^flags /proc/cpuinfo").split()
    assert "avx2" in flags
    assert "rdseed" not in flags


def test_a_pause_holds_no_job_and_moves_only_what_is_new(site, sandbox):
    sandbox.sh("echo one >/dev/shm/note")
    first = sandbox.info()["node"]
    paused = sandbox.call("POST", "/pause")
    assert (paused["state"], paused["node"]) == ("paused", None)
    eventually(lambda: not site.live_jobs())
    pushed = re.findall(rf'event=pushed sandbox="{sandbox.id}" detail="(\d+)"', site.job_logs())
    assert int(pushed[-1]) == paused["lastSnapshotBytes"]

    site.service.restart(signal.SIGKILL)
    site.drain(first)
    assert sandbox.sh("cat /dev/shm/note") == "one"
    assert sandbox.info()["node"] != first
    site.service.restart(signal.SIGTERM)
    assert sandbox.info()["state"] == "running"
    assert sandbox.sh("cat /dev/shm/note") == "one"


def test_after_its_node_is_killed_it_comes_back_from_its_last_pause(site, sandbox):
    sandbox.sh("echo saved >note")
    sandbox.call("POST", "/pause")
    sandbox.sh("echo lost >note; sync")
    first = sandbox.info()["node"]

    site.nodes[first].kill()

    assert sandbox.sh("cat note") == "saved"
    info = sandbox.info()
    assert info["node"] != first
    assert f"its node {first} was last heard from" in info["lastLoss"]


def kill_job(site, sandbox):
    [job] = site.host.run("pgrep", "--full", f"^[^ ]*hutch vm {sandbox.id}").stdout.split()
    site.host.run("kill", "-KILL", job)


def test_a_job_that_is_killed_comes_back_with_its_synced_files(site, sandbox):
    sandbox.call("POST", "/pause")
    sandbox.sh("echo synced >note; sync")
    holder = site.store.record(sandbox)["holder"]

    kill_job(site, sandbox)
    # Jobs that start on the same node meanwhile must leave the killed job's files alone.
    for _ in site.nodes:
        site.service.create()

    eventually(lambda: site.store.record(sandbox)["holder"] != holder, interval=1)
    assert sandbox.sh("cat note") == "synced"
    assert "was killed" in sandbox.info()["lastLoss"]


def test_a_job_that_restarts_unseen_is_reported_and_runs_no_command_twice(site, sandbox):
    """The new process has the old one's address and job, so the service's link still works."""
    holder = site.store.record(sandbox)["holder"]

    def is_served_again():
        record = site.store.record(sandbox)
        return record["holder"] != holder and record["address"]

    first_time_waits = "echo ran >>runs; sync; [ $(wc -l <runs) = 2 ] || sleep 1000"
    with ThreadPoolExecutor(1) as pool:
        in_flight = pool.submit(refusal, sandbox.sh, first_time_waits)
        sandbox.sh("until [ -s runs ]; do sleep 0.1; done; sync")
        site.host.run("kill", "-STOP", site.service.pid)
        try:
            kill_job(site, sandbox)
            eventually(is_served_again, interval=1)
        finally:
            site.host.run("kill", "-CONT", site.service.pid)
        assert in_flight.result().code == "sandbox_crashed"
    assert sandbox.sh("cat runs") == "ran"
    assert "was killed" in sandbox.info()["lastLoss"]


def test_a_reboot_or_a_crash_is_as_on_one_host(site, sandbox):
    refused = refusal(sandbox.sh, "echo once >>note; sync; sudo reboot -f")
    assert refused.code == "sandbox_crashed"
    eventually(lambda: "rebooted" in (sandbox.info()["lastLoss"] or ""))
    assert sandbox.sh("cat note") == "once"

    sandbox.sh("echo old | tee note >/dev/shm/note")
    sandbox.call("POST", "/pause")
    refusal(sandbox.sh, "echo new >note; sync; sudo poweroff -f")
    kept = sandbox.call("POST", "/wake", {"lastSave": True})["keptSnapshot"]
    assert sandbox.sh("cat note /dev/shm/note") == "old\nold"
    assert site.service.create(snapshot=kept).sh("cat note") == "new"
    site.service.api.call("DELETE", f"/v1/snapshots/{kept}")


def test_without_the_store_a_pause_fails_and_nothing_is_lost(site, sandbox):
    pid = sandbox.sh(START_COUNTER)
    sandbox.sh("echo kept >/dev/shm/note")

    with site.store.unreachable():
        error = refusal(sandbox.call, "POST", "/pause")
        assert error.code == "unavailable"
        assert "cannot reach the store" in error.problem["detail"]
        # The node's lease runs out, so the node stops the monitor with SIGSTOP.
        eventually(lambda: site.monitor_states() == ["T"])

    assert sandbox.sh(f"kill -0 {pid} && cat /dev/shm/note") == "kept"
    assert sandbox.info()["lastLoss"] is None
    sandbox.call("POST", "/pause")


def test_forks_snapshots_policies_and_idle_pauses_work_as_on_one_host(site, sandbox):
    service = site.service
    service.cli("secret", "set", "TOKEN", "--host", "api.test", input="the value")
    sandbox.call("PATCH", "/network", {"mode": "none", "secrets": ["TOKEN"]})
    sandbox.sh("echo first >note")
    snapshot = sandbox.call("POST", "/snapshots")["id"]
    sandbox.sh("echo second >note")

    copy = service.sandbox(sandbox.call("POST", "/fork")["sandboxes"][0]["id"])
    sandbox.call("POST", "/rollback", {"snapshot": snapshot})

    assert (sandbox.sh("cat note"), copy.sh("cat note")) == ("first", "second")
    assert "placeholder" in copy.sh("echo $TOKEN")
    copy.exec("nc 192.0.2.1 80")
    assert copy.call("GET", "/network/denials")["denials"][0]["address"] == "192.0.2.1"
    copy.call("PATCH", "", {"idlePauseSeconds": 1})
    eventually(lambda: copy.info()["pauseReason"] == "idle")
    assert copy.call("GET", "/network")["mode"] == "none"
    assert service.api.call("GET", "/v1/usage", sandbox=copy.id)["total"]["cpuSeconds"] > 0
    service.api.call("POST", f"/v1/snapshots/{snapshot}/verify")
    service.api.call("DELETE", f"/v1/snapshots/{snapshot}")


def test_a_damaged_layer_is_refused_by_name_and_the_disk_still_boots(site, sandbox):
    sandbox.sh("echo kept >note")
    sandbox.call("POST", "/pause")
    eventually(lambda: not site.live_jobs())
    manifest = json.loads(site.store.record(sandbox)["manifest"].splitlines()[0])
    layer = manifest["machine"]["memory"][-1]["name"]
    site.store.files.put(f"/buckets/hutch/test/layers/{layer}/0", content=b"damaged")

    error = refusal(sandbox.call, "POST", "/wake")
    assert error.code == "snapshot_damaged"
    assert layer in error.problem["detail"]
    sandbox.call("POST", "/wake", {"cold": True})
    assert sandbox.sh("cat note") == "kept"


def test_an_image_and_a_chosen_user_move_with_their_sandbox(site):
    service = site.service
    service.cli("image", "import", TEST_IMAGES / "archives/testbed.tar", "team/testbed:1")
    sandbox = service.create(image="team/testbed:1", user="app", idlePauseSeconds=0)
    first = sandbox.info()["node"]
    service.cli("image", "delete", "team/testbed:1")
    site.drain(first)
    other_than(sandbox, first)
    assert sandbox.sh("id -un; cat code") == "app\nold"


def test_e2bs_sdk_builds_a_template_and_pauses_a_sandbox_of_it(site, monkeypatch):
    for name, value in site.service.e2b_variables().items():
        monkeypatch.setenv(name, value)
    recipe = e2b.Template().from_base_image().run_cmd("echo built >note")
    e2b.Template.build(recipe, "app", cpu_count=1, memory_mb=256)
    box = e2b.Sandbox.create("app", request_timeout=600)
    box.files.write("/dev/shm/note", "kept\n")
    assert box.get_metrics()[0].mem_used > 0
    assert box.pause() and not box.is_running()
    assert box.connect().commands.run("cat note /dev/shm/note").stdout == "built\nkept\n"
    assert e2b.Template.delete("app")
    site.service.cli("image", "prune")


def test_what_cannot_work_is_refused_with_its_cause(site):
    service = site.service
    volume = refusal(service.api.call, "POST", "/v1/volumes", {"name": "data"})
    assert "move between nodes" in volume.problem["detail"]
    assert "ran out of memory" in refusal(service.create, memory="32GiB").problem["detail"]
    assert refusal(service.create, image="nothing").code == "image_not_found"
    eventually(lambda: not site.live_jobs())

    wrong_secret = site.write_cluster_file(os.urandom(32), secretAccessKey="wrong")
    with pytest.raises(AssertionError, match="answered 403"):
        site.make_service(wrong_secret).start()


def test_a_node_talks_only_to_whoever_has_the_clusters_key(site, sandbox):
    record = site.store.record(sandbox)
    request = f"POST /v1/{record['job']}/pause HTTP/1.1\r\nContent-Length: 0\r\n\r\n"
    client = ["openssl", "s_client", "-quiet", "-connect", record["address"]]

    for credentials in ([], ["-psk", "00" * 32, "-psk_identity", "hutch link 1"]):
        result = site.host.run(*client, *credentials, input=request, check=False)
        assert (result.stdout, "alert" in result.stderr) == ("", True)
    assert sandbox.info()["state"] == "running"


def test_layers_that_nothing_names_are_deleted(site, sandbox):
    def layers_of(sandbox):
        sandbox.call("POST", "/pause")
        return set(re.findall(r'"name":"(\w+)"', site.store.record(sandbox)["manifest"]))

    doomed = site.service.create()
    kept = layers_of(sandbox)
    garbage = layers_of(doomed) - kept
    assert garbage
    doomed.stop()
    key = site.host.read(site.cluster_file.parent / "cluster.key")
    site.service.flags[-1] = site.write_cluster_file(key, garbageSeconds=1)
    site.service.restart()

    def has_pieces(name):
        return site.store.files.head(f"/buckets/hutch/test/layers/{name}/0").is_success

    eventually(lambda: not any(map(has_pieces, garbage)), interval=2)
    assert all(map(has_pieces, kept))
    assert sandbox.sh("echo awake") == "awake"


SLOW_SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
client, _ = listener.accept()
print(client.recv(9).decode(), end="", flush=True)
client.sendall(sys.stdin.readline().encode())
"""


def test_a_node_keeps_a_sandbox_that_awaits_an_answer(site, host):
    with host.spawn("/usr/bin/python3", "-c", SLOW_SERVER) as server:
        port = int(server.stdout.readline())
        waiter = site.service.create(idlePauseSeconds=0, network={"allow": [f"127.0.0.1:{port}"]})
        command = f"(echo ask; sleep 999) | nc 192.0.0.1 {port} >answer"
        waiter.call("POST", "/processes", {"command": command})
        assert server.stdout.readline() == b"ask\n"
        waiter.call("PATCH", "", {"idlePauseSeconds": 1})
        quiet = site.service.create(idlePauseSeconds=5)
        eventually(lambda: quiet.info()["pauseReason"] == "idle")
        assert waiter.info()["state"] == "running"
        server.stdin.write(b"at last\n")
        server.stdin.flush()
        eventually(lambda: waiter.info()["pauseReason"] == "idle")
    assert waiter.sh("cat answer") == "at last"
