"""A watch on a folder."""

from typing import Self

from ._events import Events
from ._json import from_json
from .models import Change


class AsyncWatch:
    """Iterate for the changes since it was made. Until it is closed, the sandbox is not idle."""

    def __init__(self, events: Events) -> None:
        self._events = events

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        while (event := await anext(self._events))["type"] != "change":
            pass
        return from_json(Change, event["change"])

    async def close(self) -> None:
        await self._events.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
