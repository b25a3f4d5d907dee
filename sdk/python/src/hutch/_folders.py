"""Copies a folder in or out as one stream."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

from ._callback import notify
from ._guest import Guest
from ._json import Json, from_json
from ._pack import pack
from ._problem import ignoring
from ._records import PIECE_SIZE, Record, RecordParser
from ._transport import Call
from ._unpack import Unpacker
from .models import CopyReport
from .options import CopyOptions


def patterns(exclude: Sequence[str]) -> list[str]:
    return [exclude] if isinstance(exclude, str) else list(exclude)


async def _read(
    guest: Guest, path: str, options: CopyOptions, contents: bool
) -> AsyncGenerator[list[Record], None]:
    query: Json = {
        "path": path,
        "exclude": patterns(options.get("exclude", [])),
        "gitignore": options.get("gitignore"),
        "user": options.get("user"),
        "contents": contents,
    }
    parser = RecordParser()
    async with aclosing(await guest.stream(Call("GET", ["folder"], query=query))) as chunks:
        async for chunk in chunks:
            yield parser.feed(chunk)
    parser.finish()


def _take(records: Iterator[Record]) -> list[Record]:
    batch, size = [], 0
    while size < PIECE_SIZE and (record := next(records, None)):
        batch.append(record)
        size += len(record.data) + 100
    return batch


async def upload_folder(guest: Guest, local: bytes, path: str, options: CopyOptions) -> CopyReport:
    os.scandir(local).close()
    # This only spares sending what the guest would keep.
    theirs: dict[bytes, int] = {}
    if options.get("update"):
        with ignoring("file_not_found", "permission_denied"):
            async for listed in _read(guest, path, options, contents=False):
                theirs |= {record.path: record.modified_ns for record in listed}

    async def body() -> AsyncGenerator[bytes, None]:
        exclude = patterns(options.get("exclude", []))
        records = pack(local, exclude, options.get("gitignore", False), theirs)
        files = size = 0
        while batch := await asyncio.to_thread(_take, records):
            yield b"".join(record.encode() for record in batch)
            files += sum(record.kind in ("file", "symlink") for record in batch)
            size += sum(len(record.data) for record in batch if record.kind != "symlink")
            await notify(options.get("on_progress"), files, size)
        yield Record("end").encode()

    query = {"path": path, "update": options.get("update"), "user": options.get("user")}
    call = Call("PUT", ["folder"], query=query, content=body, repeatable=True)
    return from_json(CopyReport, await guest.json(call))


async def download_folder(
    guest: Guest, path: str, local: bytes, options: CopyOptions
) -> CopyReport:
    unpacker = Unpacker(local, options.get("update", False))
    try:
        async with aclosing(_read(guest, path, options, contents=True)) as batches:
            async for batch in batches:
                writing = asyncio.ensure_future(asyncio.to_thread(unpacker.add, batch))
                try:
                    await asyncio.shield(writing)
                finally:
                    # A cancellation does not stop the thread.
                    await asyncio.wait([writing])
                so_far = unpacker.report()
                await notify(options.get("on_progress"), so_far.files, so_far.bytes)
    finally:
        unpacker.close()
    return unpacker.report()
