"""Calls a service, and retries across its restarts where that is safe."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode

import httpx

from ._address import Address, start_local_service
from ._json import Json
from ._problem import error_of
from .errors import ServiceUnavailableError

T = TypeVar("T")
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

# Long enough for a service to restart.
_RETRY_FOR_SECONDS = 30
_LONGEST_DELAY_SECONDS = 1


@dataclass(frozen=True)
class Call:
    method: Method
    # The segments after /v1, unescaped.
    path: Sequence[str | int]
    json: Json | None = None
    query: Json = field(default_factory=dict)
    content: str | bytes | AsyncIterable[bytes] | None = None
    # Whether the call is safe to repeat. A GET always is.
    repeatable: bool = False
    # The SDK's own call, which must not start a service that the user has shut down.
    background: bool = False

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


class Transport:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._pools: dict[asyncio.AbstractEventLoop, AsyncGenerator[httpx.AsyncClient, None]] = {}
        # Until the service has answered once, a failure is more likely a wrong address than a
        # restart.
        self._has_answered = False

    async def json(self, call: Call) -> Any:
        response = await self._retrying(call, lambda: self._send(call, stream=False))
        return response.json() if response.content else None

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
        request = pool.build_request(
            call.method, call.target(), json=call.json, content=call.content
        )
        with self._explaining():
            response = await pool.send(request, stream=stream)
            if response.is_success:
                self._has_answered = True
                return response
            await response.aread()
        if response.headers.get("Content-Type") == "application/problem+json":
            raise error_of(response.json())
        raise ServiceUnavailableError(
            f"{self.address.url} answered with status {response.status_code}, and not as Hutch "
            "does; check HUTCH_URL"
        )

    async def _retrying(self, call: Call, attempt: Callable[[], Awaitable[T]]) -> T:
        repeatable = call.repeatable or call.method == "GET"
        may_start = self.address.is_local and not call.background
        deadline = None
        delay = 0.05
        while True:
            try:
                return await attempt()
            except ServiceUnavailableError as error:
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
