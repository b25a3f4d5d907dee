"""`hutch bundle`: one file that needs nothing of its host but /dev/kvm."""

import subprocess
from pathlib import Path

import pytest
from harness import BUILD

from .scenario import SMALL

READ_ONLY_ROOT = Path(__file__).with_name("read_only_root.py")


@pytest.mark.parametrize("shape", [SMALL[2:], pytest.param([], marks=pytest.mark.full)])
def test_it_runs_a_job_alone_in_a_read_only_root_as_an_ordinary_user(bundle, host, shape):
    job = ["vm", *shape, "--", "sh", "-c", "read n; echo $((n * 7)); exit 9"]
    argv = ["/usr/bin/python3", READ_ONLY_ROOT, bundle, host.make_dir(), *job]
    first, second = (host.run(*argv, input="6\n", check=False) for _ in range(2))
    assert (first.stdout, first.returncode) == (second.stdout, second.returncode) == ("42\n", 9)
    assert "preparing the image" in first.stderr and "preparing the image" not in second.stderr


def test_its_monitor_and_its_network_helper_run_from_its_own_pages(bundle, host, service):
    service.create().stop()
    script = "ping -c 1 -q 192.0.0.1 | grep received; read _"
    job = [bundle, "vm", *SMALL, "--user", "root", "--", "sh", "-c", script]
    with host.spawn("env", f"HUTCH_HOME={service.home}", *job) as process:
        assert b"1 packets received" in process.stdout.readline()
        children = host.run("pgrep", "--list-name", "--parent", process.pid).stdout.split()
        assert sorted(children[1::2]) == ["hutch-net", "hutch-vmm"]
        for pid in children[::2]:
            assert str(bundle) in host.run("grep", "r-xp", f"/proc/{pid}/maps").stdout
        process.stdin.write(b"\n")
        assert process.wait() == 0


def test_it_is_hutch_and_makes_the_same_bundle_of_itself(bundle, tmp_path):
    subprocess.run([bundle, "bundle", "--output", tmp_path / "again"], check=True)
    assert (tmp_path / "again").read_bytes() == bundle.read_bytes()
    assert subprocess.check_output([tmp_path / "again", "--version"]).startswith(b"hutch ")


def test_a_download_that_broke_off_says_so(bundle, tmp_path):
    short = tmp_path / "short"
    short.write_bytes(bundle.read_bytes()[:-1000])
    short.chmod(0o755)
    result = subprocess.run([short, "--version"], capture_output=True, text=True)
    assert (result.returncode, "cut short" in result.stderr) == (125, True)


def test_programs_that_need_libraries_are_not_bundled(tmp_path):
    argv = [BUILD / "hutch", "bundle", "--image", "minimal", "--output", tmp_path / "job"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert (result.returncode, "./dev bundle" in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []
