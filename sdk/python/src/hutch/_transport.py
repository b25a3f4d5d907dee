"""Calls a service, and retries while it is busy, and across its restarts where that is safe."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode

import httpx

from ._address import Address, start_local_service
from ._answer import json_of, refusal_of
from ._json import Json
from .errors import HutchError, ServiceUnavailableError

T = TypeVar("T")
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
# An iterable can be sent only once. A function gives a new one for each attempt.
Body = str | bytes | AsyncIterable[bytes] | Callable[[], AsyncIterable[bytes]]

# Long enough for a service to restart.
_RETRY_FOR_SECONDS = 30
_LONGEST_DELAY_SECONDS = 1
# How long a call waits in all for a service that answers with Retry-After.
_BUSY_FOR_SECONDS = 60


class WithdrawnError(Exception):
    """The call's `withdrawn` was set while it waited to be sent again. It has done nothing."""


@dataclass(frozen=True)
class Call:
    method: Method
    # The segments after /v1, unescaped.
    path: Sequence[str | int]
    json: Json | None = None
    query: Json = field(default_factory=dict)
    content: Body | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Whether the call is safe to repeat. A GET always is.
    repeatable: bool = False
    # The SDK's own call, which must not start a service that the user has shut down.
    background: bool = False
    # Ends the wait for a busy service, but unlike a cancellation leaves a request under way alone.
    withdrawn: asyncio.Event = field(default_factory=asyncio.Event)

    def target(self) -> str:
        # Dots are escaped, or httpx would take a sandbox named ".." for the parent path.
        segments = (quote(str(segment), safe="").replace(".", "%2E") for segment in self.path)
        query = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in self.query.items()
            if value is not None
        }
        search = urlencode(query, doseq=True, quote_via=quote, errors="surrogateescape")
        return f"v1/{'/'.join(segments)}{search and '?'}{search}"


class _BusyWait:
    """Repeats one call for as long as the service says that it did nothing, and when to retry."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._deadline: float | None = None

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await attempt()
            except HutchError as error:
                delay = error.retry_after_seconds
                if delay is None or isinstance(self._call.content, AsyncIterable):
                    raise
                now = time.monotonic()
                self._deadline = self._deadline or now + _BUSY_FOR_SECONDS
                left = self._deadline - now
                if now + delay > self._deadline:
                    raise
            # The jitter keeps clients that were refused together from coming back together.
            jitter = random.uniform(0.05, 0.1 + delay / 2)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._call.withdrawn.wait(), min(delay + jitter, left))
                raise WithdrawnError


class Transport:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._pools: dict[asyncio.AbstractEventLoop, AsyncGenerator[httpx.AsyncClient, None]] = {}
        # Until the service has answered once, a failure is more likely a wrong address than a
        # restart.
        self._has_answered = False

    async def json(self, call: Call) -> Any:
        async def attempt() -> Any:
            return json_of(self.address.url, await self._send(call, stream=False))

        return await self._retrying(call, attempt)

    async def stream(self, call: Call) -> AsyncGenerator[bytes, None]:
        response = await self._retrying(call, lambda: self._send(call, stream=True))
        try:
            with self._explaining():
                async for chunk in response.aiter_bytes():
                    yield chunk
        finally:
            await response.aclose()

    async def _pool(self) -> httpx.AsyncClient:
        """Connections belong to one event loop, so each loop has its own."""
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            self._pools[loop] = self._lend_pool(loop)
        return await anext(self._pools[loop])

    # asyncio.run() closes async generators as it ends, so this closes the pool with its loop.
    async def _lend_pool(
        self, loop: asyncio.AbstractEventLoop
    ) -> AsyncGenerator[httpx.AsyncClient, None]:
        try:
            async with self.address.open_pool() as pool:
                while True:
                    yield pool
        finally:
            del self._pools[loop]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            failure = "lost the connection to" if connected else "cannot reach"
            settings = "HUTCH_URL and HUTCH_CA_FILE" if self.address.is_tls else "HUTCH_URL"
            raise ServiceUnavailableError(
                f"{failure} the Hutch service at {self.address.url} "
                f"({str(error) or type(error).__name__}); "
                f"start `hutch serve` there, or check {settings}",
                may_have_arrived=connected,
            ) from error

    async def _send(self, call: Call, stream: bool) -> httpx.Response:
        pool = await self._pool()
        content = call.content() if callable(call.content) else call.content
        request = pool.build_request(
            call.method, call.target(), json=call.json, content=content, headers=call.headers
        )
        with self._explaining():
            response = await pool.send(request, stream=stream)
            if response.is_success:
                self._has_answered = True
                return response
            await response.aread()
        raise refusal_of(self.address.url, response)

    async def _retrying(self, call: Call, attempt: Callable[[], Awaitable[T]]) -> T:
        repeatable = call.repeatable or call.method == "GET"
        may_start = self.address.is_local and not call.background
        busy = _BusyWait(call)
        deadline = None
        delay = 0.05
        while True:
            try:
                return await busy.retrying(attempt)
            except ServiceUnavailableError as error:
                if error.retry_after_seconds is not None:
                    raise
                if may_start and not error.may_have_arrived:
                    may_start = False
                    await start_local_service()
                    continue
                deadline = deadline or time.monotonic() + _RETRY_FOR_SECONDS
                is_safe = repeatable or not error.may_have_arrived
                if not is_safe or not self._has_answered or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_DELAY_SECONDS)
