"""Reads an answer, which may be the service's or that of a proxy in front of it."""

from typing import Any

import httpx

from ._problem import error_of
from .errors import BusyError, HutchError, InvalidArgumentError, ServiceUnavailableError


def json_of(url: str, response: httpx.Response) -> Any:
    """The JSON of a success. A late answer sends its status early, so it may hold a problem."""
    if response.status_code == httpx.codes.NO_CONTENT:
        return None
    try:
        reply = response.json()
    except ValueError as error:
        # A proxy may pass on an answer that broke off as though it were whole.
        raise ServiceUnavailableError(f"the answer from {url} broke off, or is not JSON") from error
    if "Hutch-Late-Answer" in response.headers and _is_problem(reply):
        raise error_of(reply)
    return reply


def refusal_of(url: str, response: httpx.Response) -> HutchError:
    error = _problem_in(response) or _proxy_error(url, response.status_code)
    delay = response.headers.get("Retry-After", "")
    if response.status_code in (429, 503) and delay.isdecimal():
        error.retry_after_seconds = int(delay)
        if isinstance(error, ServiceUnavailableError):
            error.may_have_arrived = False
    return error


def _is_problem(reply: Any) -> bool:
    status = reply.get("status") if isinstance(reply, dict) else None
    return isinstance(status, int) and status >= 400 and "code" in reply


def _problem_in(response: httpx.Response) -> HutchError | None:
    try:
        reply = response.json()
    except ValueError:
        return None
    return error_of(reply) if _is_problem(reply) and "detail" in reply else None


def _proxy_error(url: str, status: int) -> HutchError:
    answered = f"{url} answered with status {status}"
    if status == 413:
        return InvalidArgumentError(
            f"{answered}: the request is too large for a proxy in front of the service; raise "
            "the proxy's limit, which in nginx is client_max_body_size",
            "limit_exceeded",
        )
    if status == 429:
        return BusyError(f"{answered}: a proxy limits the rate of calls", "too_many_requests")
    if status in (502, 503, 504):
        return ServiceUnavailableError(
            f"{answered}: a proxy got no answer from the service; check that `hutch serve` runs "
            "behind it, and the proxy's timeouts"
        )
    return ServiceUnavailableError(f"{answered}, and not as Hutch does; check HUTCH_URL")
