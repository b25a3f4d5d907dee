"""Keeps a sandbox's lease from ending for as long as this program lives."""

import asyncio
import itertools

from . import _background
from ._json import Json
from ._renewals import renewals
from ._transport import Call, Transport

DEFAULT_LEASE_SECONDS = 60

_keys = itertools.count()


class Lease:
    def __init__(self, transport: Transport, sandbox_id: str, seconds: float) -> None:
        self._transport = transport
        self._sandbox_id = sandbox_id
        self._seconds = seconds
        self._key = next(_keys)
        self._has_lapsed = False
        self._is_released = False
        self._keep_renewing()

    def note_pause(self) -> None:
        """Stops renewing: the service ends the lease at a requested pause, to keep the sandbox."""
        renewals().remove(self._key)
        self._has_lapsed = True

    async def resume(self) -> None:
        """Takes a new lease if a pause ended the last. Call it before waking the sandbox."""
        if self._has_lapsed and not self._is_released:
            # Before the request, because the caller's loop may be blocked when the reply comes.
            self._keep_renewing()
            path = ["sandboxes", self._sandbox_id]
            call = Call("PATCH", path, {"leaseSeconds": self._seconds}, repeatable=True)
            await self._transport.json(call)
            self._has_lapsed = False

    def release(self) -> None:
        self._is_released = True
        renewals().remove(self._key)

    def _keep_renewing(self) -> None:
        to = self._transport.address
        address = [to.url, to.socket, to.ca_file, to.api_key]
        how = {"address": address, "sandbox": self._sandbox_id, "seconds": self._seconds}
        renewals().start()
        renewals().add(self._key, how, self._note_lapse)

    def _note_lapse(self, has_lapsed: bool) -> None:
        self._has_lapsed = has_lapsed


async def obtain(
    transport: Transport, call: Call, seconds: float
) -> list[tuple[Json, Lease | None]]:
    """Makes a call that gives one or more sandboxes, each with a lease unless `seconds` is 0.

    Their renewals begin when the reply comes, even if the caller's loop is blocked by then.
    """
    leases: list[Lease] = []

    async def request() -> list[Json]:
        reply = await transport.json(call)
        return list(reply.get("sandboxes", [reply]))

    async def request_and_renew() -> list[Json]:
        renewals().start()
        infos = await request()
        leases.extend(Lease(transport, info["id"], seconds) for info in infos)
        return infos

    async def release() -> None:
        for lease in leases:
            lease.release()

    if not seconds:
        return [(info, None) for info in await request()]
    try:
        infos = await asyncio.wrap_future(_background.start_on_lease_loop(request_and_renew()))
    except asyncio.CancelledError:
        # Released on the lease loop, where the request will by then have ended or been cancelled.
        _background.start_on_lease_loop(release())
        raise
    return list(zip(infos, leases, strict=True))
