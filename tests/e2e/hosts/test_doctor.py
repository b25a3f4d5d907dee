"""`hutch doctor`, and the one message that it and a create give on a host that lacks something."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, Cli

from .scenario import SMALL


def checks_by_name(result):
    return {check["name"]: check for check in json.loads(result.stdout)}


def test_it_tries_a_guest_in_a_service_of_its_own_and_leaves_the_template(host):
    hutch = ["env", f"HUTCH_HOME={host.make_dir()}", "hutch"]
    checks = checks_by_name(host.run(*hutch, "doctor", "--json", *SMALL))
    for name in ["/dev/kvm", "host kernel", "user namespaces", "io_uring", "network", "sandbox"]:
        assert checks[name]["verdict"] == "ok"

    home = hutch[1].removeprefix("HUTCH_HOME=")
    host.run("flock", "--nonblock", f"{home}/service.lock", "true")
    assert host.run("ls", f"{home}/sandboxes").stdout == ""
    assert len(host.run(f"ls {home}/templates/*/manifest").stdout.split()) == 1


def test_it_warns_of_a_cpu_that_is_exposed(emulated):
    # The emulated host boots with mitigations=off.
    doctor = ["env", f"HUTCH_HOME={emulated.make_dir()}", "hutch", "doctor", "--json"]
    result = emulated.run(*doctor, "--image", "none", check=False)
    assert "spectre_v2" in checks_by_name(result)["CPU mitigations"]["finding"]


def test_it_tries_the_service_at_the_url(service, cli):
    before = service.sandbox_ids()
    assert checks_by_name(cli("doctor", "--json", *SMALL))["sandbox"]["verdict"] == "ok"
    assert service.sandbox_ids() == before


# What is done in a mount namespace before Hutch starts, and what its remedy must mention.
FAULTS = {
    "kvm": (
        "mknod -m 660 $0/kvm c 10 232; chown 4242:4242 $0/kvm; mount --bind $0/kvm /dev/kvm;"
        "set -- setpriv --bounding-set=-dac_override $@",
        "usermod -aG 4242",
    ),
    "namespaces": (
        "echo 'echo 0 >/proc/sys/user/max_user_namespaces; exec $@' >$0/limit;"
        "set -- unshare --map-root-user sh $0/limit $@",
        "sysctl user.max_user_namespaces",
    ),
    "chroot": (
        "mkdir $0/root; mount --rbind / $0/root; set -- chroot --userspec=1000 $0/root $@;"
        "chown 1000 $0",
        "pivot_root",
    ),
    "io_uring": ("echo 2 >/proc/sys/kernel/io_uring_disabled", "kernel.io_uring_disabled=0"),
    "tun": ("mount -t tmpfs none /dev/net", "modprobe tun"),
    "another's home": ("mkdir -pm 700 $0/home; chown 4242 $0/home", "run this as that user"),
    # Only a real guest shows these two.
    "guest kernel": (f"mount --bind /etc/hosts {BUILD}/assets/vmlinux", "kernel"),
    "database": ("mkdir -p $0/home; yes | head -c 9999 >$0/home/fleet.db", "fleet.db"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_and_a_create_fail_with_the_same_message(emulated, fault):
    preparation, remedy = FAULTS[fault]

    def hutch(*arguments):
        # The PID namespace takes any service with it.
        alone = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]
        line = f'{preparation}; HUTCH_HOME=$0/home HUTCH_CGROUP= "$@"'
        argv = [*alone, "sh", "-ec", line, emulated.make_dir(), "hutch", *arguments, *SMALL]
        return emulated.run(*argv, check=False)

    try:
        doctor, create = hutch("doctor", "--json"), hutch("create")
    finally:
        emulated.write("/proc/sys/kernel/io_uring_disabled", "0")
    assert (doctor.returncode, create.returncode) == (1, 1)
    [failed] = [check for check in json.loads(doctor.stdout) if check["verdict"] == "failed"]
    assert remedy in failed["finding"] + failed["remedy"]
    assert remedy in create.stderr
    if "tmp." not in failed["finding"] + failed["remedy"]:
        assert f"{failed['finding']}. {failed['remedy']}".strip(". ") in create.stderr
    assert "emulated host" not in create.stderr


def test_it_names_what_is_not_built_and_whether_this_machine_emulates(tmp_path):
    alone = shutil.copy(BUILD / "hutch", tmp_path)
    environment = {"HUTCH_HOME": str(tmp_path / "home")}
    result = subprocess.run([alone, "doctor", "--json"], capture_output=True, env=environment)
    checks = checks_by_name(result)
    assert result.returncode == 1
    assert f"{tmp_path}/assets/vmlinux" in checks["guest kernel and disk"]["finding"]
    assert "./dev build" in checks["guest kernel and disk"]["remedy"]
    has_kvm = {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split())
    assert checks["virtualization"]["verdict"] == ("ok" if has_kvm else "warning")
    assert not (tmp_path / "home").exists()


def test_the_report_describes_the_host_and_holds_no_secret(host):
    home = host.make_dir()
    host.write(home / "service.log", 'time=1 level=error event=chore_failed error="hunter2"\n')
    settings = [f"HUTCH_HOME={home}", "HUTCH_API_KEY=hunter2", "OTHER=hunter2"]
    doctor = ["hutch", "doctor", "--report", "--image", "none"]
    settings.append("HUTCH_URL=http://me:hunter2@127.0.0.1:1")
    report = host.run("env", *settings, *doctor, check=False).stdout
    for fact in [host.run("uname -r").stdout.strip(), "sse4_2", "HUTCH_API_KEY", "chore_failed"]:
        assert fact in report
    assert "failed" in report
    assert "hunter2" not in report


def test_the_report_hides_a_url_that_is_not_one(tmp_path):
    cli = Cli(lambda: {"HUTCH_URL": 'ftp://me:hunter2"@host', "HUTCH_HOME": str(tmp_path)})
    result = cli("doctor", "--report", check=False)
    assert result.returncode == 1
    assert "hunter2" not in result.stdout + result.stderr
