"""What a network needs of its host, and what Hutch does on a host that lacks it."""

import json
import signal

from harness import refusal

from .world import NAME_SERVER, ONE, OTHER

SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
NOBODY = 65534


def run_in_vm(host, socket, *command):
    client = ["env", f"HUTCH_URL=unix://{socket}", "hutch"]
    return host.run(*client, "exec", "vm", "--", *command, check=False)


def test_an_ordinary_user_has_a_network_and_the_host_is_left_as_it_was(world, host):
    home = host.make_dir()
    host.run("chown", NOBODY, home)
    kvm_group = host.run("stat", "-c", "%g", "/dev/kvm").stdout.strip()
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", f"--groups={kvm_group}"]
    # The checkout may be in root's own folder.
    user += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    vm = ["env", f"HUTCH_HOME={home}", "hutch", "vm", "--socket", home / "sock", *SHAPE]
    vm += ["--close", OTHER, "--name-server", NAME_SERVER]
    no_resolver = 'mount --bind /dev/null /etc/resolv.conf; exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-ec", no_resolver, "sh", *user]

    before = host.run("ip -oneline link; ip route").stdout
    with host.spawn(*prefix, *vm) as process:
        assert process.stdout.readline()
        fetch = ["wget", "-qO-"]
        assert run_in_vm(host, home / "sock", *fetch, "http://api.test/").stdout == f"this is {ONE}"
        assert run_in_vm(host, home / "sock", *fetch, "http://other.test/").returncode == 1
        assert host.run("ip -oneline link; ip route").stdout == before


def test_without_a_tun_device_the_service_says_so_and_runs_unplugged_sandboxes(service, host):
    hide_tun = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev/net; exec "$@"', "sh"]

    def doctor(*prefix):
        # In a home with no service, and with no image to spend time on.
        hutch = [*prefix, "env", f"HUTCH_HOME={host.make_dir()}", "hutch"]
        result = host.run(*hutch, "doctor", "--json", "--image", "none", check=False)
        checks = json.loads(result.stdout)
        return next(check for check in checks if check["name"] == "network")

    assert doctor()["verdict"] == "ok"
    check = doctor(*hide_tun)
    assert check["verdict"] == "failed"
    assert "/dev/net/tun" in check["finding"]

    usual = service.prefix
    service.prefix = hide_tun
    try:
        service.restart()
        detail = refusal(service.create).problem["detail"]
        assert "cannot give a sandbox a network" in detail
        assert "/dev/net/tun" in detail
        assert "--unplugged" in detail
        assert service.cli("run", *SHAPE, "--unplugged", "--", "echo", "up").stdout == "up\n"
    finally:
        service.prefix = usual
        service.restart()


def test_without_namespaces_an_unconfined_sandbox_must_be_unplugged(service, host):
    # The limits are this user namespace's own, so the host keeps its settings.
    without = "echo 0 | tee /proc/sys/user/max_user_namespaces >/proc/sys/user/max_net_namespaces"
    prefix = ["unshare", "--map-root-user", "sh", "-c", f'{without}; exec "$@"', "sh"]
    socket = host.make_dir() / "sock"
    vm = [*prefix, "env", f"HUTCH_HOME={service.home}", "hutch", "vm", "--socket", socket]
    vm += [*SHAPE, "--unconfined", "--ephemeral"]

    refused = host.run(*vm, check=False)
    assert refused.returncode == 1
    assert "cannot make a network namespace" in refused.stderr
    assert "--unplugged" in refused.stderr

    with host.spawn(*vm, "--unplugged") as process:
        assert process.stdout.readline()
        assert "Network is unreachable" in run_in_vm(host, socket, "wget", f"http://{ONE}/").stderr
        process.signal(signal.SIGTERM)
        assert process.wait() == 0
