"""What Hutch raises."""

from typing import Any

from .models import ExecResult


class HutchError(Exception):
    """The base of all of Hutch's errors. `code` is stable, and the message says what to do."""

    def __init__(self, message: str, code: str = "internal") -> None:
        super().__init__(message)
        self.code = code
        # Set if the call did nothing, and may be made again after this long.
        self.retry_after_seconds: int | None = None


class ServiceUnavailableError(HutchError):
    """The service cannot be reached, or the connection to it broke."""

    def __init__(self, message: str, *, may_have_arrived: bool = True) -> None:
        super().__init__(message, "unavailable")
        # False only when it is certain that the request did nothing.
        self.may_have_arrived = may_have_arrived


class CommandError(HutchError):
    """A command that was run with `check` did not exit with 0."""

    def __init__(self, result: ExecResult[Any]) -> None:
        ending = "timed out" if result.timed_out else f"exited with {result.exit_code}"
        stderr = result.stderr
        text = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr
        reason = text.strip()[-2000:]
        super().__init__(f"the command {ending}{reason and ': '}{reason}", "command_failed")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return CommandError, (self.result,)


class AuthenticationError(HutchError):
    """The API key is missing, unknown, expired or revoked."""


class InvalidArgumentError(HutchError, ValueError):
    pass


class PermissionDeniedError(HutchError):
    pass


class ConflictError(HutchError):
    pass


class NotFoundError(HutchError):
    pass


class GuestFileNotFoundError(NotFoundError, FileNotFoundError):
    pass


class SandboxNotFoundError(NotFoundError):
    """The sandbox was stopped, or never made."""


class SandboxCrashedError(HutchError):
    pass


class SpendingCapError(HutchError):
    pass


class QuotaExceededError(HutchError):
    """The call would take the tenant past a quota, which the message names."""


class BusyError(HutchError):
    """The service is busy, or the tenant has used up its share of something."""


class CapacityError(HutchError):
    """The host, or the sandbox's disk, is full."""
