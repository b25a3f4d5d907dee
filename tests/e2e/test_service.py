"""Running the service: restarts, keys and TLS, admission, usage and metrics."""

import json
import re
import signal
import ssl
import subprocess

import httpx
import pytest
from harness import eventually, refusal
from harness.api import MINIMAL

PORT = 7443


def usage_of(service, sandbox, **more):
    return service.api.call("GET", "/v1/usage", sandbox=sandbox.id, **more)["total"]


def metric(service, name):
    [value] = re.findall(rf"^{re.escape(name)} (\S+)$", service.api.get("/metrics").text, re.M)
    return float(value)


def test_a_restart_adopts_running_sandboxes_and_a_shutdown_pauses_them(service):
    settings = {"labels": {"a": "b"}, "keepDays": 9, "spendingCap": 5, "idlePauseSeconds": 0}
    sandbox = service.create(name="chat", **settings)
    sandbox.sh("sleep 100000 >/dev/null 2>&1 & echo $! >/dev/shm/pid")
    monitor = sandbox.monitor_pid()

    for how in (signal.SIGUSR2, signal.SIGKILL):
        service.restart(how)
        assert service.sandbox("chat").monitor_pid() == monitor
        assert sandbox.info().items() >= settings.items()
    assert usage_of(service, sandbox)["runs"] == 1

    for shut_down in (lambda: None, lambda: service.cli("shutdown")):
        shut_down()
        assert service.stop(signal.SIGTERM) == 0
        service.start()
        assert sandbox.info()["pauseReason"] == "shutdown"
        sandbox.sh("kill -0 $(cat /dev/shm/pid)")


def test_a_second_service_is_refused_and_hutch_vm_is_left_alone(service, host):
    home = f"HUTCH_HOME={service.home}"
    second = host.run("env", home, "hutch", "serve", "--socket", "/run/second.sock", check=False)
    assert second.returncode != 0
    assert "service" in second.stderr

    flags = ["--image", "minimal", "--cpus", "1", "--memory", "256M", "--ephemeral"]
    with host.spawn("env", home, "hutch", "vm", "--socket", "/run/vm.sock", *flags) as vm:
        id = vm.stdout.readline().decode().strip()
        service.restart(signal.SIGKILL)
        assert id not in service.sandbox_ids()
        client = ["env", "HUTCH_URL=unix:///run/vm.sock", "hutch"]
        host.run(*client, "pause", "vm")
        assert host.run(*client, "exec", "vm", "--", "hostname").stdout == id + "\n"
        vm.signal(signal.SIGTERM)
        assert vm.wait() == 0


def test_a_database_from_an_old_backup_deletes_nothing_and_revives_no_key(service, host):
    database, backup = service.home / "fleet.db", host.make_dir() / "fleet.db"
    key = service.api.call("POST", "/v1/keys", {"owner": "ann"})["id"]
    older = service.create(leaseSeconds=600, keepDays=1)
    older.call("POST", "/previews", {"port": 80, "public": True})
    host.run("sqlite3", database, f".backup {backup}")

    service.api.call("DELETE", f"/v1/keys/{key}")
    older.call("DELETE", "/previews/80")
    older.call("PATCH", body={"leaseSeconds": 0, "keepDays": 365})
    newer = service.create()
    newer.sh("echo kept >/dev/shm/note")
    service.stop(signal.SIGKILL)
    host.run(f"rm {database}-wal {database}-shm; cp {backup} {database}")
    service.start()

    assert service.sandbox(f"recovered-{newer.id}").sh("cat /dev/shm/note") == "kept"
    assert (older.info()["lease"], older.info()["keepDays"]) == (None, None)
    assert older.call("GET", "/previews") == {"previews": []}
    assert key not in service.api.get("/v1/keys").text
    assert "event=database_is_stale" in service.log.read_text()


