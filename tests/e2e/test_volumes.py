"""Volumes and their locks."""

import json
import signal

import pytest
from harness import refusal

SHAPE = ["--image", "minimal", "--cpus", 1, "--memory", "256M"]


@pytest.fixture
def volume(service):
    """A volume named "data"."""
    earlier = service.sandbox_ids()
    id = service.cli("volume", "create", "data", "--size", "256M").stdout.strip()
    yield id
    service.stop_sandboxes(keep=earlier)
    service.api.delete(f"/v1/volumes/{id}")


def mounting(service, read_only=False, **fields):
    mount = {"volume": "data", "path": "/mnt/my data", "readOnly": read_only}
    return service.create(volumes=[mount], **fields)


def test_a_volume_outlives_its_sandboxes_and_has_one_writer_or_many_readers(service, cli, volume):
    cli("run", *SHAPE, "--volume", "data:/data", "--", "sh", "-c", "echo kept >/data/note")

    reader = mounting(service, read_only=True)
    other = service.sandbox(cli("create", *SHAPE, "--volume", "data:/other:ro").stdout.strip())
    assert reader.read("/mnt/my data/note") == other.read("/other/note") == b"kept\n"
    assert b"Read-only" in other.exec("sudo touch /other/new").stderr
    assert refusal(mounting, service).code == "volume_in_use"
    assert "2 readers" in cli("volume", "list").stdout

    reader.stop()
    [copy] = cli("fork", other.id).stdout.split()
    other.stop()
    assert service.sandbox(copy).read("/other/note") == b"kept\n"
    assert copy in cli("volume", "delete", "data", check=False).stderr

    cli("stop", copy)
    cli("volume", "delete", "data")
    assert refusal(mounting, service).code == "volume_not_found"


def test_a_reader_sees_all_that_a_writer_synced_before_it_crashed(service, volume):
    writer = mounting(service)
    files = (
        "cd '/mnt/my data'; echo old >a; sync; for n in $(seq 20); do echo $n >$n; sync $n; done"
    )
    writer.sh(f"{files}; echo new >b; sync b; mv b a; sync .")
    assert refusal(writer.sh, "sudo poweroff -nf").code == "sandbox_crashed"
    writer.stop()

    reader = mounting(service, read_only=True)
    assert reader.sh("cd '/mnt/my data'; cat a $(seq 20)").split() == [
        "new",
        *map(str, range(1, 21)),
    ]


def test_a_paused_writer_keeps_its_lock_through_a_restart(service, volume):
    writer = mounting(service)
    writer.write("/mnt/my data/note", b"kept")
    writer.call("POST", "/pause")
    service.restart(signal.SIGKILL)

    refused = refusal(mounting, service, read_only=True)
    assert refused.code == "volume_in_use"
    assert writer.id in refused.problem["detail"]
    [listed] = json.loads(service.cli("volume", "list", "--json").stdout)
    assert listed["mounts"] == [{"sandboxId": writer.id, "path": "/mnt/my data", "readOnly": False}]

    writer.stop()
    assert mounting(service).read("/mnt/my data/note") == b"kept"


def test_a_writable_volume_stays_with_the_parent_and_out_of_a_rollback(service, cli, volume):
    writer = mounting(service)
    writer.sh("echo old | tee note >'/mnt/my data/note'")
    snapshot = cli("snapshot", "create", writer.id).stdout.strip()
    writer.sh("echo new | tee note >'/mnt/my data/note'")

    copy = service.sandbox(cli("fork", writer.id).stdout.strip())
    assert copy.info()["volumes"] == []
    assert copy.sh("ls '/mnt/my data'") == ""

    cli("snapshot", "rollback", writer.id, snapshot)
    cli("snapshot", "delete", snapshot)
    assert writer.sh("cat note '/mnt/my data/note'").split() == ["old", "new"]


@pytest.mark.full
def test_a_copy_keeps_a_read_only_volume_that_is_inside_a_writable_one(service, cli, volume):
    cli("run", *SHAPE, "--volume", "data:/data", "--", "sh", "-c", "echo inner >/data/note")
    cli("volume", "create", "outer", "--size", "128M")
    mounts = ["--volume", "outer:/outer", "--volume", "data:/outer/inner:ro"]
    parent = cli("create", *SHAPE, *mounts).stdout.strip()
    try:
        copy = service.sandbox(cli("fork", parent).stdout.strip())
        assert copy.read("/outer/inner/note") == b"inner\n"
    finally:
        cli("stop", parent)
        cli("volume", "delete", "outer")


def test_bad_mounts_are_refused_and_take_no_lock(service, cli, volume):
    def refused(*mounts):
        flags = [word for mount in mounts for word in ("--volume", mount)]
        result = cli("create", *SHAPE, *flags, check=False)
        assert result.returncode != 0
        return result.stderr

    assert "NAME:/PATH" in refused("data")
    assert "twice" in refused("data:/a", f"{volume}:/b")
    assert "no volume" in refused("data:/a", "missing:/b")
    assert "path" in refused("data:/")
    assert service.api.call("GET", "/v1/volumes/data")["mounts"] == []
