"""A sandbox's life, through E2B's published Python SDK."""

import signal
from datetime import timedelta

import pytest
from e2b import Sandbox, SandboxException, SandboxQuery, SandboxState, TimeoutException
from harness import eventually

from .front_end import SIZE, sh

BOOT_ID = "/proc/sys/kernel/random/boot_id"


def listed(**query):
    pages, ids = Sandbox.list(SandboxQuery(**query), limit=1), []
    while pages.has_next:
        ids += [info.sandbox_id for info in pages.next_items()]
    return ids


def test_it_is_one_of_hutchs_sandboxes_and_is_found_by_its_metadata(service, sandbox):
    metadata = {"a key &?": "100% + café"}
    first, second = (Sandbox.create(metadata=metadata, **SIZE) for _ in range(2))
    assert first.get_info().metadata == metadata
    assert service.sandbox(first.sandbox_id).info()["labels"].items() > metadata.items()
    assert listed(metadata=metadata) == [second.sandbox_id, first.sandbox_id] == listed()
    assert listed(started_after=second.get_info().started_at) == [second.sandbox_id]
    assert first.pause() and not first.pause()
    assert listed(state=[SandboxState.PAUSED], template="base") == [first.sandbox_id]
    [sample] = second.get_metrics()
    assert 0 < sample.mem_used < sample.mem_total <= 1 << 30
    assert not Sandbox.kill(sandbox.id)
    assert first.kill() and not first.kill()
    assert service.api.call("GET", "/v1/usage", sandbox=first.sandbox_id)["total"]["runs"] == 1


def test_a_timeout_ends_it_even_during_a_command(box):
    before = box.get_info()
    assert before.end_at - before.started_at < timedelta(seconds=301)
    box.connect(timeout=10)
    assert box.get_info().end_at == before.end_at
    command = box.commands.run("sleep 1000", background=True, timeout=0)
    box.set_timeout(1)
    with pytest.raises(TimeoutException, match="end of life"):
        command.wait()
    assert not box.is_running()


def test_a_paused_one_needs_a_connect_and_its_token_outlasts_a_restart(service):
    box = Sandbox.create(lifecycle={"on_timeout": "pause"}, **SIZE)
    pid = box.commands.run("sleep 1000", background=True, timeout=0).pid
    service.restart(signal.SIGTERM)
    assert box.get_info().state == SandboxState.RUNNING
    assert box.is_running()
    box.set_timeout(0)
    # After a restart, a lease has a grace period of up to its term.
    eventually(lambda: box.get_info().state == SandboxState.PAUSED)
    with pytest.raises(TimeoutException):
        box.files.exists("anything")
    assert service.sandbox(box.sandbox_id).info()["keepDays"] is None
    assert [process.pid for process in box.connect().commands.list()] == [pid]


def test_a_call_resumes_one_that_asks_for_that_and_gives_it_a_timeout(service):
    box = Sandbox.create(lifecycle={"on_timeout": "pause", "auto_resume": True}, **SIZE)
    box.pause()
    assert sh(box, "echo up") == "up"
    assert service.sandbox(box.sandbox_id).info()["lease"]["seconds"] == 300


def test_a_pause_without_memory_keeps_the_files_and_boots(box):
    box.files.write("note", "kept")
    before = box.files.read(BOOT_ID)
    box.pause(mode="filesystem")
    box.connect()
    assert (box.files.read("note"), box.files.read(BOOT_ID) != before) == ("kept", True)


def test_forks_and_snapshots_keep_its_memory_and_variables():
    box = Sandbox.create(envs={"WHO": "ann"}, **SIZE)
    box.files.write("/dev/shm/note", "first")
    old = box.create_snapshot("Saved")
    box.files.write("/dev/shm/note", "second")
    snapshot = box.create_snapshot("saved")
    copies = [*box.fork(count=2), Sandbox.create("saved")]
    assert [sh(copy, "echo $WHO $(</dev/shm/note)") for copy in copies] == ["ann second"] * 3
    assert [each.snapshot_id for each in box.list_snapshots().next_items()] == [old.snapshot_id]
    with pytest.raises(SandboxException, match="cpuCount"):
        Sandbox.create("saved", cpu_count=2)
    assert Sandbox.delete_snapshot(snapshot.snapshot_id)
    assert not Sandbox.delete_snapshot(snapshot.snapshot_id)


def test_a_repeated_create_with_one_key_makes_one_sandbox():
    ids = {Sandbox.create(idempotency_key="once", **SIZE).sandbox_id for _ in range(2)}
    assert list(ids) == listed()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("egressProxy", {"network": {"egress_proxy": {"address": "proxy.test:1080"}}}),
        ("dnsServers", {"network": {"dns_servers": ["192.0.2.1"]}}),
        ("exposeLocalhostPorts", {"network": {"expose_localhost_ports": False}}),
        ("rules", {"network": {"rules": {"a.test": [{"transform": {"headers": {"A": "b"}}}]}}}),
        ("allowOut", {"network": {"allow_out": ["a.test"]}}),
        ("iam", {"iam": {"tokens": {"a": {"audience": "a", "token_type": "JWT-SVID"}}}}),
        ("pausedRetentionSeconds", {"lifecycle": {"paused_retention": 3600}}),
        ("metadata", {"metadata": {"hutch.e2b.user": "root"}}),
        ("template 'missing' not found", {"template": "missing"}),
    ],
)
def test_a_setting_that_hutch_cannot_honour_is_refused_by_name(name, settings):
    with pytest.raises(SandboxException, match=name):
        Sandbox.create(**settings, **SIZE)
    assert listed() == []
