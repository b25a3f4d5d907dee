"""The standard streams of a process."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from ._callback import notify
from ._content import Content, body_of
from ._guest import Guest
from ._text import decode, split_lines
from ._transport import Call
from .errors import ConflictError

_MAX_BUFFERED = 8 << 20


class AsyncOutput:
    """One output stream. Iterating gives its bytes, and may stop and go on later.

    While something reads it, the process waits for that reader and nothing is lost. While nothing
    does, the process runs on and the latest 8 MiB are kept.
    """

    def __init__(self) -> None:
        # How much was dropped because nothing was reading.
        self.lost_bytes = 0
        # How far the stream has been received.
        self.offset = 0
        self._chunks: deque[bytes] = deque()
        self._buffered = 0
        self._readers = 0
        self._has_ended = False
        self._error: Exception | None = None
        self._changed = asyncio.Event()

    def __aiter__(self) -> AsyncGenerator[bytes, None]:
        return self._read(by_line=False)

    def lines(self) -> AsyncGenerator[str, None]:
        """Each line as it arrives, without its end."""
        return split_lines(self._read(by_line=True))

    async def read_bytes(self) -> bytes:
        """All the rest, once the process has ended."""
        return b"".join([chunk async for chunk in self])

    async def read(self) -> str:
        """All the rest as text, once the process has ended."""
        return (await self.read_bytes()).decode(errors="replace")

    async def _pass_text_to(self, listener: Callable[[str], object]) -> None:
        async with aclosing(decode(aiter(self))) as texts:
            async for text in texts:
                await notify(listener, text)

    async def _push(self, offset: int, chunk: bytes) -> None:
        self.lost_bytes += offset - self.offset
        self.offset = offset + len(chunk)
        self._chunks.append(chunk)
        self._buffered += len(chunk)
        self._changed.set()
        while self._buffered > _MAX_BUFFERED:
            if self._readers:
                await self._change()
            else:
                self.lost_bytes += len(self._take(by_line=False))

    def _end(self, error: Exception | None = None) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._error = error
            self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _read(self, by_line: bool) -> AsyncGenerator[bytes, None]:
        self._readers += 1
        try:
            while self._chunks or not self._has_ended:
                if self._chunks:
                    yield self._take(by_line)
                else:
                    await self._change()
            if self._error:
                raise self._error
        finally:
            self._readers -= 1
            self._changed.set()

    def _take(self, by_line: bool) -> bytes:
        """The oldest chunk, or its first line, so that a line reader that stops loses nothing."""
        chunk = self._chunks.popleft()
        size = (by_line and chunk.find(b"\n") + 1) or len(chunk)
        if size < len(chunk):
            self._chunks.appendleft(chunk[size:])
        self._buffered -= size
        self._changed.set()
        return chunk[:size]


class AsyncInput:
    """The standard input. Writes arrive in the order of their calls."""

    def __init__(self, guest: Guest, process_id: str) -> None:
        self._guest = guest
        self._path = ["processes", process_id, "stdin"]
        self._write_lock = asyncio.Lock()

    async def write(self, content: Content) -> None:
        """Returns once the process has taken it all."""
        if not await self._send(content, close=False):
            raise ConflictError("the process has ended, or its input is closed", "conflict")

    async def close(self, content: Content = b"") -> None:
        """Closes the input, after any last content. The process need not read it all."""
        await self._send(content, close=True)

    async def _send(self, content: Content, close: bool) -> bool:
        call = Call("POST", self._path, query={"close": close}, content=body_of(content))
        async with self._write_lock:
            return bool((await self._guest.json(call))["accepted"])
