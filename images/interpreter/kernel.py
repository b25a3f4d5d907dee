"""A Jupyter kernel, through jupyter_client."""

import asyncio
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

Send = Callable[[Json], Awaitable[None]]

FOLDER = Path("/run/interpreter")
START_SECONDS = 600
INTERRUPT_SECONDS = 3

PYTHON = [
    "python3",
    "-m",
    "ipykernel_launcher",
    "-f",
    "{connection_file}",
    "--HistoryManager.enabled=False",
    "--InteractiveShell.colors=NoColor",
]
DENO = ["deno", "jupyter", "--kernel", "--conn", "{connection_file}"]
# How to start each language's kernel, and its first cell. A template's key is in all of its
# sandboxes, so Python's kernel listens in FOLDER, which only its user can enter.
LANGUAGES: dict[str, tuple[Json, str, str]] = {
    "python": (
        {"argv": PYTHON},
        "ipc",
        "__import__('runpy').run_path('/usr/lib/hutch/in_kernel.py')['set_up'](get_ipython())",
    ),
    "javascript": (
        {"argv": DENO, "interrupt_mode": "message"},
        "tcp",
        "globalThis.require = (await import('node:module')).createRequire(Deno.cwd() + '/');",
    ),
}
# Deno may report that it is idle before a cell's output has left its queue. So this follows each
# cell, and sends a message through that same queue.
DENO_FLUSH = "void Deno.jupyter.broadcast('flushed', {})"


async def ignore(_: Json) -> None:
    pass


class Kernel:
    def __init__(self, manager: Any, needs_flush: bool) -> None:
        self._needs_flush = needs_flush
        self._manager = manager
        self._client = manager.client()
        self._client.start_channels(hb=False)
        self._has_begun = asyncio.Event()
        self._pidfd = os.pidfd_open(manager.provisioner.pid)
        loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = loop.create_future()
        loop.add_reader(self._pidfd, self._note_end)

    @classmethod
    async def start(cls, language: str, environment: dict[str, str]) -> Self:
        spec, transport, first_cell = LANGUAGES[language]
        connection_file = FOLDER / f"{uuid.uuid4().hex}.json"
        manager = AsyncKernelManager(transport=transport, connection_file=str(connection_file))
        manager._kernel_spec = KernelSpec(**spec)
        await manager.start_kernel(
            env=environment, cwd=environment["PWD"], stdout=DEVNULL, stderr=DEVNULL
        )
        kernel = cls(manager, needs_flush=language == "javascript")
        try:
            await kernel._client.wait_for_ready(START_SECONDS)
            await asyncio.wait_for(kernel.execute(first_cell, False, ignore), START_SECONDS)
        except Exception:
            await kernel.close()
            raise
        return kernel

    async def execute(self, code: str, is_counted: bool, send: Send) -> bool:
        """Returns whether the code raised an exception."""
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
                if not self._needs_flush:
                    break
                flush = self._client.execute(DENO_FLUSH, store_history=False, allow_stdin=False)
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

    def _note_end(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pidfd)
        self.ended.set_result(None)
