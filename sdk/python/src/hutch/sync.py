"""The blocking API. Each class does what its async namesake does, and is safe from many threads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar, Unpack

from ._background import run
from ._facade import Facade, blocking, iterating
from .client import AsyncHutch
from .files import AsyncFiles, GuestPath
from .models import Change, RecordedEvent
from .options import (
    Command,
    CommandOptions,
    EventFilter,
    FollowOptions,
    ForkOptions,
    SandboxSettings,
)
from .process import AsyncProcess
from .sandbox import AsyncSandbox
from .streams import AsyncInput, AsyncOutput
from .watch import AsyncWatch

T = TypeVar("T")


class Watch(Facade[AsyncWatch[T]]):
    def close(self) -> None:
        run(self._inner.close())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            return run(anext(self._inner))
        except StopAsyncIteration:
            raise StopIteration from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Hutch(Facade[AsyncHutch]):
    """The defaults are HUTCH_URL or else the local service, HUTCH_API_KEY and HUTCH_CA_FILE."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        ca_file: str | Path | None = None,
    ) -> None:
        super().__init__(AsyncHutch(url, api_key=api_key, ca_file=ca_file))

    def follow_events(
        self, *, cursor: str | None = None, **wanted: Unpack[EventFilter]
    ) -> Watch[RecordedEvent]:
        """The events after the one whose id is `cursor`, or from `since`, or else from now on."""
        return Watch(run(self._inner.follow_events(cursor=cursor, **wanted)))

    list_sandboxes = blocking(AsyncHutch.list_sandboxes)
    list_snapshots = blocking(AsyncHutch.list_snapshots)
    delete_snapshot = blocking(AsyncHutch.delete_snapshot)
    pull_image = blocking(AsyncHutch.pull_image)
    list_images = blocking(AsyncHutch.list_images)
    delete_image = blocking(AsyncHutch.delete_image)
    prune_images = blocking(AsyncHutch.prune_images)
    create_volume = blocking(AsyncHutch.create_volume)
    list_volumes = blocking(AsyncHutch.list_volumes)
    resize_volume = blocking(AsyncHutch.resize_volume)
    delete_volume = blocking(AsyncHutch.delete_volume)
    set_secret = blocking(AsyncHutch.set_secret)
    list_secrets = blocking(AsyncHutch.list_secrets)
    delete_secret = blocking(AsyncHutch.delete_secret)
    usage = blocking(AsyncHutch.usage)
    stats = blocking(AsyncHutch.stats)
    list_events = blocking(AsyncHutch.list_events)
    create_key = blocking(AsyncHutch.create_key)
    list_keys = blocking(AsyncHutch.list_keys)
    revoke_key = blocking(AsyncHutch.revoke_key)
    set_quota = blocking(AsyncHutch.set_quota)
    list_quotas = blocking(AsyncHutch.list_quotas)
    tools = blocking(AsyncHutch.tools)


class Files(Facade[AsyncFiles]):
    def watch(
        self,
        path: GuestPath = ".",
        *,
        exclude: Sequence[str] = (),
        recursive: bool = True,
        user: str | None = None,
    ) -> Watch[Change]:
        """Returns once no later change can be missed. Until it is closed, the sandbox is busy."""
        return Watch(run(self._inner.watch(path, exclude=exclude, recursive=recursive, user=user)))

    stream = iterating(AsyncFiles.stream)
    read = blocking(AsyncFiles.read)
    read_bytes = blocking(AsyncFiles.read_bytes)
    write = blocking(AsyncFiles.write)
    upload = blocking(AsyncFiles.upload)
    download = blocking(AsyncFiles.download)
    upload_folder = blocking(AsyncFiles.upload_folder)
    download_folder = blocking(AsyncFiles.download_folder)
    list = blocking(AsyncFiles.list)
    stat = blocking(AsyncFiles.stat)
    exists = blocking(AsyncFiles.exists)
    remove = blocking(AsyncFiles.remove)
    rename = blocking(AsyncFiles.rename)
    mkdir = blocking(AsyncFiles.mkdir)
    symlink = blocking(AsyncFiles.symlink)
    chmod = blocking(AsyncFiles.chmod)


class Input(Facade[AsyncInput]):
    write = blocking(AsyncInput.write)
    close = blocking(AsyncInput.close)


class Output(Facade[AsyncOutput]):
    __iter__ = iterating(AsyncOutput.__aiter__)
    lines = iterating(AsyncOutput.lines)
    read = blocking(AsyncOutput.read)
    read_bytes = blocking(AsyncOutput.read_bytes)

    @property
    def lost_bytes(self) -> int:
        return self._inner.lost_bytes