@pytest.mark.full
def test_a_copy_of_a_home_carries_on(service, host, make_service):
    def state(of):
        sandbox = of.sandbox("chat")
        info = sandbox.info() | {"keptUntil": None, "lastSnapshotBytes": 0}
        labels = [
            each["url"].split(".")[0] for each in sandbox.call("GET", "/previews")["previews"]
        ]
        return info, labels, of.api.call("GET", "/v1/keys")

    service.api.call("POST", "/v1/volumes", {"name": "copied", "size": "128MiB"})
    mount = {"volumes": [{"volume": "copied", "path": "/data"}]}
    sandbox = service.create(name="chat", keepDays=7, labels={"a": "b"}, **mount)
    sandbox.sh("echo kept | tee /data/note >/dev/shm/note")
    sandbox.call("POST", "/previews", {"port": 80})
    service.cli("shutdown")
    home = host.make_dir()
    host.run("cp", "-a", "--sparse=always", f"{service.home}/.", home)
    service.restart()

    copy = make_service(home=home)
    assert state(copy) == state(service)
    assert refusal(copy.create, **mount).code == "volume_in_use"
    assert copy.sandbox("chat").sh("cat /data/note /dev/shm/note") == "kept\nkept"
    sandbox.stop()
    service.api.call("DELETE", "/v1/volumes/copied")


@pytest.fixture
def certificate(tmp_path):
    """The paths of a certificate for 127.0.0.1 and of its key."""
    paths = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", paths[0], "-keyout", paths[1]]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return paths


def test_over_tls_each_key_sees_only_its_tenants_things(service, host, restart_with, certificate):
    folder = host.make_dir()
    for path in certificate:
        host.write(folder / path.name, path.read_bytes())
    tls = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    restart_with("--listen", f"127.0.0.1:{PORT}", *tls)
    url = f"https://127.0.0.1:{host.reach_port(PORT)}"
    trust = ssl.create_default_context(cafile=certificate[0])

    def connect(*arguments):
        key = json.loads(service.cli("key", "create", *arguments, "--json").stdout)
        headers = {"Authorization": f"Bearer {key['token']}"}
        return key, httpx.Client(base_url=url, verify=trust, headers=headers, timeout=None)

    (anns_key, ann), (_, bob), (admins_key, admin) = map(connect, ("ann", "bob", "--admin"))
    assert httpx.get(f"{url}/v1/sandboxes", verify=trust).status_code == 401
    assert httpx.get(f"{url}/healthz", verify=trust).status_code == 200

    anns, bobs = (
        each.post("/v1/sandboxes", json=MINIMAL | {"name": "chat"}) for each in (ann, bob)
    )
    path = f"/v1/sandboxes/{anns.json()['id']}"
    snapshot = ann.post(f"{path}/snapshots").json()["id"]
    assert bob.get("/v1/sandboxes").json()["sandboxes"][0]["id"] == bobs.json()["id"]
    assert len(bob.get("/v1/usage").json()["sandboxes"]) == 1
    for reply in (
        bob.get(path),
        bob.delete(path),
        *(bob.post(f"{path}/{verb}") for verb in ("pause", "wake", "fork", "snapshots", "lease")),
        bob.post(f"{path}/exec", json={"command": "true"}),
        bob.get("/v1/usage", params={"sandbox": anns.json()["id"]}),
        bob.post("/v1/sandboxes", json={"snapshot": snapshot}),
        bob.post("/v1/sandboxes/chat/rollback", json={"snapshot": snapshot}),
        bob.delete(f"/v1/snapshots/{snapshot}"),
    ):
        assert reply.status_code == 404, reply.request
    assert {key["owner"] for key in bob.get("/v1/keys").json()["keys"]} == {"bob"}
    for reply in (bob.post("/v1/keys", json={}), bob.get("/metrics"), bob.post("/v1/shutdown")):
        assert reply.status_code == 403, reply.request
    assert admin.get(path).json()["owner"] == "ann"
    assert admin.delete(f"/v1/snapshots/{snapshot}").status_code == 204

    remote = {"HUTCH_URL": url, "HUTCH_API_KEY": anns_key["token"]}
    remote["HUTCH_CA_FILE"] = str(certificate[0])
    hostname = service.cli("exec", "chat", "--", "hostname", env=remote).stdout
    assert hostname == anns.json()["id"] + "\n"

    assert anns_key["token"] not in service.cli("key", "list", "--json").stdout
    service.cli("key", "revoke", anns_key["id"], admins_key["id"])
    assert ann.get(path).status_code == 401
    assert "revoked" in service.cli("ps", env=remote, check=False).stderr
    assert anns_key["token"] not in service.log.read_text()


