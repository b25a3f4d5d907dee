"""The networks around the service's host. They are namespaces on it, and lead nowhere else.

guest --gateway-- host --veth-- world --WireGuard-- office
"""

import contextlib
import json
import subprocess
from pathlib import Path

from harness import eventually

PROGRAMS = Path(__file__).parent / "programs"

# As a guest reaches the host's loopback, and as the world sees the host.
GATEWAY = "192.0.0.1"
HOST = "198.51.100.1"
NAME_SERVER = "198.51.100.2"
ONE, ONE_V6, OTHER = "203.0.113.10", "2001:db8:1::10", "203.0.113.11"
PRIVATE, PRIVATE_V6, LINK_LOCAL = "10.9.0.5", "fd00:9::5", "169.254.7.7"
ADDRESSES = [ONE, ONE_V6, OTHER, PRIVATE, PRIVATE_V6, LINK_LOCAL]

NAMES = {
    "one.test": [ONE, ONE_V6],
    "api.test": [ONE],
    "mirror.test": [ONE],
    "impostor.test": [ONE],
    "other.test": [OTHER],
    "www.other.test": [OTHER],
    "vpn.test": [NAME_SERVER],
}
CERTIFIED_NAMES = ["one.test", "api.test", "mirror.test", "other.test"]


class Namespace:
    """A network namespace that runs programs/internet.py. It lasts as long as `stack`."""

    def __init__(self, host, stack: contextlib.ExitStack):
        self._host = host
        self._stack = stack
        self._taken = 0
        holder = stack.enter_context(host.spawn("unshare", "--net", "sh", "-c", "echo; exec cat"))
        holder.stdout.readline()
        self.pid = holder.pid
        self._enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        self.folder = host.make_dir()
        stack.callback(host.run, "rm", "-r", self.folder)

    def run(self, script):
        return self._host.run(*self._enter, "sh", "-ec", f"cd {self.folder}; {script}").stdout

    def spawn(self, *command):
        return self._host.spawn(*self._enter, "env", "-C", self.folder, *command)

    def spawn_python(self, program, *arguments):
        return self._stack.enter_context(self.spawn("/usr/bin/python3", "-B", program, *arguments))

    def await_listener(self, server, port):
        eventually(lambda: not server.running() or self.run(f"ss -Hltn sport = {port}"))
        assert server.running()

    def serve(self, files: Path, names, *addresses):
        archive = subprocess.run(["tar", "-cC", files, "."], check=True, capture_output=True).stdout
        self._host.run("tar", "-xC", self.folder, input=archive, text=False)
        self.set_names(names)
        server = self.spawn_python(PROGRAMS / "internet.py", *addresses)
        assert server.stdout.readline() == b"serving\n"

    def set_names(self, names):
        self._host.write(self.folder / "names.json", json.dumps(names))

    def take_seen(self, kind=None):
        """What has reached the servers since the last call."""
        # The servers append meanwhile, so the file is never emptied, and may end in half a line.
        lines = self._host.read(self.folder / "seen").split(b"\n")[self._taken : -1]
        self._taken += len(lines)
        return [event for event in map(json.loads, lines) if kind in (None, event["kind"])]


def make_world(host, stack, files):
    world = Namespace(host, stack)
    host.run(f"ip link add world type veth peer name host netns {world.pid}")
    stack.callback(host.run, "ip link delete world")
    world.run(
        f"""ip -batch - <<END
        link set lo up
        link set host up
        address add {NAME_SERVER}/24 dev host
        address add 2001:db8::2/64 dev host nodad
        """
        + "".join(f"address add {address} dev lo nodad\n" for address in ADDRESSES)
        + "END"
    )
    host.run(f"""set -e
        ip link set world up
        ip address add {HOST}/24 dev world
        ip address add 2001:db8::1/64 dev world nodad
        ip route add default via {NAME_SERVER}
        ip route add default via 2001:db8::2
        echo nameserver {NAME_SERVER} >/run/resolv.conf
        usual=$(readlink -m /etc/resolv.conf)
        [ -e "$usual" ] || install -D /dev/null "$usual"
        mount --bind /run/resolv.conf "$usual"
    """)
    stack.callback(host.run, "umount /etc/resolv.conf")
    world.serve(files, NAMES, NAME_SERVER, *ADDRESSES)
    return world
