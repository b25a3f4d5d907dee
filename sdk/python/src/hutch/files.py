"""A sandbox's files."""

import asyncio
import builtins
import os
from collections.abc import AsyncGenerator, AsyncIterable, Sequence
from contextlib import aclosing
from pathlib import Path, PurePath
from typing import Any, Unpack

from ._content import Content, body_of
from ._events import read_events
from ._folders import download_folder, patterns, upload_folder
from ._guest import Guest
from ._json import from_json, to_json
from ._problem import ignoring
from ._transport import Call, Method
from .models import Change, CopyReport, FileInfo
from .options import CopyOptions
from .watch import AsyncWatch

GuestPath = str | PurePath


class AsyncFiles:
    """A relative path starts at the working folder. `user` is whom to act as, such as "root"."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest

    async def read(self, path: GuestPath, *, user: str | None = None) -> str:
        return (await self.read_bytes(path, user=user)).decode(errors="replace")

    async def read_bytes(
        self,
        path: GuestPath,
        *,
        offset: int = 0,
        length: int | None = None,
        user: str | None = None,
    ) -> bytes:
        chunks = self.stream(path, offset=offset, length=length, user=user)
        return b"".join([chunk async for chunk in chunks])

    async def stream(
        self,
        path: GuestPath,
        *,
        offset: int = 0,
        length: int | None = None,
        user: str | None = None,
    ) -> AsyncGenerator[bytes, None]:
        query = {"path": str(path), "offset": offset, "length": length, "user": user}
        async with aclosing(await self._guest.stream(Call("GET", ["files"], query=query))) as body:
            async for chunk in body:
                yield chunk

    async def write(
        self, path: GuestPath, content: Content, *, mode: int | None = None, user: str | None = None
    ) -> FileInfo:
        """Replaces the file atomically, and makes missing folders."""
        query = {"path": str(path), "mode": None if mode is None else f"{mode:o}", "user": user}
        body = body_of(content)
        repeatable = not isinstance(body, AsyncIterable)
        call = Call("PUT", ["files"], query=query, content=body, repeatable=repeatable)
        return from_json(FileInfo, await self._guest.json(call))

    async def upload(
        self, local_path: str | Path, path: GuestPath, *, user: str | None = None
    ) -> FileInfo:
        """Copies a file of this machine into the sandbox, with its permissions."""
        with open(local_path, "rb") as file:
            mode = os.fstat(file.fileno()).st_mode & 0o777
            return await self.write(path, file, mode=mode, user=user)

    async def download(
        self, path: GuestPath, local_path: str | Path, *, user: str | None = None
    ) -> None:
        async with aclosing(self.stream(path, user=user)) as chunks:
            # Read before opening the local file, so that a refusal leaves that file as it is.
            first = await anext(chunks, b"")
            with open(local_path, "wb") as file:
                file.write(first)
                async for chunk in chunks:
                    await asyncio.to_thread(file.write, chunk)

    async def upload_folder(
        self, local_path: str | Path, path: GuestPath, **options: Unpack[CopyOptions]
    ) -> CopyReport:
        """Copies what a folder of this machine holds into `path`, with modes and times."""
        return await upload_folder(self._guest, os.fsencode(local_path), str(path), options)

    async def download_folder(
        self, path: GuestPath, local_path: str | Path, **options: Unpack[CopyOptions]
    ) -> CopyReport:
        """The other way. It writes nothing outside `local_path`, whatever the guest holds."""
        return await download_folder(self._guest, str(path), os.fsencode(local_path), options)

    async def watch(
        self,
        path: GuestPath = ".",
        *,
        exclude: Sequence[str] = (),
        recursive: bool = True,
        user: str | None = None,
    ) -> AsyncWatch[Change]:
        """Returns once no later change can be missed. Until it is closed, the sandbox is busy."""
        query = {
            "path": str(path),
            "exclude": patterns(exclude),
            "recursive": recursive,
            "user": user,
        }
        chunks = await self._guest.stream(Call("GET", ["folder", "watch"], query=query))
        events = read_events(chunks, "the watch")
        await anext(events)
        return AsyncWatch(events, "change", Change)

    async def list(
        self, path: GuestPath = ".", *, depth: int = 1, user: str | None = None
    ) -> list[FileInfo]:
        reply = await self._call("GET", ["list"], path, depth=depth, user=user)
        return from_json(list[FileInfo], reply["entries"])

    async def stat(
        self, path: GuestPath, *, follow_links: bool = True, user: str | None = None
    ) -> FileInfo:
        reply = await self._call("GET", ["stat"], path, follow_links=follow_links, user=user)
        return from_json(FileInfo, reply)

    async def exists(self, path: GuestPath, *, user: str | None = None) -> bool:
        with ignoring("file_not_found", "not_directory"):
            await self.stat(path, user=user)
            return True
        return False

    async def remove(
        self, path: GuestPath, *, recursive: bool = False, user: str | None = None
    ) -> None:
        await self._call("DELETE", [], path, recursive=recursive, user=user)

    async def rename(self, path: GuestPath, to: GuestPath, *, user: str | None = None) -> None:
        await self._call("POST", ["rename"], path, to=str(to), user=user)

    async def mkdir(self, path: GuestPath, *, user: str | None = None) -> None:
        """Makes a folder and its missing parents."""
        await self._call("POST", ["mkdir"], path, user=user)

    async def symlink(self, target: GuestPath, path: GuestPath, *, user: str | None = None) -> None:
        await self._call("POST", ["symlink"], path, target=str(target), user=user)

    async def chmod(self, path: GuestPath, mode: int, *, user: str | None = None) -> None:
        await self._call("POST", ["chmod"], path, mode=f"{mode:o}", user=user)

    async def _call(
        self, method: Method, route: builtins.list[str], path: GuestPath, **query: object
    ) -> Any:
        call = Call(method, ["files", *route], query=to_json(query | {"path": str(path)}))
        return await self._guest.json(call)
