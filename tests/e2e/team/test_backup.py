"""`hutch backup` and `hutch restore`."""

import contextlib
import signal
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Service, eventually
from harness.paths import TEST_IMAGES

# It has its file on the volume open throughout, and the three counts never differ by more than one.
COUNTER = """
exec 3>/data/count
n=0
while :; do
  n=$((n + 1)); echo $n >&3; echo $n >>count; echo $n >>/dev/shm/count
  [ $((n % 10)) != 0 ] || sync
  sleep 0.05
done
"""


def counts(sandbox):
    lines = sandbox.sh("for file in /data/count count /dev/shm/count; do wc -l <$file; done")
    return [int(line) for line in lines.split()]


@contextlib.contextmanager
def churn(service):
    """Makes, saves and deletes things all the while."""
    ends = threading.Event()

    def work():
        while not ends.is_set():
            sandbox = service.create(labels={"churn": ""})
            sandbox.write("note", b"churn")
            snapshot = sandbox.call("POST", "/snapshots", {})["id"]
            sandbox.call("POST", "/pause")
            sandbox.stop()
            service.api.call("DELETE", f"/v1/snapshots/{snapshot}")

    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            ends.set()
        working.result()


def back_up_under_load(service, file):
    cli = service.cli
    cli("volume", "create", "data", "--size", "64G")
    counter = service.create(name="counter", volumes=[{"volume": "data", "path": "/data"}])
    counter.write("counter.sh", COUNTER.encode())
    process = counter.sh("sh counter.sh >/dev/null 2>&1 & echo $!")

    crashed = service.create(name="crashed", leaseSeconds=600)
    crashed.sh("echo saved >note")
    crashed.call("POST", "/snapshots", {"name": "moment"})
    crashed.sh("echo synced >note; sync")
    service.host.run("kill", "-KILL", crashed.monitor_pid())
    cli("secret", "set", "TOKEN", "--host", "api.test", input="the value")
    cli("quota", "set", "ann", "--sandboxes", 3)
    key = service.api.call("POST", "/v1/keys", {"owner": "ann"})

    before = min(eventually(lambda: counter.exec("test -s count").status == 0 and counts(counter)))
    with churn(service):
        cli("backup", file)
    after = counts(counter)
    eventually(lambda: counts(counter) > after)
    assert service.host.run("test", "-e", service.home / "backup.tmp", check=False).returncode != 0
    assert file.stat().st_size < 1 << 30
    assert file.stat().st_mode & 0o077 == 0
    return {"process": process, "before": before, "key": key}


def restore(host, file, home, **options):
    with file.open("rb") as archive:
        command = ["env", f"HUTCH_HOME={home}", "hutch", "restore", "-"]
        return host.run(*command, stdin=archive, **options)


def unpack(host, file):
    home = host.make_dir()
    restore(host, file, home)
    return home


def check_restored(service, process, before, key):
    assert "recovered" not in service.log.read_text()
    counter = service.sandbox("counter")
    woken = counts(counter)
    assert min(woken) >= before
    eventually(lambda: min(counts(counter)) > max(woken))
    counter.sh(f"kill {process}; sleep 0.2")
    final = counts(counter)
    assert max(final) - min(final) <= 1
    counter.sh("sync; echo 3 | sudo tee /proc/sys/vm/drop_caches")
    assert counter.read("/data/count").split() == [b"%d" % (n + 1) for n in range(final[0])]

    assert service.sandbox("crashed").info()["lease"] is None
    assert service.sandbox("crashed").sh("cat note") == "synced"
    copy = service.api.call("POST", "/v1/sandboxes", {"snapshot": "moment"})
    assert service.sandbox(copy["id"]).sh("cat note") == "saved"
    for id in service.sandbox_ids():
        service.sandbox(id).call("POST", "/verify")
    assert "TOKEN" in service.cli("secret", "list").stdout
    as_ann = {"HUTCH_API_KEY": key["token"]}
    assert "0 of 3" in service.cli("quota", "list", env=as_ann).stdout
    assert "counter.sh" in service.cli("events", "counter", "--type", "ran").stdout


def test_a_backup_taken_under_load_opens_whole(host, make_service, tmp_path):
    service = make_service()
    expected = back_up_under_load(service, tmp_path / "hutch.tar")
    service.stop_sandboxes()
    service.stop()
    host.run("rm", "-r", service.home)
    check_restored(make_service(home=unpack(host, tmp_path / "hutch.tar")), **expected)


@pytest.mark.full
def test_a_backup_opens_on_another_host_with_its_images(make_service, boot_host, tmp_path):
    service = make_service()
    service.cli("image", "import", TEST_IMAGES / "archives/busybox.tar", "own")
    expected = back_up_under_load(service, tmp_path / "hutch.tar")

    other = boot_host()
    restored = Service(other, unpack(other, tmp_path / "hutch.tar"), tmp_path / "restored.log")
    restored.start()
    try:
        check_restored(restored, **expected)
        assert restored.create(image="own").sh("echo own") == "own"
    finally:
        restored.stop(signal.SIGKILL)


def test_a_restore_takes_only_a_whole_backup_and_replaces_nothing(host, make_service, tmp_path):
    whole, cut = tmp_path / "whole.tar", tmp_path / "cut.tar"
    make_service().cli("backup", whole)
    with tarfile.open(whole) as tar:
        last = tar.getmembers()[-1]
    home = host.make_dir()
    # tar itself does not notice a cut between two files.
    for size, cause in [(last.offset, "not a whole backup"), (last.offset_data + 1, "EOF")]:
        cut.write_bytes(whole.read_bytes()[:size])
        assert cause in restore(host, cut, home, check=False).stderr
        assert host.run("ls", home).stdout.split() == ["service.lock"]

    host.run("mkdir", home / "layers")
    assert 'already has "layers"' in restore(host, whole, home, check=False).stderr
    host.run("rmdir", home / "layers")
    restore(host, whole, home)
    assert 'already has "fleet.db"' in restore(host, whole, home, check=False).stderr


@pytest.mark.full
def test_a_backup_with_a_file_that_tar_cannot_read_does_not_restore(host, make_service, tmp_path):
    programs = host.make_dir()
    wrapper = '#!/bin/sh\\nln -s nowhere layers/lost\\nexec /usr/bin/tar "$@"\\n'
    host.run(f"printf '{wrapper}' >{programs}/tar; chmod +x {programs}/tar")
    service = make_service(prefix=["sh", "-c", f'PATH={programs}:$PATH exec "$@"', "sh"])
    taken = service.cli("backup", "-", check=False, text=False)
    assert taken.returncode == 1
    (tmp_path / "hutch.tar").write_bytes(taken.stdout)
    assert restore(host, tmp_path / "hutch.tar", host.make_dir(), check=False).returncode == 1


def test_a_backup_that_fails_leaves_the_older_one(service, cli, tenant, tmp_path):
    file = tmp_path / "backups/hutch.tar"
    file.parent.mkdir()
    file.write_text("older")
    assert "only the administrator" in tenant.cli("backup", file, check=False).stderr
    assert [(each.name, each.read_text()) for each in file.parent.iterdir()] == [
        ("hutch.tar", "older")
    ]
    assert "not a file" in cli("backup", file.parent, check=False).stderr