class Process(Facade[AsyncProcess]):
    def __init__(self, inner: AsyncProcess) -> None:
        super().__init__(inner)
        self.id = inner.id
        self.pid = inner.pid
        self.stdin = Input(inner.stdin)
        self.stdout = Output(inner.stdout)
        self.stderr = Output(inner.stderr)

    wait = blocking(AsyncProcess.wait)
    kill = blocking(AsyncProcess.kill)
    signal = blocking(AsyncProcess.signal)
    resize = blocking(AsyncProcess.resize)
    detach = blocking(AsyncProcess.detach)


class Sandbox(Facade[AsyncSandbox]):
    """A Linux machine. Any call into a paused one wakes it."""

    def __init__(self, inner: AsyncSandbox) -> None:
        super().__init__(inner)
        self.id = inner.id
        self.name = inner.name
        self.files = Files(inner.files)

    @classmethod
    def create(
        cls,
        name: str | None = None,
        *,
        client: Hutch | None = None,
        **settings: Unpack[SandboxSettings],
    ) -> Self:
        """A new sandbox. Without a name, it stops when its `with` ends or this program dies."""
        return cls(run(AsyncSandbox.create(name, client=_inner(client), **settings)))

    @classmethod
    def get_or_create(
        cls, name: str, *, client: Hutch | None = None, **settings: Unpack[SandboxSettings]
    ) -> Self:
        """The sandbox with this name, as it is, or else a new one. It outlives this program."""
        return cls(run(AsyncSandbox.get_or_create(name, client=_inner(client), **settings)))

    @classmethod
    def connect(cls, name_or_id: str, *, client: Hutch | None = None) -> Self:
        """A sandbox that exists. It is left as it is when its `with` ends."""
        return cls(run(AsyncSandbox.connect(name_or_id, client=_inner(client))))

    def spawn(
        self, command: Command, *, open_stdin: bool = True, **options: Unpack[CommandOptions]
    ) -> Process:
        """Starts a command, and follows it."""
        return Process(run(self._inner.spawn(command, open_stdin=open_stdin, **options)))

    def attach(self, process_id: str, **options: Unpack[FollowOptions]) -> Process:
        """Follows a process that any client started, from the start of its output."""
        return Process(run(self._inner.attach(process_id, **options)))

    def fork(self, **options: Unpack[ForkOptions]) -> Self:
        """A running copy, with its memory, processes and disk. It has no name."""
        return self.fork_many(1, **options)[0]

    def fork_many(self, count: int, **options: Unpack[ForkOptions]) -> list[Self]:
        return [type(self)(copy) for copy in run(self._inner.fork_many(count, **options))]

    exec = blocking(AsyncSandbox.exec)
    exec_bytes = blocking(AsyncSandbox.exec_bytes)
    processes = blocking(AsyncSandbox.processes)
    run_code = blocking(AsyncSandbox.run_code)
    contexts = blocking(AsyncSandbox.contexts)
    interrupt = blocking(AsyncSandbox.interrupt)
    delete_context = blocking(AsyncSandbox.delete_context)
    call_tool = blocking(AsyncSandbox.call_tool)
    info = blocking(AsyncSandbox.info)
    update = blocking(AsyncSandbox.update)
    resize = blocking(AsyncSandbox.resize)
    stats = blocking(AsyncSandbox.stats)
    logs = blocking(AsyncSandbox.logs)
    extend_lease = blocking(AsyncSandbox.extend_lease)
    pause = blocking(AsyncSandbox.pause)
    wake = blocking(AsyncSandbox.wake)
    snapshot = blocking(AsyncSandbox.snapshot)
    rollback = blocking(AsyncSandbox.rollback)
    network = blocking(AsyncSandbox.network)
    set_network = blocking(AsyncSandbox.set_network)
    denials = blocking(AsyncSandbox.denials)
    preview = blocking(AsyncSandbox.preview)
    previews = blocking(AsyncSandbox.previews)
    revoke_preview = blocking(AsyncSandbox.revoke_preview)
    usage = blocking(AsyncSandbox.usage)
    stop = blocking(AsyncSandbox.stop)
    detach = blocking(AsyncSandbox.detach)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        run(self._inner.__aexit__())

    def __repr__(self) -> str:
        return repr(self._inner)


def _inner(client: Hutch | None) -> AsyncHutch | None:
    return client._inner if client else None
