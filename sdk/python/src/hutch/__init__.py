"""Linux sandboxes for AI agents. `hutch.models` and `hutch.options` have the other types."""

from .client import AsyncHutch
from .errors import (
    AuthenticationError,
    BusyError,
    CapacityError,
    CommandError,
    ConflictError,
    GuestFileNotFoundError,
    HutchError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    QuotaExceededError,
    SandboxCrashedError,
    SandboxNotFoundError,
    ServiceUnavailableError,
    SpendingCapError,
)
from .models import ExecResult, Execution, Exit, FileInfo, SandboxInfo
from .process import AsyncProcess
from .sandbox import AsyncSandbox
from .sync import Hutch, Process, Sandbox

__all__ = [
    "AsyncHutch",
    "AsyncProcess",
    "AsyncSandbox",
    "AuthenticationError",
    "BusyError",
    "CapacityError",
    "CommandError",
    "ConflictError",
    "ExecResult",
    "Execution",
    "Exit",
    "FileInfo",
    "GuestFileNotFoundError",
    "Hutch",
    "HutchError",
    "InvalidArgumentError",
    "NotFoundError",
    "PermissionDeniedError",
    "Process",
    "QuotaExceededError",
    "Sandbox",
    "SandboxCrashedError",
    "SandboxInfo",
    "SandboxNotFoundError",
    "ServiceUnavailableError",
    "SpendingCapError",
]
