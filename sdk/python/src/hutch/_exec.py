"""Runs a command to its end."""

import asyncio
import base64
from functools import partial
from typing import Any, Literal

from ._command import command_fields, killed_on_cancel, start_once
from ._content import as_bytes
from ._guest import Guest
from ._json import Json, from_json
from ._kept_output import KeptOutput
from ._problem import ignoring
from ._transport import Call
from .errors import CommandError
from .models import ExecResult
from .options import Command, CommandOptions
from .process import AsyncProcess

Encoding = Literal["utf8", "base64"]

# Larger input is streamed, because a JSON body has a size limit.
_MAX_INLINE_INPUT = 32 << 10


async def _run_in_one_call(
    guest: Guest, fields: Json, stdin: bytes, encoding: Encoding, withdrawn: asyncio.Event
) -> ExecResult[Any]:
    body = fields | {"stdinBase64": base64.b64encode(stdin).decode(), "encoding": encoding}
    start = guest.json(Call("POST", ["exec"], body, withdrawn=withdrawn))
    rejoin = Call("GET", ["processes", fields["id"], "result"], query={"encoding": encoding})
    reply = await start_once(start, lambda: guest.json(rejoin))
    if encoding == "base64":
        reply |= {name: base64.b64decode(reply[name]) for name in ("stdout", "stderr")}
    return from_json(ExecResult, reply)


async def _run_streaming(
    guest: Guest,
    fields: Json,
    stdin: bytes,
    encoding: Encoding,
    options: CommandOptions,
    withdrawn: asyncio.Event,
) -> ExecResult[Any]:
    kept = {"stdout": KeptOutput(), "stderr": KeptOutput()}
    process = AsyncProcess(guest, fields["id"], kept)
    process._follow(await process._start(fields | {"openStdin": bool(stdin)}, withdrawn), options)
    try:
        feeding = [process.stdin.close(stdin)] if stdin else []
        ending = (await asyncio.gather(process.wait(), *feeding))[0]
    except Exception:
        await process.detach()
        with ignoring("unavailable"):
            await process.kill()
        raise
    result: dict[str, Any] = vars(ending) | {"id": process.id}
    for name, output in kept.items():
        result[name] = output.as_bytes() if encoding == "base64" else output.as_text()
        result[f"{name}_bytes"] = output.size
        result[f"{name}_truncated"] = output.is_cut
    return ExecResult(**result)


async def execute(
    guest: Guest,
    command: Command,
    stdin: str | bytes,
    check: bool,
    options: CommandOptions,
    encoding: Encoding,
) -> ExecResult[Any]:
    fields = command_fields(command, options)
    data = as_bytes(stdin)
    if options.get("on_stdout") or options.get("on_stderr") or len(data) > _MAX_INLINE_INPUT:
        work = partial(_run_streaming, guest, fields, data, encoding, options)
    else:
        work = partial(_run_in_one_call, guest, fields, data, encoding)
    result = await killed_on_cancel(work, guest, fields["id"])
    if check and result.exit_code != 0:
        raise CommandError(result)
    return result
