"""Errors as the service sends them."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import errors
from ._json import Json

_BY_CODE: dict[str, type[errors.HutchError]] = {
    "file_not_found": errors.GuestFileNotFoundError,
    "sandbox_not_found": errors.SandboxNotFoundError,
    "sandbox_stopped": errors.SandboxNotFoundError,
    "sandbox_crashed": errors.SandboxCrashedError,
    "host_full": errors.CapacityError,
    "out_of_memory": errors.CapacityError,
    "no_space": errors.CapacityError,
    "quota_exceeded": errors.QuotaExceededError,
    "busy": errors.BusyError,
}

_BY_STATUS: dict[int, type[errors.HutchError]] = {
    400: errors.InvalidArgumentError,
    401: errors.AuthenticationError,
    402: errors.SpendingCapError,
    403: errors.PermissionDeniedError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    429: errors.BusyError,
}


def error_of(problem: Json) -> errors.HutchError:
    code = problem["code"]
    if code == "unavailable":
        return errors.ServiceUnavailableError(problem["detail"])
    kind = _BY_CODE.get(code) or _BY_STATUS.get(problem["status"], errors.HutchError)
    return kind(problem["detail"], code)


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except errors.HutchError as error:
        if error.code not in codes:
            raise
