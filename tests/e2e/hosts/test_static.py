"""The programs of the tarball and the package, which need nothing of their host but its kernel."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT

from .scenario import SMALL

BARE_ROOT = Path(__file__).with_name("bare_root.py")


@pytest.fixture(scope="module")
def tree():
    """It is in the checkout, which is what the host can see."""
    with tempfile.TemporaryDirectory(dir=BUILD) as prefix:
        subprocess.run([ROOT / "tools/install", prefix, BUILD / "static"], check=True)
        yield Path(prefix)


@pytest.mark.full
def test_a_sandbox_runs_in_a_root_with_nothing_else(tree, host):
    run = f"hutch run {' '.join(SMALL)} --user root -- ping -c 1 -q 192.0.0.1"
    assert "1 packets received" in host.run("/usr/bin/python3", BARE_ROOT, tree, "", run).stdout


def libraries_of(file):
    listing = subprocess.check_output(["readelf", "--dynamic", file], text=True)
    return set(re.findall(r"NEEDED.*\[(.+?)\.so", listing))


def test_only_the_library_loads_anything_and_that_is_the_runtime(tree):
    runtime = {"ld-linux-x86-64", "libc", "libm"}
    for name in ["hutch", "hutch-agent", "hutch-emulator", "hutch-image", "hutch-net", "hutch-vmm"]:
        assert libraries_of(tree / "lib/hutch" / name) == set()
    assert libraries_of(tree / "lib/libhutch.so.0") <= runtime | {"libgcc_s", "libstdc++"}


def test_it_imports_an_image_with_no_other_program(tree, tmp_path):
    subprocess.run(
        ["tar", "--zstd", "-cf", tmp_path / "root.tar", "-C", ROOT, "images"], check=True
    )
    image = tmp_path / "image.erofs"
    argv = [tree / "bin/hutch", "image", "import", tmp_path / "root.tar", "--output", image]
    subprocess.run(argv, check=True, env={"PATH": "/nowhere"})
    assert b"sudo.c" in image.read_bytes()


def test_it_resolves_names_whatever_the_hosts_name_service(tree, tmp_path):
    settings = tmp_path / "nsswitch.conf"
    settings.write_text("hosts: a_module_of_this_distribution\n")
    script = f'mount --bind {settings} /etc/nsswitch.conf && ip link set lo up && "$0" ps'
    argv = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-c", script]
    environment = {"HUTCH_URL": "http://localhost:1", "PATH": "/usr/sbin:/usr/bin"}
    result = subprocess.run([*argv, tree / "bin/hutch"], env=environment, capture_output=True)
    assert b"Connection refused" in result.stderr
