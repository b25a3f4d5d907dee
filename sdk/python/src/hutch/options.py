"""The keyword arguments that several calls share."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NotRequired, TypedDict

from .models import CodeResult, EventType, Language, NetworkMode

# Bytes, or text such as "4GiB".
Size = int | str
# A line for the shell, or a program and its arguments.
Command = str | Sequence[str]
# The four tools, or all.
ToolSet = Literal["default", "all"]


class NetworkSettings(TypedDict, total=False):
    # "public" at first. Giving `allow` without a mode makes it "allow-list".
    mode: NetworkMode
    # Such as "example.com", "*.example.com:443" or "10.0.0.0/8".
    allow: list[str]
    deny: list[str]
    # Keys of stored secrets. Each becomes a variable that holds a placeholder.
    secrets: list[str]
    max_connections: int
    bytes_per_second: Size
    # PEM certificates for the guest and the gateway to trust.
    ca_roots: str
    # The text of a wg-quick file.
    wireguard: str


class PullOptions(TypedDict, total=False):
    username: str
    password: str
    # PEM certificates to trust besides the system's.
    ca_roots: str
    plain_http: bool
    # Does nothing if there is an image of that name.
    if_missing: bool


class VolumeMount(TypedDict):
    volume: str
    path: str
    read_only: NotRequired[bool]


class ForkOptions(TypedDict, total=False):
    labels: Mapping[str, str]
    # How long the sandbox outlives this program: 60 by default without a name. 0 is no lease.
    lease_seconds: float


class SandboxPolicy(TypedDict, total=False):
    """The settings that a create takes, and that `update` can change."""

    # 60 by default. 0 turns the idle pause off.
    idle_pause_seconds: float
    # How long it is kept once paused. By default 30, or with a name "none": until it is stopped.
    keep_days: int | Literal["none"]
    # It is paused once it has cost this many dollars in all.
    spending_cap: float | Literal["none"]
    # Its lease ends on time, even during a call.
    strict_lease: bool
    # It then pauses, even if it has no name.
    pause_at_lease_end: bool
    # If False, only `wake` undoes a pause that was asked for, or that a lease's end made.
    auto_wake: bool
    # A wake gives it a lease of this term, if it has none.
    wake_lease_seconds: float


class SandboxSize(TypedDict, total=False):
    cpus: int
    memory: Size
    disk: Size


class SandboxSettings(SandboxSize, SandboxPolicy, ForkOptions, total=False):
    # A name, or a registry's reference such as "python:3.13".
    image: str
    # Whether to pull an image that is missing. True by default.
    pull: bool
    # The user of each command and file call that names none. By default, the image's.
    user: str
    # Starts the image's own command, as the process "entrypoint".
    entrypoint: bool
    # Variables for every command.
    env: Mapping[str, str]
    # The name or id of a snapshot to start from.
    snapshot: str
    volumes: list[VolumeMount]
    network: NetworkSettings
    # Gives it no network for life, which works on a host that cannot make one.
    unplugged: bool
    # Takes a sandbox that was started ahead, if there is one, and keeps this many more ready.
    spares: int
    # Boots Linux instead of restoring a template.
    cold_boot: bool


class SandboxChanges(SandboxPolicy, total=False):
    # Merged into the sandbox's labels.
    labels: Mapping[str, str]
    remove_labels: list[str]


class EventFilter(TypedDict, total=False):
    # A name or an id, which still answer after a stop.
    sandbox: str
    types: Sequence[EventType]
    # For the administrator, who otherwise gets every tenant's.
    owner: str
    # The id of the key that acted.
    key: str
    since: datetime


class KeyOptions(TypedDict, total=False):
    # By default the sandbox's tenant, or a calling tenant itself.
    owner: str
    administrator: Literal[True]
    expires_in_seconds: float
    # It can look, and can neither change nor wake anything.
    read_only: bool
    # A name or an id. The key reaches only that sandbox, and ends with it.
    sandbox: str


class QuotaLimits(TypedDict, total=False):
    """What is left out stays as it is, and "none" removes a limit."""

    sandboxes: int | Literal["none"]
    cpus: int | Literal["none"]
    memory: Size
    stored_bytes: Size
    monthly_spending: float | Literal["none"]


class TerminalSize(TypedDict, total=False):
    rows: int
    columns: int


class Limits(TypedDict, total=False):
    """For a command and all that it starts. They hold only against a user without sudo."""

    memory: Size
    cpu_seconds: float
    processes: int


class FollowOptions(TypedDict, total=False):
    # Gets the text as it arrives, in place of the process's `stdout`.
    on_stdout: Callable[[str], object]
    on_stderr: Callable[[str], object]


class CommandOptions(FollowOptions, total=False):
    # The working folder by default.
    cwd: str
    env: Mapping[str, str]
    # Such as "root". By default, an ordinary user with password-less sudo.
    user: str
    # Ends it and all that it started, with exit code 124. No limit by default.
    timeout_seconds: float
    limits: Limits
    # Runs it on a terminal, with all its output on stdout.
    pty: TerminalSize
    # Its output also goes to a file, and it keeps the sandbox awake for up to an hour.
    job: bool
    # It lasts until all that it started have closed its output.
    wait_for_output: bool
    # Any text, which the process's info gives back.
    note: str


class CodeOptions(FollowOptions, total=False):
    # By default the context's, and for a new one Python.
    language: Language
    # A kernel of its own, which starts at its first use. By default, the language's name.
    context: str
    # The context's folder, from this call on. An absolute path.
    cwd: str
    # For this call alone.
    env: Mapping[str, str]
    # Interrupts the code. No limit by default.
    timeout_seconds: float
    on_result: Callable[[CodeResult], object]


class CopyOptions(TypedDict, total=False):
    # What to leave out, each as a line of a .gitignore.
    exclude: Sequence[str]
    # Also leaves out what the .gitignore files name.
    gitignore: bool
    # Copies only the files that are missing or older at the destination.
    update: bool
    user: str
    # Gets how many files and bytes have been copied so far.
    on_progress: Callable[[int, int], object]