def test_admission_goes_by_what_the_host_has_left(service, restart_with):
    running, paused = service.create(), service.create()
    paused.call("POST", "/pause")

    restart_with("--min-free-memory", "100TiB")
    for call in (service.create, lambda: running.call("POST", "/fork"), lambda: paused.sh("true")):
        refused = refusal(call)
        assert (refused.status, refused.code) == (503, "host_full")
        assert "short of memory" in refused.problem["detail"]
    assert running.sh("echo fine") == "fine"

    restart_with("--min-free-disk", "1000TiB")
    for call in (service.create, lambda: running.call("POST", "/snapshots")):
        assert "short of disk" in refusal(call).problem["detail"]
    assert paused.sh("echo fine") == "fine"


def test_usage_is_measured_priced_and_kept_after_a_stop(service, restart_with):
    restart_with("--cpu-rate", "3600", "--memory-rate", "36")
    sandbox = service.create()
    idle = usage_of(service, sandbox)
    sandbox.exec("while :; do :; done", timeoutSeconds=1)
    sandbox.call("POST", "/pause")

    usage = usage_of(service, sandbox)
    assert idle["cpuSeconds"] < usage["cpuSeconds"] <= usage["billedCpuSeconds"]
    assert usage["memoryGibSeconds"] == pytest.approx(usage["runningSeconds"] / 4)
    assert usage["storedBytes"] == sandbox.info()["storedBytes"] > 0
    expected = usage["billedCpuSeconds"] + usage["memoryGibSeconds"] / 100
    assert usage["cost"]["total"] == pytest.approx(expected)
    assert f"${expected:.4f}" in service.cli("usage", sandbox.id).stdout
    assert usage_of(service, sandbox, vcpuHour=0)["cost"]["cpu"] == 0
    assert usage_of(service, sandbox, since="2199-01-01T00:00:00.5+02:00")["runs"] == 0
    assert refusal(usage_of, service, sandbox, since="yesterday").code == "invalid_argument"

    sandbox.stop()
    after = usage_of(service, sandbox)
    assert (after["cost"], after["storedBytes"]) == (usage["cost"], 0)


def test_a_spending_cap_pauses_the_sandbox_and_says_why(service, cli):
    sandbox = service.create()
    with cli.popen("exec", sandbox.id, "--", "sh", "-c", "echo up; while :; do :; done") as job:
        assert job.stdout.readline() == b"up\n"
        cli("update", sandbox.id, "--spending-cap", "0.000001")
        assert b"spending cap" in job.stderr.read()
        assert job.wait() == 125

    assert sandbox.info()["pauseReason"] == "spending_cap"
    assert "spending cap" in cli("ps").stdout
    for verb in ("/wake", "/fork"):
        assert refusal(sandbox.call, "POST", verb).code == "spending_cap_reached"
    cli("update", sandbox.id, "--spending-cap", "none")
    assert sandbox.sh("echo back") == "back"


def test_metrics_and_logs_tell_what_happened(service):
    creates = 'hutch_operation_seconds_count{operation="create"}'
    paused = 'hutch_sandboxes{state="paused"}'
    creates_before, paused_before = metric(service, creates), metric(service, paused)
    sandbox = service.create(name='forged"\nlevel=error')
    assert metric(service, "hutch_private_memory_bytes") > 0
    sandbox.call("POST", "/pause")

    assert metric(service, creates) == creates_before + 1
    assert metric(service, paused) == paused_before + 1
    line = f'event=paused sandbox="{sandbox.id}" reason="requested"'
    eventually(lambda: line in service.log.read_text())
    assert "\nlevel=error" not in service.log.read_text()


def test_the_layers_of_a_stopped_sandbox_are_collected(service, host, sandbox):
    def home_bytes():
        return int(host.run("du", "-sB1", service.home, check=False).stdout.split()[0])

    sandbox.sh("head -c 8m /dev/urandom >file")
    sandbox.call("POST", "/pause")
    before = home_bytes()
    sandbox.stop()
    eventually(lambda: home_bytes() <= before - (8 << 20))
