"""The routes that lead into one sandbox, and so wake it."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator
from typing import Any

from ._lease import Lease
from ._transport import Call, Transport


class Guest:
    """Paths are relative to /v1/sandboxes/{id}."""

    def __init__(self, transport: Transport, sandbox_id: str, lease: Lease | None) -> None:
        # The tasks that are following a process's output.
        self.followers: set[asyncio.Task[Any]] = set()
        self._transport = transport
        self._id = sandbox_id
        self._lease = lease

    def locate(self, call: Call) -> Call:
        return dataclasses.replace(call, path=["sandboxes", self._id, *call.path])

    async def json(self, call: Call) -> Any:
        return await self._transport.json(await self._enter(call))

    async def stream(self, call: Call) -> AsyncGenerator[bytes, None]:
        return self._transport.stream(await self._enter(call))

    async def _enter(self, call: Call) -> Call:
        if self._lease:
            await self._lease.resume()
        return self.locate(call)
