"""Reads the service's record of events."""

import asyncio
import math
from contextlib import aclosing
from datetime import datetime

from ._events import Events, read_events
from ._json import Json, from_json
from ._transport import Call, Transport
from .errors import ServiceUnavailableError
from .models import RecordedEvent
from .options import EventFilter
from .watch import AsyncWatch

_PAGE_SIZE = 1000
_RECONNECT_DELAY_SECONDS = 0.2


def time_text(time: datetime | None) -> str | None:
    """A time without a zone is local."""
    return time.astimezone().isoformat() if time else None


def _query_of(wanted: EventFilter) -> Json:
    query: Json = {**wanted, "since": time_text(wanted.get("since"))}
    query["type"] = query.pop("types", None)
    return query


async def list_events(
    transport: Transport, wanted: EventFilter, until: datetime | None, last: int | None
) -> list[RecordedEvent]:
    """Reads backwards, so that `last` needs no more than that many."""
    query = _query_of(wanted) | {"until": time_text(until), "order": "newest"}
    enough = math.inf if last is None else last
    found: list[RecordedEvent] = []
    while len(found) < enough:
        query["limit"] = min(enough - len(found), _PAGE_SIZE)
        page = await transport.json(Call("GET", ["events"], query=query))
        found += from_json(list[RecordedEvent], page["events"])
        query["cursor"] = page["nextCursor"]
        if not query["cursor"]:
            break
    return found[::-1]


async def follow_events(
    transport: Transport, wanted: EventFilter, cursor: str | None
) -> AsyncWatch[RecordedEvent]:
    lines = _follow(transport, _query_of(wanted) | {"cursor": cursor})
    await anext(lines)
    return AsyncWatch(lines, "event", RecordedEvent)


async def _follow(transport: Transport, query: Json) -> Events:
    """Goes on from the last event when a stream breaks. The transport waits out a restart."""
    is_resuming = False
    while True:
        call = Call("GET", ["events", "stream"], query=query, background=is_resuming)
        has_started = False
        try:
            async with aclosing(read_events(transport.stream(call), "the events")) as lines:
                async for line in lines:
                    has_started = True
                    if line["type"] in ("start", "event"):
                        query["cursor"] = line.get("cursor") or line["event"]["id"]
                    yield line
        except ServiceUnavailableError:
            if not has_started:
                raise
        is_resuming = True
        await asyncio.sleep(_RECONNECT_DELAY_SECONDS)
