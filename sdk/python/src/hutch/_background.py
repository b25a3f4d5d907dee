"""Two event loops, each on a thread of its own.

One runs the blocking API and the user's callbacks. The other makes the calls that take leases, and
runs none of the user's code, so a slow callback cannot delay the start of their renewal.
"""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD_NAME = "hutch"
# How long an interrupted call gets to kill its command.
_CLEAN_UP_SECONDS = 30


class _Runner:
    """Starts the thread at first use. A forked child has no threads, so it gets a new runner."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                serve = self._loop.run_forever
                threading.Thread(target=serve, name=self._name, daemon=True).start()
            return self._loop


class _Runners:
    def __init__(self) -> None:
        self.blocking = _Runner(_THREAD_NAME)
        self.leases = _Runner(f"{_THREAD_NAME}-leases")


_runners = [_Runners()]
os.register_at_fork(after_in_child=lambda: _runners.append(_Runners()))


def start_on_lease_loop(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _runners[-1].leases.loop())


def run(work: Awaitable[T]) -> T:
    """Blocks until `work` is done. Ctrl-C cancels it."""
    if threading.current_thread().name == _THREAD_NAME:
        raise RuntimeError(
            "a callback cannot call Hutch; iterate over the process's output instead"
        )
    finished = threading.Event()

    async def tracked() -> T:
        try:
            return await work
        finally:
            finished.set()

    future = asyncio.run_coroutine_threadsafe(tracked(), _runners[-1].blocking.loop())
    try:
        return future.result()
    finally:
        if future.cancel():
            finished.wait(_CLEAN_UP_SECONDS)
