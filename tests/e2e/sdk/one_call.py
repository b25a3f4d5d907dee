"""Usage: one_call.py ACTION [PATH]. The twin of sdk/typescript/tests/support/one-call.ts."""

import asyncio
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from hutch import AsyncSandbox, HutchError


async def chunks_of(path: str) -> AsyncIterator[bytes]:
    yield Path(path).read_bytes()


async def act(action: str, path: str = "") -> str:
    if action in ("create", "hold"):
        box = await AsyncSandbox.create(lease_seconds=6)
        if action == "hold":
            await asyncio.to_thread(sys.stdin.read)
        return box.id
    box = await AsyncSandbox.connect("box")
    if action == "exec":
        return (await box.exec("true")).stdout
    if action == "stream":
        return (await box.exec("true", on_stdout=len)).stdout
    if action == "upload":
        await box.files.upload(path, "file")
    elif action == "pipe":
        await box.files.write("file", chunks_of(path))
    return ""


try:
    print(asyncio.run(act(*sys.argv[1:])), end="")
except HutchError as error:
    delay = error.retry_after_seconds
    advice = "" if delay is None else f" (try again in {delay} s)"
    sys.exit(f"{type(error).__name__} {error.code}: {error}{advice}")
