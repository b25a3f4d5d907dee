"""Damaged, missing and foreign files, and a host with no room."""

import json

import pytest
import xxhash
from harness import BUILD, ApiError


class SavedSandbox:
    """A paused sandbox's files on the host."""

    def __init__(self, service, sandbox):
        sandbox.sh("echo precious >file")
        sandbox.call("POST", "/pause")
        self.host = service.host
        self.layers = service.home / "layers"
        self.path = service.home / "sandboxes" / sandbox.id / "manifest"
        self.manifest = json.loads(self.host.read(self.path).splitlines()[0])
        self.state = self.manifest["machine"]["state"]
        self.memory = self.manifest["machine"]["memory"][-1]

    def overwrite(self, stored, offset, data):
        target = f"of={self.layers / stored['name']}"
        self.host.run("dd", target, "bs=1", f"seek={offset}", "conv=notrunc", input=data)

    def rewrite_manifest(self):
        line = json.dumps(self.manifest)
        self.host.write(self.path, f"{line}\n{xxhash.xxh3_128_hexdigest(line.encode())}\n")


def refusal_of(action, *arguments):
    with pytest.raises(ApiError) as refusal:
        action(*arguments)
    return refusal.value.code, refusal.value.problem["detail"]


def test_each_kind_of_damage_is_refused_by_name_and_a_cold_wake_saves_the_files(service, sandbox):
    saved = SavedSandbox(service, sandbox)
    for path in [
        saved.layers / saved.state["name"],
        saved.layers / saved.memory["name"],
        saved.path,
    ]:
        for damage in ['printf damage | dd of="$0" seek=1 conv=notrunc', 'truncate -s -2 "$0"']:
            saved.host.run("sh", "-c", f'cp "$0" /tmp/whole; {damage}', path)
            code, detail = refusal_of(sandbox.sh, "true")
            assert code == "snapshot_damaged"
            assert sandbox.id in detail and path.name in detail and "wake --cold" in detail
            saved.host.run("cp", "/tmp/whole", path)

    # The copies have new change times and the same contents, which is no damage.
    sandbox.call("POST", "/verify")
    saved.overwrite(saved.memory, 5000, "damage")
    assert refusal_of(sandbox.call, "POST", "/verify")[0] == "snapshot_damaged"
    assert sandbox.info()["state"] == "paused"
    service.cli("wake", "--cold", sandbox.id)
    assert sandbox.sh("cat file") == "precious"


def test_a_snapshot_from_another_cpu_is_refused_and_a_cold_wake_saves_the_files(service, sandbox):
    saved = SavedSandbox(service, sandbox)
    # The first CPUID entry follows a header of 24 bytes, and has the vendor 16 bytes in.
    saved.overwrite(saved.state, 24 + 16, "Some")
    contents = saved.host.read(saved.layers / saved.state["name"])
    saved.state["hash"] = xxhash.xxh3_128_hexdigest(contents)
    saved.rewrite_manifest()

    code, detail = refusal_of(sandbox.sh, "true")
    assert code == "cpu_mismatch"
    assert sandbox.id in detail and "saved on a CPU from Some" in detail
    service.cli("wake", "--cold", sandbox.id)
    assert sandbox.sh("cat file") == "precious"


@pytest.mark.full
def test_a_service_with_bad_assets_or_a_full_disk_says_so_and_loses_nothing(host, make_service):
    """One story, since a service of its own must boot a template of its own."""
    install, home = host.make_dir(), host.make_dir()
    host.run(
        "sh",
        "-c",
        'cd "$1"; mkdir -p "$0/assets/images"'
        '; cp $(find . -maxdepth 1 -type f -name "hutch*") "$0"'
        '; cp -L assets/blank-disk.ext4 "$0/assets"'
        '; cp -L assets/images/minimal.erofs "$0/assets/images"',
        install,
        BUILD,
    )
    host.run("mount", "-t", "tmpfs", "-o", "size=600m", "home", home)
    service = make_service(prefix=["env", f"PATH={install}:/usr/bin"], home=home)
    kernel = install / "assets/vmlinux"

    code, detail = refusal_of(service.create)
    assert code == "boot_failed" and str(kernel) in detail
    host.run("sh", "-c", 'head -c 100000 "$0" >"$1"', BUILD / "assets/vmlinux", kernel)
    code, detail = refusal_of(service.create)
    assert code == "boot_failed" and "kernel: it is cut short" in detail
    host.run("cp", "-L", BUILD / "assets/vmlinux", kernel)

    sandbox = service.create()
    sandbox.sh("echo on disk >file; echo in memory >/dev/shm/file; sync")
    host.run(
        "sh", "-c", 'fallocate -l $(($(df --output=avail "$0" | tail -1) - 100))k "$0/x"', home
    )
    code, detail = refusal_of(sandbox.call, "POST", "/pause")
    assert code == "no_space" and "runs on" in detail
    assert sandbox.info()["state"] == "running"
    assert sandbox.sh("cat file /dev/shm/file") == "on disk\nin memory"
    host.run("rm", home / "x")
    sandbox.call("POST", "/pause")

    # As after a new build: no kernel, and another image under the same name.
    service.stop()
    host.run("rm", "-r", kernel, home / "templates", home / "imports")
    host.write(install / "assets/images/minimal.erofs", "another image")
    service.start()
    assert sandbox.sh("sudo sysctl -qw vm.drop_caches=3; cat file /dev/shm/file") == (
        "on disk\nin memory"
    )
    sandbox.stop()
    service.stop()
    host.run("umount", "--lazy", home)
