import contextlib
import json
import re
import signal
from urllib.parse import urlsplit

from .api import MINIMAL, Api, Sandbox
from .cli import Cli


class Service:
    """`hutch serve` on a Host. `home` and `pid` are the host's; `socket` and `log` are local."""

    def __init__(self, host, home, log, flags=(), prefix=()):
        self.host = host
        self.home = home
        self.log = log
        self.flags = list(flags)
        # What it is started through, such as `ip netns exec NAME` or `env KEY=VALUE`.
        self.prefix = list(prefix)
        self.cli = Cli(lambda: {"HUTCH_URL": self.url, "HUTCH_HOME": str(log.parent / "client")})
        # The socket is not in the home, which some tests fill up.
        self.socket_on_host = f"/run/{home.name}.sock"
        self._process = None

    @property
    def pid(self):
        return self._process.pid

    @property
    def url(self):
        return f"unix://{self.socket}"

    def running(self):
        return self._process is not None and self._process.running()

    def start(self):
        socket = self.socket_on_host
        serve = ["hutch", "serve", "--socket", socket, "--ready-fd", "3", *self.flags]
        command = [*self.prefix, "env", f"HUTCH_HOME={self.home}", *serve]
        with self.log.open("a") as log:
            self._process = self.host.spawn(
                "sh", "-c", 'exec "$@" 3>&1 >&2', "sh", *command, stderr=log
            )
        if not self._process.stdout.read(1):
            status = self._process.wait()
            raise AssertionError(
                f"the service exited with {status}:\n{self.log.read_text()[-3000:]}"
            )
        self.socket = self.host.reach_socket(socket)
        self.api = Api(self.socket)

    def stop(self, how=signal.SIGTERM):
        """Signals the service, and returns its exit status."""
        with self._process as process:
            if process.running():
                process.signal(how)
            self.api.close()
            return process.wait()

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        self.start()

    def revive(self):
        if not self.running():
            self.restart()

    def power_cycle(self):
        """Cuts the host's power, which ends everything on it, and brings this service back."""
        self.host.cut_power()
        self.stop()
        self.host.boot()
        self.start()

    @contextlib.contextmanager
    def growing_by_at_most(self, mebibytes):
        """Holds the service's peak memory to what it has now, and that much more."""

        def peak():
            status = self.host.read(f"/proc/{self.pid}/status").decode()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

        self.host.write(f"/proc/{self.pid}/clear_refs", "5")
        before = peak()
        yield
        assert peak() - before <= mebibytes

    def e2b_variables(self):
        """What `hutch e2b env` prints, with a port at which this machine reaches the listener."""
        printed = json.loads(self.cli("e2b", "env", "--json").stdout)
        url = printed["E2B_API_URL"]
        local = f"http://127.0.0.1:{self.host.reach_port(urlsplit(url).port)}"
        return {name: local if value == url else value for name, value in printed.items()}

    def create(self, **fields):
        """A sandbox, which is minimal unless the request's `fields` say otherwise."""
        return self.sandbox(self.api.call("POST", "/v1/sandboxes", MINIMAL | fields)["id"])

    def sandbox(self, name_or_id):
        return Sandbox(self, name_or_id)

    def sandbox_ids(self):
        return [entry["id"] for entry in self.api.call("GET", "/v1/sandboxes")["sandboxes"]]

    def stop_sandboxes(self, keep=()):
        while leftovers := [id for id in self.sandbox_ids() if id not in keep]:
            for id in leftovers:
                response = self.api.delete(self.sandbox(id).path)
                assert response.is_success or response.status_code in (404, 410), response.text
