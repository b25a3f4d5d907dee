import os
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE

from .host import Host
from .paths import BUILD, ROOT, SQUID, TEST_IMAGES
from .waiting import eventually, free_port

EMULATOR = BUILD / "hutch-emulator"


class EmulatedHost(Host):
    """An emulated host with no network device. Its disk, sockets and logs are in `folder`."""

    state_dir = Path("/var/lib/hutch")

    def __init__(self, folder, options=()):
        # More for `hutch-emulator run`, from the next boot on.
        self.options = list(options)
        self._folder = folder
        self._control = folder / "control.sock"
        self._emulator = None
        self._forwarders = {}
        self._sockets = tempfile.TemporaryDirectory(prefix="hutch-")

    def wrap(self, argv):
        return [EMULATOR, "exec", self._control, "--", *argv]

    def reach_socket(self, path):
        local = Path(self._sockets.name) / str(path).replace("/", "-")
        self._forward(local, path)
        return local

    def reach_port(self, port, local_port=None):
        local_port = local_port or free_port()
        self._forward(f"127.0.0.1:{local_port}", f"127.0.0.1:{port}")
        return local_port

    def boot(self):
        if self._emulator_pid():
            # An earlier run kept it, and it has cached the programs as they were then.
            self.run("echo 3 >/proc/sys/vm/drop_caches")
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        shares = ["--share", ROOT, "--share", TEST_IMAGES, "--share", SQUID]
        options = ["--no-network", *shares, "--state", self._folder, *self.options]
        self._emulator = subprocess.Popen(
            [EMULATOR, "run", *options, "--control", self._control, "--", "sleep", "infinity"],
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=(self._folder / "emulator.log").open("w"),
            start_new_session=True,
        )
        eventually(lambda: self._emulator_pid() or self._emulator.poll() is not None)
        booted = self.run("true", check=False).returncode == 0
        assert booted, self.log()

    def cut_power(self):
        if pid := self._emulator_pid():
            os.kill(pid, signal.SIGKILL)
            eventually(lambda: not self._emulator_pid(), interval=0.02)
        if self._emulator:
            self._emulator.wait()
        self.disconnect()

    def qemu_pid(self):
        return int(subprocess.check_output(["pgrep", "--parent", str(self._emulator_pid())]))

    def log(self):
        return (self._folder / "emulator.log").read_text()

    def console(self):
        return (self._folder / "console.log").read_text(errors="replace")

    def disconnect(self):
        while self._forwarders:
            _, forwarder = self._forwarders.popitem()
            forwarder.kill()
            forwarder.wait()

    def _forward(self, here, there):
        if (here, there) in self._forwarders:
            return
        forwarder = subprocess.Popen(
            [EMULATOR, "forward", self._control, here, there], stdin=DEVNULL, stdout=PIPE
        )
        self._forwarders[here, there] = forwarder
        with forwarder.stdout:
            assert forwarder.stdout.readline() == b"listening\n"

    def _emulator_pid(self):
        """Of whatever listens on the control socket, which an earlier run may have started."""
        if not self._control.exists():
            return None
        # The socket's own path may be too long for an address.
        handle = os.open(self._control, os.O_PATH)
        with socket.socket(socket.AF_UNIX) as probe:
            refused = probe.connect_ex(f"/proc/self/fd/{handle}")
            os.close(handle)
            credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return None if refused else struct.unpack("3i", credentials)[0]
