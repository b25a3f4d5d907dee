"""Starts a command at most once, and kills it if its caller is cancelled."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, TypeVar

from ._guest import Guest
from ._json import Json, to_json
from ._problem import ignoring
from ._transport import Call, WithdrawnError
from .errors import HutchError, ServiceUnavailableError
from .options import Command, FollowOptions

T = TypeVar("T")

_KILL_INTERVAL_SECONDS = 0.1

# An event loop holds its tasks only weakly.
_killers: set[asyncio.Task[None]] = set()


def command_fields(command: Command, options: Mapping[str, Any]) -> Json:
    """The request's fields for a command. The id makes the command outlive its connection."""
    words: Json = {"command": command} if isinstance(command, str) else {"argv": list(command)}
    settings = {k: v for k, v in options.items() if k not in FollowOptions.__optional_keys__}
    return to_json(settings) | words | {"id": uuid.uuid4().hex}


async def start_once(start: Awaitable[T], rejoin: Callable[[], Awaitable[T]]) -> T:
    """Starts a command, and rejoins it by its id if the connection breaks.

    The request is never repeated: a sandbox forgets finished commands, so that could run one twice.
    """
    try:
        return await start
    except ServiceUnavailableError as error:
        if not error.may_have_arrived:
            raise
        try:
            return await rejoin()
        except HutchError as failure:
            # That refusal would say that nothing was done, when the command may be running.
            if failure.retry_after_seconds is not None:
                raise error from failure
            if failure.code != "process_not_found":
                raise
        raise ServiceUnavailableError(
            "the connection broke, and the sandbox does not list the command. It most likely "
            "never started: run it again if a second run would do no harm"
        ) from error


async def kill(guest: Guest, process_id: str) -> None:
    with ignoring("process_not_found", "sandbox_not_found", "sandbox_stopped"):
        await guest.json(Call("DELETE", ["processes", process_id], repeatable=True))


async def _kill_until(ended: asyncio.Task[Any], guest: Guest, process_id: str) -> None:
    # The kill is repeated, because the command may not have reached the guest yet.
    with contextlib.suppress(HutchError):
        while not ended.done():
            await kill(guest, process_id)
            await asyncio.wait([ended], timeout=_KILL_INTERVAL_SECONDS)
        await kill(guest, process_id)
    ended.cancel()
    await asyncio.gather(ended, return_exceptions=True)


async def killed_on_cancel(
    work: Callable[[asyncio.Event], Coroutine[Any, Any, T]], guest: Guest, process_id: str
) -> T:
    """`work` takes the `withdrawn` of the call that starts the command."""
    withdrawn = asyncio.Event()
    task = asyncio.create_task(work(withdrawn))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        withdrawn.set()
        killer = asyncio.create_task(_kill_until(task, guest, process_id))
        _killers.add(killer)
        killer.add_done_callback(_killers.discard)

        def spare_the_kill(_: object) -> None:
            if not task.cancelled() and isinstance(task.exception(), WithdrawnError):
                killer.cancel()

        task.add_done_callback(spare_the_kill)
        await asyncio.shield(killer)
        raise
