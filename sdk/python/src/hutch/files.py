"""A sandbox's files."""

import asyncio
import builtins
import os
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing
from functools import partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from ._guest import Guest
from ._json import from_json, to_json
from ._problem import ignoring
from ._transport import Body, Call, Method
from .models import FileInfo
from .streams import Content

GuestPath = str | PurePath

_CHUNK_SIZE = 1 << 20


async def _chunks_of(file: BinaryIO) -> AsyncGenerator[bytes, None]:
    if file.seekable():
        file.seek(0)
    while chunk := await asyncio.to_thread(file.read, _CHUNK_SIZE):
        yield chunk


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
        return await self._write(path, content, mode, user)

    async def upload(
        self, local_path: str | Path, path: GuestPath, *, user: str | None = None
    ) -> FileInfo:
        """Copies a file of this machine into the sandbox, with its permissions."""
        with open(local_path, "rb") as file:
            mode = os.fstat(file.fileno()).st_mode & 0o777
            chunks = partial(_chunks_of, file)
            return await self._write(path, chunks if file.seekable() else chunks(), mode, user)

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

    async def _write(
        self, path: GuestPath, content: Body, mode: int | None, user: str | None
    ) -> FileInfo:
        query = {"path": str(path), "mode": None if mode is None else f"{mode:o}", "user": user}
        repeatable = not isinstance(content, AsyncIterable)
        call = Call("PUT", ["files"], query=query, content=content, repeatable=repeatable)
        return from_json(FileInfo, await self._guest.json(call))

    async def _call(
        self, method: Method, route: builtins.list[str], path: GuestPath, **query: object
    ) -> Any:
        call = Call(method, ["files", *route], query=to_json(query | {"path": str(path)}))
        return await self._guest.json(call)
