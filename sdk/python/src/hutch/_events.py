"""Answers that are streams of events, one to a line."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ._json import Json
from ._problem import error_of
from ._text import split_lines
from .errors import ServiceUnavailableError

Events = AsyncGenerator[Json, None]


async def read_events(chunks: AsyncGenerator[bytes, None], subject: str) -> Events:
    """Raises an error event. The reader stops at the last event, so an end is an error too."""
    async with aclosing(split_lines(chunks)) as lines:
        async for line in lines:
            try:
                event = json.loads(line)
            except ValueError:
                # A proxy may pass on a stream that broke off in a line as though it were whole.
                break
            if event["type"] == "error":
                raise error_of(event["error"])
            yield event
    raise ServiceUnavailableError(f"{subject} broke off")
