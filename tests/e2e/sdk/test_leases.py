"""A lease is renewed whatever its client's own code does, and whatever befell the last renewal."""

import json
import os
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import eventually
from harness.api import MINIMAL
from harness.waiting import TIMEOUT

from .app import Program

# Each takes a lease, prints a line, and never runs again. Those that list sandboxes are stuck even
# before they have the reply to their create.
STUCK_CLIENTS = {
    "python callback": Program(
        "python",
        """
import time
from hutch import Sandbox

def listen(text):
    print("stuck", flush=True)
    time.sleep(10_000)

Sandbox.create(lease_seconds=2).exec("echo", on_stdout=listen)
""",
    ),
    "python interpreter lock": Program(
        "python",
        """
import ctypes
from hutch import Sandbox

box = Sandbox.create(lease_seconds=2)
print("stuck", flush=True)
ctypes.PyDLL(None).sleep(10_000)
""",
    ),
    "python event loop": Program(
        "python",
        """
import asyncio, time
from hutch import AsyncHutch, AsyncSandbox

async def main():
    creating = asyncio.create_task(AsyncSandbox.create(lease_seconds=2))
    await AsyncHutch().list_sandboxes()
    print("stuck", flush=True)
    time.sleep(10_000)

asyncio.run(main())
""",
    ),
    "typescript event loop": Program(
        "ts",
        """
import { writeSync } from "node:fs";
import { Hutch, Sandbox } from "hutch";

const creating = Sandbox.create({ leaseSeconds: 2 });
await new Hutch().listSandboxes();
writeSync(1, "stuck\\n");
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
""",
    ),
}


class Relay(ThreadingHTTPServer):
    """A way to the service on which the first renewals fail, each in its own way.

    The service grants a long lease in place of the client's, so that no test depends on speed.
    """

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.api = api
        self.create_arrived = threading.Event()
        self.may_answer_create = threading.Event()
        self.faults = []
        self.waited_for_hung = False
        self.renewals = 0


class RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_renewal = self.path.endswith("/lease")
        if is_renewal and relay.faults:
            return relay.faults.pop(0)(self)
        if (self.command, self.path) == ("POST", "/v1/sandboxes"):
            body = json.dumps(json.loads(body) | {"leaseSeconds": 3600})
            relay.create_arrived.set()
            relay.may_answer_create.wait(TIMEOUT)
        elif self.path.startswith("/v1/sandboxes?"):
            relay.create_arrived.wait(TIMEOUT)
        headers = {"Content-Type": "application/json"}
        reply = relay.api.request(self.command, self.path, content=body, headers=headers)
        relay.renewals += is_renewal and reply.is_success
        return self.answer(reply.status_code, reply.headers["Content-Type"], reply.content)

    do_GET = do_POST = serve

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status, code):
        problem = {"status": status, "code": code, "detail": "refused by the test"}
        self.answer(status, "application/problem+json", json.dumps(problem).encode())

    def hang(self):
        self.connection.recv(1)
        self.server.waited_for_hung = len(self.server.faults) == len(FAULTS) - 1
        self.close_connection = True

    def log_message(self, *_):
        pass


FAULTS = [
    RelayHandler.hang,
    lambda handler: handler.refuse(503, "unavailable"),
    # What a renewal gets during a pause, which may yet fail.
    lambda handler: handler.refuse(409, "conflict"),
    lambda handler: handler.answer(404, "text/html", b"a proxy whose back end is away"),
    lambda handler: handler.connection.shutdown(socket.SHUT_RDWR),
]


@pytest.mark.parametrize("name", STUCK_CLIENTS)
def test_a_stuck_client_renews_its_lease_through_failures(service, app, name):
    with Relay(service.api) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        if name.endswith("event loop"):
            relay.faults += FAULTS
        else:
            relay.may_answer_create.set()
        app.environment["HUTCH_URL"] = f"http://127.0.0.1:{relay.server_port}"
        client = app.start(STUCK_CLIENTS[name], MINIMAL)
        try:
            assert client.stdout.readline() == "stuck\n"
            relay.may_answer_create.set()
            before = relay.renewals
            eventually(lambda: relay.renewals >= before + 2, timeout=60)
            assert not relay.waited_for_hung
        finally:
            client.kill()
            client.communicate()
            relay.shutdown()


HOLDERS = [
    Program(
        "python",
        """
import sys
from hutch import Sandbox

print(Sandbox.create(lease_seconds=18).id, flush=True)
sys.stdin.read()
""",
    ),
    Program(
        "ts",
        """
import { Sandbox } from "hutch";

console.log((await Sandbox.create({ leaseSeconds: 18 })).id);
process.stdin.resume();
""",
    ),
]


def until_renewed(sandbox):
    end = sandbox.info()["lease"]["endsAt"]
    eventually(lambda: sandbox.info()["lease"]["endsAt"] != end)


@pytest.mark.full
@pytest.mark.parametrize("program", HOLDERS, ids=lambda program: program.language)
def test_a_lease_is_renewed_over_tls_and_keeps_no_program_from_ending(
    remote, service, app, program
):
    with app.start(program, MINIMAL) as client:
        until_renewed(service.sandbox(client.stdout.readline().strip()))
    assert client.returncode == 0


@pytest.mark.full
def test_pythons_renewer_is_replaced_if_it_is_killed(service, app):
    with app.start(HOLDERS[0], MINIMAL) as client:
        sandbox = service.sandbox(client.stdout.readline().strip())
        renewer = subprocess.check_output(["pgrep", "--parent", str(client.pid)])
        os.kill(int(renewer), signal.SIGKILL)
        for _ in range(2):
            until_renewed(sandbox)
