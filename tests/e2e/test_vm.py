"""`hutch vm`: one sandbox in the foreground, with no service."""

import contextlib
import signal

import pytest
from harness import Api, ApiError, eventually

SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]


class Vm:
    def __init__(self, host, home):
        self.host = host
        self.home = home
        self.socket = host.make_dir() / "vm.sock"
        command = ["env", f"HUTCH_HOME={home}", "hutch", "vm", "--socket", self.socket, *SHAPE]
        self.process = host.spawn(*command)
        self.id = self.process.stdout.readline().decode().strip()
        self.local_socket = host.reach_socket(self.socket)
        self.api = Api(self.local_socket)
        self.monitor = self.api.call("GET", "/v1/sandboxes/vm/footprint")["monitorPid"]

    def monitor_runs(self):
        status = self.host.run("cat", f"/proc/{self.monitor}/status", check=False).stdout
        return bool(status) and "zombie" not in status

    def left_nothing(self):
        files = self.host.run("find", self.home, self.socket.parent).stdout
        return not self.monitor_runs() and self.id not in files and str(self.socket) not in files


@pytest.fixture
def vm(host, service):
    """It shares the service's home only to find its template made."""
    vm = Vm(host, service.home)
    with vm.process, contextlib.closing(vm.api):
        yield vm


def test_it_serves_the_same_routes_for_its_one_sandbox(vm, cli, service):
    env = {"HUTCH_URL": f"unix://{vm.local_socket}"}
    assert cli("exec", "vm", "--", "hostname", env=env).stdout == vm.id + "\n"
    assert cli("ps", "-q", env=env).stdout == vm.id + "\n"
    assert vm.id not in service.sandbox_ids()
    assert vm.api.call("POST", "/v1/sandboxes", {"name": "vm", "getOrCreate": True})["id"] == vm.id
    with pytest.raises(ApiError, match="exactly one sandbox"):
        vm.api.call("POST", "/v1/sandboxes", {})

    cli("stop", "vm", env=env)
    assert vm.process.wait() == 0
    assert vm.left_nothing()


def test_sigterm_ends_it_cleanly(vm):
    vm.process.signal(signal.SIGTERM)
    assert vm.process.wait() == 0
    assert vm.left_nothing()


def test_sigkill_leaves_no_monitor(vm):
    assert vm.monitor_runs()
    vm.process.kill()
    eventually(lambda: not vm.monitor_runs())


def test_a_crash_is_its_exit_status(vm):
    vm.host.run("kill", "-9", vm.monitor)
    assert vm.process.wait() == 3
    assert vm.left_nothing()
