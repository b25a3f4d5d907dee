"""Streams that go on until they are closed: a folder's changes, and the service's events."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Generic, Self, TypeVar

from ._json import Json, from_json

T = TypeVar("T")


class AsyncWatch(Generic[T]):
    """Iterate for what has happened since it was made, and close it when you are done."""

    def __init__(self, lines: AsyncGenerator[Json, None], line_type: str, kind: type[T]) -> None:
        """Each line of that type has an item in the field of the same name."""
        self._lines = lines
        self._line_type = line_type
        self._kind = kind
        # A task of its own, so that a timeout loses no item and `close` can end a wait.
        self._reading: asyncio.Task[T | None] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        reading = self._reading = self._reading or asyncio.create_task(self._read())
        await asyncio.wait([reading])
        self._reading = None
        if reading.cancelled() or (item := reading.result()) is None:
            raise StopAsyncIteration
        return item

    async def close(self) -> None:
        if reading := self._reading:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
        await self._lines.aclose()

    async def _read(self) -> T | None:
        async for line in self._lines:
            if line["type"] == self._line_type:
                return from_json(self._kind, line[self._line_type])
        return None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
