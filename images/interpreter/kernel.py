"""A Jupyter kernel, through jupyter_client."""

import asyncio
import json
import os
import signal
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, Self

from events import Json, event_of
from jupyter_client.kernelspec import KernelSpec  # type: ignore[import-not-found]
from jupyter_client.manager import AsyncKernelManager  # type: ignore[import-not-found]
from languages import LANGUAGES, Changes, Language

Send = Callable[[Json], Awaitable[None]]

FOLDER = Path("/run/interpreter")
START_SECONDS = 600
INTERRUPT_SECONDS = 3


async def ignore(_: Json) -> None:
    pass


class Kernel:
    def __init__(self, manager: Any, language: Language, environment: dict[str, str]) -> None:
        self._language = language
        self._environment = environment
        self._manager = manager
        self._client = manager.client()
        self._client.start_channels(hb=False)
        self._has_begun = asyncio.Event()
        self._environment_file = FOLDER / f"environment-{manager.provisioner.pid}"
        self._pidfd = os.pidfd_open(manager.provisioner.pid)
        loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = loop.create_future()
        loop.add_reader(self._pidfd, self._note_end)

    @classmethod
    async def start(cls, name: str, environment: dict[str, str]) -> Self:
        language = LANGUAGES[name]
        connection_file = FOLDER / f"{uuid.uuid4().hex}.json"
        manager = AsyncKernelManager(
            transport=language.transport, connection_file=str(connection_file)
        )
        manager._kernel_spec = KernelSpec(**language.spec)
        await manager.start_kernel(
            env=environment, cwd=environment["PWD"], stdout=DEVNULL, stderr=DEVNULL
        )
        kernel = cls(manager, language, environment)
        try:
            await kernel._client.wait_for_ready(START_SECONDS)
            await asyncio.wait_for(kernel._execute(language.first_cell), START_SECONDS)
        except Exception:
            await kernel.close()
            raise
        return kernel

    async def run(
        self, code: str, is_counted: bool, environment: dict[str, str], send: Send
    ) -> bool:
        """Returns whether the code raised an exception."""
        self._environment_file.write_text(json.dumps(environment))
        changes: Changes = dict.fromkeys(self._environment.keys() - environment.keys())
        changes |= dict(environment.items() - self._environment.items())
        self._environment = environment
        if changes and self._language.update:
            await self._execute(self._language.update(changes))
        return await self._execute(code, is_counted, send)

    async def _execute(self, code: str, is_counted: bool = False, send: Send = ignore) -> bool:
        has_raised = False
        self._has_begun.clear()
        cell = self._client.execute(
            code, store_history=is_counted, allow_stdin=False, stop_on_error=False
        )
        flush = None
        while True:
            message = await self._client.get_iopub_msg()
            parent, kind = message["parent_header"].get("msg_id", ""), message["msg_type"]
            if parent not in (cell, flush):
                continue
            if parent == flush and kind in ("flushed", "error"):
                break
            if parent == cell and message["content"].get("execution_state") == "idle":
                if not self._language.flush:
                    break
                flush = self._client.execute(self._language.flush, store_history=False)
            if kind == "execute_input":
                self._has_begun.set()
            if event := event_of(kind, message["content"]):
                has_raised |= event["type"] == "exception"
                await send(event)
        # The replies say nothing more, and an interrupt may have kept this cell's from being sent.
        while await self._client.shell_channel.msg_ready():
            await self._client.get_shell_msg()
        return has_raised

    async def interrupt(self) -> None:
        """Repeats until it is cancelled, since a kernel may drop one as the cell begins."""
        await self._has_begun.wait()
        while True:
            await self._manager.interrupt_kernel()
            await asyncio.sleep(INTERRUPT_SECONDS)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._pidfd, signal.SIGKILL)

    async def close(self) -> None:
        """Also kills what the kernel has started."""
        self._client.stop_channels()
        await self._manager.shutdown_kernel(now=True)
        await self.ended
        os.close(self._pidfd)
        self._environment_file.unlink(missing_ok=True)

    def _note_end(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pidfd)
        self.ended.set_result(None)
