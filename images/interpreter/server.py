"""Keeps the sandbox's Jupyter kernels, and answers one request on each connection.

A request is a line of JSON, and so is each event of its answer. See docs/interpreter.md.
"""

import asyncio
import json
import socket
import struct
from contextlib import suppress
from pathlib import Path

from context import Context
from events import Json
from kernel import FOLDER

MAX_REQUEST = 32 << 20
MAX_CONTEXTS = 32

contexts: dict[str, Context] = {}


class RefusalError(Exception):
    """Its arguments are one of the API's error codes, and a message."""


def environment_of(writer: asyncio.StreamWriter) -> dict[str, str]:
    """The client is a command, so it has the sandbox's variables. A template's server has none."""
    peer = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, _, _ = struct.unpack("iii", peer)
    entries = Path(f"/proc/{pid}/environ").read_text(errors="surrogateescape").split("\0")
    variables = dict(entry.split("=", 1) for entry in entries if "=" in entry)
    return variables | {"HOME": str(Path.home())}


def find(name: str) -> Context:
    if name not in contexts:
        known = ", ".join(contexts) or "none"
        raise RefusalError("not_found", f"there is no context {name}; the contexts are {known}")
    return contexts[name]


def obtain(name: str, language: str | None) -> Context:
    if name not in contexts:
        if len(contexts) == MAX_CONTEXTS:
            raise RefusalError("limit_exceeded", f"there are {MAX_CONTEXTS} contexts; delete one")
        contexts[name] = Context(language or "python")
    context = contexts[name]
    if language not in (None, context.language):
        message = f"the context {name} runs {context.language}; name another for {language}"
        raise RefusalError("invalid_argument", message)
    return context


async def answer(request: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Json:
    """Returns the last event."""

    async def send(event: Json) -> None:
        with suppress(ConnectionError):
            writer.write(json.dumps(event).encode() + b"\n")
            await writer.drain()

    async def hang_up() -> None:
        with suppress(ConnectionError):
            await reader.read()

    match request["action"]:
        case "run":
            context = obtain(request["context"], request.get("language"))
            context.cwd = request.get("cwd") or context.cwd
            environment = environment_of(writer) | request.get("env", {})
            return await context.run(request, environment, send, hang_up())
        case "create":
            obtain(request["context"], request.get("language")).cwd = request.get("cwd")
        case "restart":
            old = find(request["context"])
            contexts[request["context"]] = Context(old.language)
            contexts[request["context"]].cwd = old.cwd
            await old.close()
        case "interrupt":
            find(request["context"]).interrupt()
        case "delete":
            context = find(request["context"])
            del contexts[request["context"]]
            await context.close()
    listed = [
        {"name": name, "language": context.language, "cwd": context.cwd, "busy": context.is_busy}
        for name, context in contexts.items()
    ]
    return {"type": "end", "contexts": listed}


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        last = await answer(json.loads(await reader.readline()), reader, writer)
    except RefusalError as refusal:
        last = {"type": "refusal", "code": refusal.args[0], "message": refusal.args[1]}
    except Exception as error:
        last = {"type": "refusal", "code": "conflict", "message": f"the kernel failed: {error!r}"}
    writer.write(json.dumps(last).encode() + b"\n")
    writer.close()


async def main() -> None:
    server = await asyncio.start_unix_server(serve, FOLDER / "new-socket", limit=MAX_REQUEST)
    # A client connects as soon as it sees the name, so it must be listening by then.
    (FOLDER / "new-socket").rename(FOLDER / "socket")
    await server.serve_forever()


asyncio.run(main())
