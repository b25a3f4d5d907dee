"""Runs a command to its end."""

import asyncio
import base64
from typing import Any, Literal

from ._command import command_fields, killed_on_cancel, start_once
from ._guest import Guest
from ._json import Json, from_json
from ._problem import ignoring
from ._transport import Call
from .errors import CommandError
from .models import ExecResult
from .options import Command, CommandOptions
from .process import AsyncProcess

Encoding = Literal["utf8", "base64"]

# Larger input is streamed, because a JSON body has a size limit.
_MAX_INLINE_INPUT = 32 << 10


async def _result(guest: Guest, process_id: str, encoding: Encoding) -> Any:
    path = ["processes", process_id, "result"]
    return await guest.json(Call("GET", path, query={"encoding": encoding}))


async def _run_in_one_call(guest: Guest, fields: Json, stdin: bytes, encoding: Encoding) -> Any:
    body = fields | {"stdinBase64": base64.b64encode(stdin).decode(), "encoding": encoding}
    start = guest.json(Call("POST", ["exec"], body))
    return await start_once(start, lambda: _result(guest, fields["id"], encoding))


async def _run_streaming(
    guest: Guest, fields: Json, stdin: bytes, encoding: Encoding, options: CommandOptions
) -> Any:
    process = await AsyncProcess._spawn(guest, fields | {"openStdin": bool(stdin)}, options)
    try:
        feeding = [process.stdin.close(stdin)] if stdin else []
        ending = _result(guest, process.id, encoding)
        return (await asyncio.gather(ending, process.wait(), *feeding))[0]
    except Exception:
        await process.detach()
        with ignoring("unavailable"):
            await process.kill()
        raise


async def execute(
    guest: Guest,
    command: Command,
    stdin: str | bytes,
    check: bool,
    options: CommandOptions,
    encoding: Encoding,
) -> ExecResult[Any]:
    fields = command_fields(command, options)
    data = stdin.encode() if isinstance(stdin, str) else stdin
    if options.get("on_stdout") or options.get("on_stderr") or len(data) > _MAX_INLINE_INPUT:
        work = _run_streaming(guest, fields, data, encoding, options)
    else:
        work = _run_in_one_call(guest, fields, data, encoding)
    reply = await killed_on_cancel(work, guest, fields["id"])
    if encoding == "base64":
        reply |= {name: base64.b64decode(reply[name]) for name in ("stdout", "stderr")}
    result: ExecResult[Any] = from_json(ExecResult, reply)
    if check and result.exit_code != 0:
        raise CommandError(result)
    return result
