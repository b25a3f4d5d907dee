"""Keeps a sandbox's lease from ending for as long as this program lives."""

import asyncio

from . import _background
from ._transport import Call, Transport
from .errors import HutchError, SandboxNotFoundError

DEFAULT_LEASE_SECONDS = 60

# Several renewals in a row may fail before the lease ends.
_RENEWALS_PER_TERM = 6
_RENEWAL_TIMEOUT_SECONDS = 10


class Lease:
    def __init__(self, transport: Transport, sandbox_id: str, seconds: float) -> None:
        self._transport = transport
        self._path = ["sandboxes", sandbox_id]
        self._seconds = seconds
        self._is_paused = False
        # Not on the user's event loop, which a long blocking call would hold up.
        self._renewal = _background.start(self._keep_renewing())

    def note_pause(self) -> None:
        """A pause by hand ends the lease, so that the sandbox is kept."""
        self._is_paused = True

    async def resume(self) -> None:
        """Takes a new lease if a pause ended the last. Comes before any call that wakes."""
        if self._is_paused and not self._renewal.done():
            call = Call("PATCH", self._path, {"leaseSeconds": self._seconds}, repeatable=True)
            await self._transport.json(call)
            self._is_paused = False

    def release(self) -> None:
        self._renewal.cancel()

    async def _keep_renewing(self) -> None:
        call = Call("POST", [*self._path, "lease"], background=True)
        while True:
            await asyncio.sleep(self._seconds / _RENEWALS_PER_TERM)
            if self._is_paused:
                continue
            try:
                await asyncio.wait_for(self._transport.json(call), _RENEWAL_TIMEOUT_SECONDS)
            except SandboxNotFoundError:
                return
            except TimeoutError:
                continue
            except HutchError as error:
                # After any other failure the next renewal may succeed.
                if error.code == "conflict":
                    self.note_pause()
