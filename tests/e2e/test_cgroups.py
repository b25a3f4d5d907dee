"""What the host holds a monitor to, and what Hutch does on a host that cannot."""

import json
import signal

import pytest
from harness import eventually

MEBIBYTE = 1 << 20


def cgroup_of(host, pid):
    return "/sys/fs/cgroup" + host.read(f"/proc/{pid}/cgroup").decode().strip().removeprefix("0::")


def test_a_monitor_has_a_cgroup_that_fits_its_shape_and_goes_with_it(service, sandbox, host):
    cgroup = cgroup_of(host, sandbox.monitor_pid())
    limits = host.run("cat", *(f"{cgroup}/{name}.max" for name in ("memory", "cpu", "pids")))
    assert limits.stdout.splitlines() == [str((256 + 4 + 128) * MEBIBYTE), "200000 100000", "65"]
    assert host.read(f"{cgroup}/cgroup.procs").split() == [b"%d" % sandbox.monitor_pid()]

    service.restart(signal.SIGUSR2)
    sandbox.call("POST", "/pause")
    eventually(lambda: host.run("test", "-e", cgroup, check=False).returncode)


def test_without_a_cgroup_the_doctor_says_so_and_the_service_starts(host, make_service):
    prefix = ["env", "-u", "HUTCH_CGROUP"]
    doctor = ["hutch", "doctor", "--json", "--image", "none"]
    checks = json.loads(
        host.run(*prefix, f"HUTCH_HOME={host.make_dir()}", *doctor, check=False).stdout
    )
    [cgroup] = [check for check in checks if check["name"] == "cgroup"]
    assert cgroup["verdict"] == "warning"
    assert "Delegate=yes" in cgroup["remedy"]

    service = make_service(prefix=prefix)
    assert service.api.call("GET", "/healthz") == {"status": "ok"}
    assert "event=no_cgroup" in service.log.read_text()


def test_a_disk_is_held_to_its_rate(service, restart_with):
    restart_with("--disk-bandwidth", "2M")
    # After a second's worth at once, the rest cannot take under 3 s, however fast the host is.
    result = service.create().exec("dd if=/dev/zero of=file bs=64k count=136 oflag=direct")
    assert result.status == 0
    assert result.reply["durationMs"] > 3000


def test_a_host_without_namespaces_is_refused_unless_the_flag_is_given(service, host):
    # The limit is this user namespace's own, so the host keeps its setting.
    without = 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"'
    prefix = ["unshare", "--map-root-user", "sh", "-c", without, "sh"]
    vm = [*prefix, "env", f"HUTCH_HOME={service.home}", "hutch", "vm", "--socket", "/run/open.sock"]
    vm += ["--image", "minimal", "--cpus", "1", "--memory", "256M", "--ephemeral"]

    doctor = host.run(
        *prefix, "env", f"HUTCH_HOME={host.make_dir()}", "hutch", "doctor", check=False
    )
    assert doctor.returncode == 1
    assert "user.max_user_namespaces" in doctor.stdout
    refused = host.run(*vm, check=False)
    assert refused.returncode != 0
    assert "--unconfined" in refused.stderr

    with host.spawn(*vm, "--unconfined") as process:
        id = process.stdout.readline().decode()
        client = ["env", "HUTCH_URL=unix:///run/open.sock", "hutch"]
        assert host.run(*client, "exec", "vm", "--", "hostname").stdout == id
        process.signal(signal.SIGTERM)
        assert process.wait() == 0


@pytest.mark.full
def test_a_disk_on_a_tmpfs_does_not_count_against_the_guests_memory(host, make_service):
    home = host.make_dir()
    host.run("mount", "-t", "tmpfs", "-o", "mode=700", "home", home)
    try:
        sandbox = make_service(home=home).create(memory="128MiB")
        # More than its memory and the monitor's together.
        sandbox.sh("dd if=/dev/zero of=file bs=1M count=300 oflag=direct")
        sandbox.stop()
    finally:
        host.run("umount", "--lazy", home)
