"""Other kernels, file systems and users. Each value is tried once, and Intel and systemd apart."""

import json
import time

import pytest
from harness import BUILD, Service

from .scenario import AS_CONTAINER_ROOT, AS_ORDINARY_USER, MAIN_JOB, MAIN_JOB_DONE, script

SLOW = 1800


def mount_new(host, file_system):
    folder = host.make_dir()
    host.run("truncate", "--size", "8G", f"{folder}.disk")
    host.run(f"mkfs.{file_system}", "-q", f"{folder}.disk")
    host.run("mount", "-t", file_system, "-o", "loop", f"{folder}.disk", folder)
    return folder


def hutch_as(user, home):
    return [*user, "env", "-u", "HUTCH_CGROUP", f"HUTCH_HOME={home}"]


def check_main_job(host, prefix):
    assert host.run(*prefix, *script(MAIN_JOB), timeout=SLOW).stdout == MAIN_JOB_DONE
    # The gateway works too: it takes a connection to a closed address, and resets it.
    dial = ["hutch", "exec", "chat", "--", "bash", "-c", "cat </dev/tcp/10.1.2.3/80"]
    assert host.run(*prefix, *dial, check=False).returncode == 1
    assert "10.1.2.3" in host.run(*prefix, "hutch", "denials", "chat").stdout


def doctor(host, prefix):
    checks = json.loads(host.run(*prefix, "hutch", "doctor", "--json", timeout=SLOW).stdout)
    return {check["name"]: check for check in checks}


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_linux_6_1_with_xfs_an_ordinary_user_and_no_ipv6(boot_host):
    host = boot_host("--kernel", BUILD / "hosts/linux-6.1", "--append", "ipv6.disable_ipv6=1")
    assert host.run("uname -r").stdout.startswith("6.1.")
    home = mount_new(host, "xfs")
    host.run("chown", "1000:1000", home)
    prefix = hutch_as(AS_ORDINARY_USER, home)
    check_main_job(host, prefix)
    assert "favordynmods" in doctor(host, prefix)["start time"]["remedy"]


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_the_newest_linux_with_btrfs_and_a_containers_root(boot_host):
    host = boot_host("--kernel", BUILD / "hosts/linux-newest")
    assert int(host.run("uname -r").stdout.split(".")[0]) >= 7
    home = mount_new(host, "btrfs")
    prefix = hutch_as(AS_CONTAINER_ROOT, home)
    check_main_job(host, prefix)
    assert doctor(host, prefix)["sandbox"]["verdict"] == "ok"


@pytest.mark.parametrize("user", [AS_CONTAINER_ROOT, AS_ORDINARY_USER], ids=["container", "user"])
def test_a_monitor_is_confined_without_roots_capabilities(emulated, user, tmp_path):
    home = emulated.make_dir()
    emulated.run("chown", "1000" if user == AS_ORDINARY_USER else "0", home)
    service = Service(emulated, home, tmp_path / "log", prefix=hutch_as(user, home))
    service.socket_on_host = home / "hutch.sock"
    service.start()
    try:
        sandbox = service.create(coldBoot=True)
        assert "1 packets received" in sandbox.sh("ping -c 1 -q 192.0.0.1", user="root")
        monitor = f"/proc/{sandbox.monitor_pid()}"
        status = emulated.read(f"{monitor}/status").decode()
        assert "CapEff:\t0000000000000000\n" in status
        assert "Seccomp:\t2\n" in status
        assert emulated.run("ls", "-A", f"{monitor}/root/").stdout == ""
        for kind in ["user", "mnt", "pid", "net"]:
            links = emulated.run("readlink", f"{monitor}/ns/{kind}", f"/proc/self/ns/{kind}")
            assert len(set(links.stdout.split())) == 2
        sandbox.stop()
    finally:
        service.stop()


def test_a_link_is_made_where_new_namespaces_get_no_ipv6_address(emulated):
    # With this setting a new namespace is like its maker's, as all are with ipv6.disable_ipv6=1.
    inherit = "/proc/sys/net/core/devconf_inherit_init_net"
    disable = "for file in /proc/sys/net/ipv6/conf/*/disable_ipv6; do echo 1 >$file; done"
    emulated.write(inherit, "3")
    try:
        line = f"{disable}; HUTCH_HOME={emulated.make_dir()} hutch doctor --json --image none"
        checks = json.loads(emulated.run("unshare", "--net", "sh", "-c", line, check=False).stdout)
    finally:
        emulated.write(inherit, "0")
    assert [check["verdict"] for check in checks if check["name"] == "network"] == ["ok"]


@pytest.mark.full
def test_a_guests_clock_stays_right_on_a_tsc_of_another_frequency(boot_host, tmp_path):
    # With no other timer to measure the TSC by, the host keeps to the frequency that it is told.
    trusting = "nohpet pmtmr=0"
    host = boot_host("--append", trusting)
    service = Service(host, host.state_dir / "home", tmp_path / "log")
    service.start()
    sandbox = service.create(idlePauseSeconds=0)
    # As a guest does by itself where the host's TSC is invariant.
    source = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
    sandbox.sh(f"echo tsc >{source} && grep -x tsc {source}", user="root")
    service.stop()
    host.run("sync")

    told = int(host.read("/proc/cmdline").split(b"tsc_early_khz=")[1].split()[0])
    host.options = ["--append", f"{trusting} tsc_early_khz={told * 1009 // 1000}"]
    service.power_cycle()

    def host_time():
        return float(host.read("/proc/uptime").split()[0])

    def bracketed_guest_time():
        return host_time(), float(sandbox.read("/proc/uptime").split()[0]), host_time()

    sandbox.call("POST", "/wake")
    first = bracketed_guest_time()
    time.sleep(60)
    second = bracketed_guest_time()
    # By its TSC the guest would have gained half a second. Uptimes are in hundredths.
    assert second[0] - first[2] - 0.02 <= second[1] - first[1] <= second[2] - first[0] + 0.02
    service.stop()
