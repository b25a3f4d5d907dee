"""A Linux machine."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self, Unpack

from . import models
from ._code import run_code
from ._command import command_fields
from ._exec import execute
from ._guest import Guest
from ._json import Json, from_json, to_json
from ._lease import DEFAULT_LEASE_SECONDS, Lease, obtain
from ._problem import ignoring
from ._transport import Call
from .client import AsyncHutch, default_client
from .files import AsyncFiles
from .options import (
    CodeOptions,
    Command,
    CommandOptions,
    FollowOptions,
    ForkOptions,
    NetworkSettings,
    SandboxChanges,
    SandboxSettings,
    SandboxSize,
)
from .process import AsyncProcess


class AsyncSandbox:
    """A Linux machine. Any call into a paused one wakes it."""

    def __init__(
        self, client: AsyncHutch, info: Json, lease: Lease | None, stops_with_scope: bool
    ) -> None:
        self.id: str = info["id"]
        self.name: str | None = info["name"]
        self.client = client
        self._lease = lease
        self._stops_with_scope = stops_with_scope
        self._guest = Guest(client.transport, self.id, self._lease)
        self.files = AsyncFiles(self._guest)

    @classmethod
    async def create(
        cls,
        name: str | None = None,
        *,
        client: AsyncHutch | None = None,
        **settings: Unpack[SandboxSettings],
    ) -> Self:
        """A new sandbox. Without a name, it stops when its `with` ends or this program dies."""
        return await cls._create(client, name, settings, get_or_create=False)

    @classmethod
    async def get_or_create(
        cls, name: str, *, client: AsyncHutch | None = None, **settings: Unpack[SandboxSettings]
    ) -> Self:
        """The sandbox with this name, as it is, or else a new one. It outlives this program."""
        return await cls._create(client, name, settings, get_or_create=True)

    @classmethod
    async def connect(cls, name_or_id: str, *, client: AsyncHutch | None = None) -> Self:
        """A sandbox that exists. It is left as it is when its `with` ends."""
        client = client or default_client()
        info = await client.transport.json(Call("GET", ["sandboxes", name_or_id]))
        return cls(client, info, lease=None, stops_with_scope=False)

    @classmethod
    async def _create(
        cls,
        client: AsyncHutch | None,
        name: str | None,
        settings: SandboxSettings,
        get_or_create: bool,
    ) -> Self:
        client = client or default_client()
        seconds = settings.get("lease_seconds", DEFAULT_LEASE_SECONDS if name is None else 0)
        body = to_json(settings)
        body |= {"name": name, "getOrCreate": get_or_create, "leaseSeconds": seconds or None}
        call = Call("POST", ["sandboxes"], body, repeatable=get_or_create)
        [(info, lease)] = await obtain(client.transport, call, seconds)
        return cls(client, info, lease, stops_with_scope=name is None)

    async def exec(
        self,
        command: Command,
        *,
        stdin: str | bytes = b"",
        check: bool = False,
        **options: Unpack[CommandOptions],
    ) -> models.ExecResult[str]:
        """Runs a command to its end. A failure is a result and not an error, unless `check` is set.

        Cancelling the call kills the command and all that it started.
        """
        return await execute(self._guest, command, stdin, check, options, "utf8")

    async def exec_bytes(
        self,
        command: Command,
        *,
        stdin: str | bytes = b"",
        check: bool = False,
        **options: Unpack[CommandOptions],
    ) -> models.ExecResult[bytes]:
        """Like `exec`, with the exact bytes of the output."""
        return await execute(self._guest, command, stdin, check, options, "base64")

    async def spawn(
        self, command: Command, *, open_stdin: bool = True, **options: Unpack[CommandOptions]
    ) -> AsyncProcess:
        """Starts a command, and follows it."""
        fields = command_fields(command, options) | {"openStdin": open_stdin}
        return await AsyncProcess._spawn(self._guest, fields, options)

    async def attach(self, process_id: str, **options: Unpack[FollowOptions]) -> AsyncProcess:
        """Follows a process that any client started, from the start of its output."""
        return await AsyncProcess._attach(self._guest, process_id, options)

    async def processes(self) -> list[models.ProcessInfo]:
        """The running commands and the latest finished ones."""
        reply = await self._guest.json(Call("GET", ["processes"]))
        return from_json(list[models.ProcessInfo], reply["processes"])

    async def run_code(self, code: str, **options: Unpack[CodeOptions]) -> models.Execution:
        """Runs a cell in the `interpreter` image. An exception in it is the result's `error`.

        Cancelling the call interrupts the code.
        """
        return await run_code(self._guest, code, options)

    async def contexts(self) -> list[models.ContextInfo]:
        reply = await self._guest.json(Call("GET", ["contexts"]))
        return from_json(list[models.ContextInfo], reply["contexts"])

    async def interrupt(self, context: str = "python") -> None:
        """Interrupts the code that a context is running. Its variables stay."""
        await self._guest.json(Call("POST", ["contexts", context, "interrupt"]))

    async def delete_context(self, context: str) -> None:
        await self._guest.json(Call("DELETE", ["contexts", context]))

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> Json:
        """Runs one of the client's `tools`, and gives the result as MCP shapes one."""
        return dict(await self._guest.json(Call("POST", ["tools", name], dict(arguments))))

    async def info(self) -> models.SandboxInfo:
        return from_json(models.SandboxInfo, await self._manage(Call("GET", [])))

    async def update(self, **changes: Unpack[SandboxChanges]) -> models.SandboxInfo:
        call = Call("PATCH", [], to_json(changes), repeatable=True)
        return from_json(models.SandboxInfo, await self._manage(call))

    async def resize(self, **size: Unpack[SandboxSize]) -> models.SandboxInfo:
        """Other `cpus` or `memory` boot it afresh, with its files. A disk can only grow."""
        call = Call("POST", ["resize"], to_json(size), repeatable=True)
        reboots = "cpus" in size or "memory" in size
        reply = await (self._guest.json(call) if reboots else self._manage(call))
        return from_json(models.SandboxInfo, reply)

    async def stats(self) -> models.GuestStats:
        """What the guest says that it uses now. The client's `stats` wakes no sandbox."""
        return from_json(models.GuestStats, await self._guest.json(Call("GET", ["stats"])))

    async def logs(self) -> str:
        """The end of what the guest wrote to its console, such as a panic. It does not wake it."""
        chunks = self.client.transport.stream(self._guest.locate(Call("GET", ["logs"])))
        return b"".join([chunk async for chunk in chunks]).decode(errors="replace")

    async def extend_lease(self, seconds: float) -> models.LeaseInfo:
        """Makes the lease last at least this long from now, whatever becomes of this program."""
        call = Call("POST", ["lease"], {"seconds": seconds}, repeatable=True)
        return from_json(models.LeaseInfo, await self._manage(call))

    async def pause(self) -> None:
        """Saves it with its memory and processes. It then holds no RAM, and has no lease."""
        await self._manage(Call("POST", ["pause"], repeatable=True))
        if self._lease:
            self._lease.note_pause()

    async def wake(self, *, cold: bool = False, last_save: bool = False) -> models.WokenSandbox:
        """Also revives a crashed sandbox, by booting its newest disk.

        `cold` boots a paused one too. `last_save` takes a crashed one back to its last pause, fork
        or snapshot, and keeps the newer disk as the result's `kept_snapshot`.
        """
        body = to_json({"cold": cold or None, "last_save": last_save or None})
        return from_json(models.WokenSandbox, await self._guest.json(Call("POST", ["wake"], body)))

    async def fork(self, **options: Unpack[ForkOptions]) -> Self:
        """A running copy, with its memory, processes and disk. It has no name."""
        return (await self.fork_many(1, **options))[0]

    async def fork_many(self, count: int, **options: Unpack[ForkOptions]) -> list[Self]:
        seconds = options.get("lease_seconds", DEFAULT_LEASE_SECONDS)
        body = to_json(options) | {"count": count, "leaseSeconds": seconds or None}
        call = self._guest.locate(Call("POST", ["fork"], body))
        copies = await obtain(self.client.transport, call, seconds)
        return [type(self)(self.client, *copy, stops_with_scope=True) for copy in copies]

    async def snapshot(self, name: str | None = None) -> models.SnapshotInfo:
        """Saves its memory, processes and disk, for `create(snapshot=...)` and `rollback`."""
        call = Call("POST", ["snapshots"], {"name": name})
        return from_json(models.SnapshotInfo, await self._manage(call))

    async def rollback(self, snapshot: str) -> None:
        await self._guest.json(Call("POST", ["rollback"], {"snapshot": snapshot}))

    async def network(self) -> models.NetworkInfo:
        return from_json(models.NetworkInfo, await self._manage(Call("GET", ["network"])))

    async def set_network(self, **settings: Unpack[NetworkSettings]) -> models.NetworkInfo:
        """Each setting that is given replaces the old one, at once."""
        call = Call("PATCH", ["network"], to_json(settings), repeatable=True)
        return from_json(models.NetworkInfo, await self._manage(call))

    async def denials(self) -> list[models.Denial]:
        """What the network policy refused, and why."""
        reply = await self._manage(Call("GET", ["network", "denials"]))
        return from_json(list[models.Denial], reply["denials"])

    async def preview(self, port: int, *, public: bool = False) -> models.Preview:
        """A web address for a port in the guest. Unless it is `public`, it holds a secret token."""
        call = Call("POST", ["previews"], {"port": port, "public": public}, repeatable=True)
        return from_json(models.Preview, await self._manage(call))

    async def previews(self) -> list[models.Preview]:
        reply = await self._manage(Call("GET", ["previews"]))
        return from_json(list[models.Preview], reply["previews"])

    async def revoke_preview(self, port: int) -> None:
        await self._manage(Call("DELETE", ["previews", port]))

    async def usage(self) -> models.Usage:
        """What it has used, and the price. It still answers after a stop."""
        return (await self.client.usage(sandbox=self.id)).total

    async def stop(self) -> None:
        """Ends it and deletes its state, if that has not happened yet."""
        await self.detach()
        with ignoring("sandbox_not_found", "sandbox_stopped"):
            await self._manage(Call("DELETE", [], repeatable=True))

    async def detach(self) -> None:
        """Stops renewing its lease and following its processes, so that it can sleep."""
        if self._lease:
            self._lease.release()
        followers = list(self._guest.followers)
        for follower in followers:
            follower.cancel()
        await asyncio.gather(*followers, return_exceptions=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await (self.stop() if self._stops_with_scope else self.detach())

    def __repr__(self) -> str:
        return f"<Sandbox {self.name or self.id}>"

    async def _manage(self, call: Call) -> Any:
        """Calls a route that does not wake the sandbox."""
        return await self.client.transport.json(self._guest.locate(call))
