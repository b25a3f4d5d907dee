"""Requests that no honest client sends."""

import collections
import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import hypothesis
import pytest
import schemathesis
from harness import contract

PORT = 7444

# These would end the one sandbox that others need, leave HTTP for another protocol, or never end.
LEFT_OUT = {
    "DELETE /v1/sandboxes/{id}",
    "GET /v1/events/stream",
    "GET /v1/sandboxes/{id}/folder/watch",
    "GET /v1/sandboxes/{id}/ports/{port}",
}
# A valid request for each of these succeeds, which shows that the key and the sandbox are good.
MUST_SUCCEED = ["GET /v1/info", "GET /v1/sandboxes/{id}", "GET /v1/sandboxes/{id}/processes"]
# It undoes a generated policy, which could keep the later operations from reaching the guest.
ALWAYS_REACHABLE = {
    "autoWake": True,
    "idlePauseSeconds": 0,
    "leaseSeconds": 0,
    "spendingCap": "none",
    "strictLease": False,
    "wakeLeaseSeconds": 0,
}


@contextlib.contextmanager
def raw_connection(service):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(service.socket))
        yield connection


def test_slow_huge_and_deep_requests_are_refused_in_fixed_memory(service, api):
    def send_half_a_head():
        with raw_connection(service) as connection:
            connection.sendall(b"GET /v1/info HTTP/1.1\r\nX-Slow: ")
            return connection.makefile("rb").read()

    with service.growing_by_at_most(64), ThreadPoolExecutor(20) as pool:
        slow_replies = [pool.submit(send_half_a_head) for _ in range(20)]
        with raw_connection(service) as connection:
            connection.sendall(b"POST /v1/sandboxes HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n")
            assert b"limit_exceeded" in connection.makefile("rb").read()
        for body in (b"[" * 1_000_000, b'{"a":' * 200_000, b"[" + b"0," * 2_000_000 + b"0]"):
            assert api.post("/v1/sandboxes", content=body).json()["code"] == "limit_exceeded"
        assert not any(b"200 OK" in reply.result() for reply in slow_replies)


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_schemathesis_finds_no_server_error(service, host, restart_with):
    restart_with("--listen", f"127.0.0.1:{PORT}")
    url = f"http://127.0.0.1:{host.reach_port(PORT)}"
    key = json.loads(service.cli("key", "create", "stranger", "--json").stdout)
    headers = {"Authorization": f"Bearer {key['token']}"}
    shape = ["--image", "minimal", "--cpus", "1", "--memory", "256M", "--idle-pause", "0"]
    tenant = {"HUTCH_URL": url, "HUTCH_API_KEY": key["token"]}
    # It has a name, so that a generated lease can only pause it.
    sandbox = service.sandbox(service.cli("create", "target", *shape, env=tenant).stdout.strip())
    # Requests are still checked in full, but none gets as far as booting a shape of its own.
    restart_with("--listen", f"127.0.0.1:{PORT}", "--min-free-disk", "1000TiB")
    schema = schemathesis.openapi.from_dict(contract.DOCUMENT)
    statuses = collections.defaultdict(set)

    def try_operation(operation, mode):
        @hypothesis.settings(
            max_examples=40,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def call(case):
            if "id" in case.path_parameters:
                case.path_parameters["id"] = sandbox.id
            reply = case.call(base_url=url, headers=headers, timeout=300)
            statuses[operation.label].add(reply.status_code)
            assert reply.status_code != 401, reply.text
            assert reply.status_code < 500 or reply.json()["code"] == "host_full", reply.text

        with contextlib.suppress(hypothesis.errors.Unsatisfiable):
            call()
        if operation.label == "PATCH /v1/sandboxes/{id}":
            sandbox.call("PATCH", "", ALWAYS_REACHABLE)

    for result in schema.get_all_operations():
        if result.ok().label not in LEFT_OUT:
            for mode in schemathesis.GenerationMode:
                try_operation(result.ok(), mode)
    service.cli("key", "revoke", key["id"])

    assert statuses.keys() == {" ".join(operation) for operation in contract.OPERATIONS} - LEFT_OUT
    for label in MUST_SUCCEED:
        assert 200 in statuses[label], (label, statuses[label])
    assert 400 in statuses["POST /v1/sandboxes"]
    for (method, path), operation in contract.OPERATIONS.items():
        if "(administrator only)" in operation["summary"]:
            refusals = statuses[f"{method} {path}"]
            assert 403 in refusals and min(refusals) >= 400, (method, path, refusals)
    assert sandbox.info()["state"] != "crashed"
