"""What a sandbox shows of each image, against what Podman shows on the same host."""

import shlex

import pytest
from harness import BUILD
from harness.paths import TEST_IMAGES

from .registry import OPEN

pytestmark = pytest.mark.full

IMAGES = """
    attributes busybox crowded database empty-layer hundred index library/debian:trixie-slim links
    named-user names no-shell numeric-user owners sizes testbed user-and-group volume whiteouts zstd
""".split()  # noqa: SIM905
DESCRIBE = BUILD / "tests/guest/describe"
# Each runtime writes these itself.
RUNTIMES_FILES = {b"/etc", b"/etc/hostname", b"/etc/hosts", b"/etc/mtab", b"/etc/resolv.conf"}
RUNTIMES_FILES |= {b"/etc/profile.d/00-hutch.sh"}
RUNTIMES_VARIABLES = (b"HOSTNAME=", b"container=")


@pytest.fixture(scope="module")
def podman(emulated):
    """Runs Debian 13's Podman, from a root file system of its own."""
    folder = emulated.make_dir()
    emulated.run(f"cd {folder}; mkdir root storage run")
    enter = f"""
        cd {folder}
        mount -o loop,ro {TEST_IMAGES / "podman.ext4"} root
        for each in dev proc sys; do mount --rbind /$each root/$each; done
        mount --bind storage root/var/lib; mount --bind run root/run
        mount -t tmpfs tmp root/tmp; mount -t tmpfs tmp root/var/tmp
        cp {DESCRIBE} root/tmp; cd root; pivot_root . mnt"""

    def podman(*arguments):
        script = f"{enter}\nexec podman --cgroup-manager cgroupfs {shlex.join(arguments)}"
        return emulated.run("unshare", "--mount", "sh", "-ec", script, text=False).stdout

    yield podman
    emulated.run("rm", "-r", folder)


def files_in(listing):
    lines = listing.splitlines()
    return sorted(line for line in lines if line.split(b"\t")[0] not in RUNTIMES_FILES)


def identity_in(listing):
    # In an image without /etc/passwd, Podman leaves HOME empty. Docker, like Hutch, makes it /.
    listing = listing.replace(b"\nHOME=\n", b"\nHOME=/\n")
    return sorted(line for line in listing.splitlines() if not line.startswith(RUNTIMES_VARIABLES))


@pytest.mark.parametrize("name", IMAGES)
def test_a_sandbox_shows_what_podman_shows(service, images, podman, name):
    # Podman's root has no /etc/hosts.
    image = f"{OPEN.replace('localhost', '127.0.0.1')}/{name}"
    run = ["run", "--rm", "--tls-verify=false", "--network=none", "--cgroups=disabled"]
    # Docker adds no account for a user that has none.
    run += ["--no-hosts", "--passwd=false"]
    run += ["--volume=/tmp/describe:/dev/describe", "--entrypoint=/dev/describe"]
    box = service.create(image=image, idlePauseSeconds=0)
    box.write("/dev/describe", DESCRIBE.read_bytes(), mode="755", user="0")

    ours = box.exec(["/dev/describe", "self"]).stdout
    assert identity_in(ours) == identity_in(podman(*run, image, "self"))
    ours = box.exec(["/dev/describe", "files"], user="0", timeoutSeconds=600)
    assert ours.status == 0
    assert len(ours.stdout) == ours.reply["stdoutBytes"]
    assert files_in(ours.stdout) == files_in(podman(*run, "--user=0", image, "files"))
