import base64
from dataclasses import dataclass
from urllib.parse import quote

import httpx
import pytest

from .contract import check_response
from .waiting import TIMEOUT

MINIMAL = {"image": "minimal", "cpus": 1, "memory": "256MiB"}
# One shape for all that need Python or Node.js, because each shape's template is slow to make.
DEFAULT = {"image": "default", "cpus": 1, "memory": "1GiB"}
INTERPRETER = DEFAULT | {"image": "interpreter"}


class ApiError(Exception):
    def __init__(self, response):
        super().__init__(f"{response.request.method} {response.url.path}: {response.text}")
        self.status = response.status_code
        self.problem = response.json()
        self.code = self.problem["code"]


def refusal(call, *arguments, **options):
    """The ApiError that a call must raise."""
    with pytest.raises(ApiError) as raised:
        call(*arguments, **options)
    return raised.value


class Api(httpx.Client):
    """An HTTP client on a Unix socket. get(), post() and the rest are httpx's, and never raise."""

    def __init__(self, socket):
        limits = httpx.Limits(max_connections=None)
        transport = httpx.HTTPTransport(uds=str(socket), limits=limits)
        super().__init__(transport=transport, base_url="http://localhost", timeout=TIMEOUT)
        self.event_hooks["response"].append(check_response)

    def checked(self, method, path, **options):
        response = self.request(method, path, **options)
        if response.is_error:
            raise ApiError(response)
        return response

    def call(self, method, path, /, body=None, **params):
        """JSON in and out. A refusal raises ApiError."""
        response = self.checked(method, path, json=body, params=params or None)
        return response.json() if response.content else None


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: bytes
    reply: dict


class Sandbox:
    """A sandbox of a Service, by its name or id. It follows the service through restarts."""

    def __init__(self, service, id):
        self._service = service
        self.id = id
        self.path = f"/v1/sandboxes/{quote(id, safe='')}"

    def call(self, method, below="", body=None, **params):
        """Any JSON route under this sandbox, as in `call("POST", "/pause")`."""
        return self._service.api.call(method, self.path + below, body, **params)

    def info(self):
        return self.call("GET")

    def monitor_pid(self):
        return self.call("GET", "/footprint")["monitorPid"]

    def exec(self, command, **fields):
        """Runs a shell line or an argv. `fields` go in the request as they are."""
        kind = "command" if isinstance(command, str) else "argv"
        reply = self.call("POST", "/exec", {kind: command, "encoding": "base64", **fields})
        stdout, stderr = (base64.b64decode(reply[name]) for name in ("stdout", "stderr"))
        return Result(reply["exitCode"], stdout, stderr, reply)

    def sh(self, command, **fields):
        """The output of a command that must succeed, as text without its last newline."""
        result = self.exec(command, **fields)
        assert result.status == 0, f"{command!r} gave {result}"
        return result.stdout.decode().removesuffix("\n")

    def read(self, path, **params):
        params["path"] = path
        return self._service.api.checked("GET", self.path + "/files", params=params).content

    def write(self, path, content, **params):
        params["path"] = path
        self._service.api.checked("PUT", self.path + "/files", params=params, content=content)

    def stop(self):
        self.call("DELETE")
