"""Many clients, or a greedy one, harm nobody else."""

import contextlib
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import eventually, refusal
from harness.api import MINIMAL
from harness.waiting import TIMEOUT

PORT = 7446
# It runs on the host, since the way there from the tests has limits of its own.
HOLD_CONNECTIONS = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
held = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(int(sys.argv[2]))]
print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def cramped(service):
    """The run's service, on TCP too, and with few descriptors."""
    usual = service.flags
    service.flags, service.prefix = [*usual, "--listen", f"127.0.0.1:{PORT}"], ["prlimit", "-n512"]
    service.restart(signal.SIGUSR2)
    yield service
    service.flags, service.prefix = usual, []
    service.restart(signal.SIGUSR2)


def client_for(service, tenant):
    key = service.api.call("POST", "/v1/keys", {"owner": tenant})["token"]
    url = f"http://127.0.0.1:{service.host.reach_port(PORT)}"
    options = {"timeout": TIMEOUT, "trust_env": False, "limits": httpx.Limits(max_connections=None)}
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, **options)


def create(client):
    reply = client.post("/v1/sandboxes", json=MINIMAL | {"leaseSeconds": 600})
    return "/v1/sandboxes/" + reply.raise_for_status().json()["id"]


def test_a_stranger_and_a_greedy_tenant_shut_nobody_out(cramped, host):
    with (
        client_for(cramped, "greedy") as greedy,
        client_for(cramped, "quiet") as quiet,
        contextlib.ExitStack() as stack,
    ):
        theirs, ours = create(greedy), create(quiet)
        greedy.post(theirs + "/processes", json={"id": "long", "argv": ["sleep", "999"]})
        for _ in range(100):
            reply = stack.enter_context(greedy.stream("GET", theirs + "/processes/long/output"))
            if reply.status_code != 200:
                break
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        assert json.loads(reply.read())["code"] == "too_many_requests"

        with host.spawn("python3", "-IS", "-c", HOLD_CONNECTIONS, PORT, 600) as stranger:
            assert stranger.stdout.readline() == b"held\n"
            assert (
                quiet.post(ours + "/exec", json={"command": "echo 42"}).json()["stdout"] == "42\n"
            )
            assert len(host.run("ls", f"/proc/{cramped.pid}/task").stdout.split()) < 100
            assert greedy.get("/healthz").status_code == 200
            assert greedy.post(theirs + "/lease").status_code == 200
            assert greedy.delete(theirs).status_code == 204


@pytest.mark.full
def test_idle_clients_of_the_unix_socket_shut_nobody_out(cramped, sandbox):
    with contextlib.ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(cramped.socket))
        assert cramped.cli("exec", sandbox.id, "--", "echo", "42").stdout == "42\n"


@pytest.mark.full
def test_garbage_is_collected_while_clients_never_rest(service):
    def collections():
        return service.log.read_text().count("event=garbage_collected")

    def churn():
        for _ in range(100):
            sandbox = service.create()
            sandbox.sh("seq 9999 >file")
            sandbox.call("POST", "/pause")
            assert sandbox.sh("wc -l <file") == "9999"
            sandbox.stop()
            if collections() >= wanted:
                return True

    wanted = collections() + 3
    with ThreadPoolExecutor(6) as pool:
        assert all(call.result() for call in [pool.submit(churn) for _ in range(6)])


@pytest.mark.full
def test_a_stuck_monitor_delays_no_start_and_no_stop(service, host):
    stuck, other = service.create(), service.create()
    monitor = stuck.monitor_pid()
    host.run("kill", "-STOP", monitor)
    service.restart(signal.SIGKILL)
    assert other.sh("echo up") == "up"
    assert refusal(stuck.info).code == "busy"
    host.run("kill", "-CONT", monitor)
    eventually(lambda: service.api.get(stuck.path).is_success)
    assert stuck.sh("echo back") == "back"

    host.run("kill", "-STOP", monitor)
    with ThreadPoolExecutor(1) as pool:
        pause = pool.submit(refusal, stuck.call, "POST", "/pause")
        eventually(lambda: f'guest_did_not_sync sandbox="{stuck.id}"' in service.log.read_text())
        stuck.stop()
        assert pause.result().code == "sandbox_stopped"


@pytest.mark.full
def test_templates_past_the_budget_are_deleted_and_made_again(make_service, host):
    service = make_service("--template-disk", "1")
    first = service.create()
    first.sh("echo kept >file")
    first.call("POST", "/pause")
    service.create(memory="128MiB")
    manifests = f"echo {service.home}/templates/*/manifest"
    eventually(lambda: len(host.run(manifests).stdout.split()) == 1)
    assert service.create().sh("echo new") == "new"
    assert service.log.read_text().count("event=making_template") == 3
    assert first.sh("cat file") == "kept"


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_the_load_scenarios_run_and_leave_nothing(service, host):
    shape = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
    flags = ["--only", "fleet,connections,flood,soak", "--load", "2", "--rounds", "6", "--json"]
    place = [f"HUTCH_HOME={host.make_dir()}"]
    try:
        report = host.run("env", *place, "hutch", "bench", *shape, *flags, timeout=1700).stdout
    finally:
        host.run("env", *place, "hutch", "shutdown")
    report = json.loads(report)
    figures = {name: metric["samples"] for name, metric in report["metrics"].items()}
    assert {"create_large/create_small", "scrape_large/scrape_small"} <= report["ratios"].keys()
    assert (figures["open_streams"], figures["idle_connections"]) == ([100], [200])
    assert figures["idle_connection_threads"] < [10]
    assert figures["soak_checksums"] > [0]
    for errors in ("connection_errors", "flood_errors", "soak_wrong_checksums"):
        assert figures[errors] == [0]
    assert "bench-" not in host.run("ls", place[0].split("=")[1]).stdout
