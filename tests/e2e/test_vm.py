"""`hutch vm`: one sandbox in the foreground and with no service."""

import contextlib
import json
import re
import secrets
import signal

import pytest
from harness import Api, ApiError, eventually
from harness.api import MINIMAL

SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]


class Vm:
    def __init__(self, host, home, name, flags, env, log):
        self.host = host
        self.home = home
        self.socket = host.make_dir() / "vm.sock"
        self.log = log
        command = ["hutch", "vm", name, "--socket", self.socket, *flags]
        with log.open("w") as errors:
            self.process = host.spawn("env", f"HUTCH_HOME={home}", *env, *command, stderr=errors)
        self.id = self.process.stdout.readline().decode().strip()
        assert self.id, (self.process.wait(), log.read_text())
        self.local_socket = host.reach_socket(self.socket)
        self.api = Api(self.local_socket)
        self.monitor = self.call("GET", "/footprint")["monitorPid"]

    def call(self, method, below="", body=None):
        return self.api.call(method, f"/v1/sandboxes/{self.id}{below}", body)

    def sh(self, command):
        result = self.call("POST", "/exec", {"command": command})
        assert result["exitCode"] == 0, result
        return result["stdout"].strip()

    def end(self, how):
        self.process.signal(how)
        return self.process.wait()

    def monitor_runs(self):
        status = self.host.run("cat", f"/proc/{self.monitor}/status", check=False).stdout
        return bool(status) and "zombie" not in status

    def left_nothing(self):
        files = self.host.run("find", self.home, self.socket.parent).stdout
        return not self.monitor_runs() and self.id not in files and str(self.socket) not in files


@pytest.fixture
def name():
    return "job " + secrets.token_hex(4)


@pytest.fixture
def launch(host, service, name, tmp_path):
    """Starts a `hutch vm`. It shares the service's home only to find its template made."""
    with contextlib.ExitStack() as stack:

        def launch(*flags, env=()):
            vm = Vm(host, service.home, name, flags, env, tmp_path / secrets.token_hex(4))
            stack.enter_context(vm.process)
            stack.callback(vm.api.close)
            return vm

        yield launch


def test_it_serves_the_same_routes_for_its_one_sandbox(launch, name, cli, service):
    vm = launch(*SHAPE)
    env = {"HUTCH_URL": f"unix://{vm.local_socket}"}

    assert cli("exec", name, "--", "hostname", env=env).stdout == vm.id + "\n"
    assert cli("ps", "-q", env=env).stdout == vm.id + "\n"
    assert vm.id not in service.sandbox_ids()
    assert vm.api.call("POST", "/v1/sandboxes", {"name": name, "getOrCreate": True})["id"] == vm.id
    with pytest.raises(ApiError, match="exactly one sandbox"):
        vm.api.call("POST", "/v1/sandboxes", {})
    cgroups = [vm.host.read(f"/proc/{pid}/cgroup") for pid in (vm.process.pid, vm.monitor)]
    assert cgroups[0] == cgroups[1]

    cli("stop", name, env=env)
    assert vm.process.wait() == 0
    assert vm.left_nothing()


def test_sigterm_saves_it_and_the_next_launch_resumes_under_its_own_policy(launch):
    first = launch(*SHAPE)
    pid = first.sh("sleep 1000 >/dev/null 2>&1 & echo $!")
    with pytest.raises(AssertionError, match="choose another name"):
        launch(*SHAPE)
    assert first.end(signal.SIGTERM) == 0
    assert not first.monitor_runs()

    second = launch(*SHAPE, "--network", "none")
    assert second.id == first.id
    assert second.sh(f"cat /proc/{pid}/comm") == "sleep"
    assert second.call("GET", "/network")["mode"] == "none"
    second.call("DELETE")


def test_a_launch_that_resumes_honours_or_refuses_each_setting(launch, host):
    first = launch(*SHAPE, "--network", "none")
    first.sh("echo kept >file; touch /dev/shm/file")
    assert first.end(signal.SIGTERM) == 0
    for flags in (["--memory", "128M"], ["--env", "A=new"]):
        with pytest.raises(AssertionError, match="was saved with"):
            launch(*flags)

    config = host.make_dir() / "vm.json"
    host.write(config, json.dumps({"coldBoot": True, "labels": {"a": "b"}, "spendingCap": 5}))
    second = launch("--config", config)
    assert second.sh("cat file; ls /dev/shm") == "kept"
    info = second.call("GET")
    assert (info["labels"], info["spendingCap"], info["keepDays"]) == ({"a": "b"}, 5, None)
    assert second.call("GET", "/network")["mode"] == "none"
    second.call("DELETE")


