"""A process in a sandbox."""

import asyncio
import base64
import dataclasses
from contextlib import aclosing
from functools import partial
from typing import Self

from ._command import kill, killed_on_cancel, start_once
from ._events import Events, read_events
from ._guest import Guest
from ._json import Json, from_json
from ._kept_output import KeptOutput
from ._problem import ignoring
from ._transport import Call
from .errors import HutchError
from .models import Exit
from .options import FollowOptions
from .streams import AsyncInput, AsyncOutput

_RESUME_DELAY_SECONDS = 0.1


async def _events(guest: Guest, call: Call) -> Events:
    chunks = await guest.stream(call)
    async with aclosing(read_events(chunks, "the process's output")) as events:
        async for event in events:
            yield event


class AsyncProcess:
    """A process in a sandbox. Until it ends or is detached, the sandbox is not idle."""

    # The process id in the guest.
    pid: int
    _follower: asyncio.Task[Exit | Exception]

    def __init__(self, guest: Guest, id: str, kept: dict[str, KeptOutput] | None = None) -> None:
        """An exec gives `kept`, by stream. It waits for a result, so it wakes a paused sandbox."""
        self.id = id
        self.stdin = AsyncInput(guest, id)
        self.stdout = AsyncOutput()
        self.stderr = AsyncOutput()
        self._guest = guest
        self._kept = kept
        self._headers = {"Hutch-Wake": "true"} if kept else {}

    @classmethod
    async def _spawn(cls, guest: Guest, fields: Json, listeners: FollowOptions) -> Self:
        process = cls(guest, fields["id"])
        events = await killed_on_cancel(partial(process._start, fields), guest, process.id)
        return process._follow(events, listeners)

    @classmethod
    async def _attach(cls, guest: Guest, id: str, listeners: FollowOptions) -> Self:
        process = cls(guest, id)
        return process._follow(await process._reopen(), listeners)

    async def wait(self) -> Exit:
        """Waits for the process to end. Cancelling the wait leaves the process running."""
        await asyncio.wait([self._follower])
        if self._follower.cancelled():
            raise HutchError("this client no longer follows the process", "cancelled")
        outcome = self._follower.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def kill(self) -> None:
        """Kills the process and its descendants, if they have not ended."""
        await kill(self._guest, self.id)

    async def signal(self, signal: str | int = "SIGTERM") -> None:
        """Signals its process group."""
        await self._guest.json(Call("POST", ["processes", self.id, "signal"], {"signal": signal}))

    async def resize(self, *, rows: int, columns: int) -> None:
        size = {"rows": rows, "columns": columns}
        await self._guest.json(Call("POST", ["processes", self.id, "resize"], size))

    async def detach(self) -> None:
        """Stops following it, and leaves it running. A sandbox's `attach` follows it again."""
        self._follower.cancel()
        await asyncio.wait([self._follower])

    async def _start(self, fields: Json, withdrawn: asyncio.Event) -> Events:
        call = Call("POST", ["exec", "stream"], fields, withdrawn=withdrawn)
        return await start_once(self._open(call), self._reopen)

    async def _open(self, call: Call) -> Events:
        events = _events(self._guest, dataclasses.replace(call, headers=self._headers))
        self.pid = (await anext(events))["process"]["pid"]
        return events

    async def _reopen(self, background: bool = False) -> Events:
        path = ["processes", self.id, "output"]
        query = {"stdoutOffset": self.stdout.offset, "stderrOffset": self.stderr.offset}
        return await self._open(Call("GET", path, query=query, background=background))

    def _follow(self, events: Events, listeners: FollowOptions) -> Self:
        self._follower = asyncio.create_task(self._outcome(events, listeners))
        self._guest.followers.add(self._follower)
        self._follower.add_done_callback(self._guest.followers.discard)
        self._follower.add_done_callback(lambda _: self._end_output())
        return self

    async def _outcome(self, events: Events, listeners: FollowOptions) -> Exit | Exception:
        """An error is returned and not raised, or asyncio would log it when nobody waits."""
        try:
            async with asyncio.TaskGroup() as tasks:
                if listener := listeners.get("on_stdout"):
                    tasks.create_task(self.stdout._pass_text_to(listener))
                if listener := listeners.get("on_stderr"):
                    tasks.create_task(self.stderr._pass_text_to(listener))
                return await self._receive(events)
        except ExceptionGroup as group:
            error: Exception = group.exceptions[0]
            self._end_output(error)
            return error

    async def _receive(self, events: Events) -> Exit:
        while True:
            with ignoring("unavailable"):
                async with aclosing(events):
                    async for event in events:
                        if event["type"] in ("stdout", "stderr"):
                            output = self.stdout if event["type"] == "stdout" else self.stderr
                            chunk = base64.b64decode(event["data"])
                            if self._kept:
                                self._kept[event["type"]].add(event["offset"], chunk)
                            await output._push(event["offset"], chunk)
                        elif event["type"] == "exit":
                            self._end_output()
                            return from_json(Exit, event["exit"])
            await asyncio.sleep(_RESUME_DELAY_SECONDS)
            events = await self._reopen(background=True)

    def _end_output(self, error: Exception | None = None) -> None:
        self.stdout._end(error)
        self.stderr._end(error)
