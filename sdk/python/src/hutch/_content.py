"""What users give as a file's content or a command's input."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from functools import partial
from typing import IO, Any

from ._transport import Body

Content = (
    str | bytes | bytearray | memoryview | IO[Any] | Iterable[bytes] | AsyncIterable[bytes | str]
)

_CHUNK_SIZE = 1 << 20


def as_bytes(data: str | bytes | bytearray | memoryview) -> bytes:
    # Unlike bytes(), memoryview() refuses a number.
    return data.encode() if isinstance(data, str) else bytes(memoryview(data))


async def _encoded(chunks: AsyncIterable[bytes | str]) -> AsyncGenerator[bytes, None]:
    async for chunk in chunks:
        yield as_bytes(chunk)


async def _from_thread(chunks: Iterable[Any]) -> AsyncGenerator[bytes, None]:
    rest = iter(chunks)
    while (chunk := await asyncio.to_thread(next, rest, None)) is not None:
        yield as_bytes(chunk)


def _chunks_of(file: Any, start: int | None) -> AsyncGenerator[bytes, None]:
    if start is not None:
        file.seek(start)
    return _from_thread(iter(lambda: file.read(_CHUNK_SIZE) or None, None))


def body_of(content: Content) -> Body:
    """A file is read from where it stands. If it can seek, a retry reads it again."""
    if isinstance(content, str | bytes | bytearray | memoryview):
        return as_bytes(content)
    if isinstance(content, AsyncIterable):
        return _encoded(content)
    if not hasattr(content, "read"):
        return _from_thread(iter(content))
    if isinstance(content, io.IOBase) and content.seekable():
        return partial(_chunks_of, content, content.tell())
    return _chunks_of(content, None)
