"""A cluster whose store and Nomad are behind proxies that fail."""

import contextlib
import re
from pathlib import Path

import httpx
import pytest
from harness import ROOT, eventually, refusal

from .proxy import FAULTS
from .site import NOMAD_PORT, STORE_PORT, Site, answers

pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]

SMALL = {"idlePauseSeconds": 0, "memory": "128MiB"}


class Proxy:
    def __init__(self, host, stack, port, server_port):
        self.port = port
        script = Path(__file__).with_name("proxy.py")
        stack.enter_context(host.spawn("/usr/bin/python3", script, port, server_port))
        self._control = httpx.Client(
            base_url=f"http://127.0.0.1:{host.reach_port(port)}", timeout=60
        )
        eventually(lambda: answers(self._control, "GET", "/proxy"), interval=1)

    @contextlib.contextmanager
    def being(self, mode):
        self._control.post(f"/proxy/{mode}").raise_for_status()
        try:
            yield
        finally:
            self._control.post("/proxy/healthy").raise_for_status()

    def faults(self):
        return self._control.get("/proxy").json()

    def has_given_every_fault(self, *kinds):
        wanted = {f"{kind} {when} {what}" for kind in kinds for when, what in FAULTS}
        return wanted <= self.faults().keys()


@pytest.fixture(scope="module")
def proxied(host, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        store = Proxy(host, stack, 8401, STORE_PORT)
        nomad = Proxy(host, stack, 8402, NOMAD_PORT)
        logs = tmp_path_factory.mktemp("cluster")
        yield Site(host, logs, stack, 1, store_port=store.port, nomad_port=nomad.port), store, nomad


@pytest.fixture
def site(proxied):
    site = proxied[0]
    yield site
    print(site.service.log.read_text()[-4000:], site.job_logs()[-6000:])
    site.service.stop_sandboxes()
    eventually(lambda: not site.live_jobs() and not site.monitor_states(), interval=1)
    assert site.store.names("sandboxes") == []


@pytest.fixture
def store(proxied):
    return proxied[1]


@pytest.fixture
def nomad(proxied):
    return proxied[2]


def starts_of(site, sandbox):
    return site.job_logs().count(f'event=serving sandbox="{sandbox.id}"')


def test_a_sandbox_lives_once_through_every_kind_of_fault(site, store, nomad):
    with store.being("flaky"), nomad.being("flaky"):
        site.service.restart()
        sandbox = site.service.create(**SMALL)
        rounds = 0
        while not (
            rounds >= 3
            and store.has_given_every_fault("read", "write", "conditional")
            and nomad.has_given_every_fault("read", "write")
        ):
            sandbox.sh(f"echo {rounds} >>/dev/shm/rounds")
            assert sandbox.call("POST", "/pause")["state"] == "paused"
            assert sandbox.call("POST", "/wake")["state"] == "running"
            assert len(site.monitor_states()) == 1
            rounds += 1

        copy = site.service.sandbox(sandbox.call("POST", "/fork")["sandboxes"][0]["id"])
        for each in (sandbox, copy):
            assert each.sh("cat /dev/shm/rounds").split() == [str(n) for n in range(rounds)]
            assert each.info()["lastLoss"] is None
        assert (starts_of(site, sandbox), starts_of(site, copy)) == (rounds + 1, 1)
        copy.stop()
        eventually(lambda: site.live_jobs() == [site.store.record(sandbox)["job"]], interval=1)


def test_a_404_for_everything_kills_no_sandbox(site, store, nomad):
    sandbox = site.service.create(**SMALL)
    sandbox.sh("echo kept >/dev/shm/note")
    holder = site.store.record(sandbox)["holder"]

    with store.being("down"), nomad.being("down"):
        # The lease runs out, so the node freezes the guest.
        eventually(lambda: site.monitor_states() in ([], ["T"]), interval=1)
        assert site.monitor_states() == ["T"]
        assert refusal(sandbox.stop).code == "unavailable"

    eventually(lambda: site.monitor_states() != ["T"], interval=1)
    assert sandbox.sh("cat /dev/shm/note") == "kept"
    assert site.store.record(sandbox)["holder"] == holder
    assert starts_of(site, sandbox) == 1


def test_a_job_whose_stop_failed_is_stopped_by_the_next_service(site, nomad):
    sandbox, bystander = site.service.create(**SMALL), site.service.create(**SMALL)
    with nomad.being("down"):
        sandbox.stop()
        assert len(site.live_jobs()) == 2
        site.service.stop()
    site.service.start()

    eventually(lambda: site.live_jobs() == [site.store.record(bystander)["job"]], interval=1)
    assert bystander.sh("echo alive") == "alive"
    assert starts_of(site, bystander) == 1


def test_a_job_that_nomad_gets_after_its_wake_has_failed_is_stopped(site, nomad):
    sandbox = site.service.create(**SMALL)
    sandbox.sh("echo kept >/dev/shm/note")
    sandbox.call("POST", "/pause")
    with nomad.being("slow"):
        assert refusal(sandbox.call, "POST", "/wake").code == "unavailable"
    late = site.store.record(sandbox)["job"]

    eventually(lambda: site.nomad.get(f"/job/{late}").json()["Stop"], interval=1)
    assert sandbox.sh("cat /dev/shm/note") == "kept"
    assert len(site.monitor_states()) == 1


def test_an_evicted_template_is_made_again_with_new_layers(site):
    def saved_state(key):
        text = site.store.files.get(f"/buckets/hutch/test/templates/{key}").text
        return re.search(r'"state":\{[^}]*"name":"(\w+)"', text)[1]

    site.service.create(**SMALL).stop()
    [key] = site.store.names("templates")
    assert site.store.names("template-uses") == [key]
    evicted = saved_state(key)
    site.store.files.delete(f"/buckets/hutch/test/templates/{key}").raise_for_status()

    assert site.service.create(**SMALL).sh("echo new") == "new"
    assert saved_state(key) != evicted


def test_memory_max_is_refused_until_nomad_would_honour_it(site):
    job = (ROOT / "deploy/nomad/sandbox.nomad.hcl").read_text()
    file = site.host.make_dir() / "job.hcl"
    site.host.write(file, job.replace("memory = floor", "memory = 64\nmemory_max = floor"))
    service = site.make_service(site.write_cluster_file(bytes(32), prefix="other"))
    service.flags += ["--nomad-job", file]
    with pytest.raises(AssertionError, match="memory_max, which Nomad would ignore"):
        service.start()

    path = "/operator/scheduler/configuration"
    settings = site.nomad.get(path).json()["SchedulerConfig"]
    site.nomad.put(path, json=settings | {"MemoryOversubscriptionEnabled": True}).raise_for_status()
    service.start()
    assert service.stop() == 0
