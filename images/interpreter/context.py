"""A context: one kernel at a time, which runs one cell at a time."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any

from events import Json, exception_event
from kernel import Kernel, Send
from languages import LANGUAGES

# How long an interrupted cell may go on before its kernel is killed.
GRACE_SECONDS = 10


async def first_of(*tasks: asyncio.Future[Any], timeout: float | None = None) -> None:
    await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)


class Context:
    def __init__(self, language: str) -> None:
        self.language = language
        # Where its code starts, if that is not the sandbox's working folder.
        self.cwd: str | None = None
        self._count = 0
        self._kernel: Kernel | None = None
        self._turn = asyncio.Lock()
        self._interrupted = asyncio.Event()
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    def interrupt(self) -> None:
        self._interrupted.set()

    async def close(self) -> None:
        self._is_closed = True
        if self._kernel:
            self._kernel.kill()
        async with self._turn:
            await self._drop_kernel()

    async def run(
        self,
        request: Json,
        environment: dict[str, str],
        send: Send,
        hang_up: Coroutine[Any, Any, None],
    ) -> Json:
        """Sends a cell's events, and returns the last. `hang_up` ends if the client leaves."""
        left = asyncio.create_task(hang_up)
        if self.cwd:
            environment = environment | {"PWD": self.cwd}
        try:
            async with self._turn:
                self._interrupted.clear()
                was_lost = bool(self._kernel and self._kernel.ended.done())
                kernel = await self._obtain_kernel(environment)
                if was_lost:
                    note = "[The kernel had died, so this is a new one, with no variables.]\n"
                    await send({"type": "stderr", "text": note})
                if left.done() or self._is_closed:
                    raise ConnectionError("the call was given up, or its context deleted")
                is_counted = not request.get("isWarmUp")
                self._count += is_counted
                cell = kernel.run(request["code"], is_counted, environment, send)
                return await self._watch(kernel, cell, left, request.get("timeoutSeconds"), send)
        finally:
            left.cancel()

    async def _obtain_kernel(self, environment: dict[str, str]) -> Kernel:
        if not self._kernel or self._kernel.ended.done():
            await self._drop_kernel()
            self._count = 0
            self._kernel = await Kernel.start(self.language, environment)
        return self._kernel

    async def _drop_kernel(self) -> None:
        kernel, self._kernel = self._kernel, None
        if kernel:
            await kernel.close()

    async def _watch(
        self,
        kernel: Kernel,
        work: Awaitable[bool],
        left: asyncio.Task[None],
        timeout: float | None,
        send: Send,
    ) -> Json:
        cell = asyncio.ensure_future(work)
        interrupted = asyncio.create_task(self._interrupted.wait())
        await first_of(cell, kernel.ended, left, interrupted, timeout=timeout)
        timed_out = not any(each.done() for each in (cell, kernel.ended, left, interrupted))
        interrupted.cancel()
        is_cut_short = not cell.done()
        if is_cut_short and not kernel.ended.done():
            interrupting = asyncio.create_task(kernel.interrupt())
            await first_of(cell, kernel.ended, timeout=GRACE_SECONDS)
            interrupting.cancel()
        if not cell.done():
            cell.cancel()
            cause = "exited or ran out of memory" if kernel.ended.done() else "ignored an interrupt"
            await self._drop_kernel()
            message = f"The kernel {cause}. Its variables are gone; the next call starts a new one."
            await send(exception_event("KernelDied", message))
        elif not cell.result() and is_cut_short:
            name = LANGUAGES[self.language].interruption
            await send(exception_event(name, "The code was interrupted."))
        return {"type": "end", "timedOut": timed_out, "executionCount": self._count}
