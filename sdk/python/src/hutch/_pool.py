"""Keeps connections alive between calls, however many others are in use."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import httpx

_MAX_IDLE = 32
# An idle connection is dropped well before the service, or a proxy, would drop it.
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=30)


class _Body(httpx.AsyncByteStream):
    def __init__(self, body: httpx.AsyncByteStream, on_close: Callable[[], Awaitable[None]]):
        self._body = body
        self._on_close = on_close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._body)

    async def aclose(self) -> None:
        try:
            await self._body.aclose()
        finally:
            await self._on_close()


class Pool(httpx.AsyncBaseTransport):
    """Gives each connection a transport of its own.

    httpx's own pool visits every connection at the start and end of each request, and keeps none
    alive while many are in use (`_assign_requests_to_connections` in httpcore). So each open stream
    would slow every other call.
    """

    def __init__(self, socket: str | None, trust: ssl.SSLContext) -> None:
        self._open = partial(
            httpx.AsyncHTTPTransport, uds=socket, verify=trust, limits=_ONE_CONNECTION
        )
        self._idle: list[httpx.AsyncHTTPTransport] = []
        self._busy: set[httpx.AsyncHTTPTransport] = set()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        connection = self._idle.pop() if self._idle else self._open()
        self._busy.add(connection)
        try:
            response = await connection.handle_async_request(request)
        except BaseException:
            self._busy.discard(connection)
            await connection.aclose()
            raise
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Body(response.stream, partial(self._give_back, connection))
        return response

    async def aclose(self) -> None:
        for connection in [*self._idle, *self._busy]:
            await connection.aclose()

    async def _give_back(self, connection: httpx.AsyncHTTPTransport) -> None:
        self._busy.discard(connection)
        self._idle.append(connection)
        if len(self._idle) > _MAX_IDLE:
            await self._idle.pop(0).aclose()
