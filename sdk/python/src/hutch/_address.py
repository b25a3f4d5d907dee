"""Where the service is, and how the local one starts."""

import asyncio
import os
import re
import ssl
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from ._pool import Pool
from .errors import InvalidArgumentError, ServiceUnavailableError

# No read timeout, because a command may be silent for hours.
_TIMEOUT = httpx.Timeout(None, connect=20)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _local_socket() -> Path:
    state = Path(_variable("XDG_STATE_HOME") or Path.home() / ".local/state")
    return Path(_variable("HUTCH_HOME") or state / "hutch").absolute() / "hutch.sock"


@dataclass(frozen=True)
class Address:
    url: str
    socket: str | None
    # Whether it is the service that clients start on demand.
    is_local: bool
    ca_file: str
    api_key: str = field(repr=False)

    @property
    def is_tls(self) -> bool:
        return self.url.lower().startswith("https:")

    def open_pool(self) -> httpx.AsyncClient:
        if self.is_tls:
            trust = ssl.create_default_context(cafile=self.ca_file or None)
        else:
            # Loading certificates is slow, so a plain connection goes without.
            trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx.AsyncClient(
            transport=Pool(self.socket, trust),
            base_url="http://localhost" if self.socket else self.url,
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
            timeout=_TIMEOUT,
        )


def find_address(url: str | None, api_key: str | None, ca_file: str | Path | None) -> Address:
    given = _variable("HUTCH_URL") if url is None else url
    url = given or f"unix://{_local_socket()}"
    unix = re.fullmatch(r"unix:(?://)?(.+)", url, re.IGNORECASE)
    if not unix and not re.match(r"https?://[^/]", url, re.IGNORECASE):
        message = f"'{url}' is not a service's URL; write https://HOST:PORT or unix:///PATH"
        raise InvalidArgumentError(message, "invalid_argument")
    return Address(
        url=url,
        socket=unix[1] if unix else None,
        is_local=not given,
        ca_file=_variable("HUTCH_CA_FILE") if ca_file is None else str(ca_file),
        api_key=_variable("HUTCH_API_KEY") if api_key is None else api_key.strip(),
    )


async def start_local_service() -> None:
    """Runs `hutch ps`, which starts the local service safely even if other clients race to."""
    program = _variable("HUTCH_BIN") or "hutch"
    try:
        listing = await asyncio.to_thread(
            subprocess.run,
            [program, "ps"],
            env={**os.environ, "HUTCH_URL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=True,
        )
    except OSError as error:
        raise ServiceUnavailableError(
            f"no Hutch service is running, and there is no '{program}' to start one with. "
            "Put Hutch's build/ on PATH, or set HUTCH_BIN to the program, "
            "or set HUTCH_URL to a service",
            may_have_arrived=False,
        ) from error
    except subprocess.CalledProcessError as error:
        raise ServiceUnavailableError(
            f"no Hutch service is running, and it could not be started: {error.stderr.strip()}",
            may_have_arrived=False,
        ) from error
    sys.stderr.write(listing.stderr)
