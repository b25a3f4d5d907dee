"""The client's side of the program in _renewer.py."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from . import _renewer
from ._json import Json

_RESTART_DELAY_SECONDS = 0.5


def _can_run_python() -> bool:
    """Where Python is embedded or frozen, `sys.executable` is the application itself."""
    is_python = Path(sys.executable or "").name.lower().startswith(("python", "pypy"))
    return is_python and not hasattr(sys, "frozen") and os.path.isfile(_renewer.__file__)


class Renewals:
    """Starts the renewer at first use, and again if it is killed. Safe from many threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._orders: dict[int, tuple[Json, Callable[[bool], None]]] = {}

    def start(self) -> None:
        with self._lock:
            if self._socket:
                return
            near, far = socket.socketpair()
            near.setblocking(True)
            far.setblocking(True)
            process = None
            if _can_run_python():
                with far:
                    # In a session of its own, Ctrl-C and Ctrl-Z do not reach it.
                    process = subprocess.Popen(
                        [sys.executable, "-S", "-P", _renewer.__file__],
                        stdin=far.fileno(),
                        stdout=subprocess.DEVNULL,
                        start_new_session=True,
                    )
            else:
                threading.Thread(target=_renewer.serve, args=[far], daemon=True).start()
            self._socket = near
            threading.Thread(target=self._watch, args=[near, process], daemon=True).start()
            for key, (how, _) in self._orders.items():
                self._send(key, how)

    def add(self, key: int, how: Json, on_lapse: Callable[[bool], None]) -> None:
        with self._lock:
            self._orders[key] = how, on_lapse
            self._send(key, how)

    def remove(self, key: int) -> None:
        with self._lock:
            if self._orders.pop(key, None):
                self._send(key, None)

    def leave_to_parent(self) -> None:
        """In a forked child, which must not keep its parent's leases alive."""
        if self._socket:
            os.close(self._socket.detach())

    def _send(self, key: int, how: Json | None) -> None:
        # A renewer that has ended gets every order again when it is replaced.
        with contextlib.suppress(OSError):
            if self._socket:
                self._socket.sendall(json.dumps([key, how]).encode() + b"\n")

    def _watch(self, near: socket.socket, process: "subprocess.Popen[bytes] | None") -> None:
        with contextlib.suppress(OSError), near.makefile("rb") as reports:
            for key, has_lapsed in map(json.loads, reports):
                if order := self._orders.get(key):
                    order[1](has_lapsed)
        with self._lock:
            self._socket = None
            near.close()
        if process:
            process.wait()
        while not self._socket:
            time.sleep(_RESTART_DELAY_SECONDS)
            with contextlib.suppress(OSError):
                self.start()


_all = [Renewals()]


def _after_fork() -> None:
    _all[-1].leave_to_parent()
    _all.append(Renewals())


os.register_at_fork(after_in_child=_after_fork)


def renewals() -> Renewals:
    return _all[-1]
