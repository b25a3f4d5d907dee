"""What the service gives, as api/openapi.yaml defines it. Sizes are in bytes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, AnyStr, Generic, Literal

NetworkMode = Literal["public", "allow-list", "none"]
Language = Literal["python", "javascript", "bash"]
PauseReason = Literal[
    "idle", "requested", "lease_ended", "spending_cap", "quota", "shutdown", "host_memory"
]
EventType = Literal[
    "created",
    "changed",
    "deleted",
    "ran",
    "wrote",
    "paused",
    "woke",
    "crashed",
    "stopped",
    "denied",
    "refused",
]


@dataclass(frozen=True)
class LeaseInfo:
    seconds: int
    ends_at: datetime


@dataclass(frozen=True)
class MountedVolume:
    id: str
    name: str
    path: str
    read_only: bool


@dataclass(frozen=True)
class SandboxInfo:
    id: str
    name: str | None
    owner: str
    state: Literal["running", "paused", "crashed", "stopped"]
    # Why it crashed, or what a running one is waiting for.
    reason: str | None
    pause_reason: PauseReason | None
    cpus: int
    memory: int
    disk: int
    image: str
    labels: dict[str, str]
    idle_pause_seconds: int
    # None if it is kept until it is stopped.
    keep_days: int | None
    kept_until: datetime | None
    spending_cap: float | None
    strict_lease: bool
    pause_at_lease_end: bool
    auto_wake: bool
    wake_lease_seconds: int
    lease: LeaseInfo | None
    volumes: list[MountedVolume]
    forked_from: str | None
    stored_bytes: int
    last_snapshot_bytes: int
    # In a cluster, the node that it runs on.
    node: str | None
    # What it last lost by a crash or a reboot, or when its node went down.
    last_loss: str | None
    created_at: datetime


@dataclass(frozen=True)
class WokenSandbox(SandboxInfo):
    # After `last_save`: the id of a new snapshot, which has the disk as the crash left it.
    kept_snapshot: str | None


@dataclass(frozen=True)
class GuestStats:
    """What the guest says that it uses."""

    # Of all its vCPUs together.
    cpu_percent: float
    # Without the page cache that it could drop.
    memory_used: int
    memory_cached: int
    memory_total: int
    disk_used: int
    disk_total: int


@dataclass(frozen=True)
class Exit:
    # As a shell gives it: 126, 127, or 128 + a signal. 124 after a timeout.
    exit_code: int
    signal: int | None
    # It ran past its timeout or its limit on CPU time.
    timed_out: bool
    out_of_memory: bool
    out_of_cpu_time: bool
    # Its limit on processes made a fork fail.
    out_of_processes: bool
    duration_ms: float
    # These two count all that it started. They are None in a guest that Hutch 0.1.0 booted.
    cpu_time_ms: float | None
    peak_memory: int | None


@dataclass(frozen=True)
class ExecResult(Exit, Generic[AnyStr]):
    """A stream over 1 MiB has its middle cut. `stdout_bytes` is its true size."""

    id: str
    stdout: AnyStr
    stdout_bytes: int
    stdout_truncated: bool
    stderr: AnyStr
    stderr_bytes: int
    stderr_truncated: bool


@dataclass(frozen=True)
class ProcessInfo:
    id: str
    pid: int
    command: str
    user: str
    pty: bool
    started_at: datetime
    stdout_bytes: int
    stderr_bytes: int
    # The file that gets its output, if it is a job.
    log: str | None
    # None in a list.
    note: str | None
    # None while it runs.
    exit: Exit | None


@dataclass(frozen=True)
class FileInfo:
    # Absolute, except in a listing, where it is relative to the listed folder.
    path: str
    type: Literal["file", "directory", "symlink", "other"]
    size: int
    # In octal, such as "0644".
    mode: str
    uid: int
    gid: int
    modified_at: datetime
    link_target: str | None
    # The exact bytes of `path` and `link_target`, where those are not UTF-8.
    path_base64: str | None = None
    link_target_base64: str | None = None
    attributes: dict[str, str] | None = None


@dataclass(frozen=True)
class CopyReport:
    # How many files and links were written, and how many of them replaced a newer one.
    files: int
    bytes: int
    replaced_newer: int


@dataclass(frozen=True)
class Change:
    # A rename is a removal and a creation. After "overflow", some changes were lost.
    type: Literal["created", "modified", "removed", "overflow"]
    # Relative to the watched folder.
    path: str
    is_directory: bool


@dataclass(frozen=True)
class ContextInfo:
    name: str
    language: Language
    cwd: str | None
    busy: bool


@dataclass(frozen=True)
class Table:
    columns: list[str]
    # The first 1,000 rows, and their labels.
    index: list[Any]
    rows: list[list[Any]]
    total_rows: int


@dataclass(frozen=True)
class CodeResult:
    """One thing that the code showed, in each format that it has."""

    is_last_value: bool
    text: str | None
    html: str | None
    markdown: str | None
    latex: str | None
    javascript: str | None
    svg: str | None
    # These three are in base64.
    png: str | None
    jpeg: str | None
    pdf: str | None
    json: Any | None
    chart: Any | None
    table: Table | None


@dataclass(frozen=True)
class CodeError:
    name: str
    message: str
    traceback: str


@dataclass(frozen=True)
class Execution:
    """What some code gave. A stream over 1 MiB has its middle cut."""

    # Its last value, as a notebook prints it.
    text: str | None
    stdout: str
    stderr: str
    # The last 1,000, the last value among them.
    results: list[CodeResult]
    error: CodeError | None
    timed_out: bool


@dataclass(frozen=True)
class SnapshotInfo:
    id: str
    name: str | None
    owner: str
    sandbox_id: str | None
    stored_bytes: int
    created_at: datetime


@dataclass(frozen=True)
class VolumeHolder:
    sandbox_id: str
    path: str
    read_only: bool


@dataclass(frozen=True)
class VolumeInfo:
    id: str
    name: str
    owner: str
    size: int
    stored_bytes: int
    mounts: list[VolumeHolder]
    created_at: datetime


@dataclass(frozen=True)
class ImageInfo:
    name: str
    # A "file" is one of Hutch's own, or was added as EROFS. Its other fields are None.
    origin: Literal["pulled", "built", "imported", "file"]
    digest: str | None
    size: int | None
    layers: int | None
    created_at: datetime | None


@dataclass(frozen=True)
class PrunedImages:
    deleted: list[str]
    freed_bytes: int


@dataclass(frozen=True)
class Cost:
    """In dollars."""

    cpu: float
    memory: float
    storage: float
    total: float


@dataclass(frozen=True)
class Usage:
    runs: int
    running_seconds: float
    cpu_seconds: float
    billed_cpu_seconds: float
    memory_gib_seconds: float
    storage_gib_seconds: float
    stored_bytes: int
    bytes_sent: int
    bytes_received: int
    cost: Cost


@dataclass(frozen=True)
class SandboxUsage(Usage):
    id: str
    name: str | None


@dataclass(frozen=True)
class Rates:
    vcpu_hour: float
    memory_gib_hour: float
    storage_gib_month: float


@dataclass(frozen=True)
class UsageReport:
    rates: Rates
    # With stopped sandboxes, snapshots and volumes.
    total: Usage
    sandboxes: list[SandboxUsage]


@dataclass(frozen=True)
class Load:
    """What running sandboxes use, as the host measures it."""

    time: datetime
    running: int
    # 100 for each busy CPU.
    cpu_percent: float
    memory_used: int
    cost_per_hour: float


@dataclass(frozen=True)
class SandboxLoad:
    id: str
    name: str | None
    owner: str
    cpus: int
    memory: int
    # 100 for each busy CPU.
    cpu_percent: float
    memory_used: int
    stored_bytes: int
    bytes_sent: int
    bytes_received: int
    cost_per_hour: float


@dataclass(frozen=True)
class FleetStats:
    # In any state.
    sandboxes: int
    now: Load
    busiest: list[SandboxLoad]
    # The last hour, if it was asked for.
    history: list[Load] | None


@dataclass(frozen=True)
class RecordedEvent:
    # Also a cursor.
    id: str
    time: datetime
    type: EventType
    # The tenant whose thing it is.
    owner: str
    # The tenant that acted, and its key's id. None for the service or the guest.
    by: str | None
    key: str | None
    # The id and the name of the sandbox that it is about.
    sandbox: str | None
    name: str | None
    details: dict[str, str]


@dataclass(frozen=True)
class KeyInfo:
    id: str
    owner: str
    created_at: datetime
    expires_at: datetime | None
    read_only: bool
    # The id of the only sandbox that it reaches.
    sandbox: str | None
    # The id of the tenant's key that made it, and that it ends with.
    made_by: str | None


@dataclass(frozen=True)
class NewKey(KeyInfo):
    # The key itself, which the service never gives again.
    token: str = field(repr=False)


@dataclass(frozen=True)
class Amounts:
    sandboxes: int | None
    # These two are of running sandboxes.
    cpus: int | None
    memory: int | None
    stored_bytes: int | None
    # Dollars since the month began, in UTC.
    monthly_spending: float | None


@dataclass(frozen=True)
class Quota:
    owner: str
    # None where there is no limit.
    limits: Amounts
    used: Amounts


@dataclass(frozen=True)
class NetworkInfo:
    mode: NetworkMode
    allow: list[str]
    deny: list[str]
    secrets: list[str]
    max_connections: int
    bytes_per_second: int
    ca_roots: str
    has_wireguard: bool
    bytes_sent: int
    bytes_received: int


@dataclass(frozen=True)
class Denial:
    protocol: Literal["tcp", "udp", "dns", "https"]
    name: str | None
    address: str | None
    port: int | None
    reason: str
    count: int
    last_at: datetime


@dataclass(frozen=True)
class SecretInfo:
    key: str
    hosts: list[str]
    # What a guest sees in place of the value.
    placeholder: str
    updated_at: datetime


@dataclass(frozen=True)
class Preview:
    port: int
    public: bool
    url: str
