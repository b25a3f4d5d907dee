"""The package's units, under real systemd as the emulated host's PID 1."""

import subprocess
from pathlib import Path

import pytest
from harness import ROOT, eventually

from .debian import Debian
from .scenario import COUNTER, MAIN_JOB, MAIN_JOB_DONE, SMALL, script

pytestmark = [pytest.mark.full, pytest.mark.timeout(7200)]

MONITORS = "/sys/fs/cgroup/hutch.slice/hutch-monitors.service/hutch-*/*/cgroup.procs"
CLIENT = ["env", "-u", "HUTCH_CGROUP", "HUTCH_HOME=/var/lib/hutch"]


@pytest.fixture(scope="module", params=[("bookworm", 252), ("trixie", 257)], ids=["252", "257"])
def system(request, scratch, dist):
    """A root folder with systemd and the package, and systemd's version."""
    release, version = request.param
    packages = [*dist.glob("*.deb"), "systemd"]
    return Debian(scratch / f"systemd-{version}", release, packages).folder, version


@pytest.fixture
def systemd(system, boot_host):
    root, version = system
    host = boot_host("--share", root)
    init = Path(__file__).with_name("become_systemd.sh")
    host.run(f"ln -s {root} /run/root && ln -s {init} /run/init && kill -USR1 1")
    eventually(lambda: state_of(host, "basic.target") == "active")
    assert host.read("/proc/1/comm") == b"systemd\n"
    assert host.run("systemctl --version").stdout.split()[1] == str(version)
    return host


def state_of(host, unit, field="ActiveState"):
    return host.run("systemctl", "show", "-P", field, unit, check=False).stdout.strip()


def test_sandboxes_outlive_a_restart_a_kill_and_the_packages_removal(systemd):
    def count():
        return systemd.run(*CLIENT, *script(f"{COUNTER}\ncount chat")).stdout.strip()

    def monitors():
        # The cgroup of a monitor that has ended may go meanwhile.
        return systemd.run(f"cat {MONITORS}", check=False).stdout.split()

    # While the unit is down, root starts no service of its own in the unit's home.
    refused = systemd.run(*CLIENT, "hutch", "ps", check=False)
    assert "systemctl start hutch" in refused.stderr
    assert systemd.run("ls -A /var/lib/hutch").stdout == ""

    flags = "HUTCH_FLAGS=--listen 127.0.0.1:443"
    systemd.run(f"mkdir -p /etc/hutch && echo '{flags}' >/etc/hutch/service.env")
    systemd.write("/etc/hutch/service.conf", "listen = 127.0.0.1:1\npreview-listen = 127.0.0.1:444")
    systemd.run("systemctl enable --now hutch")
    systemd.run("bash", "-c", ": </dev/tcp/127.0.0.1/443 && : </dev/tcp/127.0.0.1/444")
    assert systemd.run(*CLIENT, *script(MAIN_JOB), timeout=1800).stdout == MAIN_JOB_DONE
    [monitor] = eventually(lambda: len(found := monitors()) == 1 and found)
    assert "unlimited" in systemd.run(f"grep 'locked memory' /proc/{monitor}/limits").stdout

    assert systemd.run("systemctl restart hutch-monitors", check=False).returncode != 0
    systemd.run("systemctl restart hutch")
    assert (state_of(systemd, "hutch"), count(), monitors()) == ("active", "4", [monitor])

    systemd.run(f"kill -KILL {state_of(systemd, 'hutch', 'MainPID')}")
    eventually(lambda: state_of(systemd, "hutch", "NRestarts") == "1")
    eventually(lambda: state_of(systemd, "hutch") == "active")
    assert (count(), monitors()) == ("5", [monitor])

    systemd.run("systemctl stop hutch && systemctl daemon-reload && systemctl start hutch")
    assert count() == "6"
    assert len(monitors()) == 1

    systemd.run("dpkg --remove hutch")
    assert state_of(systemd, "hutch") == "inactive"
    assert "wants/hutch" not in systemd.run("find /etc/systemd").stdout
    # Paused, and not crashed: there is no scratch file.
    assert systemd.run("ls /var/lib/hutch/sandboxes/*").stdout == "manifest\n"


def test_a_process_is_kept_through_the_upgrade_from_the_releases_unit(systemd):
    old_unit = ["git", "-C", ROOT, "show", "a9d9942:deploy/systemd/hutch.service"]
    systemd.write("/etc/systemd/system/hutch.service", subprocess.check_output(old_unit))
    systemd.run("systemctl daemon-reload && systemctl start hutch")
    start = f'{COUNTER}\nhutch create chat --idle-pause 0 "$@" >&2; start_counter chat; count chat'
    assert systemd.run(*CLIENT, *script(start, *SMALL)).stdout == "1\n"

    systemd.run("rm /etc/systemd/system/hutch.service")
    systemd.run("/var/lib/dpkg/info/hutch.postinst configure 0.1.0")
    systemd.run("systemctl restart hutch")
    go_on = f"{COUNTER}\ncount chat"
    assert systemd.run(*CLIENT, *script(go_on)).stdout == "2\n"
    assert systemd.run(f"cat {MONITORS}").stdout != ""
