"""A client of one service, for the calls that are not about a single sandbox."""

import functools
from collections.abc import Callable, Mapping
from contextlib import aclosing
from datetime import datetime
from pathlib import Path
from typing import Literal, Unpack

from ._address import find_address
from ._callback import notify
from ._events import read_events
from ._json import Json, from_json, to_json
from ._record import follow_events, list_events, time_text
from ._transport import Call, Transport
from .models import (
    FleetStats,
    ImageInfo,
    KeyInfo,
    NewKey,
    PrunedImages,
    Quota,
    RecordedEvent,
    SandboxInfo,
    SecretInfo,
    SnapshotInfo,
    UsageReport,
    VolumeInfo,
)
from .options import EventFilter, KeyOptions, PullOptions, QuotaLimits, Size, ToolSet
from .watch import AsyncWatch


class AsyncHutch:
    """The defaults are HUTCH_URL or else the local service, HUTCH_API_KEY and HUTCH_CA_FILE."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        ca_file: str | Path | None = None,
    ) -> None:
        self.transport = Transport(find_address(url, api_key, ca_file))
        self._tools: Json = {}

    async def list_sandboxes(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        state: Literal["running", "paused", "crashed"] | None = None,
        owner: str | None = None,
    ) -> list[SandboxInfo]:
        """The sandboxes that have all of the labels, oldest first."""
        label = [f"{key}={value}" for key, value in (labels or {}).items()]
        query: Json = {"label": label, "state": state, "owner": owner, "limit": 1000}
        found: list[SandboxInfo] = []
        while True:
            page = await self.transport.json(Call("GET", ["sandboxes"], query=query))
            found += from_json(list[SandboxInfo], page["sandboxes"])
            query["cursor"] = page["nextCursor"]
            if not query["cursor"]:
                return found

    async def list_snapshots(self) -> list[SnapshotInfo]:
        return from_json(list[SnapshotInfo], await self._list("snapshots"))

    async def delete_snapshot(self, name_or_id: str) -> None:
        await self.transport.json(Call("DELETE", ["snapshots", name_or_id]))

    async def create_volume(self, name: str, *, size: Size | None = None) -> VolumeInfo:
        """Makes an empty disk that outlives sandboxes."""
        call = Call("POST", ["volumes"], {"name": name, "size": size})
        return from_json(VolumeInfo, await self.transport.json(call))

    async def list_volumes(self) -> list[VolumeInfo]:
        return from_json(list[VolumeInfo], await self._list("volumes"))

    async def resize_volume(self, name_or_id: str, size: Size) -> VolumeInfo:
        """Makes a volume larger, while no running sandbox has it."""
        call = Call("PATCH", ["volumes", name_or_id], {"size": size}, repeatable=True)
        return from_json(VolumeInfo, await self.transport.json(call))

    async def delete_volume(self, name_or_id: str) -> None:
        await self.transport.json(Call("DELETE", ["volumes", name_or_id]))

    async def pull_image(
        self,
        reference: str,
        *,
        on_progress: Callable[[int, int], object] | None = None,
        **options: Unpack[PullOptions],
    ) -> ImageInfo:
        """Fetches an image. `on_progress` gets the bytes that have come, and their total."""
        body = to_json({"reference": reference, **options})
        chunks = self.transport.stream(Call("POST", ["image-pulls"], body, repeatable=True))
        async with aclosing(read_events(chunks, "the pull")) as events:
            while (event := await anext(events))["type"] != "done":
                if event["type"] == "progress":
                    await notify(on_progress, event["bytes"], event["totalBytes"])
        return from_json(ImageInfo, event["image"])

    async def list_images(self) -> list[ImageInfo]:
        return from_json(list[ImageInfo], await self._list("images"))

    async def delete_image(self, name: str) -> None:
        await self.transport.json(Call("DELETE", ["images", name]))

    async def prune_images(self, *, all: bool = False) -> PrunedImages:
        """Frees the layers that nothing uses. `all` first deletes the images of no sandbox."""
        call = Call("POST", ["image-prunes"], {"all": all}, repeatable=True)
        return from_json(PrunedImages, await self.transport.json(call))

    async def set_secret(
        self, key: str, value: str, *, hosts: list[str] | None = None
    ) -> SecretInfo:
        """Stores or rotates a secret. Only requests to `hosts` get its value, outside the guest."""
        call = Call("PUT", ["secrets", key], {"value": value, "hosts": hosts}, repeatable=True)
        return from_json(SecretInfo, await self.transport.json(call))

    async def list_secrets(self) -> list[SecretInfo]:
        return from_json(list[SecretInfo], await self._list("secrets"))

    async def delete_secret(self, key: str) -> None:
        await self.transport.json(Call("DELETE", ["secrets", key]))

    async def usage(
        self, *, sandbox: str | None = None, owner: str | None = None, since: datetime | None = None
    ) -> UsageReport:
        """What was used, and its price."""
        query = {"sandbox": sandbox, "owner": owner, "since": time_text(since)}
        call = Call("GET", ["usage"], query=query)
        return from_json(UsageReport, await self.transport.json(call))

    async def stats(
        self,
        *,
        sandbox: str | None = None,
        owner: str | None = None,
        limit: int | None = None,
        history: bool = False,
    ) -> FleetStats:
        """What running sandboxes use now, as the host measures it. It wakes none."""
        query = {"sandbox": sandbox, "owner": owner, "limit": limit, "history": history}
        return from_json(FleetStats, await self.transport.json(Call("GET", ["stats"], query=query)))

    async def list_events(
        self,
        *,
        until: datetime | None = None,
        last: int | None = None,
        **wanted: Unpack[EventFilter],
    ) -> list[RecordedEvent]:
        """The record of what happened, oldest first: all that matches, or the `last` so many."""
        return await list_events(self.transport, wanted, until, last)

    async def follow_events(
        self, *, cursor: str | None = None, **wanted: Unpack[EventFilter]
    ) -> AsyncWatch[RecordedEvent]:
        """The events after the one whose id is `cursor`, or from `since`, or else from now on."""
        return await follow_events(self.transport, wanted, cursor)

    async def create_key(self, **options: Unpack[KeyOptions]) -> NewKey:
        """A tenant can make only keys of its own that are read-only or for one sandbox."""
        call = Call("POST", ["keys"], to_json(options))
        return from_json(NewKey, await self.transport.json(call))

    async def list_keys(self) -> list[KeyInfo]:
        return from_json(list[KeyInfo], await self._list("keys"))

    async def revoke_key(self, key_id: str) -> None:
        """Also revokes the keys that it made."""
        await self.transport.json(Call("DELETE", ["keys", key_id]))

    async def set_quota(self, owner: str, **limits: Unpack[QuotaLimits]) -> Quota:
        """For the administrator."""
        call = Call("PATCH", ["quotas", owner], to_json(limits), repeatable=True)
        return from_json(Quota, await self.transport.json(call))

    async def list_quotas(self) -> list[Quota]:
        """The caller's limits and what it uses of them. The administrator gets every tenant's."""
        return from_json(list[Quota], await self._list("quotas"))

    async def tools(self, tools: ToolSet = "default") -> list[Json]:
        """The four tools for a model, or all, as MCP defines a tool."""
        self._tools = self._tools or await self.transport.json(Call("GET", ["tools"]))
        return [*self._tools["tools"], *(self._tools["moreTools"] if tools == "all" else [])]

    async def _list(self, kind: str) -> list[Json]:
        return list((await self.transport.json(Call("GET", [kind])))[kind])


@functools.cache
def default_client() -> AsyncHutch:
    """The service that the environment names."""
    return AsyncHutch()