def test_sigkill_leaves_no_monitor_and_the_next_launch_says_what_was_lost(launch):
    first = launch(*SHAPE)
    first.sh("echo kept >file; sync")
    assert first.monitor_runs()
    first.process.kill()
    eventually(lambda: not first.monitor_runs())

    second = launch(*SHAPE)
    assert second.sh("cat file") == "kept"
    assert "resumed_after_crash" in second.log.read_text()
    second.sh("echo saved | tee file >/dev/shm/file")
    second.call("POST", "/pause")
    second.sh("echo later >file; sync")
    second.end(signal.SIGKILL)

    third = launch(*SHAPE, "--last-save")
    assert third.sh("cat file /dev/shm/file") == "saved\nsaved"
    kept = re.search(r'kept_snapshot="(\w+)"', third.log.read_text())[1]
    third.call("POST", "/rollback", {"snapshot": kept})
    assert third.sh("cat file") == "later"
    third.api.call("DELETE", f"/v1/snapshots/{kept}")
    third.call("POST", "/pause")
    third.sh("echo last >file; sync")
    third.end(signal.SIGKILL)

    fourth = launch(*SHAPE)
    assert fourth.sh("cat file") == "last"
    fourth.call("DELETE")


def test_an_ephemeral_one_leaves_nothing_and_a_crash_is_its_status(launch):
    ended = launch(*SHAPE, "--ephemeral")
    killed = launch(*SHAPE, "--ephemeral")
    killed.process.kill()
    crashed = launch(*SHAPE, "--ephemeral")
    assert killed.id not in killed.host.run("find", killed.home).stdout
    assert ended.sh("echo fine") == "fine"

    assert ended.end(signal.SIGTERM) == 0
    crashed.host.run("kill", "-9", crashed.monitor)
    assert crashed.process.wait() == 3
    assert ended.left_nothing()
    assert crashed.left_nothing()


def test_it_starts_from_a_file_and_a_snapshot_and_tells_systemd(launch, host, api, sandbox):
    sandbox.write("note", b"from the snapshot")
    snapshot = sandbox.call("POST", "/snapshots")["id"]
    folder = host.make_dir()
    config = MINIMAL | {"snapshot": snapshot, "env": {"A": "file", "B": "file"}}
    host.write(folder / "vm.json", "\ufeff" + json.dumps(config, indent=2).replace("\n", "\r\n"))
    listen = f"""
import socket
server = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
server.bind("{folder}/notify")
print(flush=True)
print(server.recv(100).decode(), flush=True)
"""
    with host.spawn("python3", "-IS", "-c", listen) as systemd:
        systemd.stdout.readline()
        flags = ["--ephemeral", "--config", folder / "vm.json", "--env", "B=flag"]
        vm = launch(*flags, env=[f"NOTIFY_SOCKET={folder}/notify"])
        assert systemd.stdout.readline() == b"READY=1\n"

    assert vm.sh("echo $A $B; cat note") == "file flag\nfrom the snapshot"
    assert vm.end(signal.SIGTERM) == 0
    api.call("DELETE", f"/v1/snapshots/{snapshot}")


def test_it_mounts_a_volume_of_the_services_and_resumes_with_it(launch, name, api):
    volume = api.call("POST", "/v1/volumes", {"name": name, "size": "128MiB"})
    first = launch(*SHAPE, "--volume", f"{name}:/data")
    first.sh("echo kept >/data/file")
    assert first.end(signal.SIGTERM) == 0
    second = launch(*SHAPE, "--volume", f"{name}:/data")
    assert second.sh("cat /data/file") == "kept"
    second.call("DELETE")
    assert second.process.wait() == 0
    api.call("DELETE", f"/v1/volumes/{volume['id']}")


def test_it_joins_the_network_of_a_tap_that_it_is_given(launch, host):
    host.run(
        "ip tuntap add given0 mode tap && ip address add 10.99.0.1/24 dev given0"
        " && ip link set given0 up"
    )
    try:
        link = ["--tap", "given0", "--address", "10.99.0.2/24", "--router", "10.99.0.1"]
        vm = launch(*SHAPE, "--ephemeral", *link, "--name-server", "10.99.0.53")
        assert "1 packets received" in vm.sh("sudo ping -c 1 -W 60 10.99.0.1")
        assert "default via 10.99.0.1" in vm.sh("ip route")
        assert vm.sh("cat /sys/class/net/eth0/mtu") == "1500"
        assert vm.sh("cat /etc/resolv.conf") == "nameserver 10.99.0.53"
        assert "02:68:0a:63:00:02" in host.run("ip neighbour show dev given0").stdout
        assert vm.end(signal.SIGTERM) == 0
    finally:
        host.run("ip link delete given0")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config", "/etc/hosts"], "/etc/hosts"),
        (["--config", "/nothing.json"], "/nothing.json"),
        (["--memory", "1M"], "memory must be"),
        (["--allow", "a b"], "a b"),
        (["--usage", "file"], "is for a batch job"),
        (["--tap", "lo", "--address", "10.0.0.2"], "such as 10.0.0.2/24"),
        (["--tap", "lo", "--address", "10.0.0.2/24", "--allow", "a.test"], "no network policy"),
        (["--cpu-baseline", "pentium"], "x86-64-v2"),
        (["--spares", "1"], "--spares"),
    ],
)
def test_bad_options_are_named(host, flags, message):
    result = host.run("hutch", "vm", "--socket", "/run/never.sock", *flags, check=False)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_its_help_gives_its_own_default_for_the_idle_pause(cli):
    assert "never if 0 (0)" in cli("vm", "--help").stdout
