"""A home on a disk that fills up, rots or fails, and one that is copied to another."""

import json
import re
import signal
import threading
import time

import pytest
from harness import Service, eventually, refusal


class Disk:
    """An ext4 on a loop device, so that a test can reach its blocks beneath the file system."""

    def __init__(self, host, backing_folder):
        self.host = host
        self.path = host.make_dir()
        self.file = backing_folder / "disk"
        self.sh('truncate -s 1G "$0"; mkfs.ext4 -q -m 0 -b 4096 -E nodiscard "$0"', self.file)
        self.device = self.sh('losetup --find --show "$0"', self.file).strip()
        host.run("mount", self.device, self.path)

    def sh(self, line, *arguments):
        return self.host.run("sh", "-c", line, *arguments).stdout

    def remove(self):
        self.sh('umount --lazy "$0"; losetup -d "$1"; rm "$2"', self.path, self.device, self.file)

    def flip_bit(self, file, offset):
        """Neither its size nor its times change, and the page cache forgets it."""
        extents = self.sh('cp "$0" /tmp/whole; filefrag -sv -b4096 "$0"', file)
        block = offset // 4096
        [physical] = [
            int(start) + block - int(first)
            for first, last, start in re.findall(r"\d+: +(\d+)\.\. *(\d+): +(\d+)\.\.", extents)
            if int(first) <= block <= int(last)
        ]
        dd = ["dd", "bs=4096", "count=1"]
        read = [*dd, f"if={self.device}", f"skip={physical}", "iflag=direct"]
        data = bytearray(self.host.run(*read, text=False).stdout)
        data[offset % 4096] ^= 1
        write = [*dd, f"of={self.device}", f"seek={physical}", "oflag=direct", "iflag=fullblock"]
        self.host.run(*write, input=bytes(data), text=False)
        self.sh('dd if="$0" iflag=nocache count=0', file)

    def put_back(self, file):
        self.sh('cp /tmp/whole "$0"', file)


@pytest.fixture(scope="module")
def disk(emulated):
    disk = Disk(emulated, emulated.make_dir())
    yield disk
    disk.remove()


@pytest.fixture(scope="module")
def own_service(emulated, disk, tmp_path_factory):
    service = Service(emulated, disk.path / "on-disk", tmp_path_factory.mktemp("log") / "log")
    service.start()
    yield service
    service.stop_sandboxes()
    service.stop()


@pytest.fixture
def service(own_service):
    yield own_service
    print(own_service.log.read_text()[-3000:])
    own_service.revive()
    own_service.stop_sandboxes()


def with_volume(service, volume, **fields):
    service.api.call("POST", "/v1/volumes", {"name": volume, "size": "256MiB"})
    return service.create(volumes=[{"volume": volume, "path": "/data"}], **fields)


# Syncs one file after another in a folder, and keeps their sums in memory.
WRITER = """
n=0
until [ -e /dev/shm/stop ]; do
  n=$((n + 1))
  head -c 256k /dev/urandom | tee $0/$n | md5sum | sed "s#-#$0/$n#" >>/dev/shm/sums
  sync $0/$n || exit 1
  sleep 0.2
done
"""


@pytest.mark.parametrize("seconds", [3, pytest.param(60, marks=pytest.mark.full)])
def test_guests_wait_out_a_full_disk_and_go_on_whole(service, disk, seconds):
    guests = {
        folder: with_volume(service, f"{folder[1:]}-{seconds}") for folder in ("/tmp", "/data")
    }
    for folder, guest in guests.items():
        guest.write(f"{folder}/old", b"before")
        guest.call("POST", "/processes", {"argv": ["sh", "-c", WRITER, folder], "id": "writer"})

    nearly_all = "$(($(df --output=avail . | tail -1) - 2000))k"
    disk.sh(f'cd "$0" && fallocate -l {nearly_all} x; cat /dev/zero >>"$0/x"; true', disk.path)
    upload = threading.Thread(target=guests["/tmp"].write, args=("during", b"upload" * 100_000))
    upload.start()
    try:
        for guest in guests.values():
            reason = eventually(lambda guest=guest: guest.info()["reason"])
            assert "room on the host's disk" in reason and guest.info()["state"] == "running"
        assert refusal(guests["/data"].call, "POST", "/pause").code == "no_space"
        time.sleep(seconds)
    finally:
        disk.sh('rm "$0/x"', disk.path)
    upload.join()

    for folder, guest in guests.items():
        eventually(lambda guest=guest: guest.info()["reason"] is None)
        guest.sh("touch /dev/shm/stop")
        assert guest.call("GET", "/processes/writer/result")["exitCode"] == 0
        guest.sh("sudo sysctl -qw vm.drop_caches=3; md5sum -c /dev/shm/sums")
        assert guest.read(f"{folder}/old") == b"before"
        assert "error" not in guest.sh("sudo dmesg").lower()
    assert guests["/tmp"].read("during") == b"upload" * 100_000


def paused_with_files(service):
    sandbox = service.create()
    sandbox.sh("echo 1000 | tee file >/dev/shm/file")
    sandbox.call("POST", "/pause")
    return sandbox


def is_whole(sandbox):
    return sandbox.sh("sudo sysctl -qw vm.drop_caches=3; cat file /dev/shm/file") == "1000\n1000"


def files_named_by(service, manifest):
    text = service.host.read(manifest).splitlines()[0]
    saved = json.loads(text)
    machine = saved["machine"]
    files = [saved["image"], *saved["disk"], *machine["memory"]]
    files += [machine["state"], machine["working_set"]]
    return text, {service.home / "layers" / file["name"]: file["size"] for file in files}


