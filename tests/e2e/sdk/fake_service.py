"""An HTTP server that answers from a script, as the service or a proxy in front of it might."""

import base64
import json
import socket
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

SANDBOX = {"id": "box", "name": None}
EXIT = {"exitCode": 0, "signal": None, "timedOut": False, "outOfMemory": False}
FILE = {"type": "file", "size": 1, "mode": "0644", "modifiedAt": "2020-01-02T03:04:05.000Z"}


@dataclass
class Answer:
    """Its body has no framing, comes in pieces of a few bytes, and ends with the connection."""

    status: int
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    # The connection stays open until this is set, and then `rest` follows.
    gate: threading.Event | None = None
    rest: str = ""


@dataclass
class Arrival:
    time: float
    target: str
    body: bytes


def reply(value: Any, status: int = 200) -> Answer:
    return Answer(status, json.dumps(value), {"Content-Type": "application/json"})


def refusal(status: int, code: str, retry_after: int | None = None) -> Answer:
    problem = {"title": "No", "status": status, "code": code, "detail": f"refused as {code}"}
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Answer(
        status, json.dumps(problem), headers | {"Content-Type": "application/problem+json"}
    )


def late(answer: Answer) -> Answer:
    headers = {"Content-Type": "application/json", "Hutch-Late-Answer": "true"}
    return Answer(201, "\n\n" + answer.body, headers)


def page(status: int) -> Answer:
    return Answer(status, "<html><center>nginx</center></html>", {"Content-Type": "text/html"})


def events(output: str, offset: int = 0) -> Answer:
    data = base64.b64encode(output.encode()).decode()
    lines = [
        {"type": "start", "process": {"id": "p", "pid": 7}},
        {"type": "stdout", "offset": offset, "data": data},
        {"type": "ping"},
        {"type": "exit", "exit": EXIT},
    ]
    return Answer(200, "".join(json.dumps(line) + "\n" for line in lines))


class FakeService(ThreadingHTTPServer):
    """Routes go by a path's last segment. A route's last answer is repeated."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = {"box": [reply(SANDBOX)], "tools": [reply({"tools": []})]}
        self.arrivals: dict[str, list[Arrival]] = defaultdict(list)


class _Handler(BaseHTTPRequestHandler):
    server: FakeService

    def answer(self) -> None:
        route = urlsplit(self.path).path.rpartition("/")[2]
        body = self.read_body()
        answers = self.server.script.get(route, [refusal(404, "process_not_found")])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self.server.arrivals[route].append(Arrival(time.monotonic(), self.path, body))
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send_response(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.end_headers()
        text = answer.body.encode()
        for start in range(0, len(text), 7):
            self.wfile.write(text[start : start + 7])
        if answer.gate:
            answer.gate.wait()
            self.wfile.write(answer.rest.encode())

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def log_message(self, *_: Any) -> None:
        pass

    do_GET = do_POST = do_PUT = do_DELETE = answer
