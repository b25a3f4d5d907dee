"""The program that renews a client's leases, until that client has gone.

It runs as a process of its own, because a thread could not run while the client holds the GIL
or is stopped in a debugger. It imports nothing of Hutch's, so that it starts quickly.

Each line that it reads is an order in JSON: a key, and how to renew that lease, or null to stop.
Each line that it writes has a key, and whether the service says that a pause has ended that lease.
"""

import contextlib
import functools
import http.client
import json
import queue
import random
import socket
import ssl
import threading
import time
from typing import Any
from urllib.parse import urlsplit

# Several renewals in a row may fail before the lease ends.
_RENEWALS_PER_TERM = 6
_LONGEST_INTERVAL_SECONDS = 3600
# For one renewal. The next one starts on time even if this one hangs.
_TIMEOUT_SECONDS = 30


class _BusyError(Exception):
    def __init__(self, retry_after_seconds: int) -> None:
        self.retry_after_seconds = retry_after_seconds


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_TIMEOUT_SECONDS)
        self.sock.connect(self._path)


class _Service:
    def __init__(self, url: str, unix_socket: str | None, ca_file: str, api_key: str) -> None:
        self._url = urlsplit("http://localhost" if unix_socket else url)
        self._unix_socket = unix_socket
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._ca_file = ca_file
        self._idle: list[http.client.HTTPConnection] = []

    def renew(self, sandbox_id: str) -> str | None:
        """The code of the service's refusal, if any."""
        # An idle connection may have been closed meanwhile.
        with contextlib.suppress(IndexError, OSError, http.client.HTTPException):
            return self._renew_on(self._idle.pop(), sandbox_id)
        return self._renew_on(self._connect(), sandbox_id)

    @functools.cached_property
    def _trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._ca_file or None)

    def _connect(self) -> http.client.HTTPConnection:
        if self._unix_socket:
            return _UnixConnection(self._unix_socket)
        host = self._url.netloc.rpartition("@")[2]
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(host, timeout=_TIMEOUT_SECONDS, context=self._trust)
        return http.client.HTTPConnection(host, timeout=_TIMEOUT_SECONDS)

    def _renew_on(self, connection: http.client.HTTPConnection, sandbox_id: str) -> str | None:
        path = f"{self._url.path.rstrip('/')}/v1/sandboxes/{sandbox_id}/lease"
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            connection.request("POST", path, headers=self._headers)
            response = connection.getresponse()
            body = response.read()
            on_failure.pop_all()
        self._idle.append(connection)
        delay = response.getheader("Retry-After", "")
        if response.status in (429, 503) and delay.isdecimal():
            raise _BusyError(int(delay))
        if response.getheader("Content-Type") == "application/problem+json":
            return str(json.loads(body)["code"])
        return None if response.status < 300 else "unavailable"


class _Lease:
    def __init__(self, key: int, service: _Service, sandbox_id: str, seconds: float) -> None:
        self._key = key
        self._service = service
        self._sandbox_id = sandbox_id
        self._interval = min(seconds / _RENEWALS_PER_TERM, _LONGEST_INTERVAL_SECONDS)
        self._has_lapsed = False
        self._is_released = threading.Event()
        self.due = time.monotonic() + self._interval

    def start_renewal(self, client: socket.socket) -> None:
        self.due = time.monotonic() + self._interval
        # If no thread can be started, this renewal fails and the next is tried on time.
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=self._renew, args=[client], daemon=True).start()

    def _renew(self, client: socket.socket) -> None:
        # After any failure the next renewal may succeed.
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            refusal = self._renew_while_busy()
            if refusal in ("sandbox_not_found", "sandbox_stopped"):
                self.due = float("inf")
            elif refusal == "conflict" or (refusal is None and self._has_lapsed):
                self._has_lapsed = refusal is not None
                client.sendall(json.dumps([self._key, self._has_lapsed]).encode() + b"\n")

    def _renew_while_busy(self) -> str | None:
        """Retries only until the next renewal is due, since that one goes out in any case."""
        next_due = self.due
        while True:
            try:
                return self._service.renew(self._sandbox_id)
            except _BusyError as busy:
                delay = busy.retry_after_seconds
            wait = delay + random.uniform(0.05, 0.1 + delay / 2)
            if time.monotonic() + wait >= next_due or self._is_released.wait(wait):
                return "busy"

    def release(self) -> None:
        self._is_released.set()


def _read_orders(client: socket.socket, orders: queue.SimpleQueue[Any]) -> None:
    with contextlib.suppress(OSError, ValueError), client.makefile("rb") as lines:
        for line in lines:
            orders.put(json.loads(line))
    orders.put(None)


def serve(client: socket.socket) -> None:
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_read_orders, args=[client, orders], daemon=True).start()
    services: dict[tuple[Any, ...], _Service] = {}
    leases: dict[int, _Lease] = {}
    while True:
        now = time.monotonic()
        for lease in leases.values():
            if lease.due <= now:
                lease.start_renewal(client)
        due = min([now + _LONGEST_INTERVAL_SECONDS, *(lease.due for lease in leases.values())])
        try:
            order = orders.get(timeout=due - now)
        except queue.Empty:
            continue
        if order is None:
            return
        key, how = order
        if key in leases:
            leases.pop(key).release()
        if how is None:
            continue
        address = tuple(how["address"])
        if address not in services:
            services[address] = _Service(*address)
        leases[key] = _Lease(key, services[address], how["sandbox"], how["seconds"])


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