def await_a_collection(service):
    """The first one that finds a manifest damaged frees nothing."""
    collections = service.log.read_text().count("garbage_collected")

    def has_collected():
        other = service.create()
        other.call("POST", "/pause")
        other.stop()
        return service.log.read_text().count("garbage_collected") > collections

    eventually(has_collected, interval=1)


@pytest.mark.full
def test_a_flipped_bit_is_named_and_not_served_and_all_is_whole_once_it_is_put_back(service, disk):
    sandbox = paused_with_files(service)
    manifest = service.home / "sandboxes" / sandbox.id / "manifest"
    text, files = files_named_by(service, manifest)

    def check_refusal(file):
        refused = refusal(sandbox.sh, "true")
        assert refused.code == "snapshot_damaged" and str(file) in refused.problem["detail"]

    for file, size in files.items():
        # A monitor that is still ending would keep its pages cached.
        eventually(lambda: service.host.run("pgrep", "-f", sandbox.id, check=False).returncode)
        disk.flip_bit(file, size // 2)
        check_refusal(file)
        disk.put_back(file)

    # This one turns the name of its newest disk layer into another.
    newest = json.loads(text)["disk"][-1]["name"]
    disk.flip_bit(manifest, text.index(newest.encode()))
    service.restart()
    check_refusal(manifest)
    await_a_collection(service)
    disk.put_back(manifest)
    assert is_whole(sandbox)


@pytest.mark.full
def test_the_service_runs_on_with_each_kind_of_file_damaged_in_turn(service, disk):
    sandbox = paused_with_files(service)
    snapshot = sandbox.call("POST", "/snapshots", {})["id"]
    sandbox.stop()
    home = service.home
    manifest = home / "snapshots" / snapshot / "manifest"
    text, files = files_named_by(service, manifest)
    files[manifest] = 2 * text.index(json.loads(text)["machine"]["state"]["name"].encode())
    for file in disk.sh('ls "$0"/templates/*/manifest "$0"/imports/*', home).split():
        files[file] = 20

    for file, size in files.items():
        eventually(lambda: service.host.run("pgrep", "-x", "hutch-vmm", check=False).returncode)
        disk.flip_bit(file, size // 2)
        attempt = service.api.post("/v1/sandboxes", json={"snapshot": snapshot})
        if attempt.is_success:
            assert is_whole(service.sandbox(attempt.json()["id"]))
        else:
            assert str(file) in attempt.json()["detail"]
        await_a_collection(service)
        disk.put_back(file)
        assert is_whole(service.create(snapshot=snapshot))
        service.stop_sandboxes()

    # Nothing opens the snapshot now, so only the scrub can find this.
    layer = home / "layers" / json.loads(text)["disk"][-1]["name"]
    disk.flip_bit(layer, 0)
    service.restart()
    eventually(lambda: re.search(f"file_damaged.*{layer}", service.log.read_text()))
    disk.put_back(layer)


def test_a_copied_home_carries_on_as_the_original_would(service, tmp_path):
    sandbox = with_volume(service, "copied", name="mine")
    keeper = "exec >/data/log; echo one; read line <fifo; echo $line"
    sandbox.sh("mkfifo fifo")
    sandbox.call("POST", "/processes", {"command": keeper, "id": "keeper"})
    sandbox.sh("until [ -s /data/log ]; do sleep 0.1; done")
    before = sandbox.call("POST", "/pause")
    service.stop()

    copy = Service(service.host, service.host.make_dir() / "copy", tmp_path / "log")
    service.host.run("cp", "-a", "--sparse=always", service.home, copy.home)
    copy.start()
    try:
        sandbox = copy.sandbox("mine")
        assert sandbox.info() == before | {"lastSnapshotBytes": 0}
        sandbox.sh("echo two >fifo")
        assert sandbox.call("GET", "/processes/keeper/result")["exitCode"] == 0
        assert sandbox.read("/data/log") == b"one\ntwo\n"
        assert copy.create().sh("echo new") == "new"
        assert "making_template" not in copy.log.read_text()
    finally:
        copy.stop_sandboxes()
        copy.stop()
        service.host.run("rm", "-r", copy.home)


@pytest.mark.full
def test_a_failed_sync_is_never_acknowledged_and_what_was_synced_before_is_kept(
    boot_host, tmp_path
):
    """The disk is thinly provisioned, so it fails only when the host writes its cache back."""
    host = boot_host()
    pool = host.make_dir()
    host.run("mount", "-t", "tmpfs", "-o", "size=400m", "pool", pool)
    disk = Disk(host, pool)
    service = Service(host, disk.path / "home", tmp_path / "log")
    service.start()
    sandbox = service.create()
    sandbox.sh("echo kept >file; sync")
    time.sleep(3)
    disk.sh('sync; cat /dev/zero >"$0/x"; true', pool)

    refused = refusal(sandbox.sh, "head -c 30m /dev/urandom >large; sync large; echo acknowledged")
    assert refused.code == "sandbox_crashed"

    service.stop(signal.SIGKILL)
    repair = 'rm "$0/x"; umount "$1"; e2fsck -fy "$2"; mount "$2" "$1"'
    disk.sh(repair, pool, disk.path, disk.device)
    service.start()
    sandbox.call("POST", "/wake", {})
    assert sandbox.sh("cat file") == "kept"
    service.stop(signal.SIGKILL)
