import contextlib
import ctypes
import os
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path
from subprocess import DEVNULL, PIPE

from .host import Host
from .paths import BUILD

# A shell stays as PID 1, to reap orphans.
INIT = "mount -t tmpfs run /run && ip link set lo up && echo ready && sleep infinity; exit"


def is_possible():
    return os.geteuid() == 0 and bool(
        re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    )


def copy_stream(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


class DirectHost(Host):
    """This machine's own KVM, in namespaces that give the tests their own processes and network.

    Its power cut kills every process, but keeps what they had not synced.
    """

    def __init__(self, folder):
        self.state_dir = folder
        self._cgroup = Path("/sys/fs/cgroup") / folder.name
        self._listeners = []

    def wrap(self, argv):
        enter = ["nsenter", f"--target={self._init}", "--net", "--mount", "--pid", "--wd"]
        path = f"PATH={BUILD}:/usr/local/bin:/usr/sbin:/usr/bin"
        settings = [f"HUTCH_HOME={self.state_dir}/home", f"HUTCH_CGROUP={self._cgroup}"]
        return [*enter, "env", "-i", path, *settings, *argv]

    def reach_socket(self, path):
        return Path(f"/proc/{self._init}/root{path}")

    def reach_port(self, port, local_port=None):
        listener = socket.create_server(("127.0.0.1", local_port or 0))
        self._listeners.append(listener)
        in_background(self._forward, listener, port)
        return listener.getsockname()[1]

    def boot(self):
        self._cgroup.mkdir()
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._unshare = subprocess.Popen(
            ["unshare", *namespaces, "sh", "-c", INIT], stdin=DEVNULL, stdout=PIPE
        )
        assert self._unshare.stdout.readline() == b"ready\n"
        pid = self._unshare.pid
        self._init = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def cut_power(self):
        if self._unshare.poll() is None:
            os.kill(self._init, signal.SIGKILL)
            self._unshare.wait()
            for cgroup, _, _ in os.walk(self._cgroup, topdown=False):
                os.rmdir(cgroup)
        while self._listeners:
            with self._listeners.pop() as listener:
                listener.shutdown(socket.SHUT_RDWR)

    def _forward(self, listener, port):
        # A network namespace is a thread's own.
        with open(f"/proc/{self._init}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        while True:
            try:
                near, _ = listener.accept()
            except OSError:
                return
            far = socket.socket()
            if far.connect_ex(("127.0.0.1", port)) == 0:
                in_background(copy_stream, near, far)
                in_background(copy_stream, far, near)
            else:
                near.close()
