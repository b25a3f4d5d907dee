"""A watch on a folder."""

import asyncio
from typing import Self

from ._events import Events
from ._json import from_json
from .models import Change


class AsyncWatch:
    """Iterate for the changes since it was made. Until it is closed, the sandbox is not idle."""

    def __init__(self, events: Events) -> None:
        self._events = events
        # A task of its own, so that a timeout loses no change and `close` can end a wait.
        self._reading: asyncio.Task[Change | None] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        reading = self._reading = self._reading or asyncio.create_task(self._read())
        await asyncio.wait([reading])
        self._reading = None
        if reading.cancelled() or (change := reading.result()) is None:
            raise StopAsyncIteration
        return change

    async def close(self) -> None:
        if reading := self._reading:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
        await self._events.aclose()

    async def _read(self) -> Change | None:
        async for event in self._events:
            if event["type"] == "change":
                return from_json(Change, event["change"])
        return None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
