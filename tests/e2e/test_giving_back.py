"""The memory and disk that a guest gives back, before a save and when it is idle."""

import random

import pytest
from harness import BUILD, eventually
from images.test_import import docker_archive, entry, extract, link, tar

MIB = 1 << 20


def cached(sandbox):
    """The size of the guest's page cache, without tmpfs."""
    lines = [line.split() for line in sandbox.read("/proc/meminfo").decode().splitlines()]
    return sum(int(line[1]) for line in lines if line[0].endswith("(file):")) * 1024


def private_memory(sandbox):
    return sandbox.call("GET", "/footprint")["privateMemory"]


def pause(sandbox):
    return sandbox.call("POST", "/pause")["storedBytes"]


@pytest.mark.parametrize("writer", ["command", "upload"])
def test_a_file_is_stored_once(sandbox, writer):
    piece = random.Random(1).randbytes(MIB)
    if writer == "command":
        sandbox.write("piece", piece)
        sandbox.sh("cat" + " piece" * 20 + " >file")
    else:
        sandbox.write("file", piece * 20)
    assert 20 * MIB < pause(sandbox) < 32 * MIB
    assert sandbox.read("file", offset=19 * MIB) == piece


# Each file that stays lies between two that go, so there are many discards and not one.
WRITE_PAIRS = """
piece=$(yes | head -c 32k)
for n in $(seq 40); do printf %s "$piece" >$n.goes; echo $n >$n.stays; done
cat $(yes 1.goes | head -n 400) >large.goes
sync
"""


def test_deleted_files_are_not_stored(sandbox):
    sandbox.sh(WRITE_PAIRS + "rm *.goes")
    assert pause(sandbox) < 5 * MIB
    assert sandbox.sh("cat 1.stays 40.stays").split() == ["1", "40"]


def test_deleted_files_leave_a_volume(service):
    id = service.api.call("POST", "/v1/volumes", {"name": "trimmed", "size": "256MiB"})["id"]
    sandbox = service.create(volumes=[{"volume": id, "path": "/data"}])
    try:
        sandbox.sh(WRITE_PAIRS, cwd="/data")
        full = service.api.call("GET", f"/v1/volumes/{id}")["storedBytes"]
        sandbox.sh("rm /data/*.goes")
        pause(sandbox)
        assert service.api.call("GET", f"/v1/volumes/{id}")["storedBytes"] < full - 13 * MIB
    finally:
        sandbox.stop()
        service.api.delete(f"/v1/volumes/{id}")


def test_a_small_cache_stays_through_a_pause(sandbox):
    sandbox.write("file", b"x" * 3 * MIB)
    before = cached(sandbox)
    pause(sandbox)
    assert cached(sandbox) > before - MIB


@pytest.mark.full
def test_the_cache_of_a_warm_up_stays(service, cli, tmp_path):
    minimal = extract(BUILD / "assets/images/minimal.erofs", tmp_path / "minimal")
    files = tar(
        entry("bin/busybox", (minimal / "usr/bin/busybox").read_bytes(), mode=0o755),
        *(link(f"bin/{name}", "busybox") for name in ("sh", "head", "sleep")),
        entry("etc/hutch/warm-up", b"head -c 16m /dev/zero >warm; sleep 1000 &", mode=0o755),
    )
    (tmp_path / "archive").write_bytes(docker_archive([files]))
    cli("image", "import", tmp_path / "archive", "warmed")
    sandbox = service.create(image="warmed")
    cli("image", "delete", "warmed")

    sandbox.sh("head -c 32m /dev/zero >cold")
    pause(sandbox)
    assert 16 * MIB < cached(sandbox) < 28 * MIB


@pytest.mark.full
def test_an_idle_guest_gives_back_its_cache_and_keeps_all_else(service):
    sandbox = service.create(idlePauseSeconds=0)
    contents = random.Random(1).randbytes(12 * MIB)
    sandbox.write("/dev/shm/kept", contents)
    sandbox.sh("cp /dev/shm/kept file")
    sandbox.call("POST", "/processes", {"argv": ["sleep", "1000"], "id": "server"})
    before = private_memory(sandbox)
    eventually(lambda: private_memory(sandbox) < before - 10 * MIB, interval=1)

    assert sandbox.read("file") == sandbox.read("/dev/shm/kept") == contents
    assert sandbox.sh("pidof sleep")
